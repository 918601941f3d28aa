"""`spacy-ncl feedback export|import|retrain|rollback`."""

import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..arrays import replacing
from ..errors import NclError
from ..feedback.answers import reviewer_name
from ..feedback.retrained import MODEL, REPORT
from ..feedback.review.controller import MIN_ANSWERS, Controller, plain_linker
from ..feedback.review.sheets import export_rows, import_answers, write_rows
from ..feedback.store import Store
from ..io.terminal import new_app
from ..model.bundle import Bundle, locate
from .options import DEFAULT_MODEL, ModelOption, ReleaseOption

StoreArgument = Annotated[Path, typer.Argument(metavar="STORE", help="The feedback store.")]
MinAnswersOption = Annotated[int, typer.Option(min=0, help="The new answers that a retraining needs.")]
_DELIMITERS = {".csv": ",", ".tsv": "\t"}

app = new_app("Export and import reviewers' answers, and retrain on them.")


@app.command()
def export(
    store: StoreArgument,
    pending: Annotated[bool, typer.Option("--pending", help="The wordings that need an answer instead.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a .csv or .tsv file.")] = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Print the answers that apply, as a table."""
    if output is not None and output.suffix.lower() not in _DELIMITERS:
        raise NclError(f"{output} is not a name for a table; end --output with .csv or .tsv.")
    bundle = Bundle.read(locate(model)).in_release(release)
    rows = export_rows(open_store(store, bundle), plain_linker(bundle), pending=pending)
    if output is None:
        write_rows(rows, sys.stdout, "\t")
        return
    if output.exists():
        raise NclError(f"{output} exists, and may hold answers that are not imported yet; remove it or name another.")
    with replacing(output) as scratch:
        scratch.touch(mode=0o600)
        # Excel needs the byte-order mark to read UTF-8.
        with scratch.open("w", encoding="utf-8-sig", newline="") as file:
            write_rows(rows, file, _DELIMITERS[output.suffix.lower()])
    print(f"Wrote {_counted(len(rows) - 1, 'wording')} to {output}.")


@app.command("import")
def import_(
    store: StoreArgument,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A table with the columns text and code.")],
    reviewer: Annotated[str | None, typer.Option(help="Who gave the answers. Default: your login name.")] = None,
    settle: Annotated[bool, typer.Option("--settle", help="Overrule other reviewers' answers.")] = False,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Record the answers in a table. NIL means not a diagnosis, and a row without a code is passed over."""
    name, is_new = reviewer_name(_login_name() if reviewer is None else reviewer), not store.expanduser().exists()
    linker = plain_linker(Bundle.read(locate(model)).in_release(release))
    counts = import_answers(Store(store, create=True), linker, path, name, settle=settle)
    print(
        f"Recorded {_counted(counts['recorded'], 'answer')} by {name}{' in a new store' * is_new}; "
        f"{counts['known']:,} known already, {_counted(counts['blank'], 'row')} without a code."
    )
    if counts["disputed"]:
        print(f"Now disputed: {counts['disputed']:,}. Settle on the review page, or import with --settle.")
    if counts["unconfirmed"]:
        print(
            f"Far from the linker's candidates: {counts['unconfirmed']:,}. They apply, but retraining leaves them out "
            "until you confirm them on the review page, or import them with yes in a column named confirmed."
        )
    if counts["without_context"]:
        print(
            f"Assertions left out: {counts['without_context']:,}. Their assertion_scope is context, "
            "and this store has no context for their wordings."
        )


@app.command()
def retrain(
    store: StoreArgument,
    min_answers: MinAnswersOption = MIN_ANSWERS,
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = 0,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
) -> None:
    """Train a new model once enough answers are in, and promote it if its check holds."""
    bundle = Bundle.read(locate(model)).in_release(release)
    controller = Controller(open_store(store, bundle), bundle, min_answers)
    result = controller.retrain(seed=seed, progress=lambda line: print(line, file=sys.stderr))
    if result is None:
        print(f"Not retrained: {_counted(controller.new_answers(), 'new answer')}, and --min-answers is {min_answers}.")
        return
    verdict = (
        "is promoted: linkers on this store now use it" if result.promoted else "failed its check, and is not used"
    )
    print(f"{result.summary.strip()}\n\nModel {result.number} {verdict}.")
    if not result.promoted:
        print(*result.reasons, sep="\n")
    print(f"Model:  {result.folder / MODEL}\nReport: {result.folder / REPORT}")


@app.command()
def rollback(store: StoreArgument, model: ModelOption = DEFAULT_MODEL) -> None:
    """Go back to the model that was in use before the last promotion. Answers still apply."""
    bundle = Bundle.read(locate(model))
    withdrawn, in_use = Controller(open_store(store, bundle), bundle).roll_back()
    print(f"Model {withdrawn} is rolled back; linkers now use {f'model {in_use}' if in_use else 'the original model'}.")


def open_store(path: Path, bundle: Bundle) -> Store:
    """An existing store, unless it would look empty only because --model was forgotten."""
    store, system = Store(path), bundle.ontology.system
    with store.reading() as db:
        systems = [row[0] for row in db.execute("SELECT DISTINCT system FROM wordings")]
    if systems and system not in systems:
        raise NclError(f"{path} holds wordings for {', '.join(systems)}, not {system}; name that model with --model.")
    return store


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise NclError("This account has no login name; say who gave the answers with --reviewer.") from None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
