"""What reviewers said, and the consensus on each wording that follows from it."""

import sqlite3
from typing import Literal, NamedTuple

from ..errors import NclError
from ..ontology.tree import Ontology
from .store import now
from .wording import tidy

Kind = Literal["answer", "settle", "skip"]
_MAX_NAME = 80


class Consensus(NamedTuple):
    """`state` is open, answered or disputed. An answered wording without a code is not a diagnosis."""

    state: str
    code: str | None

    def applies_in(self, ontology: Ontology) -> bool:
        return self.state == "answered" and (self.code is None or is_billable(self.code, ontology))


class Author(NamedTuple):
    reviewer: str
    source: Literal["page", "import"]
    release: str


def is_billable(code: str, ontology: Ontology) -> bool:
    return code in ontology and ontology[code].billable


def reviewer_name(typed: str) -> str:
    name = tidy(typed)
    if not 0 < len(name) <= _MAX_NAME:
        raise NclError(f"Each answer records who gave it; give a reviewer's name of 1 to {_MAX_NAME} characters.")
    return name


def record(db: sqlite3.Connection, wording: int, kind: Kind, code: str | None, author: Author) -> None:
    db.execute(
        "INSERT INTO actions (wording, kind, code, reviewer, source, release, made_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (wording, kind, code, *author, now()),
    )
    _update_consensus(db, wording)


def undo(db: sqlite3.Connection, action: sqlite3.Row) -> None:
    """The action stays on record."""
    db.execute("UPDATE actions SET undone_at = ? WHERE id = ?", (now(), action["id"]))
    _update_consensus(db, action["wording"])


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


def latest_revision(db: sqlite3.Connection) -> int:
    """It grows whenever a consensus changes."""
    return db.execute("SELECT coalesce(max(revision), 0) FROM wordings").fetchone()[0]


def changed_since(db: sqlite3.Connection, system: str, revision: int) -> list[sqlite3.Row]:
    # The plus keeps SQLite on the index of revisions; it would otherwise read the whole queue.
    query = "SELECT key, text, state, code FROM wordings WHERE revision > ? AND +system = ? ORDER BY revision"
    return db.execute(query, (revision, system)).fetchall()


def consensus_of(wording: sqlite3.Row) -> Consensus:
    return Consensus(wording["state"], wording["code"])


def _update_consensus(db: sqlite3.Connection, wording: int) -> None:
    codes = {answer["code"] for answer in current_answers(db, wording)}
    consensus = Consensus("answered", *codes) if len(codes) == 1 else Consensus("disputed" if codes else "open", None)
    db.execute(
        "UPDATE wordings SET state = ?, code = ?, revision = ? WHERE id = ? AND (state, code) IS NOT (?, ?)",
        (*consensus, latest_revision(db) + 1, wording, *consensus),
    )
