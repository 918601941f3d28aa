"""Code prefixes and ranges, such as "E11" and "I60-I69"."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple


def bare(code: str) -> str:
    return code.strip().replace(".", "").upper()


class CodeRange(NamedTuple):
    first: str
    last: str

    @classmethod
    def parse(cls, text: str) -> "CodeRange":
        """A trailing dash, as in "E11.-", is how the code set itself writes a prefix."""
        first, _, last = re.sub("[‐-―]", "-", text).partition("-")
        return cls(bare(first), bare(last) or bare(first))

    def holds(self, code: str) -> bool:
        """Takes a code as `bare` spells it."""
        return self.first <= code and code[: len(self.last)] <= self.last


class RangeTable:
    """Values by code range. Where ranges overlap, the one that starts last and ends first wins."""

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        parsed = [(CodeRange.parse(codes), values) for codes, *values in rows]
        parsed.sort(key=lambda row: row[0].last + "~")
        self._rows = sorted(parsed, key=lambda row: row[0].first, reverse=True)
        self.find = lru_cache(maxsize=8192)(self._find)

    def _find(self, code: str) -> list[Any] | None:
        spelling = bare(code)
        return next((values for codes, values in self._rows if codes.holds(spelling)), None)
