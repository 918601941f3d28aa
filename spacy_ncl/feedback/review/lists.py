"""Counting and listing a store's wordings by their status."""

import json
import sqlite3
from collections import Counter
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
_APPLIES = "applies(code, additional)"
LISTS = {
    "open": "system = :system AND state = 'open'",
    "answered": f"+system = :system AND state = 'answered' AND {_APPLIES}",
    "disputed": f"system = :system AND state IN ('disputed', 'answered') AND (state = 'disputed' OR NOT {_APPLIES})",
    "unconfirmed": f"system = :system AND state = 'answered' AND far AND NOT confirmed AND {_APPLIES}",
    "skipped": f"+system = :system AND state = 'open' AND id IN ({_MY_SKIPS})",
}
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


def tally(db: sqlite3.Connection, ontology: Ontology, *, after_revision: int = -1) -> Counter[str]:
    """Wordings that are `open`, `disputed`, `outdated`, `unconfirmed` or plainly `answered`. It reads one index."""
    groups = db.execute(
        """
        SELECT state, code, additional, count(*), total(far AND NOT confirmed)
        FROM wordings INDEXED BY wordings_by_answer WHERE system = ? AND revision > ?
        GROUP BY state, code, additional
        """,
        (ontology.system, after_revision),
    )
    counts: Counter[str] = Counter()
    for state, code, additional, count, unconfirmed in groups.fetchall():
        if applies(ontology, code, additional):
            counts[state] += count - int(unconfirmed)
            counts["unconfirmed"] += int(unconfirmed)
        else:
            counts["outdated"] += count
    return counts


def count_own(db: sqlite3.Connection, system: str, reviewer: str) -> dict[str, int]:
    names = {"system": system, "reviewer": reviewer}
    mine = """
        SELECT count(DISTINCT wording) FROM actions
        WHERE reviewer = :reviewer AND undone_at IS NULL AND kind IN ('answer', 'settle')
        AND wording NOT IN (SELECT id FROM wordings WHERE system < :system OR system > :system)
    """
    queries = {"mine": mine, "skipped": f"SELECT count(*) FROM wordings WHERE {LISTS['skipped']}"}
    return {name: db.execute(query, names).fetchone()[0] for name, query in queries.items()}


def find_wordings(
    db: sqlite3.Connection, ontology: Ontology, reviewer: str, name: str, wanted: Filter, page: slice
) -> tuple[list[sqlite3.Row], int]:
    """One page of a list, and the length of the whole. Open wordings are in the queue's order, others latest first."""
    db.create_function("applies", 2, partial(applies, ontology), deterministic=True)
    words = {f"word{place}": word for place, word in enumerate(tidy(wanted.text).casefold().split()[:20])}
    names = wanted._asdict() | words | {"system": ontology.system, "reviewer": reviewer}
    names |= {"by": known_reviewer(db, tidy(wanted.by)), "code": bare(wanted.code)}
    rows = f"FROM wordings WHERE {' AND '.join([LISTS[name], *_conditions(wanted, list(words))])}"
    order = f"{PRIORITY}, id" if name in ("open", "skipped") else "revision DESC"
    query = f"SELECT * {rows} ORDER BY {order} LIMIT {page.stop - page.start:d} OFFSET {page.start:d}"
    return db.execute(query, names).fetchall(), db.execute(f"SELECT count(*) {rows}", names).fetchone()[0]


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
