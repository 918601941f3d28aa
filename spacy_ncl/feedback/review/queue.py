"""What a reviewer sees of the store, and does to it."""

import json
import sqlite3
import time
from typing import Any

from ...errors import NclError
from ...ontology.tree import Ontology
from .. import answers
from ..answers import Author, Kind, is_billable
from ..store import PRIORITY, Store
from ..wording import tidy
from .search import describe

# A wording on someone's screen is kept from the others for this long.
_CLAIM_SECONDS = 600
_LISTED = 200
_SKIPPED = (
    "EXISTS (SELECT 1 FROM actions WHERE wording = wordings.id AND +reviewer = :reviewer "
    "AND kind = 'skip' AND undone_at IS NULL)"
)
_MINE = "FROM actions JOIN wordings ON wordings.id = wording WHERE reviewer = ? AND +system = ? AND undone_at IS NULL"
_LISTS = {
    "answered": "state = 'answered' AND holds(code)",
    "disputed": "state IN ('disputed', 'answered') AND (state = 'disputed' OR NOT holds(code))",
    "skipped": f"state = 'open' AND id IN (SELECT wording FROM actions WHERE reviewer = :reviewer) AND {_SKIPPED}",
}


class ReviewQueue:
    """One reviewer's view of the wordings of one code system. Everything that it returns is ready for JSON."""

    def __init__(self, store: Store, ontology: Ontology, reviewer: str) -> None:
        self._store, self._ontology = store, ontology
        self._author = Author(answers.reviewer_name(reviewer), "page", ontology.release)
        self._names = {"system": ontology.system, "reviewer": self._author.reviewer}

    def next_item(self) -> dict[str, Any] | None:
        """The most pressing wording that this reviewer has not skipped and nobody else has open."""
        with self._store.writing() as db:
            row = db.execute(
                f"""
                SELECT * FROM wordings WHERE system = :system AND state = 'open' AND NOT {_SKIPPED}
                AND id NOT IN (SELECT wording FROM claims WHERE reviewer != :reviewer AND until > :now)
                ORDER BY {PRIORITY}, id LIMIT 1
                """,
                self._names | {"now": time.time()},
            ).fetchone()
            return row and self._claim(db, row)

    def open_item(self, wording: int) -> dict[str, Any]:
        with self._store.writing() as db:
            return self._claim(db, self._wording(db, wording))

    def act(self, wording: int, kind: Kind, code: str | None, revision: int) -> dict[str, Any]:
        """`revision` is the wording's as the reviewer saw it, so that nobody overrules an answer unseen."""
        if code is not None and not is_billable(code, self._ontology):
            raise NclError(f"That is not a billable code of release {self._ontology.release}; choose another.")
        with self._store.writing() as db:
            if self._wording(db, wording)["revision"] != revision and kind == "settle":
                raise NclError("Someone has answered this wording since you opened it; press Esc and open it again.")
            spelled = None if code is None or kind == "skip" else self._ontology[code].code
            answers.record(db, wording, kind, spelled, self._author)
            db.execute("DELETE FROM claims WHERE reviewer = :reviewer", self._names)
            return self._summary(db, self._wording(db, wording))

    def undo(self) -> dict[str, Any]:
        """Takes back this reviewer's latest action on the page, and returns its wording."""
        with self._store.writing() as db:
            query = f"SELECT actions.* {_MINE} AND source = 'page' ORDER BY actions.id DESC LIMIT 1"
            action = db.execute(query, (self._author.reviewer, self._ontology.system)).fetchone()
            if action is None:
                raise NclError("You have nothing to undo.")
            answers.undo(db, action)
            return self._claim(db, self._wording(db, action["wording"]))

    def listing(self, name: str, containing: str) -> list[dict[str, Any]]:
        """The latest first. `containing` is part of a wording, or the start of a code."""
        with self._store.reading() as db:
            db.create_function("holds", 1, self._holds)
            rows = db.execute(
                f"""
                SELECT * FROM wordings WHERE system = :system AND {_LISTS[name]}
                AND (instr(lower(key), :part) OR instr(lower(code), :part) = 1) ORDER BY revision DESC LIMIT {_LISTED}
                """,
                self._names | {"part": tidy(containing).casefold()},
            )
            return [self._summary(db, row) for row in rows.fetchall()]

    def counts(self) -> dict[str, int]:
        with self._store.reading() as db:
            db.create_function("holds", 1, self._holds)
            counts = {
                name: db.execute(f"SELECT count(*) FROM wordings WHERE system = :system AND {rows}", self._names)
                .fetchone()[0]
                for name, rows in (_LISTS | {"open": "state = 'open'"}).items()
            }  # fmt: skip
            query = f"SELECT count(DISTINCT wording) {_MINE} AND kind != 'skip'"
            return counts | {"mine": db.execute(query, (self._author.reviewer, self._ontology.system)).fetchone()[0]}

    def _holds(self, code: str | None) -> bool:
        return code is None or is_billable(code, self._ontology)

    def _wording(self, db: sqlite3.Connection, wording: int) -> sqlite3.Row:
        query = "SELECT * FROM wordings WHERE id = ? AND system = ?"
        row = db.execute(query, (wording, self._ontology.system)).fetchone()
        if row is None:
            raise NclError("The store has no such wording; reload the page.")
        return row

    def _claim(self, db: sqlite3.Connection, row: sqlite3.Row) -> dict[str, Any]:
        claim = (self._author.reviewer, row["id"], time.time() + _CLAIM_SECONDS)
        db.execute("INSERT OR REPLACE INTO claims VALUES (?, ?, ?)", claim)
        candidates = [
            describe(code, self._ontology) | {"confidence": confidence, "loss": loss}
            for code, confidence, loss in json.loads(row["candidates"])
            if self._holds(code)
        ]
        context = row["context"] and json.loads(row["context"])
        return self._summary(db, row) | {
            "candidates": candidates,
            "context": context,
            "doubts": json.loads(row["doubts"]),
        }

    def _summary(self, db: sqlite3.Connection, row: sqlite3.Row) -> dict[str, Any]:
        given = [
            {"reviewer": each["reviewer"], "at": each["made_at"], "settled": each["kind"] == "settle"}
            | {"choice": each["code"] and describe(each["code"], self._ontology)}
            for each in answers.current_answers(db, row["id"])
        ]
        state = row["state"] if self._holds(row["code"]) else "outdated"
        return {name: row[name] for name in ("id", "text", "seen", "revision")} | {"state": state, "answers": given}
