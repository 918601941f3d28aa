"""Wordings out to a table, and answers back in, for teams that review in a spreadsheet."""

import csv
import json
import re
import sqlite3
from collections import Counter
from pathlib import Path
from typing import NamedTuple, TextIO

from ...errors import NclError
from ...io.labelled import read_table
from ...io.rows import guard_formula
from ...link import NIL
from ...linking.linker import MAX_CHARACTERS
from ...model.bundle import Bundle
from ...ontology.tree import Ontology
from ..answers import Author, Consensus, answers_to, consensus_of, current_answers, is_billable, record
from ..store import PRIORITY, Store
from ..wording import tidy, wording_key
from .search import describe

_SUGGESTED = 3
_ANSWERED = ["text", "code", "description", "seen", "reviewer", "answered_at"]
_PENDING = ["text", "code", "seen", "confidence", "answers", "context"] + [
    f"{column}_{rank}" for rank in range(1, _SUGGESTED + 1) for column in ("candidate", "description")
]
_NO_DIAGNOSIS = ("nil", "not a diagnosis")
# The apostrophe that keeps a spreadsheet from running a cell.
_GUARD = re.compile(r"^'(?='*[=+\-@])")
_LINES_NAMED = 10


class _Answer(NamedTuple):
    line: int
    text: str
    code: str | None


def export_rows(store: Store, ontology: Ontology, *, pending: bool) -> list[list[str]]:
    """With a header. They are read at once, so that a slow reader of the table does not keep the store locked."""
    with store.reading() as db:
        query = f"SELECT * FROM wordings WHERE system = ? AND (? OR state = 'answered') ORDER BY {PRIORITY}, id"
        wordings = db.execute(query, (ontology.system, pending)).fetchall()
        chosen = [row for row in wordings if consensus_of(row).applies_in(ontology) != pending]
        given = [[] if row["state"] == "open" else current_answers(db, row["id"]) for row in chosen]
    header, cells = (_PENDING, _pending_cells) if pending else (_ANSWERED, _answered_cells)
    rows = (cells(row, answers, ontology) for row, answers in zip(chosen, given, strict=True))
    return [[*header, "release"], *([*row, ontology.release] for row in rows)]


def write_rows(rows: list[list[str]], file: TextIO, delimiter: str) -> None:
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_guarded, row) for row in rows)


def _guarded(cell: str) -> str:
    """A wording that itself looks guarded is guarded again, as importing takes one apostrophe off."""
    return f"'{cell}" if _GUARD.match(cell) else guard_formula(cell)


def import_answers(store: Store, bundle: Bundle, path: Path, reviewer: str, *, settle: bool) -> Counter[str]:
    """All rows or none. Counts the wordings that are `recorded`, `known` and `disputed`, and the `blank` rows."""
    system, author = bundle.ontology.system, Author(reviewer, "import", bundle.ontology.release)
    answers, blank = _read_answers(path, bundle)
    counts = Counter(blank=blank)
    find = "SELECT * FROM wordings WHERE system = ? AND key = ?"
    with store.writing() as db:
        for key, answer in answers.items():
            db.execute(
                "INSERT OR IGNORE INTO wordings (system, key, text) VALUES (?, ?, ?)", (system, key, answer.text)
            )
            wording = db.execute(find, (system, key)).fetchone()
            # An answer that was overruled since must not reopen the dispute when its file is imported again.
            own = [each["code"] for each in answers_to(db, wording["id"]) if each["reviewer"] == reviewer]
            if own[-1:] == [answer.code] and (
                not settle or consensus_of(wording) == Consensus("answered", answer.code)
            ):
                counts["known"] += 1
                continue
            record(db, wording["id"], "settle" if settle else "answer", answer.code, author)
            counts["recorded"] += 1
            counts["disputed"] += db.execute(find, (system, key)).fetchone()["state"] == "disputed"
    return counts


def _answered_cells(row: sqlite3.Row, answers: list[sqlite3.Row], ontology: Ontology) -> list[str]:
    description = ontology[row["code"]].description if row["code"] else "Not a diagnosis"
    reviewers, when = "; ".join(each["reviewer"] for each in answers), max(each["made_at"] for each in answers)
    return [row["text"], row["code"] or NIL, description, str(row["seen"]), reviewers, when]


def _pending_cells(row: sqlite3.Row, answers: list[sqlite3.Row], ontology: Ontology) -> list[str]:
    given = "; ".join(f"{each['reviewer']}: {each['code'] or NIL}" for each in answers)
    context = f" [{row['text']}] ".join(json.loads(row["context"] or "[]")).strip()
    cells = [row["text"], "", str(row["seen"]), f"{row['confidence']:.3f}", given, context]
    for code, _, _ in json.loads(row["candidates"])[:_SUGGESTED]:
        cells += [code, describe(code, ontology)["title"]]
    return cells + [""] * (len(_PENDING) - len(cells))


def _read_answers(path: Path, bundle: Bundle) -> tuple[dict[str, _Answer], int]:
    """By wording key, and the number of rows without a code. Errors name lines, as a cell may be patient data."""
    ontology = bundle.ontology
    answers: dict[str, _Answer] = {}
    blank, invalid = 0, []
    rows = read_table(path, ("text", "code"), headerless=lambda cells: _could_be_code(cells[1], ontology))
    for line, cells in rows:
        text, typed = _GUARD.sub("", tidy(cells["text"])), tidy(cells["code"])
        if not typed:
            blank += 1
        elif typed.casefold() not in _NO_DIAGNOSIS and not is_billable(typed, ontology):
            invalid.append(line)
        elif not any(map(str.isalnum, text)) or len(text) > MAX_CHARACTERS:
            raise NclError(
                f"Line {line} of {path} has a code, but its text is empty or too long; correct or remove it."
            )
        else:
            answer = _Answer(line, text, None if typed.casefold() in _NO_DIAGNOSIS else ontology[typed].code)
            first = answers.setdefault(wording_key(text, bundle.rules), answer)
            if first.code != answer.code:
                raise NclError(f"Lines {first.line} and {line} of {path} give one wording two codes; keep one of them.")
    if invalid:
        more = f" and {len(invalid) - _LINES_NAMED} more" if invalid[_LINES_NAMED:] else ""
        lines = f"line{'s' * (len(invalid) > 1)} {', '.join(map(str, invalid[:_LINES_NAMED]))}{more}"
        raise NclError(
            f"Nothing was imported, as the code on {lines} of {path} is not one billable code of {ontology.system}, "
            f"release {ontology.release}; correct it, leave it blank, or write {NIL} for no diagnosis."
        )
    return answers, blank


def _could_be_code(cell: str, ontology: Ontology) -> bool:
    return cell in ontology or cell.casefold() in _NO_DIAGNOSIS
