"""Ways to run `spacy-ncl notes` that its tests share."""

import json

from typer.testing import CliRunner

from spacy_ncl.cli.main import app


def run_notes(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(app, ["notes", *map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def mentions(*arguments, **options):
    return json_lines(run_notes(*arguments, **options).stdout)


def write_notes(path, *records):
    """A record is an object, or just its text."""
    objects = ({"text": record} if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path
