"""Reading JSON lines: an object a line, whose keys are the columns."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..errors import NclError
from .header import column_key, has_columns, missing_columns
from .rows import Row, Table

LINES_SAMPLED = 1000
_NOTE_LINES_SAMPLED = 100
_Line = tuple[int, dict[str, Any] | None]


def read_jsonl(lines: Iterator[str], name: str, columns: Sequence[str], preview: Iterable[str] | None) -> Table:
    """Any line may bring a new key, so `preview` is a first pass over them all, where the input allows one.

    A row's `stored` is its line.
    """
    if preview is None:
        preview = list(islice(lines, LINES_SAMPLED))
        lines = chain(preview, lines)
    header = list(dict.fromkeys(key for number, line in enumerate(preview, 1) for key in _parse(line, number, name)))
    if not header:
        raise NclError(f"{name} has no rows; give it a JSON object on each line.")
    if not has_columns(header, columns):
        raise missing_columns(name, columns, header)
    for column in columns:
        # Rows that spell the key the other way would be taken for blank.
        if sum(column_key(key) == column_key(column) for key in header) > 1:
            raise NclError(f"{name} spells the key {column} in two ways; rename or remove one of them.")
    return Table(name, "jsonl", header, _rows(lines, name, header))


def _rows(lines: Iterator[str], name: str, header: list[str]) -> Iterator[Row]:
    keys = set(header)
    for number, line in enumerate(lines, 1):
        record = _parse(line, number, name)
        if not keys.issuperset(record):
            raise NclError(
                f"Line {number} of {name} has a key that its first {LINES_SAMPLED:,} lines lack; "
                "save it as a file and name that."
            )
        if line.strip():
            yield Row(number, [record.get(key) for key in header], number, line.strip())


def _parse(line: str, number: int, name: str) -> dict[str, Any]:
    try:
        record = json.loads(line.strip() or "{}")
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise NclError(f"Line {number} of {name} is not a JSON object; put one whole object on each line.")
    return record


def read_values(
    lines: Iterable[str], name: str, keys: Sequence[str], required: Sequence[str]
) -> Iterator[tuple[int, list[Any] | None]]:
    """Each line's number and its values for the keys, or None where the line is not an object.

    For notes, where one bad line must not stop the others.
    """
    parsed = ((number, _object_or_none(line)) for number, line in enumerate(lines, 1) if line.strip())
    for number, found in chain(_check_first_lines(parsed, name, required), parsed):
        by_key = {column_key(key): value for key, value in (found or {}).items()}
        yield number, None if found is None else [found.get(key, by_key.get(column_key(key))) for key in keys]


def _check_first_lines(parsed: Iterator[_Line], name: str, required: Sequence[str]) -> list[_Line]:
    """Returns the lines it read. A wrong key or file type gives one error, not one for each line."""
    start, keys = [], dict[str, Any]()
    for number, found in islice(parsed, _NOTE_LINES_SAMPLED):
        start.append((number, found))
        keys |= found or {}
        if has_columns(list(keys), required):
            return start
    if keys:
        raise missing_columns(name, required, list(keys))
    raise NclError(f"{name} holds no JSON lines; put one whole object on each line.")


def _object_or_none(line: str) -> dict[str, Any] | None:
    try:
        found = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
