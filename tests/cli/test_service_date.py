import csv
import io
import json
from datetime import date, datetime

import pytest
from typer.testing import CliRunner

from spacy_ncl import NclError
from spacy_ncl.cli.main import app
from spacy_ncl.io.dates import read_date
from spacy_ncl.io.rows import as_text
from spacy_ncl.ontology.releases import period_of

APRIL, FY2027 = ("M72.2", "2026-04"), ("M67.A09", "2027")
VISITS = {"2026-09-30": APRIL, "10/1/2026": FY2027, "2019-01-05": APRIL, "2031-02-03": FY2027, "2026-04-01": APRIL}


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), input="plantar fasciitis\n", catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def warnings_of(result):
    return [line for line in result.stderr.splitlines() if line.startswith("Warning")]


def codes_of(result):
    rows = csv.DictReader(io.StringIO(result.stdout))
    return [(row.get("ncl_code") or row["code"], row.get("ncl_release") or row["release"]) for row in rows]


@pytest.fixture
def visits(tmp_path):
    def write(dates, column="date_of_service"):
        path = tmp_path / "visits.csv"
        path.write_text(f"text,{column}\n" + "".join(f"plantar fasciitis,{each}\n" for each in dates))
        return path, "--column", "text"

    return write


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


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-10-01", " 2026/10/1 ", "2026-10-01T23:59:59-08:00", "20261001", "202610012359", 20261001, 20261001.0),
        *("10/1/2026", "10/01/26", "10-01-2026", "10/1/2026 3:05 PM", "1-Oct-26", "Oct 1, 2026", "1 October 2026"),
        *("01OCT2026", 46296, 46296.5, date(2026, 10, 1), datetime(2026, 10, 1, 8, 30)),
    ],
)
def test_a_date_is_read_as_people_save_it(cell):
    assert read_date(as_text(cell)) == date(2026, 10, 1)


@pytest.mark.parametrize("typed", ["31/10/2026", "01.10.2026", "2026-02-30", "2026-10", "10/1", "2026", "today"])
def test_a_cell_that_is_no_plain_date_is_not_guessed(typed):
    with pytest.raises(ValueError):
        read_date(typed)


@pytest.mark.parametrize("command", [["table"], ["notes", "--format", "csv"]], ids=lambda command: command[0])
class TestDates:
    def test_each_is_coded_in_the_release_of_its_date(self, command, visits):
        result = run(*command, *visits(VISITS, "DOS"), "--date-column", "dos")
        assert codes_of(result) == list(VISITS.values())
        assert "releases 2026-04 (3) and 2027 (2)" in result.stderr
        (line,) = warnings_of(result)
        assert ": 2. They are coded in the nearest" in line and "2019" not in line

    def test_the_flag_dates_what_has_no_date(self, command, visits):
        result = run(*command, *visits(["2026-10-01", "", "NULL"]), "--date-of-service", "2026-05-01")
        assert codes_of(result) == [FY2027, APRIL, APRIL] and not warnings_of(result)

    def test_release_overrules_the_dates(self, command, visits):
        result = run(*command, *visits(VISITS), "--release", "2027")
        assert set(codes_of(result)) == {FY2027}
        assert ": 4. They are coded in that release, as --release asks" in warnings_of(result)[0]

    def test_a_column_that_was_not_named_only_warns_of_what_is_no_date(self, command, visits):
        result = run(*command, *visits(["soon", "2026-05-01"]), "--date-of-service", "2027-01-01")
        assert codes_of(result) == [FY2027, APRIL] and "cannot be read: 1." in warnings_of(result)[0]

    def test_without_a_date_there_is_no_warning(self, command):
        assert not warnings_of(run(*command, "-", "--model", "icd9cm"))


def test_the_order_of_month_and_day_is_not_assumed_silently(visits):
    assert "another release day first: 1." in run("table", *visits(["10/5/2026", "5/6/2026", "2026-10-05"])).stderr
    assert "day first" not in run("table", *visits(["10/5/2026", "5/16/2026"])).stderr


def test_a_named_column_must_hold_dates(visits):
    arguments = [*visits(["2026-10-01", "31/10/2026"], "dos"), "--date-column", "dos"]
    with pytest.raises(NclError, match="Row 3 of .* has no date that can be read in the column dos"):
        run("table", *arguments)
    assert "Skipped: Row 3" in run("notes", *arguments, status=3).stderr


def test_workers_code_in_each_rows_release(visits):
    assert codes_of(run("table", *visits(VISITS), "--processes", 2)) == list(VISITS.values())


def test_every_format_of_notes_names_each_notes_release(visits):
    def output(name):
        return run("notes", *visits(["2026-09-30", "2026-10-01"]), "--format", name).stdout

    summaries = map(json.loads, output("summary").splitlines())
    assert [(each["present"][0]["code"], each["release"]) for each in summaries] == [APRIL, FY2027]
    encounters = map(json.loads, output("encounter").splitlines())
    assert [(each["codes"][0]["code"], each["release"]) for each in encounters] == [APRIL, FY2027]
    codings = (json.loads(line)["code"]["coding"][0] for line in output("fhir").splitlines())
    assert [(each["code"], each["version"]) for each in codings] == [APRIL, FY2027]
    for (code, release), article in zip((APRIL, FY2027), output("html").split("<article ")[1:], strict=True):
        assert f'class="code">{code}<' in article and f"release {release}" in article


def test_info_describes_the_release_of_a_date():
    result = run("info", "--json", "--date-of-service", "2020-01-01")
    facts = json.loads(result.stdout)
    assert (facts["release"], facts["billable_codes"], facts["releases"]) == ("2026-04", 74_719, ["2026-04", "2027"])
    assert "2026-09-30, not 2020-01-01" in warnings_of(result)[0]
    assert "release 2027, 74,879" in run("info", "--release", "2027").stdout


@pytest.mark.parametrize("typed", ["01/02/2026", "01-02-26", "2026-02-30", ""])
def test_the_flags_date_is_not_guessed(typed):
    with pytest.raises(NclError, match="year-month-day"):
        run("table", "-", "--date-of-service", typed)
