"""What `ncl_mentions` leaves on a Doc for the linker."""

from typing import NamedTuple

from spacy.tokens import Span

from ..errors import NclError
from ..link import PRESENT, Trigger, shift_triggers
from ..text.cues import History
from .extension import span_key

_NAME = "_ncl_finding"
_FORMAT_VERSION = 2


class Finding(NamedTuple):
    # The words to link, where they are not the span's own: "nausea" for the "n" of "n/v/d".
    words: str | None
    assertion: str
    history: History
    section: str | None = None
    triggers: tuple[Trigger, ...] = ()


def write_finding(span: Span, finding: Finding) -> None:
    words, assertion, history, section, triggers = finding
    from_span = tuple(map(tuple, shift_triggers(triggers, -span.start_char)))
    span.doc.user_data[span_key(span, _NAME)] = (_FORMAT_VERSION, words, assertion, int(history), section, from_span)


def read_finding(span: Span) -> Finding | None:
    stored = span.doc.user_data.get(span_key(span, _NAME))
    if stored is None:
        return None
    version, *values = stored
    if version > _FORMAT_VERSION:
        raise NclError(f"This Doc holds mentions of format {version}; upgrade spacy-ncl to read them.")
    words, assertion, history = values[:3]
    section, triggers = values[3:] if version > 1 else (None, ())
    return Finding(words, assertion or PRESENT, History(history), section, shift_triggers(triggers, span.start_char))
