import pytest
from table_runs import coded, column, read_csv, run, write_csv

from spacy_ncl import NclError

ROWS = [
    ["dx", "billed", "sex"],
    ["ckd 4", "N18.9", ""],
    ["ckd 4", " n184 ", ""],
    ["hypertension; left knee pain", "I10, M25.561", ""],
    ["vitamin b12 deficiency", "E53.8 Deficiency of vitamin B12, other", ""],
    ["prostate cancer", "C61", "F"],
    ["", "I10", ""],
    ["ckd 4", "NULL", ""],
    ["ckd 4", "see chart", ""],
    ["", "", ""],
]
VERDICTS = [
    *("less_specific_than_text", "supported", "supported|other_side", "supported", "conflicts_with_patient"),
    *("valid", "", "unknown_code", ""),
]


@pytest.mark.parametrize("options", [(), ("--processes", 2)])
def test_each_code_is_checked_against_its_own_row(tmp_path, options):
    rows = coded(tmp_path, ROWS, "--code-column", "billed", "--sex-column", "sex", *options)
    assert column(rows, "ncl_verdict") == VERDICTS
    assert column(rows, "ncl_suggested")[:3] == ["N18.4", "", "|M25.562"]
    assert rows[0]["ncl_code"] == "N18.4" and "says less than the text" in rows[0]["ncl_message"]


def test_split_rows_share_their_cells_verdict_which_is_counted_once(tmp_path):
    path = write_csv(tmp_path / "in.csv", [ROWS[0], ROWS[3]])
    result = run(path, "--column", "dx", "--code-column", "billed", "--split", "--output", tmp_path / "out.csv")
    assert column(read_csv(tmp_path / "out.csv"), "ncl_verdict") == ["supported|other_side"] * 2
    assert "Codes checked: 1 supported, 1 other_side." in result.stderr


def test_codes_alone(tmp_path):
    path = write_csv(tmp_path / "in.csv", [["code", "sex"], ["C61", "F"], ["I10|E11.-", "M"]])
    run(path, "--code-column", "code", "--sex-column", "sex", "--group", "category", "--output", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert column(rows, "ncl_verdict") == ["conflicts_with_patient", "valid|not_billable"]
    assert rows[1]["ncl_category"] == "I10|E11" and "ncl_code" not in rows[0]
    with pytest.raises(NclError, match="add --column"):
        run(path, "--code-column", "code", "--split")
    with pytest.raises(NclError, match="no column named icd .its columns are code, sex"):
        run(path, "--code-column", "icd")
