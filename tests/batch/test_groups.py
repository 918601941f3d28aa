import json

import pandas as pd
import pytest
from table_runs import coded, column, read_csv, run, write_csv
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.io import extras
from spacy_ncl.pandas import link_column

ALL = "chapter,block,category,ccsr,hcc,charlson,elixhauser"


def grouped(folder, codes, *options):
    """The groups of typed codes, by code."""
    path = write_csv(folder / "codes.csv", [["code"], *([code] for code in codes)])
    run(path, "--code-column", "code", "--output", folder / "out.csv", *options)
    return {row["code"]: row for row in read_csv(folder / "out.csv")}


def test_every_group_of_a_linked_row(tmp_path):
    rows = [["id", "dx"], [1, "heart failure"], [2, "metformin 500 mg"], ["", ""]]
    failure, uncoded, blank = coded(tmp_path, rows, "--group", "Chapter", "--group", ALL)
    assert [failure[f"ncl_{name}"] for name in ALL.split(",")] == [
        *("I00-I99", "I30-I5A", "I50", "CIR019", "HCC226"),
        *("Congestive heart failure", "Congestive heart failure"),
    ]
    assert failure["ncl_category_description"] == "Heart failure" and "Heart Failure" in failure["ncl_hcc_description"]
    assert "V28" in failure["ncl_hcc_version"] and "v2023" in failure["ncl_ccsr_version"]
    assert "Quan" in failure["ncl_charlson_version"] and failure["ncl_release"] in failure["ncl_block_version"]
    assert not uncoded["ncl_hcc_status"] and not any(blank.values())


def test_published_assignments(tmp_path):
    """From the CMS's V28 mapping and AHRQ's CCSR reference file."""
    expected = {
        "E11.9": ("HCC38", "END002"),
        "E11.22": ("HCC37", "END003"),
        "I50.23": ("HCC224", "CIR019"),
        "J44.9": ("HCC280", "RSP008"),
        "N18.6": ("HCC326", "GEN003"),
        "A41.9": ("HCC2", "INF002"),
        "I10": ("", "CIR007"),
        "F32.9": ("", "MBD002"),
    }
    rows = grouped(tmp_path, expected, "--group", "hcc,ccsr")
    assert {code: (row["ncl_hcc"], row["ncl_ccsr"]) for code, row in rows.items()} == expected


def test_a_newer_code_is_not_taken_for_one_with_no_group(tmp_path):
    codes = ["I10", "G20.A1", "I1A.0", "R51.9", "E11.A", "K58.2", "I50", "I42.00", "N18.7"]
    rows = grouped(tmp_path, codes, "--group", "ccsr,hcc,elixhauser", "--release", "2027")

    def cells(code, name):
        return rows[code][f"ncl_{name}"], rows[code][f"ncl_{name}_status"]

    assert cells("I10", "hcc") == cells("I1A.0", "hcc") == cells("R51.9", "elixhauser") == ("", "no_group")
    assert cells("K58.2", "elixhauser") == ("", "no_group")
    assert cells("E11.A", "elixhauser") == ("", "newer_than_mapping")
    assert cells("G20.A1", "ccsr") == ("NVS004", "newer_than_mapping")
    assert cells("I42.00", "hcc") == ("HCC227", "newer_than_mapping")
    assert cells("I1A.0", "ccsr") == cells("I1A.0", "elixhauser") == ("", "newer_than_mapping")
    assert cells("G20.A1", "elixhauser") == ("Other neurological disorders", "mapped")
    assert cells("I50", "hcc") == cells("I50", "ccsr") == ("", "not_billable")
    assert cells("N18.7", "hcc") == ("", "") and rows["N18.7"]["ncl_verdict"] == "unknown_code"


def test_the_summary_counts_newer_codes():
    result = run("-", "--group", "ccsr", stdin="resistant hypertension\nhypertension\n")
    assert "newer than the ccsr mapping: 1;" in result.stderr


def test_hccs_follow_the_edits_by_age_and_sex(tmp_path):
    rows = [["dx", "age", "sex"], ["C50.911", 45, ""], ["C50.911", 50, "F"], ["C50.911", "", ""], ["D66", "", "M"]]
    result = coded(tmp_path, rows, "--group", "hcc", "--age-column", "age", "--sex-column", "sex")
    assert column(result, "ncl_hcc") == ["HCC22", "HCC23", "HCC23", "HCC111"]


def test_icd9(tmp_path):
    rows = grouped(tmp_path, ["428.0", "042", "E849.0"], "--group", "block,category,charlson", "--model", "icd9cm")
    assert [(row["ncl_block"], row["ncl_category"], row["ncl_charlson"]) for row in rows.values()] == [
        ("420-429", "428", "Congestive heart failure"),
        ("042-042", "042", "AIDS/HIV"),
        ("E846-E849", "E849", ""),
    ]
    with pytest.raises(NclError, match="hcc is for ICD-10-CM"):
        run("-", "--group", "hcc", "--model", "icd9cm", stdin="chf")


def test_an_unknown_group_or_a_missing_extra_says_what_to_do(monkeypatch):
    with pytest.raises(NclError, match="no group 'drg'; choose from chapter, block"):
        run("-", "--group", "drg", stdin="chf")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(NclError, match=r'hcc needs the groups extra; run pip install "\.\[groups\]"'):
        run("-", "--group", "hcc", stdin="chf")
    assert "I00-I99" in run("-", "--group", "chapter", stdin="heart failure").stdout


def test_notes_have_groups_in_each_format_with_a_place_for_them():
    def notes(output_format):
        arguments = ["notes", "-", "--group", "category", "--format", output_format]
        return CliRunner().invoke(app, arguments, input="Assessment: heart failure.", catch_exceptions=False).stdout

    assert json.loads(notes("jsonl"))["category"] == json.loads(notes("summary"))["present"][0]["category"] == "I50"
    assert json.loads(notes("encounter"))["codes"][0]["category_description"] == "Heart failure"
    header, row = notes("csv").splitlines()
    assert header.endswith(",category,category_description,category_version") and ",I50,Heart failure," in row
    with pytest.raises(NclError, match="no place for --group"):
        notes("omop")


def test_pandas_keeps_the_index_and_missing_values():
    texts = ["ckd 5", None, float("nan"), "denies chest pain", pd.NA, "", "ckd 5"]
    frame = pd.DataFrame({"n": range(7), "dx": texts}, index=[9, 9, 3, 1, 0, 4, 2])
    result = link_column(frame, "dx", groups=["hcc"], prefix="icd_", k=3)
    assert list(frame.columns) == ["n", "dx"] and result[["n", "dx"]].equals(frame)
    assert result.icd_code.fillna("-").tolist() == ["N18.5", "-", "-", "R07.9", "-", "-", "N18.5"]
    assert result.icd_assertion[1] == "negated" and result.icd_reason[4] == "empty" and result.icd_hcc[2] == "HCC326"
    assert result.iloc[1, 2:].isna().all() and result.icd_needs_review.dtype == "boolean"


@pytest.mark.parametrize("values", [[], [None], ["htn", None]])
@pytest.mark.parametrize("kind", [object, "category"])
def test_pandas_takes_a_series_of_any_kind(values, kind):
    series = pd.Series(values, index=pd.MultiIndex.from_arrays([values, range(len(values))]), dtype=kind)
    result = link_column(series)
    assert result.index.equals(series.index) and result.ncl_code.dropna().tolist() == ["I10"] * ("htn" in values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((pd.DataFrame({"dx": ["htn"]}), "text"), "no single column 'text'; choose from dx"),
        ((pd.DataFrame({"dx": ["htn"], "ncl_code": [""]}), "dx"), "already has a column ncl_code"),
        ((["htn"],), "takes a Series"),
    ],
)
def test_pandas_refuses(arguments, message):
    with pytest.raises(NclError, match=message):
        link_column(*arguments)
