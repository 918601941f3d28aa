import json
from importlib.metadata import version

import pytest
from conftest import python
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.io.labelled import read_labelled


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_link_prints_a_table():
    lines = cli("link", "ckd 5", "ankle sprain", "\x1b[2Jmetformin\n").splitlines()
    assert lines[1].split()[:3] == ["ckd", "5", "N18.5"]
    assert "side not stated; encounter not stated" in lines[2]
    assert "NIL" in lines[3] and "\x1b" not in lines[3]
    assert "2027" in lines[-1]


def test_version_names_the_package_and_the_bundled_releases():
    package, *models = cli("--version").splitlines()
    assert package == f"spacy-ncl {version('spacy-ncl')}"
    for line, name in zip(models, ("icd10cm", "icd9cm"), strict=True):
        assert line.startswith(name) and json.loads(cli("info", "--json", "--model", name))["release"] in line


def test_link_prints_json_lines():
    rows = [json.loads(line) for line in cli("link", "--format", "jsonl", "-k", 3, "ckd 5", "").splitlines()]
    assert [(row["code"], len(row["candidates"])) for row in rows] == [("N18.5", 3), (None, 0)]


def test_explain_shows_every_stage():
    evidence = json.loads(cli("link", "--explain", "--format", "jsonl", "chr kidnney disease 5"))["evidence"]
    best = evidence["candidates"][0]
    assert evidence["normalised"] == "chronic kidnney disease 5"
    assert best["code"] == "N18.5" and "kidney" in best["nearest_alias"]
    assert min(best["tfidf"], best["vectors"], best["comaid_loss"]) > 0
    assert "excludes1" in [note["kind"] for note in evidence["notes"]]
    for step in evidence["attention"]:
        assert [code for code, _ in step["ancestors"]] == ["N18", "N17-N19"]
        assert sum(weight for _, weight in step["title"]) == pytest.approx(1, abs=0.01)
    text = cli("link", "--explain", "chr kidnney disease 5", "N18.5", "", "qqqq")
    assert "Rewritten:  chronic kidney disease 5" in text and "N17-N19" in text


def test_evaluate(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("Text;Code\r\nckd 5;N18.5\r\nhtn;I15.0|i10\r\nckd 4;N18.9\r\n?;I10\r\nmetformin;NIL\r\n", "utf-16")
    report = json.loads(cli("evaluate", path, "--json"))
    assert [report[name] for name in ("accuracy", "category_accuracy", "coverage", "k")] == [0.5, 0.75, 0.75, 20]
    assert 0.5 < report["mrr"] <= 0.625 and report["nil_abstained"] == 1
    assert "0.500" in cli("evaluate", tmp_path)


@pytest.mark.parametrize("code", ["Z 9", "ABC 123", "1,5", "left; right"])
def test_a_code_of_ones_own_may_hold_a_separator(tmp_path, code):
    (tmp_path / "rows.tsv").write_text(f"text\tcode\nhtn\t{code}|I10\n")
    assert read_labelled(tmp_path / "rows.tsv")[0].codes == (code, "I10")
    assert json.loads(cli("evaluate", tmp_path, "--json"))["accuracy"] == 1


@pytest.mark.parametrize(
    "codes", ["I10 I11.9", "n18.5;I10", "S72009A, I10", "401.9,250.00", "E888.9 V15.88", "I10 HTN"]
)
def test_icd_codes_must_be_joined_with_a_bar(tmp_path, codes):
    (tmp_path / "rows.tsv").write_text(f"text\tcode\nhtn\t{codes}\n")
    with pytest.raises(NclError, match="join several codes"):
        cli("evaluate", tmp_path)


def test_info_and_another_model(project):
    assert "74,879 billable" in cli("info")
    assert json.loads(cli("info", "--json", "--model", project / "work/pipeline"))["release"] == "2026"
    assert "release 2026." in cli("link", "--model", project / "work/pipeline", "esrd")


@pytest.mark.parametrize(
    ("arguments", "named"), [(["evaluate", "nowhere.tsv"], "nowhere.tsv"), (["link", "-m", "icd11", "secret"], "icd11")]
)
def test_an_error_is_one_line(arguments, named):
    result = python("-m", "spacy_ncl", *arguments)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and named in line and "secret" not in line
