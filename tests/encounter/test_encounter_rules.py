"""The coding rules, each on a short note, and the twelve longer cases."""

import csv
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_ncl.encounter.tables import table

HERE = Path(__file__).parent
RULES = list(csv.DictReader((HERE / "rules.tsv").read_text("utf8").splitlines()[1:], delimiter="\t"))
CASES = list(srsly.read_jsonl(HERE / "cases.jsonl"))


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    for name in ("ncl_mentions", "ncl_linker", "ncl_encounter"):
        nlp.add_pipe(name)
    return nlp


@pytest.mark.parametrize("row", RULES, ids=lambda row: row["rule"])
def test_a_rule(nlp, row):
    encounter = nlp(row["text"].replace("\\n", "\n"))._.ncl_encounter
    assert " ".join(each.code for each in encounter.codes) == row["codes"]


def test_the_cases_keep_their_floor(nlp):
    docs = nlp.pipe(case["text"] for case in CASES)
    pairs = [
        ({each.code for each in doc._.ncl_encounter.codes}, set(case["codes"]))
        for doc, case in zip(docs, CASES, strict=True)
    ]
    assert (
        2 * sum(len(ours & theirs) for ours, theirs in pairs) / sum(len(ours) + len(theirs) for ours, theirs in pairs)
        >= 0.9
    )


def test_every_note_is_accounted_for(nlp):
    ontology = nlp.get_pipe("ncl_linker").ontology
    for doc in nlp.pipe([*(case["text"] for case in CASES), *(row["text"].replace("\\n", "\n") for row in RULES)]):
        encounter = doc._.ncl_encounter
        assert [each.role == "primary" for each in encounter.codes] == [at == 0 for at in range(len(encounter.codes))]
        assert len({each.code for each in encounter.codes}) == len(encounter.codes)
        assert all(ontology[each.code].billable and each.evidence and each.rules for each in encounter.codes)
        places = [place for each in encounter.codes for place in each.evidence]
        places += [(each.start, each.end) for each in encounter.left_out]
        for ent in doc.ents:
            assert not ent._.ncl.code or any(start < ent.end_char and ent.start_char < end for start, end in places)


@pytest.mark.parametrize(
    ("text", "code", "rule"),
    [
        ("Assessment:\n1. Hypertension.\n2. CKD 4.", "I12.9", "I.C.9.a.2"),
        ("DISCHARGE SUMMARY\nDischarge diagnosis: Probable pneumonia.", "J18.9", "III.C"),
        ("CC: Left ear pain.\nAssessment: Otitis media.", "H66.92", "I.B.13"),
    ],
)
def test_a_code_cites_its_rule(nlp, text, code, rule):
    assert rule in next(each for each in nlp(text)._.ncl_encounter.codes if each.code == code).rules


def test_evidence_comes_from_the_whole_note(nlp):
    text = "HPI: He has type 1 diabetes.\nAssessment: Diabetes, stable."
    (diabetes,) = nlp(text)._.ncl_encounter.codes
    assert [text[start:end] for start, end in diabetes.evidence] == ["type 1 diabetes", "Diabetes"]


def test_the_evidence_of_a_code_is_not_left_out(nlp):
    encounter = nlp("BMI 36.2\nAssessment:\n1. Type 2 diabetes, continue insulin.\n2. Obesity.")._.ncl_encounter
    assert {"Z79.4", "Z68.36"} <= {each.code for each in encounter.codes}
    assert not encounter.left_out


def test_a_query_quotes_the_note(nlp):
    (query,) = nlp("Assessment: Osteoarthritis of the knee.")._.ncl_encounter.queries
    assert '"Osteoarthritis of the knee"' in query.question


def test_urosepsis_is_queried_unless_the_note_also_says_sepsis(nlp):
    alone, beside = (
        nlp(f"{history}Assessment: Urosepsis.")._.ncl_encounter for history in ("", "HPI: She is septic.\n")
    )
    assert [each.rule for each in alone.queries] == ["I.C.1.d.1.a"] and alone.codes[0].needs_review
    assert not beside.queries


def test_a_condition_that_must_be_confirmed_is_left_out_by_its_own_rule(nlp):
    (covid,) = nlp("Discharge diagnoses:\n1. Dehydration\n2. Possible COVID-19")._.ncl_encounter.left_out
    assert (covid.code, covid.rule) == ("U07.1", "I.C.1.g.1.a")


def test_what_is_left_out_has_its_reason(nlp):
    text = "HPI: Denies fever. Mother has asthma.\nAssessment:\n1. Cough.\n2. Pneumonia.\n3. Possible GERD."
    left_out = nlp(text)._.ncl_encounter.left_out
    assert {each.text: each.rule for each in left_out} == {
        "fever": "IV.J",
        "asthma": "I.C.21.c.4",
        "Cough": "I.B.5",
        "GERD": "IV.H",
    }
    assert "J18.9" in next(each.reason for each in left_out if each.text == "Cough")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Assessment: Carpal tunnel syndrome.", "Which side"),
        ("CC: Left wrist numbness.\nHPI: Her right wrist tingles.\nAssessment: Carpal tunnel syndrome.", "both sides"),
        ("Assessment: Heart failure.", "systolic"),
        ("Assessment:\n1. Type 1 diabetes.\n2. Type 2 diabetes.", "two types"),
        (
            "HPI: She has no history of asthma.\nExam: Clear.\nAssessment: Asthma, stable. No asthma.",
            "both gives and denies",
        ),
    ],
)
def test_the_clinician_is_asked(nlp, text, words):
    assert any(words in each.question and each.codes and each.evidence for each in nlp(text)._.ncl_encounter.queries)


def test_a_complete_diagnosis_raises_no_query(nlp):
    encounter = nlp("Assessment:\n1. Hypertension.\n2. Left carpal tunnel syndrome.")._.ncl_encounter
    assert encounter.queries == ()
    assert not encounter.codes[0].needs_review


def test_a_contradiction_needs_review(nlp):
    codes = nlp("Assessment:\n1. Type 1 diabetes.\n2. Type 2 diabetes.")._.ncl_encounter.codes
    assert all(each.needs_review for each in codes)


@pytest.mark.parametrize("release", ["2027", "2026-04"])
def test_the_tables_name_real_codes(release):
    ontology = spacy.blank("en").add_pipe("ncl_linker", config={"release": release}).ontology
    columns = {
        "aftercare": ["aftercare"],
        "circumstances": ["code"],
        "combinations": ["code"],
        "drug_induced": ["induced"],
        "drugs": ["long_term"],
        "organisms": ["cause", "sepsis", "pneumonia"],
        "pregnancy": ["obstetric"],
        "sites": ["metastasis"],
    }
    codes = [row[column] for name, names in columns.items() for row in table(name) for column in names]
    codes += [(row["effect"] + "1").ljust(7, "X") + "A" for row in table("drugs")]
    codes += [row["code"] + "A" * (row["kind"] == "mechanism") for row in table("external_causes")]
    assert [code for code in codes if code and not set(code) & set("_?") and code not in ontology] == []
