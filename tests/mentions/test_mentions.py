import pickle
import shutil
from dataclasses import replace

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from spacy_ncl import NclError


def make_nlp(*terms, **config):
    nlp = spacy.blank("en")
    if terms:
        nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": term} for term in terms])
    nlp.add_pipe("ncl_mentions", config=config)
    nlp.add_pipe("ncl_linker", config=config)
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return make_nlp()


def coded(doc):
    return [(ent.text, ent.kb_id_) for ent in doc.ents]


def everything(doc):
    return [(ent.start_char, ent.end_char, ent._.ncl) for ent in doc.ents]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Seen for osteoarthritis of the left knee today.", [("osteoarthritis of the left knee", "M17.12")]),
        ("Has acute on chronic systolic heart failure.", [("acute on chronic systolic heart failure", "I50.23")]),
        ("Followed for CKD, stage 4, by Dr. Lee.", [("CKD, stage 4", "N18.4")]),
        ("Type 2 diabetes with neuropathy.", [("Type 2 diabetes with neuropathy", "E11.40")]),
        ("Chest pain with shortness of breath.", [("Chest pain", "R07.9"), ("shortness of breath", "R06.02")]),
        ("Anemia due to CKD.", [("Anemia", "D63.1"), ("CKD", "N18.9")]),
        ("Acute kidney injury on CKD stage 4.", [("Acute kidney injury", "N17.9"), ("CKD stage 4", "N18.4")]),
        ("Has nausea and vomiting.", [("nausea and vomiting", "R11.2")]),
        ("Has pins and needles.", [("pins and needles", "R20.2")]),
        ("Mother never had diabetes.", [("diabetes", "Z83.3")]),
        ("Is on warfarin. Followup on gout.", [("on warfarin", "Z79.01"), ("gout", "M10.9")]),
        ("Has fever and cough.", [("fever", "R50.9"), ("cough", "R05.9")]),
        ("HTN, DM2, CKD 3", [("HTN", "I10"), ("DM2", "E11.9"), ("CKD 3", "N18.30")]),
        ("DM2,HTN and fever+cough", [("DM2", "E11.9"), ("HTN", "I10"), ("fever", "R50.9"), ("cough", "R05.9")]),
        ("Reports n/v/d.", [("n", "R11.0"), ("v", "R11.10"), ("d", "R19.7")]),
        ("Wound is c/d/i. Will d/c today.", []),
        ("Assessment:\n1.Gout\n2. Annual physical exam", [("Gout", "M10.9"), ("Annual physical exam", "Z00.00")]),
        ("Allergies: penicillin, latex", [("penicillin", "Z88.0"), ("latex", "Z91.040")]),
        ("PSH: appendectomy", [("appendectomy", "Z90.49")]),
        ("We will schedule an appendectomy.", []),
        ("All labs were as expected, at 5 ms. Ms. Smith now lies down for hours.", []),
        ("ALL LABS WERE AS EXPECTED THIS WEEK.", []),
        ("She has MS and severe AS.", [("MS", "G35.D"), ("severe AS", "I35.0")]),
        ("Started morphine sulfate (MS). She has MS at night.", []),
        ("", []),
    ],
)
def test_what_is_found(nlp, text, expected):
    assert coded(nlp(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Denies chest pain.", ["negated"]),
        ("PATIENT DENIES CHEST PAIN AS WELL AS ALL ELSE.", ["negated"]),
        ("Denies any fever, chills or\nchest pain but has a cough.", ["negated"] * 3 + ["present"]),
        ("Denies pain with exertion, fever, chills.", ["negated"] * 2),
        ("Denies:\n- chest pain\n- fever\n\nHas a cough.", ["negated", "negated", "present"]),
        ("Doesn't have fever, chills or chest pain.", ["negated"] * 3),
        ("She hasn’t had fever, chills or chest pain.", ["negated"] * 3),
        ("Doesn't sleep well, has a cough.", ["present"]),
        ("No fever\nCough for a week", ["negated", "present"]),
        ("No vomiting, possibly gastroenteritis.", ["negated", "uncertain"]),
        ("Had therapy without lasting relief of his back pain.", ["present"]),
        ("Cough, no fever.", ["present", "negated"]),
        ("No fever, mild cough.", ["negated", "present"]),
        ("Chest pain: denied. Pneumonia was ruled out.", ["negated"] * 2),
        ("ROS: negative nausea, negative vomiting.", ["negated"] * 2),
        ("No change in her asthma.", ["present"]),
        ("No history of asthma. No family history of stroke.", ["negated"] * 2),
        ("Mother has asthma. Mother reports a fever.", ["family", "present"]),
        ("Family history: asthma, stroke\nAssessment: gout", ["family", "family", "present"]),
        ("PMH: asthma\nHPI: 3 day history of cough", ["historical", "present"]),
        ("History of asthma, presents with chest pain.", ["historical", "present"]),
        ("Possible pneumonia, HTN.", ["uncertain", "present"]),
        ("r/o MI. DVT cannot be excluded. ?UTI", ["uncertain"] * 3),
        ("Pneumonia vs bronchitis.", ["uncertain"] * 2),
        ("Syncope, likely due to dehydration.", ["present", "uncertain"]),
        ("Return if fever or chest pain.", ["hypothetical"] * 2),
    ],
)
def test_assertions(nlp, text, expected):
    assert [ent._.ncl.assertion for ent in nlp(text).ents] == expected


def test_history_of_changes_the_codes_of_a_list(nlp):
    doc = nlp("History of COPD, gout and breast cancer. No history of colon cancer.")
    assert [ent.kb_id_ for ent in doc.ents] == ["J44.9", "M10.9", "Z85.3", "C18.9"]


def test_other_entities_are_left_alone_and_assessed():
    doc = make_nlp("pain")("Denies chest pain. Has asthma.")
    assert [(ent.text, ent.label_) for ent in doc.ents] == [("pain", "DX"), ("asthma", "PROBLEM")]
    assert doc.ents[0]._.ncl.assertion == "negated"


def test_span_groups_keep_their_places(nlp):
    doc = nlp.make_doc("DM2,HTN seen by Smith")
    doc.spans["people"] = [doc[-1:]]
    assert nlp(doc).spans["people"][0].text == "Smith"


@pytest.mark.parametrize(
    ("text", "term", "code", "assertion"),
    [
        ("Has left knee pain.", "knee pain", "M25.562", "present"),
        ("Has sciatica on the right.", "sciatica", "M54.31", "present"),
        ("He left with knee pain.", "knee pain", "M25.569", "present"),
        ("History of breast cancer.", "breast cancer", "Z85.3", "historical"),
        ("Family history of breast cancer.", "breast cancer", "Z80.3", "family"),
        ("A 3 day history of pneumonia.", "pneumonia", "J18.9", "present"),
        ("Mitral stenosis (MS) was found. The MS is mild.", "MS", "I05.0", "present"),
    ],
)
def test_the_linker_reads_around_any_span(text, term, code, assertion):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": term}])
    nlp.add_pipe("ncl_linker")
    link = nlp(text).ents[-1]._.ncl
    assert (link.text, link.code, link.assertion) == (term, code, assertion)


@pytest.mark.parametrize("pipes", [["entity_ruler"], ["ncl_mentions"], ["entity_ruler", "ncl_mentions"]])
def test_a_definition_may_hold_a_defined_abbreviation(pipes):
    nlp = spacy.blank("en")
    for name in (*pipes, "ncl_linker"):
        nlp.add_pipe(name)
    if "entity_ruler" in pipes:
        nlp.get_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": "RMS"}])
    last = nlp("Rheumatic MS (RMS) is her mitral stenosis (MS). She has RMS.").ents[-1]
    assert (last.text, last._.ncl.rewritten, last.kb_id_) == ("RMS", "rheumatic mitral stenosis", "I05.0")


@pytest.mark.parametrize("with_finder", [False, True])
def test_beside_negspacy(with_finder):
    import negspacy.negation  # noqa: F401

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": each} for each in ("gout", "asthma")])
    if with_finder:
        nlp.add_pipe("ncl_mentions")
    # A trigger that only negspacy knows.
    terms = {"preceding_negations": ["sans"], "following_negations": ["zip"], "pseudo_negations": ["xx"]}
    nlp.add_pipe("negex", config={"neg_termset": terms | {"termination": ["but"]}})
    nlp.add_pipe("ncl_linker")
    assert [ent._.ncl.assertion for ent in nlp("Arrived sans gout. Has asthma.").ents] == ["negated", "present"]


NOTES = ["Denies n/v/d. History of HTN and breast cancer.", "Nothing here.", "PMH: DM2,gout\nImp: ?UTI"]


def test_results_survive_batches_processes_and_saving(nlp, tmp_path):
    expected = [everything(nlp(text)) for text in NOTES]
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp)), make_nlp().from_bytes(nlp.to_bytes())):
        assert list(map(everything, each.pipe(NOTES))) == expected
    assert list(map(everything, nlp.pipe(NOTES, n_process=2, batch_size=1))) == expected


def test_found_mentions_can_be_stored_joined_and_linked_later(nlp):
    stored = DocBin(docs=nlp.pipe(NOTES, disable=["ncl_linker"]), store_user_data=True).to_bytes()
    joined = nlp.get_pipe("ncl_linker")(Doc.from_docs(list(DocBin().from_bytes(stored).get_docs(nlp.vocab))))
    links = [ent._.ncl for ent in joined.ents]
    apart = [ent._.ncl for doc in nlp.pipe(NOTES) for ent in doc.ents]
    assert [replace(link, triggers=()) for link in links] == [replace(link, triggers=()) for link in apart]
    assert [joined.text[start:end] for link in links for _, start, end in link.triggers] == [
        trigger.text for link in apart for trigger in link.triggers
    ]


def test_a_model_of_ones_own_is_saved_with_the_pipeline(toy_model, tmp_path):
    shutil.copytree(toy_model, tmp_path / "own")
    nlp = make_nlp(pretrained=str(tmp_path / "own"))
    expected = coded(nlp("Assessment: chronic kidney disease, stage 5"))
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "own")
    assert expected and coded(spacy.load(tmp_path / "saved")("Assessment: chronic kidney disease, stage 5")) == expected


def test_a_wrong_setting_is_named():
    with pytest.raises(NclError, match="pretrained"):
        spacy.blank("en").add_pipe("ncl_mentions", config={"pretrained": None})


PIECES = [
    "no",
    "denies",
    "PMH:",
    "left",
    "knee pain",
    "HTN",
    "n/v/d",
    "with",
    "of",
    "(MS)",
    "?",
    ",",
    ".",
    "\n",
    "İ",
    "ß",
]


@given(st.lists(st.tuples(st.sampled_from(PIECES) | st.text(max_size=3), st.sampled_from(["", " "])), max_size=20))
def test_any_text_is_kept_and_each_mention_is_assessed(nlp, pieces):
    text = "".join(piece + space for piece, space in pieces)
    doc = nlp(text)
    assert doc.text == text
    assert all(ent._.ncl.text == ent.text and ent._.ncl.assertion for ent in doc.ents)
