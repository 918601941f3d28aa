"""The `spacy-ncl` command."""

from ..terminal import new_app, run
from .evaluate import evaluate
from .info import info
from .link import link
from .notes import notes
from .table import table

app = new_app("Link clinical wording to ICD codes, offline.")
for command in (link, table, notes, evaluate, info):
    app.command()(command)


def main() -> None:
    run(app, "spacy-ncl")
