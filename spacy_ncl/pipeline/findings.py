"""What `ncl_mentions` leaves on a Doc for the linker."""

from typing import NamedTuple

from spacy.tokens import Span

from ..errors import NclError
from ..text.cues import History
from .extension import span_key

_NAME = "_ncl_finding"
_FORMAT_VERSION = 1


class Finding(NamedTuple):
    # The words to link, where they are not the span's own: "nausea" for the "n" of "n/v/d".
    words: str | None
    # None where nothing around the span qualifies it.
    assertion: str | None
    history: History


def write_finding(span: Span, finding: Finding) -> None:
    span.doc.user_data[span_key(span, _NAME)] = [
        _FORMAT_VERSION,
        finding.words,
        finding.assertion,
        int(finding.history),
    ]


def read_finding(span: Span) -> Finding | None:
    stored = span.doc.user_data.get(span_key(span, _NAME))
    if stored is None:
        return None
    version, *values = stored
    if version > _FORMAT_VERSION:
        raise NclError(f"This Doc holds mentions of format {version}; upgrade spacy-ncl to read them.")
    words, assertion, history = values
    return Finding(words, assertion, History(history))
