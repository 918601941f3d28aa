import json
from datetime import date

import pytest
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.ontology.releases import period_of


def run(*arguments):
    result = CliRunner().invoke(app, list(arguments), input="gout\n", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def warnings_of(*arguments):
    return [line for line in run(*arguments).stderr.splitlines() if line.startswith("Warning")]


@pytest.mark.parametrize(
    ("release", "day", "covered"),
    [
        ("2026-04", "2026-03-31", False),
        ("2026-04", "2026-04-01", True),
        ("2026-04", "2026-09-30", True),
        ("2026-04", "2026-10-01", False),
        ("2017", "2016-09-30", False),
        ("2017", "2016-10-01", True),
        ("2017", "2017-09-30", True),
        ("2017", "2017-10-01", False),
    ],
)
def test_a_release_covers_its_fiscal_year(release, day, covered):
    assert period_of("icd10cm", release).covers(date.fromisoformat(day)) is covered


def test_another_vocabulary_has_no_period():
    assert period_of("medic", "2012") is None and period_of("icd10cm", "draft") is None


@pytest.mark.parametrize("command", [["info"], ["table", "-"], ["notes", "-"]])
def test_one_line_says_that_the_date_is_not_covered(command):
    (line,) = warnings_of(*command, "--date-of-service", "2026-10-01")
    assert "2026-04" in line and "2026-09-30, not 2026-10-01" in line
    assert not warnings_of(*command, "--date-of-service", "2026-09-30")


def test_the_date_is_today_by_default_and_json_stays_json(monkeypatch):
    class Later(date):
        @classmethod
        def today(cls):
            return cls(2031, 2, 3)

    monkeypatch.setattr("spacy_ncl.cli.options.date", Later)
    result = run("info", "--json")
    assert "not 2031-02-03" in result.stderr and json.loads(result.stdout)["release"] == "2026-04"


@pytest.mark.parametrize("typed", ["01/02/2026", "01-02-26", "2026-02-30", ""])
def test_a_date_is_not_guessed(typed):
    with pytest.raises(NclError, match="year-month-day"):
        run("table", "-", "--date-of-service", typed)
