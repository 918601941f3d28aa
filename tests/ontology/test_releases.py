import pickle

import pytest
import spacy

from spacy_ncl import Mention, NclError
from spacy_ncl.linking.explain import explain
from spacy_ncl.model.bundle import Bundle, locate
from spacy_ncl.ontology.releases import convert, predecessor, releases_of, successors
from spacy_ncl.ontology.tree import Extension, Node, Ontology
from spacy_ncl.training.sources.addenda import apply_addenda
from spacy_ncl.training.sources.archive import Member

APRIL, FY2027 = RELEASES = "2026-04", "2027"


def new_linker(**settings):
    return spacy.blank("en").add_pipe("ncl_linker", config=settings)


@pytest.fixture(scope="module")
def linkers():
    return {release: new_linker(release=release) for release in RELEASES}


@pytest.fixture(scope="module")
def billable(linkers):
    return {release: set(linker.ontology._billable_codes()) for release, linker in linkers.items()}


def test_the_releases_have_the_official_counts(linkers, billable):
    assert (len(billable[APRIL]), len(billable[FY2027])) == (74_719, 74_879)
    assert (len(billable[FY2027] - billable[APRIL]), len(billable[APRIL] - billable[FY2027])) == (190, 30)
    assert sum("-" not in code for code in linkers[FY2027].ontology) - 74_879 == 23_524


@pytest.mark.parametrize(("start", "other"), [RELEASES, RELEASES[::-1]])
def test_either_release_converts_to_the_other(linkers, start, other):
    converted, wanted = convert(linkers[start].ontology, other), linkers[other].ontology
    assert [node[:4] for node in converted._nodes()] == [node[:4] for node in wanted._nodes()]


def test_titles_ancestors_and_notes_are_the_releases_own(linkers):
    old, new = (linkers[release].ontology for release in RELEASES)
    assert old["Z29.14"].description.endswith("globin") and new["Z29.14"].description.endswith("globulin")
    assert old["M72.2"].billable and new.children("M72.2") == ("M72.20", "M72.21", "M72.22")
    assert "M67.A" not in old and new["M67.A01"].ancestors[:3] == ("M67.A0", "M67.A", "M67")
    assert "T52.8X" not in new and "S23.420A" not in new and old["S23.420A"].billable
    assert new.notes("I42.01") == old.notes("I42.0") != ()


@pytest.mark.parametrize(
    ("text", "in_april", "in_2027"),
    [
        ("plantar fasciitis", "M72.2", "M67.A09"),
        ("left plantar fasciitis", "M72.2", "M67.A02"),
        ("dilated cardiomyopathy", "I42.0", "I42.00"),
        ("Brugada syndrome", "I49.8", "I49.81"),
        ("toxic effect of other organic solvents, assault, sequela", "T52.8X3S", "T52.893S"),
        ("L ankle sprain", "S93.402A", "S93.402A"),
    ],
)
def test_a_wording_gets_each_releases_code(linkers, billable, text, in_april, in_2027):
    for release, code in zip(RELEASES, (in_april, in_2027), strict=True):
        (link,) = linkers[release].link([text])
        concept = linkers[release].ontology[code]
        assert (link.code, link.release, link.description) == (code, release, concept.description)
        assert link.ancestors == concept.ancestors
        assert explain(linkers[release]._slot.linker, link)["candidates"][0]["code"] == code


def test_a_code_without_sides_asks_for_none(linkers):
    for link in linkers[APRIL].link(["plantar fasciitis", "bilateral plantar fasciitis"]):
        assert (link.code, link.defaulted, link.additional) == ("M72.2", (), ())


@pytest.mark.parametrize(("release", "other"), [RELEASES, RELEASES[::-1]])
def test_no_result_holds_a_code_of_the_other_release(linkers, billable, release, other):
    titles = [linkers[other].ontology[code].description for code in sorted(billable[other] - billable[release])]
    mentions = [*titles, *(f"history of {title}" for title in titles), "history of C. diff"]
    for link in linkers[release].link([*mentions, *(Mention(title, age=30, sex="f") for title in titles)]):
        codes = [each.code for each in link.candidates]
        assert codes and len(set(codes)) == len(codes) and {*codes, *link.additional} <= billable[release]


def test_typed_codes_are_looked_up_in_the_release(linkers):
    old, new = linkers[APRIL].link(["M72.2", "M67.A01"])
    assert (old.code, old.needs_review, new.code, new.reason) == ("M72.2", False, None, "unknown_code")
    old, new = linkers[FY2027].link(["M72.2", "M67.A01"])
    assert (new.code, new.needs_review, old.needs_review) == ("M67.A01", False, True)
    assert [each.code for each in old.candidates] == ["M72.20", "M72.21", "M72.22"]


@pytest.mark.parametrize(("release", "prefix"), [(APRIL, "M72.2"), (FY2027, "M67.A")])
def test_include_codes_names_codes_of_the_release(release, prefix):
    (link,) = new_linker(release=release, include_codes=[prefix]).link(["plantar fasciitis"])
    assert link.code.startswith(prefix)


def test_every_changed_code_has_its_counterpart(linkers, billable):
    old, new = (linkers[release].ontology for release in RELEASES)
    for code in billable[FY2027] - billable[APRIL]:
        assert predecessor(code, old) in billable[APRIL] and code in successors(predecessor(code, old), new)
    assert all(successors(code, new) for code in billable[APRIL] - billable[FY2027])
    assert successors("M72.2", new) == ("M72.20", "M72.21", "M72.22", "M67.A01", "M67.A02", "M67.A09")
    assert (successors("S23.420D", new), successors("I10", new), successors("I1O", new)) == (
        ("S43.60XD",),
        ("I10",),
        (),
    )
    assert (predecessor("T52.891", old), predecessor("I10", old)) == ("T52.8X1", None)


def test_each_leaf_of_either_release_is_in_a_family_that_answers_with_it(billable):
    model = Bundle.read(locate("icd10cm"))
    for release, other in (RELEASES, RELEASES[::-1]):
        families = model.in_release(release).families
        assert all(code in families.codes(families.find(code)) for code in billable[release] - billable[other])


@pytest.mark.parametrize("release", [APRIL, 2027])
def test_the_setting_is_saved_and_the_model_is_saved_as_it_was_trained(release, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_linker", config={"release": release})
    nlp.to_disk(tmp_path)
    assert Bundle.read(tmp_path / "ncl_linker").checksums() == Bundle.read(locate("icd10cm")).checksums()
    for opened in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert next(opened.get_pipe("ncl_linker").link(["gout"])).release == str(release)


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({"release": "2025"}, "2026-04 or 2027"), ({"release": "2027", "pretrained": "icd9cm"}, "2015")],
)
def test_a_release_that_is_not_to_be_had_is_refused(settings, cure):
    with pytest.raises(NclError, match=f"set release to {cure}"):
        new_linker(**settings).link(["gout"])


def small_ontology():
    initial = (Extension("A", "initial encounter"),)
    nodes = [Node("T51-T65", "Toxic effects", None), Node("T52", "Solvents", "T51-T65")]
    nodes += [Node("T52.0", "Petrol", "T52"), Node("T52.1", "Benzen", "T52"), Node("T52.8", "Other", "T52")]
    nodes += [Node("T52.8X", "Other", "T52.8"), Node("T52.8X1", "Other, accidental", "T52.8X", initial)]
    return Ontology._from_nodes(nodes, system="icd10cm", release=APRIL)


def test_a_partial_code_set_answers_only_in_its_own_release():
    assert releases_of(small_ontology()) == (APRIL,)


def test_addenda_split_add_delete_and_retitle(tmp_path):
    addenda, headers = tmp_path / "addenda.txt", tmp_path / "headers.txt"
    lines = ["Delete: T520 Petrol", "Add: T5201 Leaded", "Revise from: T521 Benzen", "Revise to: T521 Benzene"]
    lines += ["Add: T52811A Alkenes, initial encounter", "Delete: T528X1A Other", "Add: T5A Dusts", "", "  3 additions"]
    addenda.write_text("\r\n".join(lines))
    headers.write_text("T52811 Alkenes\n")
    new = apply_addenda(small_ontology(), Member(addenda), Member(headers), FY2027)
    assert list(new) == ["T51-T65", "T52", "T52.0", "T52.01", "T52.1", "T52.8", "T52.811", "T52.811A", "T5A"]
    assert new._billable_codes() == ["T52.01", "T52.1", "T52.811A", "T5A"] and new["T52.1"].description == "Benzene"
    with pytest.raises(NclError, match="no list of changes to release 2027"):
        apply_addenda(new, Member(addenda), Member(headers), "2028")
