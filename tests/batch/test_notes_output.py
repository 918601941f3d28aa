import csv
import io
import signal
import sqlite3
import subprocess
import sys
import time
from datetime import date

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.condition import Condition
from note_runs import json_lines, mentions, run_notes, write_notes

from spacy_ncl import NclError
from spacy_ncl.io.terminal import exiting_on_termination

NOTE = (
    "- She has asthma. Denies chest pain. Possible pneumonia. Her mother had colon cancer. "
    "Return if she develops syncope. History of breast cancer."
)
NOTE_NLP = """CREATE TABLE note_nlp (
    note_nlp_id INTEGER PRIMARY KEY, note_id INTEGER NOT NULL, section_concept_id INTEGER,
    snippet TEXT CHECK (length(snippet) <= 250), "offset" TEXT CHECK (length("offset") <= 50),
    lexical_variant TEXT NOT NULL CHECK (length(lexical_variant) BETWEEN 1 AND 250),
    note_nlp_concept_id INTEGER, note_nlp_source_concept_id INTEGER, nlp_system TEXT CHECK (length(nlp_system) <= 250),
    nlp_date TEXT NOT NULL, nlp_datetime TEXT, term_exists TEXT CHECK (length(term_exists) <= 1),
    term_temporal TEXT CHECK (length(term_temporal) <= 50), term_modifiers TEXT CHECK (length(term_modifiers) <= 2000)
)"""


@pytest.fixture
def notes(tmp_path):
    return write_notes(tmp_path / "notes.jsonl", {"note_id": 31, "patient_id": "p-1", "text": NOTE})


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(run_notes(*arguments).stdout)))


def status(concept):
    return concept and concept.coding[0].code


def test_csv_holds_what_json_lines_do(notes):
    rows, objects = csv_rows(notes, "--format", "csv"), mentions(notes)
    assert [row["assertion"] for row in rows] == [
        *("present", "negated", "uncertain", "family", "hypothetical", "historical")
    ]
    for row, each in zip(rows, objects, strict=True):
        assert list(row) == list(each)
        assert NOTE[int(row["start"]) : int(row["end"])] == row["text"] == each["text"]
        assert (row["code"], float(row["confidence"])) == (each["code"], each["confidence"])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    path = write_notes(tmp_path / "n.jsonl", {"note_id": "=1+1", "patient_id": "-5", "text": "@ home with gout"})
    (row,) = csv_rows(path, "--format", "csv")
    assert (row["note_id"], row["patient_id"]) == ("'=1+1", "-5")
    assert csv_rows(path, "--format", "omop")[0]["snippet"] == "'@ home with gout"
    assert csv_rows(path, "--format", "csv", "--no-formula-guard")[0]["note_id"] == "=1+1"


def test_fhir_conditions(notes):
    # R4B, the oldest release of FHIR 4 in the library, left Condition's elements as they are in R4.
    conditions = [Condition.model_validate(each) for each in mentions(notes, "--format", "fhir")]
    assert [
        (status(each.code), status(each.verificationStatus), status(each.clinicalStatus)) for each in conditions
    ] == [
        ("J45.909", "unconfirmed", "active"),
        ("Z85.3", "unconfirmed", "inactive"),
        ("R07.9", "refuted", None),
        ("J18.9", "provisional", None),
    ]
    categories = [status(each.category[0]) for each in conditions]
    assert categories == ["encounter-diagnosis"] * 2 + ["health-concern"] * 2
    assert {each.subject.reference for each in conditions} == {"Patient/p-1"}
    assert {each.code.coding[0].system for each in conditions} == {"http://hl7.org/fhir/sid/icd-10-cm"}


def test_a_fhir_bundle_neither_repeats_nor_contradicts_itself(tmp_path):
    twice = {"note_id": "a", "patient_id": "MRN 12/3", "text": "Denies cough. Today she has a cough. Denies cough."}
    path = write_notes(tmp_path / "n.jsonl", twice, twice, "She has a cough.")
    run_notes(path, "--format", "fhir", "-o", tmp_path / "bundle.json")
    first, second = (
        entry.resource for entry in Bundle.model_validate_json((tmp_path / "bundle.json").read_text()).entry
    )
    assert status(first.verificationStatus) == "unconfirmed" and first.id != second.id
    assert (first.subject.reference, first.subject.identifier.value) == (None, "MRN 12/3")
    assert second.subject.reference is None and "n.jsonl:3" in second.subject.display


def test_a_relatives_disease_is_no_condition(tmp_path):
    texts = ("Her father has type 2 diabetes.", "Family history of colon cancer.", "No family history of colon cancer.")
    run_notes(write_notes(tmp_path / "n.jsonl", *texts), "--format", "fhir", "-o", tmp_path / "bundle.json")
    assert Bundle.model_validate_json((tmp_path / "bundle.json").read_text()).entry is None


def test_omop_rows_load_into_note_nlp(notes):
    rows = csv_rows(notes, "--format", "omop")
    database = sqlite3.connect(":memory:")
    database.execute(NOTE_NLP)
    assert list(rows[0]) == [column[1] for column in database.execute("PRAGMA table_info(note_nlp)")]
    database.executemany(f"INSERT INTO note_nlp VALUES ({', '.join(':' + name for name in rows[0])})", rows)
    loaded = database.execute("SELECT note_id, term_exists, term_temporal FROM note_nlp").fetchall()
    assert loaded == [(31, "Y", "present"), *[(31, "N", "present")] * 2, *[(31, "N", "")] * 2, (31, "Y", "past")]
    assert all(NOTE.startswith(row["lexical_variant"], int(row["offset"])) for row in rows)
    assert abs(date.fromisoformat(rows[0]["nlp_date"]) - date.today()).days <= 1
    modifiers = [dict(pair.split("=") for pair in row["term_modifiers"].split(",")) for row in rows]
    assert (modifiers[1]["code"], modifiers[1]["negated"], modifiers[3]["subject"]) == ("R07.9", "true", "family")


def test_omop_numbers_notes_that_have_no_number(tmp_path):
    path = write_notes(tmp_path / "n.jsonl", *({"note_id": name, "text": "She has gout."} for name in ("a,b", "c")))
    result = run_notes(path, "--format", "omop")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(row["note_id"], row["term_modifiers"].split(",")[-1]) for row in rows] == [
        ("1", "source=a%2Cb"),
        ("2", "source=c"),
    ]
    assert "--note-id" in result.stderr


def test_a_failure_half_way_leaves_the_old_output(tmp_path):
    path = write_notes(tmp_path / "n.jsonl", {"note_id": 2, "text": "She has gout."}, "She has asthma.")
    output = tmp_path / "note_nlp.csv"
    output.write_text("earlier")
    with pytest.raises(NclError, match="only some have a whole number"):
        run_notes(path, "--format", "omop", "-o", output)
    assert output.read_text() == "earlier" and set(tmp_path.iterdir()) == {path, output}


def test_below_the_threshold_a_mention_has_no_code(tmp_path):
    path = write_notes(tmp_path / "n.jsonl", "She has knee pain.")
    (row,) = mentions(path, "--threshold", 1)
    assert (row["code"], row["reason"]) == (None, "low_confidence")
    assert json_lines(run_notes(path, "--threshold", 1, "--format", "summary").stdout)[0]["present"] == []


def heed_hang_ups():
    """The tests themselves may run under nohup."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_nohup_is_respected():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with exiting_on_termination():
        during = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, previous)
    assert during == signal.SIG_IGN


def test_a_hang_up_leaves_no_unfinished_file(tmp_path):
    path = write_notes(tmp_path / "n.jsonl", *[NOTE] * 50_000)
    with subprocess.Popen(
        [sys.executable, "-m", "spacy_ncl", "notes", path, "-o", tmp_path / "out.csv"], preexec_fn=heed_hang_ups
    ) as process:
        while process.poll() is None and list(tmp_path.iterdir()) == [path]:
            time.sleep(0.1)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 128 + signal.SIGHUP and list(tmp_path.iterdir()) == [path]
