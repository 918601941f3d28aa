"""Cutting a cell wherever its punctuation might part two diagnoses."""

import re
from collections.abc import Container, Iterator
from enum import Enum
from typing import NamedTuple


class Separator(Enum):
    # A semicolon, a bar, a backslash, "but" or the number of an item is hardly ever inside one diagnosis.
    FIRM = "firm"
    # Long text is also wrapped by hand.
    LINE = "line"
    # A comma, a dash or a full stop.
    PAUSE = "pause"
    # "and", or a sign that stands for it.
    AND = "and"
    # A hyphen, or the space between two abbreviations. Far more often, these join.
    FAINT = "faint"


class Piece(NamedTuple):
    """Where a piece lies in its cell, and what stands before it."""

    start: int
    end: int
    separator: Separator

    def of(self, text: str) -> str:
        return text[self.start : self.end]


_ITEM_NUMBER = r"(?:\(\d\d?\)|#?\d\d?(?:\)|\.(?!\d))|#\d\d?:?(?=\s))"
_STARTS_NUMBERED = re.compile(rf"\s*(?=[(#]?1\D){_ITEM_NUMBER}")
_MARKS = (
    r"(?P<kept>\((?:[^()\n]|\([^()\n]*\))*\)|\[[^\[\]\n]*\]|\band/or\b|\b(?:w|wo|c|s)/(?=\s))"
    r"|(?P<firm>[;；|\\•]|\bbut\b)|(?P<line>[\r\n]\s*(?:[-*](?=\s))?)"
    r"|(?P<pause>(?<!\d),|,(?!\d)|\s[-–—]+\s|(?:(?<=\w{3})|(?<=\d))\.\s)"
    r"|(?P<faint>(?<=[^\W\d]{4})(?<!intra|extra|multi|inter|hyper)(?<!post|anti)[-–—](?=[^\W\d]{4})"
    r"(?!induced|related|associated|acquired|dependent))"
    r"|(?P<and>\band\b|(?<!\b\w)&|&(?!\w\b)|\s\+\s|(?<=\w\w)\+(?=\w\w)|(?<!\d)/|/(?!\d))"
    r"|(?-i:\b(?P<before>[A-Z]{2,5})\d?(?= +(?P<after>[A-Z]{2,5})\d?\b)(?P<space> +))"
)
_PLAIN = re.compile(_MARKS, re.I)
_NUMBERED = re.compile(rf"(?P<item>(?<![^\s,;]){_ITEM_NUMBER})|{_MARKS}", re.I)
_SLASHED = re.compile(r"(?<![^\W_])(?=([^\W_]{1,8})(/[^\W_]{1,8})(/[^\W_]{1,8})?(?![^\W_]))")
_NAUSEA_VOMITING_DIARRHEA = re.compile(r"\b(n/v)/d\b", re.I)
_BULLET = re.compile(r"\s*(?:[-*]\s+)?")
_BY_STRENGTH = list(Separator)


def open_up(text: str) -> str:
    """The text with the one shorthand that is itself a list of diagnoses written as a list."""
    return _NAUSEA_VOMITING_DIARRHEA.sub(r"\1, diarrhea", text)


def cut(text: str, shorthand: Container[str]) -> list[Piece]:
    """The pieces that hold a letter or digit. Brackets stay whole, and so does `shorthand` such as "s/p"."""
    pieces, start, marks = [], 0, [Separator.FIRM]
    for end, after, separator in (*_separators(text, shorthand), (len(text), len(text), Separator.FIRM)):
        piece = text[start:end]
        if any(map(str.isalnum, piece)):
            bullet = _BULLET.match(piece)
            first = start + (bullet.end() if bullet else 0)
            pieces.append(Piece(first, start + len(piece.rstrip()), min(marks, key=_BY_STRENGTH.index)))
            marks = []
        marks.append(separator)
        start = after
    return pieces


def _separators(text: str, shorthand: Container[str]) -> Iterator[tuple[int, int, Separator]]:
    kept = set(_shorthand_slashes(text, shorthand)) if "/" in text else ()
    for match in (_NUMBERED if _STARTS_NUMBERED.match(text) else _PLAIN).finditer(text):
        if match.lastgroup == "space":
            if match["before"].lower() in shorthand and match["after"].lower() in shorthand:
                yield *match.span("space"), Separator.FAINT
        elif match.lastgroup != "kept" and match.start() not in kept:
            yield *match.span(), Separator.FIRM if match.lastgroup == "item" else Separator(match.lastgroup)


def _shorthand_slashes(text: str, shorthand: Container[str]) -> Iterator[int]:
    for match in _SLASHED.finditer(text):
        first, second, third = (part.lower() for part in match.groups(""))
        if first + second in shorthand or first == "w" or len(first + second) == 3:
            yield match.start(2)
        if third and first + second + third in shorthand:
            yield from (match.start(2), match.start(3))
