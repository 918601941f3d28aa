"""Wordings out to a table, and answers back in, for teams that review in a spreadsheet."""

import csv
import json
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from ...errors import NclError
from ...io.labelled import read_table
from ...io.rows import guard_formula
from ...link import ASSERTIONS, NIL, Link
from ...linking.linker import MAX_CHARACTERS, Linker
from ...model.bundle import Bundle
from ...ontology.tree import Ontology
from ..answers import Answer, Author, agreed_answer, answers_to, current_answers, known_reviewer, record
from ..overrides import as_stored
from ..schema import PRIORITY
from ..store import Store, StoreUnavailable
from ..wording import tidy, wording_key
from .codes import describe, split_codes
from .confirmation import assess_answers

_SUGGESTED = 3
# Columns are only ever added at the end, as users' programs may read them by position.
_OPTIONAL = ["additional", "assertion", "assertion_scope", "confirmed"]
_ANSWERED = ["text", "code", "description", "seen", "reviewer", "answered_at", "release", *_OPTIONAL]
_PENDING = [
    *("text", "code", "seen", "confidence", "answers", "context"),
    *(f"{column}_{rank}" for rank in range(1, _SUGGESTED + 1) for column in ("candidate", "description")),
    *("release", *_OPTIONAL, "given_additional", "given_assertion"),
]
_NO_DIAGNOSIS = ("nil", "not a diagnosis")
_NO_ADDITIONAL = "none"
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
_CHOICES = {"assertion": ASSERTIONS, "assertion_scope": ("wording", "context"), "confirmed": _YES + _NO}
# The apostrophe that keeps a spreadsheet from running a cell.
_GUARD = re.compile(r"^'(?='*[=+\-@])")
_LINES_NAMED = 10


class _Row(NamedTuple):
    line: int
    text: str
    answer: Answer
    in_context: bool
    confirmed: bool


def export_rows(store: Store, linker: Linker, *, pending: bool) -> list[list[str]]:
    """With a header. They are read at once, so that a slow reader of the table does not keep the store locked."""
    ontology = linker.bundle.ontology
    with suppress(StoreUnavailable):  # A store that cannot be written can still be exported.
        assess_answers(store, linker)
    with store.reading() as db:
        query = f"SELECT * FROM wordings WHERE system = ? AND (? OR state = 'answered') ORDER BY {PRIORITY}, id"
        wordings = db.execute(query, (ontology.system, pending)).fetchall()
        chosen = [row for row in wordings if (agreed_answer(row, ontology) is None) == pending]
        given = [[] if row["state"] == "open" else current_answers(db, row["id"]) for row in chosen]
    if pending:
        links = linker.link(row["text"] for row in chosen)
        rows = [_pending_cells(*each, ontology) for each in zip(chosen, given, links, strict=True)]
    else:
        rows = [_answered_cells(*each, ontology) for each in zip(chosen, given, strict=True)]
    header = _PENDING if pending else _ANSWERED
    return [header, *([(row | {"release": ontology.release}).get(name) or "" for name in header] for row in rows)]


def write_rows(rows: list[list[str]], file: TextIO, delimiter: str) -> None:
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_guarded, row) for row in rows)


def _guarded(cell: str) -> str:
    """A wording that itself looks guarded is guarded again, as importing takes one apostrophe off."""
    return f"'{cell}" if _GUARD.match(cell) else guard_formula(cell)


def _answered_cells(row: sqlite3.Row, given: list[sqlite3.Row], ontology: Ontology) -> dict[str, str | None]:
    answer = agreed_answer(row, ontology) or Answer(None)
    return {
        "text": row["text"],
        "code": answer.code or NIL,
        "description": ontology[answer.code].description if answer.code else "Not a diagnosis",
        "seen": str(row["seen"]),
        "reviewer": "; ".join(each["reviewer"] for each in given),
        "answered_at": max(each["made_at"] for each in given),
        "additional": None if answer.additional is None else "|".join(answer.additional) or _NO_ADDITIONAL,
        "assertion": answer.assertion,
        "assertion_scope": answer.assertion and ("context" if answer.scope else "wording"),
        "confirmed": "yes" if row["confirmed"] else "no" if row["far"] else None,
    }


def _pending_cells(row: sqlite3.Row, given: list[sqlite3.Row], link: Link, ontology: Ontology) -> dict[str, str | None]:
    cells = {
        "text": row["text"],
        "seen": str(row["seen"]),
        "confidence": f"{row['confidence']:.3f}",
        "answers": "; ".join(f"{each['reviewer']}: {_in_words(Answer.from_row(each))}" for each in given),
        "context": f" [{row['written'] or row['text']}] ".join(json.loads(row["context"] or "[]")).strip(),
        "assertion_scope": row["context"] and "context",
        "given_assertion": row["context_assertion"] or link.assertion,
    }
    successors = [each.codes[0] for each in Answer.from_row(row).successors(ontology)]
    suggested = dict.fromkeys([*successors, *(code for code, _, _ in json.loads(row["candidates"]))])
    for rank, code in enumerate(list(suggested)[:_SUGGESTED], 1):
        cells |= {f"candidate_{rank}": code, f"description_{rank}": describe(code, ontology)["title"]}
    return cells | {"given_additional": "|".join(link.additional) if link.code == cells.get("candidate_1") else None}


def _in_words(answer: Answer) -> str:
    codes = " + ".join(answer.codes) or NIL
    remarks = ["alone"] * (answer.additional == ()) + [answer.assertion] * bool(answer.assertion)
    return f"{codes} ({', '.join(map(str, remarks))})" if remarks else codes


def import_answers(store: Store, linker: Linker, path: Path, reviewer: str, *, settle: bool) -> Counter[str]:
    """All rows or none. Counts the `blank` rows, and the wordings that are `recorded` or `known` already.

    Of those, it counts the `disputed`, the `unconfirmed`, and those `without_context` for their assertion.
    """
    ontology = linker.bundle.ontology
    rows, blank = _read_rows(path, linker.bundle)
    # Linking is only for an answer that is more than a code, and is done before the store is locked.
    links = list(linker.link("" if row.answer == Answer(row.answer.code) else row.text for row in rows.values()))
    counts = Counter(blank=blank)
    find = "SELECT * FROM wordings WHERE system = ? AND key = ?"
    with store.writing() as db:
        author = Author(known_reviewer(db, reviewer), "import", ontology.release)
        for (key, row), link in zip(rows.items(), links, strict=True):
            insert = "INSERT OR IGNORE INTO wordings (system, key, text) VALUES (?, ?, ?)"
            db.execute(insert, (ontology.system, key, row.text))
            wording = db.execute(find, (ontology.system, key)).fetchone()
            answer = as_stored(row.answer, wording, link, linker, in_context=row.in_context)
            counts["without_context"] += bool(row.answer.assertion and row.in_context and not wording["context"])
            if _is_known(db, wording, answer, author, confirms=row.confirmed, settles=settle):
                counts["known"] += 1
                continue
            record(db, wording["id"], "settle" if settle else "answer", answer, author, confirmed=row.confirmed)
            counts["recorded"] += 1
            counts["disputed"] += db.execute(find, (ontology.system, key)).fetchone()["state"] == "disputed"
    with suppress(StoreUnavailable):  # The answers are in, and whoever needs them next assesses them.
        assess_answers(store, linker)
        with store.reading() as db:
            query = "SELECT key FROM wordings WHERE system = ? AND far AND NOT confirmed"
            counts["unconfirmed"] = sum(each["key"] in rows for each in db.execute(query, (ontology.system,)))
    return counts


def _is_known(
    db: sqlite3.Connection, wording: sqlite3.Row, answer: Answer, author: Author, *, confirms: bool, settles: bool
) -> bool:
    """An answer that was overruled since must not reopen the dispute when its file is imported again."""
    own = [each for each in answers_to(db, wording["id"]) if each["reviewer"] == author.reviewer]
    if not own or not answer.agrees_with(Answer.from_row(own[-1])):
        return False
    applies = wording["state"] == "answered" and answer.agrees_with(Answer.from_row(wording))
    return not (confirms and not wording["confirmed"]) if applies else not settles


def _read_rows(path: Path, bundle: Bundle) -> tuple[dict[str, _Row], int]:
    """By wording key, and the number of rows without a code. Errors name lines, as a cell may be patient data."""
    ontology = bundle.ontology
    rows: dict[str, _Row] = {}
    blank, invalid = 0, []
    table = read_table(
        path, ("text", "code"), optional=_OPTIONAL, headerless=lambda cells: _could_be_code(cells[1], ontology)
    )
    for line, cells in table:
        row = _read_row(
            line, {name: tidy(cells.get(name, "")) for name in ("text", "code", *_OPTIONAL)}, path, ontology
        )
        if row is None:
            blank += 1
        elif not row.answer.is_billable_in(ontology):
            invalid.append(line)
        elif not any(map(str.isalnum, row.text)) or len(row.text) > MAX_CHARACTERS:
            raise NclError(
                f"Line {line} of {path} has a code, but its text is empty or too long; correct or remove it."
            )
        elif not (first := rows.setdefault(wording_key(row.text, bundle.rules), row)).answer.agrees_with(row.answer):
            both = "two codes" if first.answer.code != row.answer.code else "two answers"
            raise NclError(f"Lines {first.line} and {line} of {path} give one wording {both}; keep one of them.")
    if invalid:
        more = f" and {len(invalid) - _LINES_NAMED} more" if invalid[_LINES_NAMED:] else ""
        lines = f"line{'s' * (len(invalid) > 1)} {', '.join(map(str, invalid[:_LINES_NAMED]))}{more}"
        raise NclError(
            f"Nothing was imported, as a code on {lines} of {path} is not one billable code of {ontology.system}, "
            f"release {ontology.release}; correct it, leave it blank, or write {NIL} for no diagnosis."
        )
    return rows, blank


def _read_row(line: int, cells: dict[str, str], path: Path, ontology: Ontology) -> _Row | None:
    """None for a row that has no answer."""
    chosen = {name: cells[name].casefold() for name in _CHOICES}
    if not cells["code"]:
        if cells["additional"] or cells["assertion"]:
            raise NclError(f"Line {line} of {path} has an assertion or additional codes, but no code; add its code.")
        return None
    for name, choices in _CHOICES.items():
        if chosen[name] and chosen[name] not in choices:
            listed = "yes, no" if name == "confirmed" else ", ".join(choices)
            raise NclError(f"Line {line} of {path} has an unknown {name}; write one of {listed}, or leave it blank.")
    if "|" in cells["code"] and cells["code"] not in ontology:
        raise NclError(
            f"Line {line} of {path} has a | in its code, which in a labelled file means either of two; "
            "keep one, or put codes that go together in a column named additional."
        )
    answer = _read_codes(cells["code"], cells["additional"], ontology)
    if answer.code is not None:
        answer = answer._replace(assertion=chosen["assertion"] or None)
    elif cells["additional"].casefold() not in ("", _NO_ADDITIONAL):
        raise NclError(f"Line {line} of {path} is no diagnosis, but has additional codes; correct one of the two.")
    text = _GUARD.sub("", cells["text"])
    return _Row(line, text, answer, chosen["assertion_scope"] == "context", chosen["confirmed"] in _YES)


def _read_codes(code: str, additional: str, ontology: Ontology) -> Answer:
    if code.casefold() in _NO_DIAGNOSIS:
        return Answer(None)
    typed = split_codes(code, ontology) or [code]
    if additional.casefold() != _NO_ADDITIONAL:
        typed += [each for cell in additional.split("|") for each in split_codes(cell.strip(), ontology)]
    first, *others = (ontology[each].code if each in ontology else each for each in typed)
    return Answer(first, tuple(others) if others or additional else None)


def _could_be_code(cell: str, ontology: Ontology) -> bool:
    return cell.casefold() in _NO_DIAGNOSIS or any(each in ontology for each in split_codes(cell, ontology)[:1])
