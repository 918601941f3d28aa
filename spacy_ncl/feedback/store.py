"""The feedback store's file: its permissions and its transactions."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from ..errors import NclError
from .schema import APPLICATION_ID, SCHEMA_VERSION, migrate, stored_version

TIMEOUT = 15.0


class StoreUnavailable(NclError):
    """A fault that may pass, such as a lock or a full disk."""


class Store:
    """Holds no connection between transactions, so it is safe in any thread and across a fork.

    The journal is SQLite's default and not a write-ahead log, which could not even be read on a full disk.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path).expanduser().resolve()
        self._may_create = create

    def reading(self, timeout: float = TIMEOUT) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction(timeout, writes=False)

    def writing(self, timeout: float = TIMEOUT) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, and on the disk by the time that the block ends."""
        return self._transaction(timeout, writes=True)

    @contextmanager
    def _transaction(self, timeout: float, *, writes: bool) -> Iterator[sqlite3.Connection]:
        self._require_file()
        try:
            with closing(self._connect(timeout, writes)) as db:
                db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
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

    def _connect(self, timeout: float, writes: bool) -> sqlite3.Connection:
        with ExitStack() as cleanup:
            # SQLite may not make the file itself, or anyone could read it. Its journal takes the file's mode.
            db = cleanup.enter_context(closing(_open(f"{self.path.as_uri()}?mode=rw", timeout)))
            if not self._is_current(db):
                try:
                    migrate(db)
                except sqlite3.OperationalError as error:
                    db.rollback()
                    if writes or "locked" in str(error) or not stored_version(db):
                        raise
                    return _migrated_copy(db)
            cleanup.pop_all()
            return db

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

    def _is_current(self, db: sqlite3.Connection) -> bool:
        if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            if self.path.stat().st_mode & 0o077:
                self.path.chmod(0o600)
            return False
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise NclError(f"{self.path} is another program's database; name another file for the feedback store.")
        if (version := stored_version(db)) > SCHEMA_VERSION:
            raise NclError(
                f"The feedback store {self.path} has format {version}, newer than format {SCHEMA_VERSION}; "
                "upgrade spacy-ncl."
            )
        return version == SCHEMA_VERSION

    def _unavailable(self, cause: str) -> StoreUnavailable:
        cure = "close the program that holds it" if "locked" in cause else "check its disk and its permissions"
        return StoreUnavailable(f"The feedback store {self.path} cannot be used ({cause}); {cure}.")


def _open(uri: str, timeout: float) -> sqlite3.Connection:
    db = sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)
    db.row_factory = sqlite3.Row
    return db


def _migrated_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """In memory, so that an older store that is read-only, or on a full disk, can still be read."""
    copy = _open(":memory:", 0)
    db.backup(copy)
    migrate(copy)
    return copy
