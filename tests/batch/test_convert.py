import json

import pytest
from table_runs import column, read_csv, write_csv
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.model.bundle import Bundle, locate


def convert(*arguments, stdin=None):
    result = CliRunner().invoke(app, ["convert", *map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def converted(folder, codes, source, *options):
    """The rows, without the prefix of the added columns."""
    path = write_csv(folder / "in.csv", [["id", "dx"], *enumerate(codes)])
    convert(path, "--column", "dx", "--from", source, "--output", folder / "out.csv", *options)
    return [{name.split("cm_")[-1]: cell for name, cell in row.items()} for row in read_csv(folder / "out.csv")]


def test_flags_are_kept_and_no_alternative_is_picked(tmp_path):
    exact, approximate, several, combination = converted(tmp_path, ["585.6", "25000", "585.3", "995.92"], "icd9cm")
    flags = ("code", "approximate", "one_to_many", "combination", "status")
    assert [exact[name] for name in flags] == ["N18.6", "false", "false", "false", "converted"]
    assert [approximate[name] for name in flags] == ["E11.9", "true", "false", "false", "converted"]
    assert [several[name] for name in flags] == ["", "true", "true", "false", "several_alternatives"]
    assert several["alternatives"] == "N18.30|N18.31|N18.32" and several["via"] == "parent"
    assert (exact["mapping"], exact["release"], combination["code"]) == ("FY2013 GEMs", "2027", "R65.20")


def test_back_with_a_combination_a_new_code_and_a_retired_one(tmp_path):
    rows = converted(tmp_path, ["r6521", "N18.31", "M54.5", "N18"], "icd10cm")
    assert column(rows, "code") == ["785.52+995.92", "585.3", "724.2", ""]
    assert rows[0]["combination"] == "true" and rows[3]["status"] == "not_billable"


@pytest.mark.parametrize("release", ["2026-04", "2027"])
def test_every_result_is_billable_in_the_release(tmp_path, release):
    icd9, icd10 = Bundle.read(locate("icd9cm")).ontology, Bundle.read(locate("icd10cm")).in_release(release).ontology
    rows = converted(tmp_path, [code for code in icd9 if icd9[code].billable], "icd9cm", "--release", release)
    results = {code for row in rows for code in (row["code"] or row["alternatives"]).replace("+", "|").split("|")}
    assert len(results) > 15_000 and all(icd10[code].billable for code in results - {""})
    assert ("M72.2" in results) == (release == "2026-04")
    assert set(column(rows, "status")) == {"converted", "several_alternatives", "no_equivalent"}


def test_cells_as_people_type_them(tmp_path):
    cells = [" 401.9 ", "401,9", "401.9 - Hypertension, unspecified", "250", "38.9", "I10", "", "NULL", "401.9; 585.6"]
    rows = converted(tmp_path, cells, "ICD9CM")
    assert column(rows, "code")[:3] == ["I10"] * 3
    assert column(rows, "status")[3:] == ["not_billable", "unknown_code", "unknown_code", "", "", "several_codes"]
    split = converted(tmp_path, cells[-1:], "icd9cm", "--split")
    assert [(row["source"], row["code"]) for row in split] == [("401.9", "I10"), ("585.6", "N18.6")]


def test_a_number_that_may_have_lost_its_zero_is_not_converted():
    lines = "".join(json.dumps({"dx": value}) + "\n" for value in (4111, "4111", 4019))
    result = convert("-", "--column", "dx", "--from", "icd9cm", stdin=lines)
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert column(rows, "ncl_icd10cm_status") == ["ambiguous_number", "converted", "converted"]
    assert "leading zero: 1" in result.stderr and "FY2013 GEMs" in result.stderr


def test_refusals(tmp_path):
    path = write_csv(tmp_path / "in.csv", [["id", "dx"], [1, "401.9"]])
    for options, message in [
        (["--column", "code"], "no column named code"),
        (["--column", "dx", "--release", "2019"], "2026-04 or 2027"),
        (["--column", "dx", "--output", path], "is also the input"),
        (["--column", "dx", "--gems", tmp_path / "missing.zip"], "missing.zip"),
    ]:
        with pytest.raises(NclError, match=message):
            convert(path, "--from", "icd9cm", *options)
