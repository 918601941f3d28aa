import csv
import gzip
import io
import json
import os
import subprocess
import sys
from collections import defaultdict

import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_sources import index_files, tabular_xml, write_toy_data, write_zip

from spacy_ncl.arrays import arrays_from_bytes
from spacy_ncl.errors import NclError
from spacy_ncl.io.labelled import Labelled, read_labelled, read_table
from spacy_ncl.ontology.releases import convert
from spacy_ncl.ontology.tree import Note, Ontology
from spacy_ncl.training.bundled.collect import collect
from spacy_ncl.training.bundled.fetch import fetch_sources
from spacy_ncl.training.sources.alias import common_code, fit_code
from spacy_ncl.training.sources.archive import Member
from spacy_ncl.training.sources.cdc import Found, read_found, write_found
from spacy_ncl.training.sources.index import Term
from spacy_ncl.training.sources.moves import Moves
from spacy_ncl.training.sources.phrases import phrase, split_title
from spacy_ncl.training.sources.tabular import check_code_list
from spacy_ncl.training.sources.wording import variants

GEMS = """icd9cm,icd10cm,no_map,combination
5855,N185,0,0
2767,E875,0,0
71941,M25511,0,0
7890,R1011,0,0
7890,R109,0,0
25040,E1122,0,1
25040,N189,0,1
2859,D649,0,0
2859,I10,0,0
36570,NoDx,1,0
5853,N1839,0,0
"""
ICD9_TITLES = """5855  Renal disease, chronic, stage V
2767  Potassium overload
71941 Joint ache, shoulder region
7890  Colic of Ménière
25040 Diabetes with renal manifestations
2859  Two unrelated targets
36570 Nothing to map to
"""


def entry(identifier, name, synonyms=(), parents=(), **xrefs):
    references = [{"namespace": space, "id": value} for space, value in xrefs.items()]
    return {"id": identifier, "name": name, "synonyms": synonyms, "relations": {"is_a": parents}, "xrefs": references}


def wheels():
    doid = [
        entry("DOID:1", "kidney calculus", ["renal concretion", "KC", "hypertension"], MESH="D1"),
        entry("DOID:2", "oxalate kidney calculus", parents=["DOID:1"]),
        entry("DOID:3", "neonatal kidney calculus", parents=["DOID:1"]),
        entry("DOID:4", "hypopotassemia", ["kaliopenia"]),
        entry("DOID:5", "hereditary toy ataxia", ["HTN"]),
        entry("DOID:6", "lung fever", ICD10CM="J18.9"),
        entry("DOID:7", "torn synonyms", ["hyperkalemia", "hypokalemia"]),
    ]
    return {
        "icd9_mappings": {
            "d/icd9toicd10cmgem.csv": GEMS,
            "d/CMS32_DESC_LONG_DX.txt": ICD9_TITLES.encode("latin-1"),
            "d/CMS32_DESC_SHORT_DX.txt": "5855  Chr kidney dis stage V\n",
        },
        "disease_ontologies": {
            "r/doid.json": json.dumps(doid),
            "r/mondo.json": json.dumps([entry("001", "terminal uremia", ICD9="585.5")]),
            "r/hp.json": "[]",
            "r/mesh_id_label_mappings.tsv": "D1\tNephroliths\t\tC12.1\t\nD2\tKidney Calculus\tRock\tA01.1\t\n",
        },
        "abbreviations": {"m/abbrv.json.gz": gzip.compress(b'{"RT": ["right"], "PE": ["embolism", "exam"]}')},
    }


def prepare(folder, wheel_files=None):
    """Toy data and toy wheels, fetched. Returns the arguments of `collect`."""
    data, sources = folder / "data", folder / "sources"
    fetch_sources(write_toy_data(data), data, sources)
    found = read_found(sources)
    for name, files in (wheel_files or wheels()).items():
        found[name] = Found(str(write_zip(sources / f"{name}.whl", files)), "0", "1.0", "toy")
    (data / "old.tsv").write_text("text\tcode\nk excess state\t276.7\nunmapped\t365.70\n")
    found["icd9_labelled"] = Found(str(data), "0", "", "toy", "old.tsv")
    write_found(sources, found)
    return sources, data, folder / "corpus"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    arguments = prepare(tmp_path_factory.mktemp("toy"))
    collect(*arguments)
    return arguments[-1]


@pytest.fixture(scope="module")
def ontology(corpus):
    return Ontology(arrays_from_bytes((corpus / "ontology.safetensors").read_bytes()))


@pytest.fixture(scope="module")
def aliases(corpus):
    rows = defaultdict(list)
    for line in (corpus / "aliases.jsonl").read_text().splitlines():
        row = json.loads(line)
        rows[row["text"].lower()].append((row["code"], row["source"], row["bundled"]))
    return dict(rows)


def test_the_tree(ontology):
    assert ontology.release == "2026"
    assert ontology["N18.31"].ancestors == ("N18.3", "N18", "N17-N19", "N00-N99")
    assert ontology["C50-C50"].description == "Malignant neoplasms of breast"
    assert "C00-C96" not in ontology
    assert [ontology[code].billable for code in ("I10", "N18.3", "S93.401", "S93.401A")] == [True, False, False, True]


def test_seventh_characters(ontology):
    assert ontology.children("W19") == ("W19.XXXA", "W19.XXXD", "W19.XXXS")
    assert "W10.9XXA" in ontology and "S93.4XXA" not in ontology
    assert len(ontology.children("S06.1X0")) == 3
    assert ontology.children("S06.1X7") == ("S06.1X7A",)


def test_notes_read_whole(ontology):
    assert Note("use_additional_code", "code to identify: tobacco use (Z72.0)") in ontology.notes("I10")
    assert ontology.notes("J18.9") == (Note("code_also", "if applicable, any associated condition"),)
    assert [note.kind for note in ontology.notes("N18.5")] == ["excludes1", "code_first"]


def test_codes_must_equal_the_official_list(ontology, tmp_path):
    codes = ["1", *(code.replace(".", "") for code in ontology)]
    (tmp_path / "list.txt").write_text("\n".join(codes))
    check_code_list(ontology, Member(tmp_path / "list.txt"))
    (tmp_path / "list.txt").write_text("\n".join([*codes, "S061X7D"]))
    with pytest.raises(NclError, match="list.txt disagree on 1 codes, such as S061X7D"):
        check_code_list(ontology, Member(tmp_path / "list.txt"))


@pytest.mark.parametrize(
    ("text", "code", "source", "bundled"),
    [
        ("essential (primary) hypertension", "I10", "title", True),
        ("essential hypertension", "I10", "title", True),
        ("plummer-vinson syndrome", "D50.1", "inclusion", True),
        ("benign hypertension", "I10", "inclusion", True),
        ("senile dementia nos", "F03", "cross_reference", True),
        ("ckd 5", "N18.5", "lexicon", True),
        ("stage 5 chronic kidney disease", "N18.5", "index", False),
        ("diabetes mellitus with chronic kidney disease", "E11.22", "index", False),
        ("diabetic nephropathy", "E11.21", "index", False),
        ("anemia due to acute blood loss", "D62", "index", False),
        ("retired pneumonia", "J18.9", "index", False),
        ("joint knee pain", "M25.56", "index", False),
        ("nephrolithiasis", "N20.0", "index_see", False),
        ("shoulder arthralgia", "M25.51", "index_see", False),
        ("adenocarcinoma of breast", "C50.9", "index_see", False),
        ("carcinoma of breast", "C50.9", "neoplasm_table", False),
        ("tumble", "W19", "external_cause", False),
        ("sprain of unsp ligament of right ankle, subs", "S93.401D", "short_title", False),
        ("sprained rt ankle", "S93.401", "labelled", False),
        ("sprained lt ankle, subs", "S93.402D", "labelled", False),
        ("chr kidney dis stage v", "N18.5", "icd9_title", True),
        ("colic of ménière", "R10", "icd9_title", True),
        ("joint ache, shoulder region", "M25.51", "icd9_title", True),
        ("k excess state", "E87.5", "icd9_labelled", False),
        ("renal concretion", "N20.0", "ontology", True),
        ("nephroliths", "N20.0", "ontology", True),
        ("lung fever", "J18.9", "ontology", True),
        ("terminal uremia", "N18.5", "ontology", True),
        ("kaliopenia", "E87.6", "ontology", False),  # Only the index knows "hypopotassemia".
        ("oxalate kidney calculus", "N20.0", "ontology_child", True),
        ("hypertension", "I10", "lexicon", True),
    ],
)
def test_aliases(aliases, text, code, source, bundled):
    assert aliases.get(text) == [(code, source, bundled)]


@pytest.mark.parametrize(
    "text",
    [
        "aspirin",
        "circle",
        "conditions classifiable to c50.-",
        "diabetes with renal manifestations",
        "two unrelated targets",
        "hereditary toy ataxia",
        "torn synonyms",
        "neonatal kidney calculus",
        "kc",
        "rock",
        "neoplasms",
        "ckd stage 2",  # dev
        "ckd stage 5",  # test
    ],
)
def test_not_aliases(aliases, text):
    assert text not in aliases


def test_drugs_are_worded_by_intent(aliases):
    codes = {code for rows in aliases.values() for code, source, _ in rows if source == "drug_table"}
    assert {"T39.011", "T39.015"} <= codes


def test_side_files(corpus):
    def load(name):
        return json.loads((corpus / name).read_text())

    assert load("frequencies.json")["I10"] == 5
    assert "71941" in load("icd9_codes.json")
    assert {"tabular", "lexicon"} <= {each["name"] for each in load("sources.json")}
    assert corpus.parent.name not in (corpus / "sources.json").read_text()
    senses = [tuple(json.loads(line).values()) for line in (corpus / "abbreviations.jsonl").read_text().splitlines()]
    assert ("rt", "right", 0.9) in senses and ("pe", "exam", 0.5) in senses
    assert (corpus / "unlabelled.txt").read_text().startswith("Seen by Dr. Example for ckd and htn.\nPotassium")


def test_the_corpus_is_the_same_in_every_process(corpus, tmp_path):
    script = "import sys, pathlib, spacy_ncl.training.bundled.collect as c; c.collect(*map(pathlib.Path, sys.argv[1:]))"
    command = [sys.executable, "-c", script, corpus.parent / "sources", corpus.parent / "data", tmp_path]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert all(path.read_bytes() == (tmp_path / path.name).read_bytes() for path in corpus.iterdir())


def test_the_tabular_list_alone_is_enough(tmp_path):
    write_zip(tmp_path / "cdc/release.zip", {"sub/list.xml": tabular_xml("2017")})
    (tmp_path / "sources.json").write_text('{"sources": []}')
    fetch_sources(tmp_path / "sources.json", tmp_path, tmp_path / "sources")
    (tmp_path / "lexicon").mkdir()
    collect(tmp_path / "sources", tmp_path, tmp_path / "corpus")
    assert (tmp_path / "corpus/unlabelled.txt").read_text() == ""
    assert json.loads((tmp_path / "corpus/sources.json").read_text())[0]["version"] == "2017"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data/cdc/tabular.xml", tabular_xml()[:5000], "tabular.xml is damaged"),
        ("data/cdc/tabular.xml", tabular_xml().replace("<name>D62</name>", ""), "a diag has no name"),
        ("data/cdc/tabular.xml", tabular_xml().replace("<name>D62<", "<name>D50<"), "defined twice"),
        ("data/cdc/index-and-tables.zip", "PK", "index-and-tables.zip is damaged"),
        ("data/lexicon/bad.tsv", "code\tfrequency\twordings\n\nQ99.99\t1\tsecret\n", "code on line 3 of .*bad.tsv"),
        ("data/lexicon/bad.tsv", "code\tfrequency\twordings\nI10\tnan\tsecret\n", "frequency on line 2 of .*bad.tsv"),
        ("data/notes/bad.jsonl", '{"text": "a"}\n{"text": "secret', "Line 2 of .*bad.jsonl"),
        ("data/abbreviations/toy.tsv", "a\tb\t1\nsecret\td\tmany\n", "line 2 of .*toy.tsv"),
        ("data/icd10cm/train/toy.tsv", "text\tcode\nsecret\t\n", "Line 2 of .*toy.tsv"),
        ("sources/found.json", "{", "found.json .* run the fetch step"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    arguments = prepare(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(NclError, match=message) as error:
        collect(*arguments)
    assert "secret" not in str(error.value)
    assert not (tmp_path / "corpus").exists()


@pytest.mark.parametrize("name", list(index_files()))
def test_a_truncated_cdc_file_is_named(tmp_path, name):
    arguments, files = prepare(tmp_path), index_files()
    write_zip(tmp_path / "data/cdc/index-and-tables.zip", {**files, name: files[name][:-60]})
    with pytest.raises(NclError, match=f"{name} in .* is damaged"):
        collect(*arguments)


@pytest.mark.parametrize(("wheel", "name"), [(wheel, name) for wheel, files in wheels().items() for name in files])
def test_a_truncated_file_of_a_wheel_is_named(tmp_path, wheel, name):
    files = wheels()
    files[wheel][name] = files[wheel][name][: 45 if "gem" in name else 1]
    with pytest.raises(NclError, match=f"{name} in .* is damaged"):
        collect(*prepare(tmp_path, files))


def test_fitting_codes(ontology):
    assert fit_code(ontology, "n185", "") == "N18.5"
    assert fit_code(ontology, "N18.-", "") == "N18"
    assert fit_code(ontology, "S93.401S", "late effect of a sprain") == "S93.401S"
    assert fit_code(ontology, "S93.401D", "subtalar sprain") == "S93.401"
    assert fit_code(ontology, "N17-N19", "") is None
    assert common_code(ontology, ["N18.31", "N18.32"]) == "N18.3"
    assert common_code(ontology, ["N18.5", "N17.9"]) is None


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("Henoch (-Schönlein) purpura", ["Henoch purpura", "Henoch-Schönlein purpura"]),
        ("Injury of tendon(s)", ["Injury of tendon", "Injury of tendons"]),
        ("Human immunodeficiency virus [HIV] disease", ["Human immunodeficiency virus disease", "HIV disease"]),
        ("Zoster [shingles]", ["Zoster", "shingles"]),
    ],
)
def test_variants(term, expected):
    assert variants(term) == expected


def test_word_variants_are_told_from_qualifiers():
    assert split_title("Diabetes, diabetic") == (("Diabetes", "diabetic"), ())
    assert split_title("heart, cardiac") == (("heart", "cardiac"), ())
    assert split_title("Gout, chronic") == (("Gout",), ("chronic",))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Disease, diseased > heart > ischemic", "ischemic heart disease"),
        ("Otitis > media > acute", "acute otitis media"),
        ("Fracture, traumatic > pathological", "pathological fracture"),
        ("Delivery > complicated > by > hemorrhage", "delivery complicated by hemorrhage"),
        ("Lack of > housing", "lack of housing"),
        ("Aberrant > artery", "aberrant artery"),
        ("Tic > specified NEC", "tic specified NEC"),
    ],
)
def test_word_order(path, expected):
    assert phrase(tuple(map(Term, path.split(" > ")))) == expected


@pytest.mark.parametrize(
    "content",
    [
        "text\tcode\nMénière, left\tH81.02\n# NOF\tS72.009A|S72.90\n".encode(),
        "Ménière, left\tH81.02\r\n# NOF\tS72.009A | S72.90".encode("utf-16"),
        "text\tcode\rMénière,\xa0left\tH81.02\r# NOF\tS72.009A|S72.90\r".encode("utf-16-le"),
        'Code ,id, TEXT\n\nH81.02,1,"Ménière, left"\n,,\nS72.009A|S72.90,2,# NOF\n'.encode("utf-8-sig"),
        "Export;;\n# text;code\ntext;code;\nMénière, left;H81.02;\n# a remark\n# NOF;S72.009A|S72.90".encode("cp1252"),
        '# text\tcode\n"Ménière, left"\t"H81.02"\ntext\tcode\n# NOF\tS72.009A|S72.90\n'.encode(),
    ],
)
def test_labelled_files_as_people_save_them(tmp_path, content):
    (tmp_path / "rows").write_bytes(content)
    rows = [(row.text, row.codes) for row in read_labelled(tmp_path / "rows")]
    assert rows == [("Ménière, left", ("H81.02",)), ("# NOF", ("S72.009A", "S72.90"))]


def test_a_stray_quote_swallows_no_rows(tmp_path):
    (tmp_path / "rows").write_text('text\tcode\n"flu\tJ11.1\n\ncut of 5"\tT14.8\n"two\nlines"\tR69\n')
    assert read_labelled(tmp_path / "rows") == [
        Labelled('"flu', ("J11.1",), 2),
        Labelled('cut of 5"', ("T14.8",), 4),
        Labelled("two\nlines", ("R69",), 5),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"mention,icd10\nsecret,I10\n", "no column named text or code .its columns are mention, icd10"),
        (b"text\tlabel\nsecret\tI10\n", "no column named code .its columns are text, label"),
        (b"I10\tsecret\n", "it has no header"),
        (b"secret\nsecret too\n", "it has no header"),
        (b"secret, left\nsecret, right\n", "it has no header"),
        (b"text,code,code\nsecret,I10,I11\n", "two columns named code"),
        (b"text,code\nsecret, left,I10\n", "Line 2 .* more cells"),
        (b'text,code\n"secret,I10\nflu,J11.1\n', "Line 2 .* unmatched quote"),
        (b'text,code\n"secret,I10\ncut of 5",J11.1\n', "Line 2 .* unmatched quote"),
        (b"text\tcode\nsecret\tI10, I11\n", "join several codes"),
        (b"text\tcode\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text file"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "rows.csv").write_bytes(content)
    with pytest.raises(NclError, match=message) as error:
        read_labelled(tmp_path / "rows.csv")
    assert "rows.csv" in str(error.value) and "secret" not in str(error.value)


CELLS = st.text("ab é€,;\"'#|\t\n", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(CELLS.filter(lambda cell: "\n" not in cell), CELLS), max_size=4),
    delimiter=st.sampled_from("\t,;"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, delimiter, encoding, ending):
    rows = [(one, two.replace("\n", " ") if delimiter == "\t" else two) for one, two in rows]
    rows = [(one, two.replace(delimiter, ".") if "\n" in two else two) for one, two in rows]
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows([("Second", "First"), *rows])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(stream.getvalue().encode(encoding))
    assert [(row.cells["second"], row.cells["first"]) for row in read_table(path, ("first", "second"))] == rows


@pytest.mark.parametrize(
    ("text", "cited", "expected"),
    [
        ("fasciitis, plantar", "M72.2", "M67.A09"),
        ("Ledderhose's disease", "M72.2", "M72.20"),
        ("nodal rhythm disorder", "I49.8", "I49.89"),
        ("Lynch syndrome", "Z15.09", "QA1.71"),
        ("lynching", "Y09", "Y09"),
        ("cyclohexane poisoning, sequela", "T52.8X1S", "T52.821S"),
        ("Agent Orange and burn pit exposure", "Z77.32", "Z77.32"),
    ],
)
def test_wordings_of_older_sources_move_to_the_successors(linker, text, cited, expected):
    assert Moves(ROOT / "assets", convert(linker.ontology, "2027"))(text, cited) == expected
    assert Moves(ROOT / "assets", convert(linker.ontology, "2026-04"))(text, cited) == cited
