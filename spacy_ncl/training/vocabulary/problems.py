"""What is wrong in a file, gathered so that one run reports it all."""

import warnings
from pathlib import Path

from ...errors import NclError
from ...io.terminal import printable

_SHOWN = 20


class Problems:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, predicate: str) -> None:
        """`predicate` goes on from "Line 3 of FILE"."""
        self._found.append((line, predicate))

    def refuse(self) -> None:
        if self._found:
            raise NclError("\n".join(self._sentences()))

    def warn(self) -> None:
        for sentence in self._sentences():
            warnings.warn(sentence, stacklevel=2)

    def _sentences(self) -> list[str]:
        shown = [
            f"Line {line} of {self._path} {printable(predicate)}." for line, predicate in sorted(self._found)[:_SHOWN]
        ]
        further = len(self._found) - _SHOWN
        return shown + ([f"{self._path} has {further:,} more such lines."] if further > 0 else [])
