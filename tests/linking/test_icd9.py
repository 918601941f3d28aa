"""The bundled ICD-9-CM model."""

import re

import pytest
import spacy
from conftest import ROOT, link_one, make_linker
from note_runs import json_lines, mentions, run_notes, write_notes
from table_runs import coded

from spacy_ncl import Mention
from spacy_ncl.arrays import unpack_lines
from spacy_ncl.model.bundle import Bundle, locate

FLOORS = {"va_forms": 0.72, "nlm": 0.60, "eicu": 0.60}


@pytest.fixture(scope="module")
def icd9():
    return make_linker(pretrained="icd9cm")


def test_it_is_small_and_holds_only_bundleable_text():
    folder = locate("icd9cm")
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 20e6
    sources = set(unpack_lines(Bundle.read(folder)["aliases"]["sources"]))
    assert sources == {"title", "category_title", "short_title", "lexicon", "icd10_term", "ontology", "ontology_child"}


def test_the_docs_give_its_figures_and_they_reach_the_floors():
    page, files = (
        (ROOT / "docs/guides/icd9.md").read_text("utf8"),
        Bundle.read(locate("icd9cm")).meta["metrics"]["files"],
    )
    for name, floor in FLOORS.items():
        assert files[name]["accuracy"] >= floor
        assert re.search(rf"\| `{name}` .*\| {files[name]['accuracy']:.3f} \|", page)


def test_every_leaf_is_there(icd9):
    assert sum(icd9.ontology[code].billable for code in icd9.ontology) == 14567
    assert icd9.ontology["25000"].ancestors == ("250.0", "250", "249-259", "240-279")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("ckd 5", "585.5"),
        ("htn", "401.9"),
        ("type 1 diabetes", "250.01"),
        ("left knee pain", "719.46"),
        ("llq pain", "789.04"),
        ("fall from ladder", "E881.0"),
        ("hx of breast cancer", "V10.3"),
        ("mother had colon cancer", "V16.0"),
        ("history of COPD", "496"),
        ("metformin 500 mg", None),
        ("see above", None),
    ],
)
def test_wordings(icd9, text, code):
    link = link_one(icd9, text)
    assert (link.code, link.system, link.release) == (code, "icd9cm", "2015")


@pytest.mark.parametrize(
    ("text", "code", "reason", "needs_review"),
    [
        ("4019", "401.9", None, False),
        ("042", "042", None, False),
        ("v10.3", "V10.3", None, False),
        ("E888.9", "E888.9", None, False),
        ("E8889", "E888.9", None, True),
        ("CKD 5 (585.5)", "585.5", None, False),
        ("asthma, ICD-9: 585.5", "585.5", None, True),
        ("fall (E888.9)", "E888.9", None, False),
        ("250", None, "incomplete_code", True),
        ("585.7", None, "unknown_code", True),
        ("N18.5", None, "unknown_code", True),
    ],
)
def test_typed_codes(icd9, text, code, reason, needs_review):
    link = link_one(icd9, text)
    assert (link.code, link.reason, link.needs_review) == (code, reason, needs_review)


def test_an_incomplete_code_lists_its_default_first(icd9):
    assert [link.candidates[0].code for link in icd9.link(["250", "493", "640.0"])] == ["250.00", "493.90", "640.00"]


@pytest.mark.parametrize("text", ["fever (102.1)", "hyperglycemia 250.01"])
def test_a_measurement_is_no_code(icd9, text):
    link = link_one(icd9, text)
    assert not re.fullmatch(r"[\d.]+", link.rewritten)


def test_companions_and_sex(icd9):
    assert link_one(icd9, "hypertensive kidney disease with ckd stage 3").additional == ("585.3",)
    assert link_one(icd9, Mention("prostate cancer", sex="female")).code != "185"


def test_both_linkers_in_one_saved_pipeline(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker")
    nlp.add_pipe("ncl_linker", name="icd9", config={"pretrained": "icd9cm", "extension": "icd9", "set_kb_id": False})
    nlp.to_disk(tmp_path)
    ents = spacy.load(tmp_path)("Known ckd 5. Denies chest pain.").ents
    found = [(ent.kb_id_, ent._.icd9.code, ent._.icd9.assertion) for ent in ents]
    assert found == [("N18.5", "585.5", "present"), ("R07.9", "786.50", "negated")]


def test_notes_and_tables_name_the_system(tmp_path):
    notes = write_notes(tmp_path / "notes.jsonl", "She has asthma. Her mother had colon cancer.")
    assert {each["system"] for each in mentions(notes, "--model", "icd9cm")} == {"icd9cm"}
    (condition,) = json_lines(run_notes(notes, "--model", "icd9cm", "--format", "fhir").stdout)
    (coding,) = condition["code"]["coding"]
    assert (coding["system"], coding["code"]) == ("http://hl7.org/fhir/sid/icd-9-cm", "493.90")
    (row,) = coded(tmp_path, [["dx"], ["htn"]], "--model", "icd9cm")
    assert (row["ncl_code"], row["ncl_system"]) == ("401.9", "icd9cm")
