"""The `spacy-ncl` command."""

from typing import Annotated

import typer

from ..io.terminal import new_app, run
from ..pipeline.collector import collect_seldom
from .build import build
from .convert import convert
from .evaluate import evaluate
from .evaluate_notes import evaluate_notes
from .feedback import app as feedback
from .info import info, print_version
from .link import link
from .notes import notes
from .patients import patients
from .review import review
from .search import search
from .table import table

app = new_app("Link clinical wording to ICD codes, offline.")
for command in (link, table, notes, patients, search, convert, evaluate, evaluate_notes, build, review, info):
    app.command()(command)
app.add_typer(feedback, name="feedback")


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=print_version, is_eager=True, help="Show the version and bundled releases."),
    ] = False,
) -> None:
    pass


def main() -> None:
    collect_seldom()
    run(app, "spacy-ncl")
