"""`span._.ncl`: stored as builtins, and read as a Link."""

from functools import partial
from typing import Any

from spacy.tokens import Span

from ..errors import NclError
from ..link import Link, from_stored, to_stored

DEFAULT_EXTENSION = "ncl"


def register(name: str) -> None:
    if not Span.has_extension(name):
        Span.set_extension(name, getter=partial(read_link, name=name))
    elif getattr(Span.get_extension(name)[2], "func", None) is not read_link:
        raise NclError(f"Another package has registered Span._.{name}; give the setting extension another name.")


def read_link(span: Span, name: str) -> Link | None:
    stored = stored_link(span, name)
    return None if stored is None else from_stored(stored, span.start_char)


def stored_link(span: Span, name: str = DEFAULT_EXTENSION) -> dict[str, Any] | None:
    return span.doc.user_data.get(span_key(span, name))


def write_link(span: Span, name: str, link: Link) -> None:
    span.doc.user_data[span_key(span, name)] = to_stored(link, span.start_char)


def span_key(span: Span, name: str) -> Any:
    """The key that spaCy would use, so that it moves the value along when Docs are cut or joined."""
    return "._.", name, span.start_char, span.end_char


# A Doc may be read where no linker is ever constructed.
register(DEFAULT_EXTENSION)
