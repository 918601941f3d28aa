"""Notes as JSON lines. The table reader would refuse a whole file for one bad line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..errors import NclError
from .header import column_key, has_columns, missing_columns

_LINES_SAMPLED = 100
_Line = tuple[int, dict[str, Any] | None]


def read_values(
    lines: Iterable[str], name: str, keys: Sequence[str], required: Sequence[str]
) -> Iterator[tuple[int, list[Any] | None]]:
    """Each line's number and its values for the keys, or None where the line is not an object."""
    parsed = ((number, _parse(line)) for number, line in enumerate(lines, 1) if line.strip())
    for number, found in chain(_checked_start(parsed, name, required), parsed):
        by_key = {column_key(key): value for key, value in (found or {}).items()}
        yield number, None if found is None else [found.get(key, by_key.get(column_key(key))) for key in keys]


def _checked_start(parsed: Iterator[_Line], name: str, required: Sequence[str]) -> list[_Line]:
    """The first lines. A wrong name or a wrong kind of file is one mistake, and not one for each line."""
    start, keys = [], dict[str, Any]()
    for number, found in islice(parsed, _LINES_SAMPLED):
        start.append((number, found))
        keys |= found or {}
        if has_columns(list(keys), required):
            return start
    if keys:
        raise missing_columns(name, required, list(keys))
    raise NclError(f"{name} holds no JSON lines; put one whole object on each line.")


def _parse(line: str) -> dict[str, Any] | None:
    try:
        found = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
