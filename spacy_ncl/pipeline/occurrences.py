"""Spans as a feedback store sees them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from spacy.tokens import Span

from ..context.assertion import assess
from ..context.reading import Reading
from ..feedback.overrides import Occurrence
from .reading import reading_of


def occurrences(spans: Sequence[Span], tokens: int) -> Iterator[Occurrence]:
    """`tokens` on either side of each may be stored."""
    for doc, group in groupby(spans, key=lambda span: span.doc):
        text = doc.text
        for span in group:
            before, after = doc[max(span.start - tokens, 0) : span.start], doc[span.end : span.end + tokens]
            kept = (before.text, after.text) if tokens else None
            yield Occurrence(text, span.start_char, span.end_char, kept, partial(_assertion_around, span))


def _assertion_around(span: Span) -> str:
    """Reads the note again with the span's own words blanked out."""
    reading, start, end = reading_of(span.doc), span.start_char, span.end_char
    blanked = Reading(reading.text[:start] + "x" * (end - start) + reading.text[end:], reading.rules)
    return assess(blanked, [(start, end)])[0].assertion
