import tracemalloc
from pathlib import Path

import pytest

from spacy_ncl import NclError
from spacy_ncl.training.vocabulary.inputs import read_inputs

OBO = r"""format-version: 1.4
data-version: hp/releases/2026-01-01
ontology: hp.obo
! A comment

[Term]
id: HP:0000118
name: Phenotypic abnormality

[Term] ! A child may come before its parent
id: HP:0002076
name: Migraine\! \{classic\} {source="PMID:1"} ! a comment
alt_id: HP:0007194
def: "A headache: severe!" [PMID:1]
synonym: "The \"sick\" headache! {sic}" EXACT layperson [ORCID:1] {source="x"}
synonym: "Head trouble" BROAD []
synonym: "Aura" []
exact_synonym: "Hemi\
crania" []
is_a: HP:0002315 {is_inferred="true"} ! Headache
is_a: HP:0000118

[Term]
id: HP:0002315
name: Headache
is_a: HP:0000118 ! Phenotypic abnormality
relationship: part_of HP:0002076

[Term]
id: HP:0000266
name: obsolete Cephalalgia
is_obsolete: true
replaced_by: HP:0002315

[Typedef]
id: part_of
name: part of
"""

CLAML = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE ClaML SYSTEM "ClaML.dtd">
<ClaML version="2.0.0">
<Meta name="lang" value="de"/>
<Title name="ICD-10-GM" version="2026">Klassifikation</Title>
<Modifier code="S4"><SubClass code=".0"/><SubClass code=".9"/></Modifier>
<Modifier code="S5"><SubClass code="0"/><SubClass code="1"/></Modifier>
<ModifierClass modifier="S4" code=".0"><SuperClass code="S4"/>
 <Rubric kind="preferred"><Label xml:lang="de">Mit Koma</Label></Rubric></ModifierClass>
<ModifierClass modifier="S4" code=".9"><SuperClass code="S4"/>
 <Rubric kind="preferred"><Label xml:lang="de">Ohne Komplikationen</Label></Rubric></ModifierClass>
<ModifierClass modifier="S5" code="0"><Meta name="excludeOnPrecedingModifier" value="S4 .0"/><SuperClass code="S5"/>
 <Rubric kind="preferred"><Label xml:lang="de">Nicht entgleist</Label></Rubric></ModifierClass>
<ModifierClass modifier="S5" code="1"><SuperClass code="S5"/>
 <Rubric kind="preferred"><Label xml:lang="de">Entgleist</Label></Rubric></ModifierClass>
<Class code="IV" kind="chapter"><SubClass code="E10-E14"/>
 <Rubric kind="preferred"><Label xml:lang="de">Stoffwechsel</Label></Rubric></Class>
<Class code="E10-E14" kind="block"><SuperClass code="IV"/><ModifiedBy code="S4" position="4"/>
 <Rubric kind="preferred"><Label xml:lang="de">Diabetes</Label></Rubric></Class>
<Class code="E10" kind="category"><SuperClass code="E10-E14"/><ModifiedBy code="S5" position="5"/>
 <Rubric kind="preferred"><Label xml:lang="de">Diabetes Typ 1</Label></Rubric></Class>
<Class code="E11" kind="category"><SuperClass code="E10-E14"/>
 <Rubric kind="preferred"><Label xml:lang="en">Type 2</Label><Label xml:lang="de-DE">Diabetes Typ 2</Label></Rubric>
 <Rubric kind="inclusion"><Label xml:lang="de"><Fragment type="list">Diabetes:</Fragment><Fragment type="list"
  >übergewichtig<Reference class="in brackets">E66.-</Reference></Fragment></Label></Rubric>
 <Rubric kind="exclusion"><Label xml:lang="de">Glukosurie</Label></Rubric></Class>
<Class code="E12" kind="category"><SuperClass code="E10-E14"/>
 <ModifiedBy code="S4" all="false" position="4"><ValidModifierClass code=".0"/></ModifiedBy>
 <Rubric kind="preferred"><Label xml:lang="de">Mangelernährung</Label></Rubric></Class>
<Class code="E13" kind="category"><SuperClass code="E10-E14"/>
 <ModifiedBy code="S5" position="5"/><ExcludeModifier code="S4"/>
 <Rubric kind="preferred"><Label xml:lang="de">Vitamin B<Term class="subscript">12</Term></Label></Rubric></Class>
</ClaML>
"""


def atom(cui, language, source, code, text, suppress="N"):
    return f"{cui}|{language}|P|L1|PF|S1|Y|A1||||{source}|PT|{code}|{text}|0|{suppress}|256|\n"


MRCONSO = (
    atom("C0018681", "ENG", "MSH", "D006261", "Cephalgia")
    + atom("C0018681", "ENG", "ICD9CM", "784.0", 'The "head" ache')
    + atom("C0018681", "SPA", "MSHSPA", "D006261", "Cefalea")
    + atom("C0018681", "ENG", "SNOMEDCT_US", "25064002", "Headache NOS", suppress="O")
    + atom("C0018681", "ENG", "ICD9CM", "784.0", "Hdache", suppress="Y")
    + atom("C0004096", "ENG", "OTHER", "784.0", "Asthma")
)


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def synonyms(inputs):
    return {(text, code) for text, code, source in inputs.names if source != "title"}


def test_a_table_keeps_its_codes_as_typed(write):
    rows = "007;Bond;\n7;Seven;007\nhp:1;Lower;HP:1|7\nHP:1;Upper;\n1.10;Ten;\nA 1;Spaced;\n"
    ontology = read_inputs(write("terms.csv", "Our terms\n\nCode;Title;Parent\n" + rows, "utf-16")).ontology
    assert set(ontology) == {"007", "7", "hp:1", "HP:1", "1.10", "A 1"}
    assert (ontology["hp:1"].description, ontology["hp:1"].ancestors) == ("Lower", ("HP:1",))
    assert ontology["007"].billable and ontology.children("007") == ("7",)
    assert not any(code in ontology for code in ("07", "Hp:1", "110", "a 1"))


def test_a_table_of_two_columns_needs_no_header_but_a_foreign_one_is_not_data(write):
    assert list(read_inputs(write("a.tsv", "01\tCough\n02\tFever\n")).ontology) == ["01", "02"]
    for header in ("id\tname", "ICD10\tDescription"):
        with pytest.raises(NclError, match="no column named code or title"):
            read_inputs(write("b.tsv", f"{header}\n01\tCough\n02\tFever\n"))


def test_the_release_follows_the_content_and_a_bundled_name_is_not_taken(write):
    texts = ("code,title\n1,Cough\n", "title\tcode\r\nCough\t1\r\n", "code,title\n1,Fever\n")
    first, same, other = (read_inputs(write("icd10cm.csv", text)).ontology for text in texts)
    assert first.release == same.release != other.release
    assert first.system == "icd10cm-custom"


def test_every_fault_of_a_table_is_reported_with_its_line(write):
    rows = ["A,One,B", "B,Two,A", "C,Three,Z", "A,Again,", ",Nameless,", "D,,", "E,Self,E", "NIL,None,"]
    with pytest.raises(NclError) as error:
        read_inputs(write("t.csv", "\n".join(["code,title,parent", *rows])))
    expected = ["(A < B < A)", "parent Z", "A again, after line 2", "no code", "D no title", "(E < E)", "is NIL"]
    for number, (line, words) in enumerate(zip(str(error.value).splitlines(), expected, strict=True), 3):
        assert line.startswith(f"Line {number} of ") and words in line


def test_a_repeated_row_is_reported_and_joined(write):
    with pytest.warns(UserWarning, match="Line 4 .* repeats the code 1 of line 2"):
        assert len(read_inputs(write("t.csv", "code,title\n1,Cough\n2,Fever\n1,Cough\n")).ontology) == 2


def test_a_deep_tree_given_children_first(write):
    rows = "".join(f"c{n},Level {n},c{n - 1}\n" for n in range(2000, 0, -1))
    ontology = read_inputs(write("t.csv", f"code,title,parent\n{rows}c0,Root,\n")).ontology
    assert len(ontology["c2000"].ancestors) == 2000


def test_aliases_of_unknown_codes_are_reported_by_line_without_their_text(write):
    table = write("t.csv", "code,title\n01,Cough\nA b,Fever\n")
    aliases = write("a.csv", "tussis,01\nMr Secret coughs,1\nhot,A b|01\naspirin,NIL\nfever,Secret\n,01\n")
    with pytest.warns(UserWarning) as caught:
        rows = read_inputs(table, aliases=[aliases]).labelled
    assert [row[:2] for row in rows] == [("tussis", ("01",)), ("hot", ("A b", "01")), ("aspirin", ("NIL",))]
    messages = [str(each.message) for each in caught]
    assert [message.split()[1] for message in messages] == ["2", "5", "6"]
    assert "leading zeros" in messages[0] and "Secret" not in "".join(messages)
    with pytest.warns(UserWarning), pytest.raises(NclError, match="No row of"):
        read_inputs(table, aliases=[write("b.csv", "text,code\n01,tussis\n")])


@pytest.mark.parametrize(("name", "encoding", "newline"), [("hp.obo", "utf8", "\n"), ("hp.txt", "utf-16", "\r\n")])
def test_obo(write, name, encoding, newline):
    aliases = write("a.csv", "text,code\nmegrim,HP:0007194\nsore head,HP:0000266\n")
    inputs = read_inputs(write(name, OBO.replace("\n", newline), encoding), aliases=[aliases])
    ontology = inputs.ontology
    assert (ontology.system, ontology.release) == ("hp", "hp/releases/2026-01-01")
    assert set(ontology._billable_codes()) == {"HP:0000118", "HP:0002076", "HP:0002315"}
    assert ontology["HP:0002076"].description == "Migraine! {classic}"
    assert ontology["HP:0002076"].ancestors == ("HP:0002315", "HP:0000118")
    assert synonyms(inputs) == {('The "sick" headache! {sic}', "HP:0002076"), ("Hemicrania", "HP:0002076")}
    assert [row.codes for row in inputs.labelled] == [("HP:0002076",), ("HP:0002315",)]


def test_obo_may_name_an_imported_parent(write):
    with pytest.warns(UserWarning, match="Line 26 .* parent BFO:1"):
        inputs = read_inputs(write("hp.obo", OBO.replace("HP:0000118 ! Phen", "BFO:1 ! Phen")))
    assert inputs.ontology["HP:0002315"].ancestors == ()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("relationship: part_of", "is_a:", r"Line 27 .* cycle"),
        ("id: HP:0002315\n", "id: HP:0000118\n", "Line 24 .* again, after line 7"),
        ('"Aura" []', "Aura", "Line 17 .* double quotes"),
        ("! A comment", "A comment", "Line 4 .* neither"),
        ("[Term]\nid: HP:0002315", "\nid: HP:0002315", "Line 24 .* second id"),
    ],
)
def test_faults_of_obo(write, old, new, message):
    with pytest.raises(NclError, match=message):
        read_inputs(write("hp.obo", OBO.replace(old, new)))


@pytest.mark.parametrize(
    ("declared", "encoding"), [("UTF-8", "utf-8-sig"), ("UTF-8", "utf-16"), ("ISO-8859-1", "latin-1")]
)
def test_claml(write, declared, encoding):
    inputs = read_inputs(write("icd.xml", CLAML.replace("UTF-8", declared), encoding))
    ontology = inputs.ontology
    assert (ontology.system, ontology.release, inputs.language.code) == ("ICD-10-GM", "2026", "de")
    assert ontology._billable_codes() == ["E10.01", "E10.90", "E10.91", "E11.0", "E11.9", "E12.0", "E13"]
    assert ontology["E10.01"].description == "Diabetes Typ 1: Mit Koma: Entgleist"
    assert ontology["E10.01"].ancestors == ("E10.0", "E10", "E10-E14", "IV")
    assert ontology["E13"].description == "Vitamin B12"
    assert synonyms(inputs) == {("Diabetes übergewichtig", "E11.9"), ("Diabetes Typ 2", "E11.9")}


def test_claml_with_optional_modifiers_and_long_titles():
    inputs = read_inputs(Path(__file__).with_name("optional_modifiers.claml.xml"))
    answers = set(inputs.ontology._billable_codes())
    assert {"S06.0", "S06.00", "S06.01", "T08", "T08.0", "T08.1"} <= answers and "S06" not in answers
    assert inputs.ontology["C25.2"].description == "Malignant neoplasm: Tail of pancreas"
    # Neither T31.9 nor D12.9 takes its category's name.
    assert synonyms(inputs) == {("Commotio cerebri", "S06.0")}


def test_claml_3_wraps_its_classification(write):
    wrapped = CLAML.replace('<Meta name="lang" value="de"/>', '<Classification xml:lang="en">')
    ontology = read_inputs(write("icd.xml", wrapped.replace("</ClaML>", "</Classification></ClaML>"))).ontology
    assert (ontology.system, ontology["E11"].description) == ("ICD-10-GM", "Type 2")


def test_only_the_icd_has_residual_codes(write):
    aliases = write("a.csv", "text,code\nzucker,E11\nkoma,E11.0\n")
    with pytest.warns(UserWarning, match="Line 2 .* E11, which is only a heading"):
        inputs = read_inputs(write("ops.xml", CLAML.replace("ICD-10-GM", "OPS")), aliases=[aliases])
    assert not synonyms(inputs)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<SuperClass code="IV"/>', '<SuperClass code="V"/>', "Line 18 .* parent V,"),
        ('<SubClass code="E10-E14"/>', '<SuperClass code="E10-E14"/>', "Line 18 .* cycle"),
        ('<SubClass code="E10-E14"/>', '<SubClass code="E99"/>', "Line 16 .* subclass E99"),
        ('<Class code="E13"', '<Class code="E12"', "Line 30 .* E12 again, after line 27"),
        ('<ModifiedBy code="S4" position', '<ModifiedBy code="S6" position', "Line 18 .* modifier S6"),
        ("Stoffwechsel", "A & B", "Line 17 .* not valid XML"),
        ("ClaML", "Other", "not ClaML"),
    ],
)
def test_faults_of_claml(write, old, new, message):
    with pytest.raises(NclError, match=message):
        read_inputs(write("icd.xml", CLAML.replace(old, new)))


def test_umls_gives_the_strings_of_a_sources_concepts_in_one_language(write):
    table, umls = write("t.csv", "code,title\n784.0,Headache\n"), write("MRCONSO.RRF", MRCONSO)
    english = read_inputs(table, umls=umls, umls_source="icd9cm", language="en")
    assert synonyms(english) == {("Cephalgia", "784.0"), ('The "head" ache', "784.0")}
    by_cui = read_inputs(write("c.csv", "code,title\nC0018681,Dolor de cabeza\n"), umls=umls, language="es")
    assert synonyms(by_cui) == {("Cefalea", "C0018681")}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MRCONSO, {"language": "en"}, r"is a CUI .* \(ICD9CM, OTHER\)"),
        (MRCONSO, {"language": "fr", "umls_source": "ICD9CM"}, "no strings in FRE"),
        (MRCONSO, {"umls_source": "ICD9CM"}, "--language"),
        (MRCONSO[:-20], {"language": "en", "umls_source": "ICD9CM"}, "Line 6 .* 18 fields"),
    ],
    ids=["source", "language", "no language", "cut short"],
)
def test_faults_of_umls(write, text, options, message):
    with pytest.raises(NclError, match=message):
        read_inputs(write("t.csv", "code,title\n784.0,Headache\n"), umls=write("MRCONSO.RRF", text), **options)


def test_umls_is_streamed(write):
    table = write("t.csv", "code,title\n784.0,Headache\n")
    umls = write("MRCONSO.RRF", "".join(atom(f"C9{n}", "ENG", "ICD9CM", n, "x" * 300) for n in range(20_000)) + MRCONSO)
    tracemalloc.start()
    inputs = read_inputs(table, umls=umls, umls_source="ICD9CM", language="en")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(synonyms(inputs)) == 2 and peak < umls.stat().st_size / 5


def test_unlabelled_text_is_read_as_notes_are(write):
    text = [write("a.txt", "One here. Two here.\n12\n"), write("b.jsonl", '{"text": "Three here"}\n')]
    table = write("t.csv", "code,title\n1,Cough\n")
    assert read_inputs(table, text=text).sentences == ["One here.", "Two here.", "Three here"]
    with pytest.raises(NclError, match="has no text"):
        read_inputs(table, text=[write("c.jsonl", '{"text": "Fine"}\n{"text": 5}\n')])
