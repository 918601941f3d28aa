"""What `ncl_mentions` leaves on a Doc for the linker."""

from typing import NamedTuple

from spacy.tokens import Span

from ..errors import NclError
from ..link import PRESENT, Trigger, shift_triggers, stored_triggers
from ..text.cues import History
from .extension import span_key

_NAME = "_ncl_finding"
_FORMAT_VERSION = 2
_HISTORIES = list(History)


class Finding(NamedTuple):
    # The words to link, where they are not the span's own: "nausea" for the "n" of "n/v/d".
    words: str | None
    assertion: str
    history: History
    section: str | None = None
    triggers: tuple[Trigger, ...] = ()


def write_finding(span: Span, finding: Finding) -> None:
    words, assertion, history, section, triggers = finding
    from_span = stored_triggers(triggers, span.start_char)
    span.doc.user_data[span_key(span, _NAME)] = (_FORMAT_VERSION, words, assertion, int(history), section, from_span)


def read_finding(span: Span) -> Finding | None:
    stored = span.doc.user_data.get(span_key(span, _NAME))
    if stored is None:
        return None
    if stored[0] > _FORMAT_VERSION:
        raise NclError(f"This Doc holds mentions of format {stored[0]}; upgrade spacy-ncl to read them.")
    words, assertion, history = stored[1:4]
    section, triggers = stored[4:] or (None, ())
    return Finding(words, assertion or PRESENT, _HISTORIES[history], section, shift_triggers(triggers, span.start_char))


def found_words(span: Span) -> str | None:
    """The `words` of its Finding, if it has one."""
    stored = span.doc.user_data.get(span_key(span, _NAME))
    return stored[1] if stored else None
