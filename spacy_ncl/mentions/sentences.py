"""Sentences as notes have them: ended by a full stop, a heading, or a line break that is no mere wrapping."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .sections import Section, find_headings

_STOP = re.compile(r"(?<=[^\s.])[.!?]{1,3}[\"')]?(?=\s|$)|(?<=[a-z]{3})\.(?=[A-Z])| \.(?=\s)|\r\n?|[\n\f\u2028\u2029]")
_SHORTENED = re.compile(
    r"(?:\b(?:drs?|mrs?|vs|pt|approx|st|hx|poss|prob|chr|bilat|lt|rt|e\.g|i\.e|h\.o|r\.o|[bt]\.i\.d|p\.r\.n)"
    r"|(?-i:\b[CEHS](?=\. [a-z])))\.",
    re.I,
)
_OPEN_ENDED = re.compile(r"\b(?:den(?:y|ies|ied)|no|not|any|of|or|nor|and|for|with|without|the|an?|to)\s*$", re.I)
_RUNS_ON = re.compile(r"[ \t]{0,8}[a-z]")
_HAS_WORD = re.compile(r"[ \t]{0,8}[^\W\d_]")
_WRAPPED_LINE = 55


class Sentence(NamedTuple):
    start: int
    end: int
    section: Section


def split_sentences(text: str) -> list[Sentence]:
    """Headings are left out."""
    headings = find_headings(text)
    ends = [heading.start for heading in headings[1:]] + [len(text)]
    return [
        Sentence(start, stop, heading.section)
        for heading, end in zip(headings, ends, strict=True)
        for start, stop in _split(text, heading.end, end)
        if text[start:stop].strip()
    ]


def _split(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    shortened = {match.end() for match in _SHORTENED.finditer(text, start, end)}
    line = text.rfind("\n", max(0, start - _WRAPPED_LINE), start) + 1 or max(0, start - _WRAPPED_LINE)
    for stop in _STOP.finditer(text, start, end):
        if stop[0].isspace():
            goes_on = _is_wrapping(text, max(start, stop.start() - 12), stop, stop.start() - line)
            line = stop.end()
        else:
            goes_on = stop.end() in shortened
        if not goes_on:
            yield start, stop.end()
            start = stop.end()
    yield start, end


def _is_wrapping(text: str, tail_start: int, stop: re.Match[str], line_length: int) -> bool:
    tail = text[tail_start : stop.start()]
    if not tail.strip() or not _HAS_WORD.match(text, stop.end()):
        return False
    if _OPEN_ENDED.search(tail) and not re.search(r"[:-] ?no\s*$", tail, re.I):
        return True
    is_full, has_comma = line_length >= _WRAPPED_LINE, tail.rstrip().endswith(",")
    return (is_full and has_comma) or ((is_full or has_comma) and bool(_RUNS_ON.match(text, stop.end())))
