import json

import pytest
import spacy
import srsly
from conftest import ROOT, make_project, run_project
from toy_icd9 import add_toy_icd9, rtf

from spacy_ncl import NclError
from spacy_ncl.arrays import arrays_from_bytes
from spacy_ncl.ontology.crosswalk import Crosswalk
from spacy_ncl.training.bundled.collect_icd9 import collect_icd9
from spacy_ncl.training.bundled.fetch import _read_manifest, fetch_sources
from spacy_ncl.training.bundled.tables import write_crosswalk
from spacy_ncl.training.sources.archive import Member
from spacy_ncl.training.sources.cdc import read_found
from spacy_ncl.training.sources.icd9 import read_icd9_tree
from spacy_ncl.training.sources.icd9_index import read_icd9_index


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("icd9"))
    add_toy_icd9(folder / "data", folder / "assets/sources.json")
    (folder / "assets/icd9cm").mkdir()
    (folder / "assets/icd9cm/history.tsv").write_text("codes\tpersonal\tfamily\n174\tV10.3\tV16.3\n")
    (folder / "assets/note_wordings.tsv").write_text("text\tcode\nHTN, at goal\tI10\nbelly ache\tR10.9\n")
    fetch_sources(folder / "assets/sources.json", folder / "data", folder / "sources", "icd9cm")
    collect_icd9(folder / "sources", folder / "assets", folder / "corpus")
    return folder


@pytest.fixture(scope="module")
def aliases(folder):
    rows = srsly.read_jsonl(folder / "corpus/aliases.jsonl")
    return {(row["text"], row["code"], row["source"], row["bundled"]) for row in rows}


def test_the_tree_gains_ranges_and_subcategories(folder):
    tree = read_icd9_tree(folder / "data/pypi/icd9_mappings.whl", folder / "data/pypi/icd9_hierarchy.whl")
    assert tree["25001"].ancestors == ("250.0", "250", "250-250", "250-965")
    assert tree["280.9"].ancestors == ("280", "280-285")
    assert (tree["185"].billable, tree["185"].ancestors) == (True, ("185-185", "174-185"))
    assert (tree["e8889"].code, tree["v103"].code) == ("E888.9", "V10.3")
    titles = [tree[code].description for code in ("250.4", "845.0")]
    assert titles == ["Diabetes with renal manifestations", "Sprain of ankle"]


@pytest.mark.parametrize(
    ("text", "code", "source"),
    [
        ("anemia due to acute blood loss", "285.1", "index"),
        ("Bright's disease", "585.9", "index"),
        ("diabetes with nephropathy", "250.4", "index"),
        ("malignant hypertension", "401.0", "index"),
        ("Ménière's anemia", "280.0", "index_see"),
        ("prostate cancer", "185", "neoplasm_table"),
        ("tumble", "E888.9", "external_cause"),
        ("ca prostate", "185", "labelled"),
        ("sprained rt ankle", "845.00", "icd10_labelled"),
        ("dm2 w/ ckd", "250.40", "icd10_labelled"),
    ],
)
def test_local_sources_are_read_and_not_bundled(aliases, text, code, source):
    assert (text, code, source, False) in aliases


def test_the_drug_table_gives_poisonings_and_adverse_effects(aliases):
    assert {code for _, code, source, _ in aliases if source == "drug_table"} == {"965.1", "E935.3"}


def test_the_lexicon_and_the_notes_go_through_the_gems(folder, aliases):
    lexicon = {text: code for text, code, source, bundled in aliases if source == "lexicon" and bundled}
    assert [lexicon[text] for text in ("htn", "ckd 3", "twisted ankle")] == ["401.9", "585.3", "845.00"]
    assert "belly ache" not in lexicon
    assert ("benign hypertension", "401.1") in {alias[:2] for alias in aliases}
    assert (folder / "corpus/note_wordings.tsv").read_text() == "text\tcode\nHTN, at goal\t401.9\n"


def test_a_shared_wording_chooses_among_the_gems_targets(aliases):
    # The index has "acute renal failure" and not "aki". By titles alone, the unspecified 585.9 would be chosen.
    assert ("aki", "585.6", "lexicon", True) in aliases


def test_each_system_gets_its_own_sources(folder, tmp_path):
    fetch_sources(folder / "assets/sources.json", folder / "data", tmp_path)
    default, icd9 = read_found(tmp_path), read_found(folder / "sources")
    assert ("icd10cm" in default["dev"].path, "icd9_index" in default) == (True, False)
    assert ("icd9cm" in icd9["dev"].path, icd9["icd9_index"].version) == (True, "2012")
    with pytest.raises(NclError, match="icd9_mappings"):
        collect_icd9(tmp_path, folder / "assets", tmp_path / "corpus")
    real = [each for each in _read_manifest(ROOT / "assets/sources.json") if each.name in ("dev", "test")]
    assert sorted(each.folder for each in real) == sorted(f"{each.system}/{each.name}" for each in real)


def test_a_cut_index_is_named(tmp_path):
    (tmp_path / "index.rtf").write_text(rtf("Anemia 285.9\nAsthma 493.9")[:-20])
    with pytest.raises(NclError, match=r"index\.rtf is damaged"):
        read_icd9_index(Member(tmp_path / "index.rtf"))


def test_the_crosswalk_step_knows_which_codes_have_been_split(folder, tmp_path):
    write_crosswalk(folder / "sources", tmp_path / "tables")
    crosswalk = Crosswalk(arrays_from_bytes((tmp_path / "tables").read_bytes()), {}, "FY2013")
    assert [each.codes for each in crosswalk.equivalents("585.3", "icd9cm")] == [("N18.30",), ("N18.31",), ("N18.32",)]
    assert crosswalk.equivalents("E11.22", "icd10cm") == ((("250.40", "585.9"), "icd9cm", True, True, "gems"),)


def test_the_workflow_gives_an_icd9_pipeline(folder):
    run_project(folder, "all", system="icd9cm", vector_width=32, train_steps=5)
    links = list(spacy.load(folder / "work/pipeline").get_pipe("ncl_linker").link(["esrd", "mother had breast cancer"]))
    assert [(link.code, link.system) for link in links] == [("585.6", "icd9cm"), ("V16.3", "icd9cm")]
    assert json.loads((folder / "work/report/metrics.json").read_text())["rows"] == 4
