import csv

from typer.testing import CliRunner

from spacy_ncl.cli.main import app


def run(*arguments, stdin=None):
    result = CliRunner().invoke(app, ["table", *map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def write_csv(path, rows):
    with path.open("w", encoding="utf8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return path


def read_csv(path, **options):
    with path.open(encoding="utf8", newline="") as stream:
        return list(csv.DictReader(stream, **options))


def coded(folder, rows, *options):
    """The output for rows whose diagnoses are in the column dx."""
    run(write_csv(folder / "in.csv", rows), "--column", "dx", "--output", folder / "out.csv", *options)
    return read_csv(folder / "out.csv")


def column(rows, name):
    return [row[name] for row in rows]
