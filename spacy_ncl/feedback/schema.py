"""The feedback store's tables. A new store is made as format 1, and then migrated like any other."""

import sqlite3

from .answers import register_reviewer, update_consensus

SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"NCLF", "big")
# The expected number of wrong links that an answer would put right. SQLite uses the index only for this spelling.
PRIORITY = "seen * (1 - confidence) DESC, seen DESC"
_FORMAT_1 = f"""
CREATE TABLE wordings (
    id INTEGER PRIMARY KEY,
    system TEXT NOT NULL,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    seen INTEGER NOT NULL DEFAULT 0,
    confidence REAL NOT NULL DEFAULT 0,
    doubts TEXT NOT NULL DEFAULT '[]',
    candidates TEXT NOT NULL DEFAULT '[]',
    context TEXT,
    -- The last three follow from the actions. An answered wording without a code is not a diagnosis.
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'answered', 'disputed')),
    code TEXT,
    revision INTEGER NOT NULL DEFAULT 0,
    UNIQUE (system, key)
);
CREATE INDEX wordings_by_priority ON wordings (system, state, {PRIORITY});
CREATE INDEX wordings_by_revision ON wordings (revision);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    wording INTEGER NOT NULL REFERENCES wordings,
    kind TEXT NOT NULL CHECK (kind IN ('answer', 'settle', 'skip')),
    code TEXT,
    release TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    source TEXT NOT NULL,
    made_at TEXT NOT NULL,
    undone_at TEXT
);
CREATE INDEX actions_by_wording ON actions (wording);
CREATE INDEX actions_by_reviewer ON actions (reviewer);
CREATE TABLE claims (reviewer TEXT PRIMARY KEY, wording INTEGER NOT NULL REFERENCES wordings, until REAL NOT NULL);
CREATE TABLE models (
    number INTEGER PRIMARY KEY,
    base TEXT NOT NULL,
    system TEXT NOT NULL,
    revision INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('promoted', 'rejected', 'rolled_back')),
    summary TEXT NOT NULL,
    made_at TEXT NOT NULL
);
PRAGMA application_id = {APPLICATION_ID}
"""
_FORMAT_2 = """
-- The rest of an Answer. `scope` is the context to which its assertion is confined.
ALTER TABLE actions ADD additional TEXT;
ALTER TABLE actions ADD assertion TEXT;
ALTER TABLE actions ADD scope TEXT;
ALTER TABLE actions ADD confirmed INTEGER NOT NULL DEFAULT 0;
-- Chosen by the page, so that a save that is sent again is recorded once.
ALTER TABLE actions ADD request TEXT;
DROP INDEX actions_by_reviewer;
CREATE INDEX actions_by_reviewer ON actions (reviewer, undone_at, kind, wording);
CREATE INDEX actions_to_undo ON actions (reviewer, source, undone_at);
-- These four follow from the actions too.
ALTER TABLE wordings ADD additional TEXT;
ALTER TABLE wordings ADD assertion TEXT;
ALTER TABLE wordings ADD scope TEXT;
ALTER TABLE wordings ADD confirmed INTEGER NOT NULL DEFAULT 0;
-- Whether the answer is far from the candidates. NULL until that has been assessed.
ALTER TABLE wordings ADD far INTEGER;
-- The mention as it stands in `context`, and the assertion that the linker gave it there.
ALTER TABLE wordings ADD written TEXT;
ALTER TABLE wordings ADD context_assertion TEXT;
CREATE INDEX wordings_by_answer ON wordings (system, state, code, additional, revision);
CREATE INDEX wordings_to_confirm ON wordings (system) WHERE far AND NOT confirmed;
CREATE INDEX wordings_to_assess ON wordings (system) WHERE state = 'answered' AND far IS NULL;
CREATE TABLE reviewers (key TEXT PRIMARY KEY, name TEXT NOT NULL);
ALTER TABLE models ADD reasons TEXT NOT NULL DEFAULT '[]';
-- When it was last rolled back, or returned to.
ALTER TABLE models ADD switched_at TEXT
"""


def stored_version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    """In one transaction, so that a kill leaves the store as it was."""
    db.execute("BEGIN IMMEDIATE")
    version = stored_version(db)  # Another process may have come first.
    if version < 1:
        _execute_all(db, _FORMAT_1)
    if version < 2:
        _execute_all(db, _FORMAT_2)
        _merge_reviewers(db)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    db.execute("COMMIT")


def _execute_all(db: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit first."""
    for statement in script.split(";"):
        db.execute(statement)


def _merge_reviewers(db: sqlite3.Connection) -> None:
    """Format 1 took "Ana" and "ana" for two people. A dispute between them ends in the later answer."""
    for (name,) in db.execute("SELECT reviewer FROM actions GROUP BY reviewer ORDER BY min(id)").fetchall():
        if (first := register_reviewer(db, name)) != name:
            db.execute("UPDATE actions SET reviewer = ? WHERE reviewer = ?", (first, name))
    db.execute("DELETE FROM claims")
    # Agreement between reviewers now confirms an answer, too.
    for (wording,) in db.execute("SELECT wording FROM actions GROUP BY wording HAVING count(*) > 1").fetchall():
        update_consensus(db, wording)
