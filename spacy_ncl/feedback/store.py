"""The feedback store's file: its schema, its permissions and its transactions."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path

from ..errors import NclError

SCHEMA_VERSION = 1
TIMEOUT = 15.0
# The expected number of wrong links that an answer would put right. SQLite uses the index only for this spelling.
PRIORITY = "seen * (1 - confidence) DESC, seen DESC"
_APPLICATION_ID = int.from_bytes(b"NCLF", "big")
_SCHEMA = f"""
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
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION}
"""


class StoreUnavailable(NclError):
    """A fault that may pass, such as a lock or a full disk."""


class Store:
    """Holds no connection between transactions, so it is safe in any thread and across a fork.

    The journal is SQLite's default and not a write-ahead log, which could not even be read on a full disk.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        self._may_create = create

    @contextmanager
    def reading(self, timeout: float = TIMEOUT) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN", timeout) as db:
            yield db

    @contextmanager
    def writing(self, timeout: float = TIMEOUT) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk by the time that the block ends."""
        with self._transaction("BEGIN IMMEDIATE", timeout) as db:
            yield db

    @contextmanager
    def _transaction(self, begin: str, timeout: float) -> Iterator[sqlite3.Connection]:
        self._require_file()
        try:
            # SQLite may not make the file itself, or anyone could read it. Its journal takes the file's mode.
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)) as db:
                db.row_factory = sqlite3.Row
                self._require_schema(db)
                db.execute(begin)
                yield db
                db.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise self._unavailable(str(error)) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # Its subclasses are faults of this program.
                raise
            raise NclError(
                f"{self.path} is damaged, or is not a feedback store; restore it from a copy, or name another file."
            ) from None

    def _require_file(self) -> None:
        try:
            if self.path.is_file():
                return
            if self.path.is_dir():
                raise NclError(f"{self.path} is a folder; name a file for the feedback store, such as feedback.db.")
            if not self._may_create:
                raise NclError(f"There is no feedback store {self.path}; link with --feedback to make one.")
            # Exclusive, as closing a second descriptor of a file would drop another thread's lock on it.
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            pass
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._unavailable("the disk is full") from None
            raise NclError(
                f"The feedback store {self.path} cannot be made ({error.strerror}); check its folder."
            ) from None

    def _require_schema(self, db: sqlite3.Connection) -> None:
        if self._is_blank(db):
            db.execute("BEGIN IMMEDIATE")
            if self._is_blank(db):
                if self.path.stat().st_mode & 0o077:
                    self.path.chmod(0o600)
                for statement in _SCHEMA.split(";"):
                    db.execute(statement)
            db.execute("COMMIT")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise NclError(f"{self.path} is another program's database; name another file for the feedback store.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
            raise NclError(
                f"The feedback store {self.path} has format {version}, newer than format {SCHEMA_VERSION}; "
                "upgrade spacy-ncl."
            )

    @staticmethod
    def _is_blank(db: sqlite3.Connection) -> bool:
        return not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]

    def _unavailable(self, cause: str) -> StoreUnavailable:
        cure = "close the program that holds it" if "locked" in cause else "check its disk and its permissions"
        return StoreUnavailable(f"The feedback store {self.path} cannot be used ({cause}); {cure}.")


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
