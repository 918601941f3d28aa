"""Counting and listing a store's wordings by their status."""

import json
import sqlite3
from functools import lru_cache, partial
from typing import NamedTuple

from ...ontology.codes import bare
from ...ontology.tree import Ontology
from ..answers import Answer, known_reviewer
from ..schema import PRIORITY
from ..wording import tidy

SKIPPED = (
    "EXISTS (SELECT 1 FROM actions WHERE wording = wordings.id AND +reviewer = :reviewer "
    "AND kind = 'skip' AND undone_at IS NULL)"
)
_MY_SKIPS = "SELECT wording FROM actions WHERE reviewer = :reviewer AND undone_at IS NULL AND kind = 'skip'"
# The ids of the answers that have an outdated code. Each query here is written to read one index, or a part of one.
_OUTDATED = (
    "SELECT id FROM wordings INDEXED BY wordings_by_answer WHERE system = :system AND state = 'answered' "
    "AND code IN (SELECT value FROM json_each(:outdated)) AND NOT applies(code, additional)"
)
_DISPUTED = "SELECT id FROM wordings WHERE system = :system AND state = 'disputed'"
_UNCONFIRMED = "SELECT id FROM wordings INDEXED BY wordings_to_confirm WHERE system = :system AND far AND NOT confirmed"
LISTS = {
    "open": "system = :system AND state = 'open'",
    "answered": f"system = :system AND state = 'answered' AND id NOT IN ({_OUTDATED})",
    "disputed": f"id IN ({_DISPUTED} UNION ALL {_OUTDATED})",
    "unconfirmed": f"id IN ({_UNCONFIRMED} EXCEPT {_OUTDATED})",
    "skipped": f"+system = :system AND state = 'open' AND id IN ({_MY_SKIPS})",
}
_MINE = """
    SELECT count(DISTINCT wording) FROM actions
    WHERE reviewer = :reviewer AND undone_at IS NULL AND kind IN ('answer', 'settle')
    AND wording NOT IN (SELECT id FROM wordings WHERE system < :system OR system > :system)
"""
_LIVE_ACTIONS = "SELECT 1 FROM actions WHERE wording = wordings.id AND undone_at IS NULL"
_HAS_CODE = (
    "(instr(replace(upper({0}code), '.', ''), :code) = 1"
    " OR instr(replace(upper({0}additional), '.', ''), '\"' || :code))"
)


class Filter(NamedTuple):
    """An empty field matches all. `text` is words of the wording, or the start of its code. Times are as stored."""

    text: str = ""
    by: str = ""
    code: str = ""
    since: str = ""
    until: str = ""


def count_wordings(db: sqlite3.Connection, ontology: Ontology, reviewer: str) -> dict[str, int]:
    """The length of each list, and as `mine` the number of wordings that this reviewer has answered."""
    names = _prepare(db, ontology) | {"reviewer": reviewer}
    queries = {name: f"SELECT count(*) FROM wordings WHERE {rows}" for name, rows in LISTS.items()} | {"mine": _MINE}
    return {name: db.execute(query, names).fetchone()[0] for name, query in queries.items()}


def count_answers_since(db: sqlite3.Connection, ontology: Ontology, revision: int) -> int:
    query = f"""
        SELECT count(*) FROM wordings INDEXED BY wordings_by_answer WHERE {LISTS["answered"]} AND revision > :revision
    """
    return db.execute(query, _prepare(db, ontology) | {"revision": revision}).fetchone()[0]


def _prepare(db: sqlite3.Connection, ontology: Ontology) -> dict[str, str]:
    """Gives the queries their function, and returns the values that they share."""
    db.create_function("applies", 2, partial(applies, ontology), deterministic=True)
    query = "SELECT DISTINCT code, additional FROM wordings WHERE system = ? AND state = 'answered'"
    outdated = [code for code, more in db.execute(query, (ontology.system,)) if not applies(ontology, code, more)]
    return {"system": ontology.system, "outdated": json.dumps(outdated)}


def find_wordings(
    db: sqlite3.Connection, ontology: Ontology, reviewer: str, name: str, wanted: Filter, page: slice
) -> tuple[list[sqlite3.Row], int]:
    """One page of a list, and the length of the whole. Open wordings are in the queue's order, others latest first."""
    words = {f"word{place}": word for place, word in enumerate(tidy(wanted.text).casefold().split()[:20])}
    names = wanted._asdict() | words | _prepare(db, ontology) | {"reviewer": reviewer}
    names |= {"by": known_reviewer(db, tidy(wanted.by)), "code": bare(wanted.code)}
    rows = f"FROM wordings WHERE {' AND '.join([LISTS[name], *_conditions(wanted, list(words))])}"
    order = f"{PRIORITY}, id" if name in ("open", "skipped") else "revision DESC"
    ids = [row["id"] for row in db.execute(f"SELECT id {rows} ORDER BY {order}", names)]
    return [db.execute("SELECT * FROM wordings WHERE id = ?", (each,)).fetchone() for each in ids[page]], len(ids)


def _conditions(wanted: Filter, words: list[str]) -> list[str]:
    conditions = [f"(instr(lower(key), :{word}) OR instr(lower(code), :{word}) = 1)" for word in words]
    if wanted.code:
        disputed = f"state = 'disputed' AND EXISTS ({_LIVE_ACTIONS} AND {_HAS_CODE.format('actions.')})"
        conditions.append(f"({_HAS_CODE.format('')} OR {disputed})")
    of_action = {"+reviewer = :by": wanted.by, "made_at >= :since": wanted.since, "made_at < :until": wanted.until}
    if given := [condition for condition, value in of_action.items() if value]:
        conditions.append(f"EXISTS ({_LIVE_ACTIONS} AND (kind != 'skip' OR state = 'open') AND {' AND '.join(given)})")
    return conditions


@lru_cache(maxsize=2**16)
def applies(ontology: Ontology, code: str | None, additional: str | None) -> bool:
    """Whether none of a stored answer's codes is outdated in this release."""
    return Answer(code, tuple(json.loads(additional or "[]"))).in_release(ontology) is not None
