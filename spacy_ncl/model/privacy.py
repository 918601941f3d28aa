"""Whether a model holds its user's wording, and keeping one that does private."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

HOLDS_WORDING = "It holds its user's wording as text: treat it as patient data."


def holds_wording(meta: Mapping[str, Any]) -> bool:
    return bool(meta.get("answers_taught") or meta.get("shorthand_learned"))


@contextmanager
def owner_only(private: bool) -> Iterator[None]:
    """If `private`, what is written meanwhile is closed to others from its first byte."""
    previous = os.umask(0o077) if private else None
    try:
        yield
    finally:
        if previous is not None:
            os.umask(previous)
