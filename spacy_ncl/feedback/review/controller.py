"""When to retrain, and which model is in use afterwards."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ...errors import NclError
from ...io.extras import require_extra
from ...linking.linker import Linker, Settings
from ...model.bundle import Bundle
from ..answers import changed_since, latest_revision, now
from ..retrained import CHANGES, MODEL, fingerprint, models_folder, numbered_folder, promoted_models
from ..store import Store
from .confirmation import assess_answers
from .learning import lessons, write_changes
from .lists import count_answers_since

MIN_ANSWERS = 100


class Retrained(NamedTuple):
    number: int
    folder: Path
    promoted: bool
    summary: str
    reasons: list[str]


class Controller:
    """A model counts only once it has a row in the store, so a retraining that is killed changes nothing."""

    def __init__(self, store: Store, base: Bundle, min_answers: int = MIN_ANSWERS) -> None:
        self.store, self.min_answers, self._base = store, min_answers, base
        self.linker = plain_linker(base)

    def new_answers(self) -> int:
        """Those that have come to apply since the last retraining."""
        assess_answers(self.store, self.linker)
        with self.store.reading() as db:
            query = "SELECT coalesce(max(revision), 0) FROM models WHERE base = ?"
            revision = db.execute(query, (fingerprint(self._base),)).fetchone()[0]
            return count_answers_since(db, self._base.ontology, revision)

    def models(self) -> dict[str, Any]:
        """The `models`, newest first; the number of the one `in_use`, 0 for the original; and `since` when."""
        with self.store.reading() as db:
            query = "SELECT * FROM models WHERE base = ? ORDER BY number DESC"
            rows, in_use = db.execute(query, (fingerprint(self._base),)).fetchall(), self._in_use(db)
            others = promoted_models(db, self._base.ontology.system).keys() - {fingerprint(self._base)}
        shown = ("number", "answers", "state", "summary", "made_at")
        # Format 1 did not record when a model was rolled back.
        times = [row["switched_at"] or row["made_at"] for row in rows if row["switched_at"] or row["number"] == in_use]
        return {
            "models": [{name: row[name] for name in shown} | {"reasons": json.loads(row["reasons"])} for row in rows],
            "in_use": in_use,
            # As after an upgrade: the store's models were retrained from another original.
            "has_other_models": bool(others),
            "since": max(times, default=None),
        }

    def changes(self, number: int) -> dict[str, Any] | None:
        """The wordings to which a model gave another code than the one before it. Older folders do not say."""
        path = numbered_folder(self.store, number) / CHANGES
        return json.loads(path.read_bytes()) if path.is_file() else None

    def retrain(self, *, seed: int, progress: Callable[[str], None]) -> Retrained | None:
        """None while there are too few new answers."""
        require_extra("train", "Retraining")
        from ...training.update.run import retrain  # It loads the training libraries.

        if self.new_answers() < self.min_answers:
            return None
        with self._exclusive_scratch() as scratch:
            with self.store.reading() as db:
                rows, revision = changed_since(db, self._base.ontology.system, 0), latest_revision(db)
            if not (answers := lessons(rows, self._base)):
                raise NclError(f"{self.store.path} has no answers to learn from; review, confirm or import some first.")
            outcome = retrain(self._base.source, answers, scratch, seed=seed, progress=progress)
            new = self._linker_of(scratch)
            progress("Comparing its codes with those of the model in use")
            write_changes(scratch / CHANGES, self.store, self._linker_in_use(), new)
            _flush_all(scratch)
            with self.store.writing() as db:
                number = self._next_number(db)
                folder = scratch.rename(numbered_folder(self.store, number))
                _flush(folder.parent)
                state = "promoted" if outcome.passed else "rejected"
                base = (fingerprint(self._base), self._base.ontology.system)
                db.execute(
                    "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                    (number, *base, revision, len(answers), state, outcome.summary, now(), json.dumps(outcome.reasons)),
                )
        return Retrained(number, folder, outcome.passed, outcome.summary, outcome.reasons)

    def roll_back(self) -> tuple[int, int]:
        """The model that was withdrawn, and the one in use now."""
        with self.store.writing() as db:
            if not (number := self._in_use(db)):
                raise NclError(
                    f"{self.store.path} has no retrained model in use for this --model; nothing to roll back."
                )
            self._withdraw_after(db, number - 1)
            return number, self._in_use(db)

    def use(self, number: int) -> None:
        """Goes back to any model that passed its check, or to the original, which is 0."""
        if number:
            Bundle.read(numbered_folder(self.store, number) / MODEL)
        with self.store.writing() as db:
            if number == self._in_use(db):
                return
            promoted = db.execute(
                "UPDATE models SET state = 'promoted', switched_at = ? WHERE base = ? AND number = ? "
                "AND state != 'rejected'",
                (now(), fingerprint(self._base), number),
            )
            if number and not promoted.rowcount:
                raise NclError(f"Model {number} did not pass its check for this --model; choose another.")
            self._withdraw_after(db, number)

    def _withdraw_after(self, db: sqlite3.Connection, number: int) -> None:
        db.execute(
            "UPDATE models SET state = 'rolled_back', switched_at = ? "
            "WHERE base = ? AND number > ? AND state = 'promoted'",
            (now(), fingerprint(self._base), number),
        )

    def _in_use(self, db: sqlite3.Connection) -> int:
        return promoted_models(db, self._base.ontology.system).get(fingerprint(self._base), 0)

    def _linker_in_use(self) -> Linker:
        with self.store.reading() as db:
            number = self._in_use(db)
        with suppress(NclError):  # Linking falls back on the original too.
            if number:
                return self._linker_of(numbered_folder(self.store, number))
        return self.linker

    def _linker_of(self, folder: Path) -> Linker:
        return Linker(Bundle.read(folder / MODEL), self.linker.settings)

    def _next_number(self, db: sqlite3.Connection) -> int:
        number = db.execute("SELECT coalesce(max(number), 0) + 1 FROM models").fetchone()[0]
        # A folder without a row is left by a kill, or by putting back an older store.
        while numbered_folder(self.store, number).exists():
            number += 1
        return number

    @contextmanager
    def _exclusive_scratch(self) -> Iterator[Path]:
        """An empty folder to train in. The system frees the lock if this process dies."""
        folder = models_folder(self.store)
        folder.mkdir(mode=0o700, exist_ok=True)
        scratch, lock = folder / "unfinished", FileLock(folder / "lock", mode=0o600)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise NclError(f"{self.store.path} is being retrained already; wait until that has finished.") from None
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(mode=0o700)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()


def plain_linker(bundle: Bundle) -> Linker:
    """Without a saved pipeline's code filter, as reviewers may answer with any code."""
    return Linker(bundle, Settings(release=bundle.ontology.release))


def _flush_all(folder: Path) -> None:
    """The files must be on the disk before the store points at them."""
    for path in (*folder.rglob("*"), folder):
        _flush(path)


def _flush(path: Path) -> None:
    if os.name == "posix":  # Windows can neither open a folder nor flush a file that is open for reading.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
