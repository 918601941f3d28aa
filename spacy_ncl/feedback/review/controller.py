"""When to retrain, and which model is in use afterwards."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ...errors import NclError
from ...model.bundle import Bundle
from ..answers import changed_since, consensus_of, latest_revision
from ..retrained import MODEL, fingerprint, models_folder, numbered_folder, promoted_models
from ..store import Store, now

MIN_ANSWERS = 100


class Retrained(NamedTuple):
    number: int
    folder: Path
    promoted: bool
    summary: str


class Controller:
    """A model counts only once it has a row in the store, so a retraining that is killed changes nothing."""

    def __init__(self, store: Store, base: Bundle, min_answers: int = MIN_ANSWERS) -> None:
        self.store, self.min_answers, self._base = store, min_answers, base

    def new_answers(self) -> int:
        """Those that have come to hold since the last retraining."""
        with self.store.reading() as db:
            query = "SELECT coalesce(max(revision), 0) FROM models WHERE base = ?"
            return len(self._answers(db, db.execute(query, (fingerprint(self._base),)).fetchone()[0]))

    def models(self) -> list[sqlite3.Row]:
        """Newest first."""
        with self.store.reading() as db:
            query = "SELECT * FROM models WHERE base = ? ORDER BY number DESC"
            return db.execute(query, (fingerprint(self._base),)).fetchall()

    def retrain(self, *, seed: int, progress: Callable[[str], None]) -> Retrained | None:
        """None while there are too few new answers."""
        from ...training.update.run import retrain  # It loads the training libraries.

        if self.new_answers() < self.min_answers:
            return None
        with self._exclusive_scratch() as scratch:
            with self.store.reading() as db:
                answers, revision = self._answers(db, 0), latest_revision(db)
            if not answers:
                raise NclError(f"{self.store.path} has no answers to learn from; review or import some first.")
            outcome = retrain(self._base, answers, scratch, seed=seed, progress=progress)
            Bundle.read(scratch / MODEL)
            _flush_all(scratch)
            with self.store.writing() as db:
                number = self._next_number(db)
                folder = scratch.rename(numbered_folder(self.store, number))
                _flush(folder.parent)
                state = "promoted" if outcome.passed else "rejected"
                base = (fingerprint(self._base), self._base.ontology.system)
                db.execute(
                    "INSERT INTO models VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (number, *base, revision, len(answers), state, outcome.summary, now()),
                )
        return Retrained(number, folder, outcome.passed, outcome.summary)

    def roll_back(self) -> tuple[int, int | None]:
        """The model that was withdrawn, and the one in use now; None is the base."""
        with self.store.writing() as db:
            number = self._in_use(db)
            if number is None:
                raise NclError(
                    f"{self.store.path} has no retrained model in use for this --model; nothing to roll back."
                )
            db.execute("UPDATE models SET state = 'rolled_back' WHERE number = ?", (number,))
            return number, self._in_use(db)

    def _in_use(self, db: sqlite3.Connection) -> int | None:
        return promoted_models(db, self._base.ontology.system).get(fingerprint(self._base))

    def _answers(self, db: sqlite3.Connection, since: int) -> list[tuple[str, str | None]]:
        ontology = self._base.ontology
        rows = changed_since(db, ontology.system, since)
        return [(row["text"], row["code"]) for row in rows if consensus_of(row).applies_in(ontology)]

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


class RetrainingJob:
    """A retraining that the page started. It has a process of its own, so that reviewing stays quick."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._command = [sys.executable, "-u", "-m", "spacy_ncl", "feedback", "retrain", *arguments]
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self.status = {"state": "idle", "message": ""}

    def start(self) -> None:
        with self._lock:
            if self.status["state"] == "running":
                raise NclError("A retraining is running already; wait until it has finished.")
            self._process = subprocess.Popen(
                self._command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
            )
            self.status = {"state": "running", "message": "Starting"}
            threading.Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()

    def _follow(self, process: "subprocess.Popen[str]") -> None:
        line = ""
        with process:
            for line in filter(None, map(str.strip, process.stderr or ())):
                self.status = {"state": "running", "message": line}
        if process.returncode == 0:
            self.status = {"state": "idle", "message": ""}
        else:
            stopped = "The retraining stopped and changed nothing; run `spacy-ncl feedback retrain` to see why."
            self.status = {"state": "failed", "message": line[7:] if line.startswith("Error: ") else stopped}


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
