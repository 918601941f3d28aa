"""The codes that a note of the tabular list names, as in "diabetic angiopathy (E08-E13 with .51-.52)"."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from .codes import CodeRange, bare

_CODE = r"[A-Z]\d[\dA-Z](?:\.[\dA-Z]*)?"
_RANGE = re.compile(rf"\b({_CODE})(?:\s*-\s*({_CODE}))?(?![\dA-Za-z])")
_BRACKETS = re.compile(rf"\(\s*({_CODE}(?![\dA-Za-z])[^()]*)\)( with \w+ (?:or \w+ )?character \w+)?")
_ENDING = re.compile(r"\.(\d+)(?:-\.(\d+))?-?")
_CHARACTER = re.compile(r"(\w+)(?: (or|to) \w+)?[ -]characters? [-.]?([\dA-Z]+)(?:-(\d))?")
_POSITIONS = {"fourth": 4, "4th": 4, "fifth": 5, "5th": 5, "final": 5, "sixth": 6, "6th": 6, "seventh": 7, "7th": 7}


class Reference(NamedTuple):
    """The codes of a range that fit `shape`, a pattern for a code without its dot."""

    codes: CodeRange
    shape: str = ""

    def holds(self, code: str) -> bool:
        spelling = bare(code)
        return self.codes.holds(spelling) and (not self.shape or re.match(self.shape, spelling) is not None)

    def by_category(self) -> "Reference":
        return Reference(CodeRange(self.codes.first[:3], self.codes.last[:3]))


class CodeSet:
    """Codes in order, so that those of a reference are found without a look at every one."""

    def __init__(self, codes: Iterable[str]) -> None:
        self._codes = sorted(codes, key=bare)
        self._spellings = list(map(bare, self._codes))

    def named_by(self, reference: Reference) -> Iterator[str]:
        start = bisect_left(self._spellings, reference.codes.first)
        end = bisect_left(self._spellings, reference.codes.last + "~")
        return filter(reference.holds, self._codes[start:end])


@lru_cache(maxsize=8192)
def references(text: str) -> tuple[Reference, ...]:
    found = []
    for inside, after in _BRACKETS.findall(text):
        codes, _, qualifier = (inside + after).partition("with ")
        shape = _shape(qualifier.strip())
        if shape is not None:
            found += [Reference(_range(match), shape) for match in _RANGE.finditer(codes)]
    # Outside brackets only a dot tells a code from "vitamin B12".
    outside = _RANGE.finditer(_BRACKETS.sub("", text))
    return (*found, *(Reference(_range(match)) for match in outside if "." in match[0]))


def _range(match: re.Match[str]) -> CodeRange:
    return CodeRange(bare(match[1]), bare(match[2] or match[1]))


def _shape(qualifier: str) -> str | None:
    """None for a qualifier in prose: to name no code is better than to name too many."""
    if not qualifier:
        return ""
    if ending := _ENDING.fullmatch(qualifier):
        first, last = ending[1], ending[2] or ending[1]
        return f"...(?:{'|'.join(str(each).zfill(len(first)) for each in range(int(first), int(last) + 1))})"
    character = _CHARACTER.fullmatch(qualifier)
    if character is None or character[1] not in _POSITIONS:
        return None
    before = "." * (_POSITIONS[character[1]] - 1)
    value = f"[{character[3]}-{character[4]}]" if character[4] else character[3]
    # In "fifth or sixth character", the fifth counts only where the sixth is a placeholder.
    return f"{before}(?:{value}X|.{value})" if character[2] == "or" else before + value
