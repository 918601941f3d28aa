import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import python
from table_runs import coded, column, read_csv, run, write_csv

from spacy_ncl import NclError

VISITS = [["mrn", "dx"], ["007", "ckd 5"], ["008", "essential hypertension"]]
COMMAND = [sys.executable, "-m", "spacy_ncl", "table"]


def test_rows_come_back_as_typed_with_their_codes(tmp_path):
    rows = [["mrn", " DX "], ["007", " ckd 5 "], ["1.10", ""], ["", ""], ["1e5", "metformin 500 mg"]]
    first, empty, blank, drug = output = coded(tmp_path, rows)
    assert [list(row.values())[:2] for row in output] == rows[1:]
    assert float(first.pop("ncl_confidence")) > 0.9
    assert first == {
        **{"mrn": "007", " DX ": " ckd 5 ", "ncl_code": "N18.5", "ncl_description": "Chronic kidney disease, stage 5"},
        **{"ncl_assertion": "present", "ncl_system": "icd10cm", "ncl_release": "2027"},
        **{"ncl_needs_review": "false"},
        **{"ncl_reason": "", "ncl_additional": "", "ncl_defaulted": ""},
    }
    assert (empty["ncl_reason"], drug["ncl_code"], drug["ncl_needs_review"]) == ("empty", "", "true")
    assert not any(blank.values())


def test_assertions_defaults_and_companions(tmp_path):
    texts = ["denies chest pain", "r/o pneumonia", "ankle sprain", "Alzheimer's disease"]
    rows = coded(tmp_path, [["dx"], *([text] for text in texts)])
    assert column(rows, "ncl_assertion") == ["negated", "uncertain", "present", "present"]
    assert (rows[2]["ncl_defaulted"], rows[3]["ncl_additional"]) == ("side|encounter", "F02.80")


def test_alternatives_start_with_the_best_code_not_given(tmp_path, linker):
    candidates = next(linker.link(["kidney trouble"])).candidates
    for threshold, expected in [(0, candidates[1:3]), (1, candidates[:2])]:
        (row,) = coded(tmp_path, [["dx"], ["kidney trouble"]], "--alternatives", 2, "--threshold", threshold)
        assert list(row.values())[-6:] == [str(value) for each in expected for value in each[:3]]
    assert list(row)[-3:] == [f"ncl_alternative_2_{field}" for field in ("code", "description", "confidence")]


def test_sex_rules_out_codes_and_shows_when_assumed(tmp_path):
    rows = [["infertility", sex] for sex in ("M", " Female", "unknown")] + [["prostate cancer", "f"]]
    male, female, unknown, conflict = coded(tmp_path, [["dx", "Gender"], *rows], "--sex-column", "gender")
    assert (male["ncl_code"], female["ncl_code"]) == ("N46.9", "N97.9")
    assert column([male, female, unknown], "ncl_defaulted") == ["", "", "sex"]
    assert conflict["ncl_code"] != "C61" and conflict["ncl_needs_review"] == "true"


def test_ages_as_people_type_them(tmp_path):
    newborn, older = (
        ["0", "3 days", "2 wks", "<1", "0,1", "N/A", ""],
        ["45", "45.0", "45 y/o", "18 months", ">89", "90+"],
    )
    rows = coded(tmp_path, [["dx", "age"], *(["Z38.00", age] for age in newborn + older)], "--age-column=age")
    assert [row["age"] for row in rows if row["ncl_code"] == "Z38.00"] == newborn


def test_repeated_headers_and_totals_need_no_age(tmp_path):
    rows = [["dx", "age"], ["ckd 5", "#VALUE!"], ["dx", "age"], ["ckd 4", "7.1E+01"], ["", "1450"]]
    assert column(coded(tmp_path, rows, "--age-column=age"), "ncl_code") == ["N18.5", "", "N18.4", ""]


def test_the_encounter_sets_the_seventh_character(tmp_path):
    rows = [["left ankle sprain", each] for each in ("Subsequent encounter", "S", "initial", "")]
    rows = coded(tmp_path, [["dx", "visit"], *rows], "--encounter-column", "visit")
    assert [code[-1] for code in column(rows, "ncl_code")] == list("DSAA")
    assert column(rows, "ncl_defaulted") == ["", "", "", "encounter"]


@pytest.mark.parametrize(
    ("field", "value"), [("age", "300"), ("age", "40-49"), ("age", "1980-02-03"), ("sex", "9"), ("encounter", "ward")]
)
def test_a_detail_that_cannot_be_read_is_refused_before_any_output(tmp_path, field, value):
    path = write_csv(tmp_path / "in.csv", [["dx", "it"], *[["ckd 5", ""]] * 3000, ["ckd 5", value]])
    with pytest.raises(NclError, match=f"Row 3002 .* no {field} .* column it") as error:
        # The rows are checked before the model is even looked for.
        run(path, "--column", "dx", f"--{field}-column", "it", "--model", "absent")
    assert value not in str(error.value).replace(str(path), "").replace("3002", "")


def test_plain_lines_through_the_standard_streams():
    lines = "ckd 5\n\nessential hypertension\n".encode("utf-16")
    result = subprocess.run([*COMMAND, "-"], input=lines, capture_output=True, timeout=300)
    rows = [line.split("\t")[:2] for line in result.stdout.decode().splitlines()]
    assert rows == [["text", "ncl_code"], ["ckd 5", "N18.5"], ["", ""], ["essential hypertension", "I10"]]
    assert result.stderr.startswith(b"Rows: 3 read") and b"ckd" not in result.stderr


def test_a_workbook_through_standard_input(tmp_path):
    run(write_csv(tmp_path / "in.csv", [["dx"], ["ckd 5"]]), "--column", "dx", "-o", tmp_path / "a.xlsx")
    with pytest.raises(NclError, match="Standard input already has a column ncl_code"):
        run("-", "--column", "dx", stdin=(tmp_path / "a.xlsx").read_bytes())


def test_the_summary_counts_every_row(tmp_path):
    rows = [["Clinic list"], ["id", "dx"], [1, "ckd 5"], ["", ""], [2, "metformin"], [3, "denies chest pain"]]
    path = write_csv(tmp_path / "in.csv", [*rows, [4, "ckd 5; essential hypertension"]])
    result = run(path, "--column", "dx", "--format", "jsonl", "--date-of-service", "2026-06-01")
    output = [json.loads(line) for line in result.stdout.splitlines()]
    with_code, to_review = (sum(map(bool, column(output, name))) for name in ("ncl_code", "ncl_needs_review"))
    assert result.stderr.splitlines() == [
        "Rows: 5 read, 5 written. Codes of icd10cm, release 2026-04.",
        f"Coded: {with_code}. No code: {4 - with_code}. Blank: 1. To review: {to_review}.",
        "Coded, but not confirmed diagnoses of the patient: 1 negated; see ncl_assertion.",
        "Cells with several diagnoses: 1; --split writes a row for each.",
        "Rows above the header, left out: 1.",
    ]


def test_processes_give_the_same_rows_in_order(tmp_path):
    texts = ["ckd 5", "essential hypertension; fever", "", "ankle sprain", "asthma"]
    rows = [["id", "dx"], *([number, texts[number % 5]] for number in range(7000))]
    alone = coded(tmp_path, rows, "--split")
    result = python(
        *COMMAND[1:], tmp_path / "in.csv", "--column=dx", "--split", "--processes=2", "-o", tmp_path / "b.csv"
    )
    assert result.returncode == 0, result.stderr
    assert len(alone) == 8400 and read_csv(tmp_path / "b.csv") == alone


def test_it_streams_and_leaves_nothing_when_ended(tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    with subprocess.Popen([*COMMAND, "-", "-o", output], stdin=subprocess.PIPE) as process:
        process.stdin.write(b"essential hypertension\n" * 6000)
        process.stdin.flush()
        deadline = time.monotonic() + 200
        while not any(path.stat().st_size > 10_000 for path in tmp_path.iterdir()):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.1)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "earlier"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(tmp_path):
    result = python(*COMMAND[1:], write_csv(tmp_path / "in.csv", VISITS), "--column=dx", "--format=xlsx", "-o/dev/full")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "cannot be written (No space left" in line


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_a_late_fault_leaves_the_earlier_output(tmp_path, suffix):
    output = tmp_path / f"out{suffix}"
    output.write_text("earlier")
    with pytest.raises(NclError, match="Line 3002"):
        run("-", "--column", "dx", "-o", output, stdin="id,dx\n" + "1,ckd 5\n" * 3000 + "2,diabetes, type 2\n")
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "earlier"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_the_input_is_never_replaced(tmp_path, link):
    path = write_csv(tmp_path / "in.csv", VISITS)
    before = path.read_bytes()
    getattr(tmp_path / "other.csv", link)(path)
    for output in (path, tmp_path / "other.csv"):
        with pytest.raises(NclError, match="also the input"):
            run(path, "--column", "dx", "-o", output)
    assert path.read_bytes() == before


def test_a_private_output_stays_private(tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    assert column(coded(tmp_path, VISITS), "ncl_code") == ["N18.5", "I10"]
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        (["dx", "NCL Code"], [], "already has a column NCL Code"),
        (["dx", "ncl_text"], ["--split"], "already has a column ncl_text"),
        (["dx", "mrn"], ["--sex-column", "sex"], r"no column named sex \(its columns are dx, mrn\)"),
        (["dx", "mrn"], ["-o", "out.xls"], "cannot be written as .xls"),
        (["dx", "mrn"], ["-o", "out.csv", "--format", "xlsx"], "does not fit"),
        (["dx", "mrn"], ["-o", "."], "is a folder"),
        (["dx", "mrn"], ["-o", "in.csv/out.csv"], "in.csv/out.csv cannot be written"),
        (["dx", "mrn"], ["--sheet", "March"], "has no sheets"),
        (["dx", "mrn", "mrn"], ["-o", "out.jsonl"], "Columns 2 and 3"),
    ],
)
def test_refusals(tmp_path, monkeypatch, header, options, cause):
    monkeypatch.chdir(tmp_path)
    path = write_csv(tmp_path / "in.csv", [header, ["ckd 5", "1"]])
    with pytest.raises(NclError, match=cause):
        run(path, "--column", "dx", *options)
    assert list(tmp_path.iterdir()) == [path]
