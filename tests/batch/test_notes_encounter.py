import pytest
import spacy
from fhir.resources.R4B.condition import Condition
from note_runs import json_lines, run_notes, write_notes

from spacy_ncl import NclError

VISIT = "HPI: Denies chest pain.\n\nAssessment:\n1. Gout.\n2. Probable pneumonia.\n3. Hypertension."


@pytest.fixture
def visit(tmp_path):
    return write_notes(tmp_path / "notes.jsonl", {"note_id": "n1", "patient_id": "p1", "text": VISIT})


def encounters(*arguments):
    return json_lines(run_notes(*arguments, "--format", "encounter").stdout)


def codes_of(entries):
    return [each["code"] for each in entries]


def test_a_line_holds_a_notes_codes_with_their_evidence(visit):
    (line,) = encounters(visit)
    assert list(line) == [
        *("note_id", "patient_id", "system", "release", "setting", "kind", "notice", "codes", "left_out", "queries")
    ]
    assert (line["note_id"], line["patient_id"], line["setting"], line["notice"]) == ("n1", "p1", "outpatient", None)
    assert [(each["code"], each["role"]) for each in line["codes"]] == [("M10.9", "primary"), ("I10", "secondary")]
    assert [VISIT[start:end] for start, end in line["codes"][0]["evidence"]] == ["Gout"]
    assert codes_of(line["left_out"]) == ["R07.9", "J18.9"]


def test_an_inpatients_probable_diagnosis_is_reported(visit):
    (line,) = encounters(visit, "--setting", "Inpatient")
    assert line["setting"] == "inpatient" and "J18.9" in codes_of(line["codes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--format", "encounter", "--setting", "ward"), "'ward'; choose from auto, outpatient, inpatient"),
        (("--setting", "inpatient"), "add --format encounter"),
    ],
)
def test_a_wrong_setting_is_refused_before_the_model_is_read(visit, options, message):
    with pytest.raises(NclError, match=message):
        run_notes(visit, "--model", "absent", *options)


def test_an_empty_note_has_an_empty_list(tmp_path):
    lines = encounters(write_notes(tmp_path / "n.jsonl", "", " \n", "Doing well."))
    assert [(line["codes"], line["left_out"], line["queries"]) for line in lines] == [([], [], [])] * 3


def test_icd9_says_once_which_steps_did_not_run(tmp_path):
    result = run_notes(write_notes(tmp_path / "n.jsonl", VISIT, VISIT), "--format", "encounter", "-m", "icd9cm")
    first, second = json_lines(result.stdout)
    assert codes_of(first["codes"])[0] == "274.9" and first["notice"] == second["notice"]
    assert result.stderr.count(first["notice"]) == 1


def test_a_users_rules_come_from_the_flag_or_a_saved_pipeline(tmp_path):
    path, rules = write_notes(tmp_path / "n.jsonl", "Assessment:\n1. Gout.\n2. Nix asthma."), tmp_path / "rules"
    rules.mkdir()
    (rules / "triggers.tsv").write_text("nix\tnegated\tlist\n")
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions", config={"rules": str(rules)})
    nlp.add_pipe("ncl_linker")
    nlp.to_disk(tmp_path / "saved")
    assert codes_of(encounters(path)[0]["codes"]) == ["M10.9", "J45.909"]
    assert codes_of(encounters(path, "--rules", rules)[0]["codes"]) == ["M10.9"]
    (rules / "triggers.tsv").write_text("# Ours\nnix\tdenied\tlist\n")
    assert codes_of(encounters(path, "--model", tmp_path / "saved")[0]["codes"]) == ["M10.9"]
    with pytest.raises(NclError, match=r"triggers\.tsv, line 2"):
        run_notes(path, "--rules", rules)


def test_fhir_marks_the_reported_codes_as_encounter_diagnoses(visit):
    lines = json_lines(run_notes(visit, "--format", "fhir", "--setting", "inpatient").stdout)
    found = {
        each.code.coding[0].code: (each.category[0].coding[0].code, each.verificationStatus.coding[0].code)
        for each in map(Condition.model_validate, lines)
    }
    assert found == {
        "M10.9": ("encounter-diagnosis", "unconfirmed"),
        "J18.9": ("encounter-diagnosis", "provisional"),
        "I10": ("encounter-diagnosis", "unconfirmed"),
        "R07.9": ("health-concern", "refuted"),
    }
