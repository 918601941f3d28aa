"""A retraining that the page started. It has a process of its own, so that reviewing stays quick."""

import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

from ...errors import NclError
from ...io.extras import require_extra
from ..answers import now

# How the lines of `feedback retrain` start. The trial run is left out where the answers are few.
_STEPS = ("Starting", "Reading", "Trial", "Learning", "Checking", "Writing", "Comparing")
_STOPPED = "The retraining stopped and changed nothing; run `spacy-ncl feedback retrain` to see why."


class RetrainingJob:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._command = [sys.executable, "-u", "-m", "spacy_ncl", "feedback", "retrain", *arguments]
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self.status: dict[str, Any] = {"state": "idle", "message": ""}

    def start(self) -> None:
        require_extra("train", "Retraining")
        with self._lock:
            if self.status["state"] == "running":
                raise NclError("A retraining is running already; wait until it has finished.")
            self._process = subprocess.Popen(
                self._command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
            )
            self.status = {"state": "running", "message": _STEPS[0], "step": 1, "steps": len(_STEPS), "since": now()}
            threading.Thread(target=self._follow, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        if self._process is not None:
            self._process.terminate()

    def _follow(self, process: "subprocess.Popen[str]") -> None:
        line = ""
        with process:
            for line in filter(None, map(str.strip, process.stderr or ())):
                if (word := line.split()[0]) in _STEPS:
                    self.status = self.status | {"message": line, "step": _STEPS.index(word) + 1}
        if process.returncode == 0:
            self.status = {"state": "idle", "message": ""}
        else:
            self.status = {"state": "failed", "message": line[7:] if line.startswith("Error: ") else _STOPPED}
