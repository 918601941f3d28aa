"""The bundled model, read as a coder would."""

from pathlib import Path

import pytest
from conftest import link_one, make_linker

from spacy_ncl.io.labelled import read_labelled


def test_nine_in_ten_of_the_kinds_of_case_are_right(linker):
    cases = read_labelled(Path(__file__).with_name("coding_cases.tsv"))
    links = linker.link(case.text for case in cases)
    wrong = [case.text for case, link in zip(cases, links, strict=True) if (link.code or "NIL") not in case.codes]
    assert len(wrong) <= len(cases) // 10, wrong


@pytest.mark.parametrize(
    ("text", "code", "defaulted", "additional"),
    [
        ("ckd 5", "N18.5", (), ()),
        ("knee pain", "M25.569", ("side",), ()),
        ("pain in L knee", "M25.562", (), ()),
        ("bilateral knee pain", "M25.561", (), ("M25.562",)),
        ("bilateral carpal tunnel syndrome", "G56.03", (), ()),
        ("tennis elbow, right", "M77.11", (), ()),
        ("left heart failure", "I50.1", (), ()),
        ("ankle sprain", "S93.409A", ("side", "encounter"), ()),
        ("right ankle sprain, initial encounter", "S93.401A", (), ()),
        ("right ankle sprain, sequela", "S93.401S", (), ()),
        ("left scaphoid fracture, subsequent encounter with nonunion", "S62.002K", (), ()),
        ("open fracture of shaft of right tibia", "S82.201B", ("encounter",), ()),
        ("primary open angle glaucoma, right eye", "H40.1110", ("seventh_character",), ()),
        ("primary open angle glaucoma OD, severe stage", "H40.1113", (), ()),
        ("Alzheimer's disease", "G30.9", (), ("F02.80",)),
        ("type 2 diabetes with ckd stage 4", "E11.22", (), ("N18.4",)),
        ("type 2 diabetes with ckd", "E11.22", (), ("N18.9",)),
        ("Alzheimer's dementia with agitation", "G30.9", (), ("F02.811",)),
        ("frontotemporal dementia with agitation", "G31.09", (), ("F02.811",)),
        ("hypertensive kidney disease with esrd", "I12.0", (), ("N18.6",)),
        ("right hip fracture s/p ORIF, routine healing", "S72.001D", (), ()),
        ("left index finger laceration", "S61.211A", ("encounter",), ()),
        ("index finger laceration", "S61.218A", ("side", "encounter"), ()),
        ("osteoarthritis of both knees", "M17.0", (), ()),
        ("otitis media AS", "H66.92", (), ()),
        ("cholelithiasis without evidence of cholecystitis", "K80.20", (), ()),
        ("pneumonia without evidence of sepsis", "J18.9", (), ()),
        ("breast cancer without evidence of recurrence", "Z85.3", (), ()),
        ("gout x2wks", "M10.9", (), ()),
        ("ALL", "C91.00", (), ()),
        ("all", None, (), ()),
        ("hours", None, (), ()),
        ("thought", None, (), ()),
        ("h/o left breast cancer", "Z85.3", (), ()),
        ("prostate cancer, history of", "Z85.46", (), ()),
        ("mother had breast cancer", "Z80.3", (), ()),
        ("history of COPD", "J44.9", (), ()),
        ("2 week history of pneumonia", "J18.9", (), ()),
        ("syncope, likely due to dehydration", "R55", (), ()),
    ],
)
def test_details(linker, text, code, defaulted, additional):
    link = link_one(linker, text)
    assert (link.code, link.defaulted, link.additional) == (code, defaulted, additional)


@pytest.mark.parametrize(
    ("text", "code", "reason", "needs_review"),
    [
        (" n185 ", "N18.5", None, False),
        ("ICD-10: S93.402D", "S93.402D", None, False),
        ("ckd (N18.5)", "N18.5", None, True),
        ("ckd 5 [N18.5]", "N18.5", None, False),
        ("E8889", "E88.89", None, True),
        ("N18", None, "incomplete_code", True),
        ("N18.55", None, "unknown_code", True),
        ("T40.4X1A", None, "unknown_code", True),
        ("250.00", None, "unknown_code", True),
    ],
)
def test_typed_codes(linker, text, code, reason, needs_review):
    link = link_one(linker, text)
    assert (link.code, link.reason, link.needs_review) == (code, reason, needs_review)


def test_an_incomplete_code_offers_its_default_first():
    links = list(make_linker(threshold=0).link(["N18", "S93.402", "M54.5"]))
    assert [link.code for link in links] == ["N18.9", "S93.402A", "M54.50"]
    assert all(link.needs_review for link in links)


def test_every_candidate_is_billable_and_confidences_are_a_distribution(linker):
    for link in linker.link(["fracture", "cancer", "hx of stroke", "diabetes", "burn of hand", "twins"]):
        confidences = [candidate.confidence for candidate in link.candidates]
        assert all(linker.ontology[candidate.code].billable for candidate in link.candidates)
        assert len({candidate.code for candidate in link.candidates}) == len(confidences) > 1
        assert confidences == sorted(confidences, reverse=True) and sum(confidences) <= 1.01


def test_the_ontology_is_whole(linker):
    ontology = linker.ontology
    assert sum(ontology[code].billable for code in ontology) == 74_879
    assert ontology["t07xxxa"].ancestors == ("T07", "T07-T07", "S00-T88")
    assert "S06.1X7A" in ontology and "S06.1X7D" not in ontology
    assert ontology.children("N18.3") == ("N18.30", "N18.31", "N18.32")
    assert {"excludes1", "code_first", "use_additional_code"} <= {note.kind for note in ontology.notes("N18.5")}
    assert ontology.search("kidney calculus")[0].code == "N20.0"


@pytest.mark.parametrize("text", ["gout x2wks", "gout x 3d"])
def test_a_short_duration_is_no_part_of_the_wording(linker, text):
    assert link_one(linker, text).rewritten == "gout"
