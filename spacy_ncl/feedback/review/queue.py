"""What a reviewer sees of the store, and does to it."""

import json
import sqlite3
import time
from typing import Any

from ...errors import NclError
from ...link import PRESENT, Link
from ...linking.linker import Linker
from ...ontology.releases import successors
from .. import answers
from ..answers import Answer, Author, Kind, code_in_release
from ..overrides import as_stored, with_answer
from ..schema import PRIORITY
from ..store import Store
from .codes import code_details, describe
from .confirmation import candidates_of, is_far
from .lists import SKIPPED, Filter, applies, count_wordings, find_wordings

# A wording on someone's screen is kept from the others for this long.
_CLAIM_SECONDS = 600


class ReviewQueue:
    """One reviewer's view of the wordings of one code system. Everything that it returns is ready for JSON."""

    def __init__(self, store: Store, linker: Linker, reviewer: str) -> None:
        self._store, self._linker, self._ontology = store, linker, linker.bundle.ontology
        self._typed_name = answers.reviewer_name(reviewer)

    def next_item(self) -> dict[str, Any] | None:
        """The most pressing wording that this reviewer has not skipped and nobody else has open."""
        with self._store.writing() as db:
            row = db.execute(
                f"""
                SELECT * FROM wordings INDEXED BY wordings_by_priority
                WHERE system = :system AND state = 'open' AND NOT {SKIPPED}
                AND id NOT IN (SELECT wording FROM claims WHERE reviewer != :reviewer AND until > :now)
                ORDER BY {PRIORITY}, id LIMIT 1
                """,
                {"system": self._ontology.system, "reviewer": self._reviewer(db), "now": time.time()},
            ).fetchone()
            return row and self._claim(db, row)

    def open_item(self, wording: int) -> dict[str, Any]:
        with self._store.writing() as db:
            return self._claim(db, self._wording(db, wording))

    def code_for(self, wording: int, code: str | None) -> dict[str, Any]:
        """A code's details, and what it would mean as the answer to a wording."""
        if code is not None and code not in self._ontology:
            raise NclError(f"That is not a code of release {self._ontology.release}; choose another.")
        with self._store.reading() as db:
            row, reviewer = self._wording(db, wording), self._reviewer(db)
            given = answers.answers_to(db, wording)
        details = {"code": None, "billable": True} if code is None else code_details(code, self._linker.bundle)
        if not details["billable"]:
            return details
        link, code = self._link(row), code and self._ontology[code].code
        default = with_answer(link, Answer(code), None, self._linker)
        is_backed = any(each["code"] == code and (each["confirmed"] or each["reviewer"] != reviewer) for each in given)
        in_context = row["context_assertion"]
        return details | {
            "additional": [describe(each, self._ontology) for each in default.additional],
            "assertion": default.assertion if in_context in (None, PRESENT) else in_context,
            "far": not is_backed and is_far(code, [each[:2] for each in candidates_of(row, link)], self._ontology),
        }

    def act(
        self,
        wording: int,
        kind: Kind,
        answer: Answer,
        *,
        revision: int,
        in_context: bool,
        confirmed: bool,
        request: str | None,
    ) -> dict[str, Any]:
        """`revision` is the wording's as the reviewer saw it, so that nobody overrules an answer unseen."""
        if not answer.is_billable_in(self._ontology):
            raise NclError(f"That is not a billable code of release {self._ontology.release}; choose another.")
        with self._store.writing() as db:
            row, reviewer = self._wording(db, wording), self._reviewer(db)
            given = answers.answers_to(db, wording)
            is_repeat = request is not None and any(each["request"] == request for each in given)
            if kind == "settle" and row["revision"] != revision and not is_repeat:
                raise NclError("Someone has answered this wording since you opened it; press Esc and open it again.")
            answer = as_stored(answer, row, self._link(row), self._linker, in_context=in_context)
            author = Author(reviewer, "page", self._ontology.release)
            action = answers.record(db, wording, kind, answer, author, confirmed=confirmed, request=request)
            db.execute("DELETE FROM claims WHERE reviewer = ?", (reviewer,))
            return {"item": self._summary(db, self._wording(db, wording)), "action": action}

    def undo(self, action_id: int | None) -> dict[str, Any]:
        """Takes back one of this reviewer's actions on the page, by default the latest, and opens its wording."""
        with self._store.writing() as db:
            action = db.execute(
                f"""
                SELECT actions.* FROM actions JOIN wordings ON wordings.id = wording
                WHERE reviewer = :reviewer AND source = 'page' AND +system = :system
                AND {"undone_at IS NULL" if action_id is None else "actions.id = :id"} ORDER BY actions.id DESC LIMIT 1
                """,
                {"reviewer": self._reviewer(db), "system": self._ontology.system, "id": action_id},
            ).fetchone()
            if action is None:
                raise NclError("You have nothing to undo.")
            answers.undo(db, action)
            item = self._claim(db, self._wording(db, action["wording"]))
            return {"item": item, "undone": self._action(action) | {"kind": action["kind"]}}

    def listing(self, name: str, wanted: Filter, page: slice) -> dict[str, Any]:
        with self._store.reading() as db:
            rows, total = find_wordings(db, self._ontology, self._reviewer(db), name, wanted, page)
            return {"items": [self._summary(db, row) for row in rows], "total": total}

    def status(self) -> dict[str, Any]:
        with self._store.reading() as db:
            reviewer = self._reviewer(db)
            counts = count_wordings(db, self._ontology, reviewer)
            reviewers = [row["name"] for row in db.execute("SELECT name FROM reviewers ORDER BY key")]
        return {
            "reviewer": reviewer,
            "reviewers": reviewers,
            "unconfirmed": counts.pop("unconfirmed"),
            "counts": counts,
        }

    def _reviewer(self, db: sqlite3.Connection) -> str:
        return answers.known_reviewer(db, self._typed_name)

    def _link(self, wording: sqlite3.Row) -> Link:
        return next(self._linker.link([wording["text"]]))

    def _wording(self, db: sqlite3.Connection, wording: int) -> sqlite3.Row:
        query = "SELECT * FROM wordings WHERE id = ? AND system = ?"
        row = db.execute(query, (wording, self._ontology.system)).fetchone()
        if row is None:
            raise NclError("The store has no such wording; reload the page.")
        return row

    def _claim(self, db: sqlite3.Connection, row: sqlite3.Row) -> dict[str, Any]:
        claim = (answers.register_reviewer(db, self._typed_name), row["id"], time.time() + _CLAIM_SECONDS)
        db.execute("INSERT OR REPLACE INTO claims VALUES (?, ?, ?)", claim)
        link = self._link(row)
        candidates = [
            describe(current, self._ontology) | {"confidence": confidence, "loss": loss}
            for code, confidence, loss in candidates_of(row, link)
            # It may have been pooled under another release.
            for current in successors(code_in_release(code, self._ontology), self._ontology)[:1]
        ]
        return self._summary(db, row) | {
            "candidates": candidates,
            "successors": list(map(self._answer, Answer.from_row(row).successors(self._ontology))),
            "context": row["context"] and json.loads(row["context"]),
            "written": row["written"] or row["text"],
            "assertion": row["context_assertion"] or link.assertion or PRESENT,
            "doubts": json.loads(row["doubts"]),
        }

    def _summary(self, db: sqlite3.Connection, row: sqlite3.Row) -> dict[str, Any]:
        state = row["state"] if applies(self._ontology, row["code"], row["additional"]) else "outdated"
        return {name: row[name] for name in ("id", "text", "seen", "revision")} | {
            "state": state,
            "unconfirmed": bool(row["far"] and not row["confirmed"]),
            "answers": list(map(self._action, answers.current_answers(db, row["id"]))),
        }

    def _action(self, action: sqlite3.Row) -> dict[str, Any]:
        answer = Answer.from_row(action)
        author = {"reviewer": action["reviewer"], "at": action["made_at"], "settled": action["kind"] == "settle"}
        return author | self._answer(answer.in_release(self._ontology) or answer)

    def _answer(self, answer: Answer) -> dict[str, Any]:
        return {
            "choice": answer.code and describe(answer.code, self._ontology),
            "additional": answer.additional and [describe(each, self._ontology) for each in answer.additional],
            "assertion": answer.assertion,
            "in_context": answer.scope is not None,
        }
