"""What a code's spelling says: where its dot goes, which ranges hold it, and what sort of thing it records."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple


def dotted(code: str, system: str = "icd10cm") -> str:
    plain = code.replace(".", "")
    place = 4 if system == "icd9cm" and plain.startswith("E") else 3
    return f"{plain[:place]}.{plain[place:]}" if len(plain) > place else plain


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
        self._by_start = lru_cache(maxsize=4096)(self._rows_near)
        self.find = lru_cache(maxsize=8192)(self._find)

    def _find(self, code: str) -> list[Any] | None:
        spelling = bare(code)
        return next((values for codes, values in self._by_start(spelling[:2]) if codes.holds(spelling)), None)

    def _rows_near(self, start: str) -> list[tuple[CodeRange, list[Any]]]:
        """Those that could hold a code that starts so."""
        return [row for row in self._rows if row[0].first[:2] <= start <= row[0].last[:2] + "~"]


class Kind(Enum):
    CONDITION = auto()
    SYMPTOM = auto()
    PERSONAL_HISTORY = auto()
    FAMILY_HISTORY = auto()
    STATUS = auto()


# The first kind that holds a code wins.
_RANGES = {
    "icd10cm": {
        Kind.FAMILY_HISTORY: "Z80-Z84",
        Kind.PERSONAL_HISTORY: "Z85-Z87 Z62.81 Z91.4-Z91.5 Z91.81 Z92 Z98.87 I25.2",
        Kind.STATUS: "Z",
        Kind.SYMPTOM: "R",
    },
    "icd9cm": {
        Kind.FAMILY_HISTORY: "V16-V19",
        Kind.PERSONAL_HISTORY: "V10-V13 V15.1-V15.9 V87.4 412",
        Kind.STATUS: "V",
        Kind.SYMPTOM: "780-799",
    },
}
ICD_SYSTEMS = frozenset(_RANGES)
_KINDS = {
    system: [(CodeRange.parse(codes), kind) for kind, ranges in kinds.items() for codes in ranges.split()]
    for system, kinds in _RANGES.items()
}


@lru_cache(maxsize=8192)
def kind_of(code: str, system: str) -> Kind:
    spelling = bare(code)
    return next((kind for codes, kind in _KINDS.get(system, ()) if codes.holds(spelling)), Kind.CONDITION)
