"""Links spans in the light of their document."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from spacy.tokens import Span

from ..link import Link
from ..linking.linker import MAX_CHARACTERS
from ..mentions.abbreviations import Abbreviations
from ..mentions.reading import history_before, with_history, with_side
from ..text.assertion import weightiest
from ..text.cues import History
from ..text.triggers import HISTORICAL, PRESENT
from .findings import read_finding
from .flags import flagged_assertion


class _Reading(NamedTuple):
    words: str
    assertion: str | None
    # Whether anything looked for an assertion around the span.
    is_assessed: bool


def link_spans(
    spans: Sequence[Span], link: Callable[[Iterable[str]], Iterator[Link]], assessors: Set[str], *, is_english: bool
) -> list[Link]:
    by_doc = (list(group) for _, group in groupby(spans, key=lambda span: id(span.doc)))
    readings = [reading for group in by_doc for reading in _read(group, assessors, is_english)]
    links = link([reading.words for reading in readings])
    return [
        replace(each, text=span.text, assertion=_assertion(reading, each))
        for span, reading, each in zip(spans, readings, links, strict=True)
    ]


def _read(spans: Sequence[Span], assessors: Set[str], is_english: bool) -> Iterator[_Reading]:
    """`spans` are of one Doc."""
    text = spans[0].doc.text
    findings = list(map(read_finding, spans))
    # A finding has its abbreviations spelled out already.
    abbreviations = Abbreviations("" if all(findings) else text)
    starts = [*sorted(span.start_char for span in spans), len(text)]
    ends = [0, *sorted(span.end_char for span in spans)]
    for span, finding in zip(spans, findings, strict=True):
        start, end = span.start_char, span.end_char
        words = (finding.words or text[start:end]) if finding else abbreviations.expand(text[start:end])
        history = finding.history if finding else history_before(text, start)
        assertion = flagged_assertion(span)
        if assertion is None and finding and "medspacy_context" not in assessors:
            assertion = finding.assertion
        if history is History.PERSONAL and assertion not in (None, HISTORICAL):
            history = History.NONE
        if is_english and len(words) <= MAX_CHARACTERS and any(map(str.isalnum, words)):
            neighbours = ends[bisect_right(ends, start) - 1], starts[bisect_left(starts, end)]
            words = with_history(with_side(words, text, start, end, neighbours), history)
        yield _Reading(words, assertion, bool(finding or assessors))


def _assertion(reading: _Reading, link: Link) -> str | None:
    """The weightier of what the context says and what the span's own words do."""
    assertion = weightiest({reading.assertion, link.assertion}) or PRESENT
    return None if assertion == PRESENT and not reading.is_assessed else assertion
