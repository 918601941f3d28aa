import csv
import json

import pytest
from note_runs import write_notes
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.io.labelled_notes import read_labelled_notes

GOUT = "Assessment:\n1. Gout.\n2. Hypertension."
PNEUMONIA = "Assessment:\n1. Probable pneumonia."
PACEMAKER = "Assessment:\n1. Gout.\n2. Pacemaker in place."


def run(*arguments):
    result = CliRunner().invoke(app, ["evaluate-notes", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def measures(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_notes_are_scored_and_their_differences_written(tmp_path):
    path = write_notes(
        tmp_path / "coded.jsonl",
        {"id": "=a", "text": GOUT, "codes": ["m109", "E11"]},
        {"id": "b", "text": PNEUMONIA, "codes": ["J18.9"], "setting": "Inpatient"},
        {"id": "c", "text": GOUT, "codes": ["I10"], "optional": ["M10.9"]},
        {"id": "not coded yet", "text": GOUT, "codes": None},
    )
    result = run(path, "--json", "--output", tmp_path / "differences.csv")
    found = json.loads(result.stdout)
    expected = {"notes": 3, "precision": 0.75, "recall": 0.75, "f1": 0.75, "first_listed": 0.667, "not_billable": 1}
    assert expected.items() <= found.items() and expected.items() <= found["files"][str(path)].items()
    assert "1 of 4 labels are not billable" in result.stderr and "(E11)" in result.stderr
    assert "1 of 4 notes have no codes" in result.stderr
    with (tmp_path / "differences.csv").open(newline="") as stream:
        rows = [(row["note_id"], row["setting"], row["missed"], row["extra"]) for row in csv.DictReader(stream)]
    assert rows == [("'=a", "outpatient", "E11", "I10"), ("b", "inpatient", "", ""), ("c", "outpatient", "", "")]


def test_the_flags_choose_the_labels_the_setting_and_what_counts(tmp_path):
    path = write_notes(
        tmp_path / "coded.jsonl",
        {"body": PACEMAKER, "second": "M10.9"},
        {"body": PNEUMONIA, "second": "NIL", "setting": "inpatient"},
    )
    columns = ("--column", "body", "--code-column", "second")
    assert measures(path, *columns)["precision"] == 0.333
    assert measures(path, *columns, "--setting", "outpatient", "--ignore-supplementary")["precision"] == 1


def test_several_files_have_a_row_each_and_a_total(tmp_path):
    right = write_notes(tmp_path / "right.jsonl", {"text": GOUT, "codes": "M10.9 I10"})
    half = write_notes(tmp_path / "half.jsonl", {"text": GOUT, "codes": "M10.9; E11.9"})
    _, *rows = run(right, half).stdout.splitlines()[:4]
    assert [(row.split()[1], row.split()[4]) for row in rows] == [("1", "1.000"), ("1", "0.500"), ("2", "0.750")]


@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        *((f"M10.9{between}I10", ["M10.9", "I10"]) for between in ("|", " | ", ";", ", ", " ", "\n")),
        ("['M10.9', 'I10']", ["M10.9", "I10"]),
        ("['M10.9' 'I10']", ["M10.9", "I10"]),
        ("[274.9, 401.9]", ["274.9", "401.9"]),
        ("OUR 1|I10;", ["OUR 1", "I10"]),
        ("[]", []),
        ("NIL", []),
        ("", None),
        ("NaN", None),
    ],
)
def test_a_cell_of_codes_is_read_however_it_is_joined(tmp_path, cell, codes):
    with (tmp_path / "coded.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("Note ID", "Text", "Codes"), ("7", GOUT, cell)])
    (read,) = read_labelled_notes(tmp_path / "coded.csv", "text", "codes", sheet=None, is_code="OUR 1".__eq__)
    assert (read.note.id, read.note.text, read.codes) == ("7", GOUT, codes)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": GOUT, "icd": "I10"}, "no column named codes"),
        ({"text": GOUT, "codes": ""}, "no note with codes"),
        ({"text": "", "codes": "I10"}, "Line 1 .* has codes but no text"),
        ({"text": GOUT, "codes": "I10 Hypertension"}, "Line 1 .* other words among its codes"),
        ({"text": GOUT, "codes": "274.9"}, "No label .* is billable in icd10cm"),
        ({"text": GOUT, "codes": "I10", "setting": "ward"}, "Line 1 .*'ward'; choose from"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused(tmp_path, record, message):
    with pytest.raises(NclError, match=message):
        run(write_notes(tmp_path / "coded.jsonl", record))


def test_the_differences_never_replace_the_notes(tmp_path):
    path = write_notes(tmp_path / "coded.jsonl", {"text": GOUT, "codes": "I10"})
    with pytest.raises(NclError, match="is also the input"):
        run(path, "--output", path)
