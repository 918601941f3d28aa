"""What reviewers said, and the consensus on each wording that follows from it."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Literal, NamedTuple

from ..errors import NclError
from ..ontology.releases import predecessor, successors
from ..ontology.tree import Ontology
from .wording import tidy

Kind = Literal["answer", "settle", "skip"]
_MAX_NAME = 80


class Context(NamedTuple):
    """The text on either side of a mention, the mention as written, and the assertion that the linker gave it."""

    before: str
    after: str
    written: str
    assertion: str

    @classmethod
    def of(cls, wording: sqlite3.Row, own_assertion: str) -> "Context | None":
        """Format 1 kept only the two sides."""
        if wording["context"] is None:
            return None
        before, after = json.loads(wording["context"])
        return cls(before, after, wording["written"] or wording["text"], wording["context_assertion"] or own_assertion)


class Answer(NamedTuple):
    """Without a code, the wording is not a diagnosis. The linker decides whatever else is None.

    An assertion with a `scope` applies in that context alone. One without replaces what the wording itself says.
    """

    code: str | None
    additional: tuple[str, ...] | None = None
    assertion: str | None = None
    scope: Context | None = None

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Answer":
        additional = row["additional"] and tuple(json.loads(row["additional"]))
        return cls(row["code"], additional, row["assertion"], row["scope"] and Context(*json.loads(row["scope"])))

    def to_row(self) -> tuple[str | None, ...]:
        additional = None if self.additional is None else json.dumps(self.additional)
        return self.code, additional, self.assertion, self.scope and json.dumps(self.scope)

    @property
    def codes(self) -> tuple[str, ...]:
        return () if self.code is None else (self.code, *(self.additional or ()))

    def is_billable_in(self, ontology: Ontology) -> bool:
        return all(is_billable(code, ontology) for code in self.codes)

    def in_release(self, ontology: Ontology) -> "Answer | None":
        """A newer release's code gives way to the one that it was split from. None where a code is outdated."""
        if self.is_billable_in(ontology):
            return self
        earlier = self.with_codes([code_in_release(code, ontology) for code in self.codes])
        return earlier if earlier.is_billable_in(ontology) else None

    def with_codes(self, codes: Iterable[str]) -> "Answer":
        code, *others = dict.fromkeys(codes)
        return self._replace(code=code, additional=self.additional and tuple(others))

    def successors(self, ontology: Ontology) -> list["Answer"]:
        """What an outdated answer may have become: one for each successor of its first outdated code."""
        outdated = next((code for code in self.codes if not is_billable(code_in_release(code, ontology), ontology)), "")
        nearest = {code: next(iter(successors(code, ontology)), code) for code in self.codes}
        return [self.with_codes((nearest | {outdated: each}).values()) for each in successors(outdated, ontology)]

    def agrees_with(self, other: "Answer") -> bool:
        """The order of the additional codes is nothing to dispute."""
        return self._sorted() == other._sorted()

    def _sorted(self) -> "Answer":
        return self._replace(additional=self.additional and tuple(sorted(self.additional)))


class Author(NamedTuple):
    reviewer: str
    source: Literal["page", "import"]
    release: str


def is_billable(code: str, ontology: Ontology) -> bool:
    return code in ontology and ontology[code].billable


def code_in_release(code: str, ontology: Ontology) -> str:
    return code if is_billable(code, ontology) else predecessor(code, ontology) or code


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def reviewer_name(typed: str) -> str:
    name = tidy(typed)
    if not 0 < len(name) <= _MAX_NAME:
        raise NclError(f"Each answer records who gave it; give a reviewer's name of 1 to {_MAX_NAME} characters.")
    return name


def known_reviewer(db: sqlite3.Connection, name: str) -> str:
    """A name as it was first spelled. Letter case and the Unicode form of an accent make no difference."""
    row = db.execute("SELECT name FROM reviewers WHERE key = ?", (_reviewer_key(name),)).fetchone()
    return row["name"] if row else name


def register_reviewer(db: sqlite3.Connection, name: str) -> str:
    db.execute("INSERT OR IGNORE INTO reviewers VALUES (?, ?)", (_reviewer_key(name), name))
    return known_reviewer(db, name)


def _reviewer_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def record(
    db: sqlite3.Connection,
    wording: int,
    kind: Kind,
    answer: Answer,
    author: Author,
    *,
    confirmed: bool = False,
    request: str | None = None,
) -> int:
    """Returns the action's id. A `request` that has been recorded is not recorded again."""
    query = "SELECT id FROM actions WHERE wording = ? AND request = ? AND undone_at IS NULL"
    if repeated := db.execute(query, (wording, request)).fetchone():
        return repeated["id"]
    author = author._replace(reviewer=register_reviewer(db, author.reviewer))
    cursor = db.execute(
        """
        INSERT INTO actions
            (wording, kind, code, additional, assertion, scope, reviewer, source, release, confirmed, request, made_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        """,
        (wording, kind, *answer.to_row(), *author, confirmed, request, now()),
    )
    update_consensus(db, wording)
    return cursor.lastrowid or 0


def undo(db: sqlite3.Connection, action: sqlite3.Row) -> None:
    """The action stays on record."""
    db.execute("UPDATE actions SET undone_at = ? WHERE id = ? AND undone_at IS NULL", (now(), action["id"]))
    update_consensus(db, action["wording"])


def answers_to(db: sqlite3.Connection, wording: int) -> list[sqlite3.Row]:
    """Oldest first."""
    query = "SELECT * FROM actions WHERE wording = ? AND kind != 'skip' AND undone_at IS NULL ORDER BY id"
    return db.execute(query, (wording,)).fetchall()


def current_answers(db: sqlite3.Connection, wording: int) -> list[sqlite3.Row]:
    """Each reviewer's latest. Settling a wording overrules all that came before."""
    latest: dict[str, sqlite3.Row] = {}
    for answer in answers_to(db, wording):
        if answer["kind"] == "settle":
            latest.clear()
        latest[answer["reviewer"]] = answer
    return list(latest.values())


def update_consensus(db: sqlite3.Connection, wording: int) -> None:
    """A wording is open, answered or disputed. A second reviewer who gives the same code confirms it."""
    answers = list(map(Answer.from_row, current_answers(db, wording)))
    if answers and all(map(answers[0].agrees_with, answers)):
        alike = [each for each in answers_to(db, wording) if each["code"] == answers[0].code]
        confirmed = any(each["confirmed"] or each["reviewer"] != alike[0]["reviewer"] for each in alike)
        consensus = ("answered", *answers[0].to_row(), confirmed)
    else:
        consensus = ("disputed" if answers else "open", *Answer(None).to_row(), False)
    names, values = "(state, code, additional, assertion, scope, confirmed)", "(?, ?, ?, ?, ?, ?)"
    db.execute(
        f"UPDATE wordings SET {names} = {values}, far = NULL, revision = ? WHERE id = ? AND {names} IS NOT {values}",
        (*consensus, latest_revision(db) + 1, wording, *consensus),
    )


def latest_revision(db: sqlite3.Connection) -> int:
    """It grows whenever a consensus changes."""
    return db.execute("SELECT coalesce(max(revision), 0) FROM wordings").fetchone()[0]


def changed_since(db: sqlite3.Connection, system: str, revision: int) -> list[sqlite3.Row]:
    # The plus keeps SQLite on the index of revisions; it would otherwise read the whole queue.
    query = """
        SELECT key, text, state, code, additional, assertion, scope, confirmed, far FROM wordings
        WHERE revision > ? AND +system = ? ORDER BY revision
    """
    return db.execute(query, (revision, system)).fetchall()


def agreed_answer(wording: sqlite3.Row, ontology: Ontology) -> Answer | None:
    """The answer that applies to a wording in this release, if there is one."""
    return Answer.from_row(wording).in_release(ontology) if wording["state"] == "answered" else None
