"""CSV, TSV and JSON lines, in UTF-8."""

import csv
import json
import math
from codecs import getwriter
from collections.abc import Iterable
from typing import IO, Any

from .rows import ExtendedRow, as_text
from .safe_text import guard_formula

# JSON input can hold half of a surrogate pair, which UTF-8 cannot. This writes it as JSON does.
_ON_ERROR = "backslashreplace"


def write_delimited(
    stream: IO[bytes], header: list[str], rows: Iterable[ExtendedRow], delimiter: str, guard_formulas: bool
) -> None:
    guard = guard_formula if guard_formulas else str
    writer = csv.writer(getwriter("utf-8")(stream, _ON_ERROR), delimiter=delimiter)
    writer.writerow(map(guard, header))
    writer.writerows([guard(as_text(cell)) for cell in (*row.cells, *added)] for row, added in rows)


def write_jsonl(
    stream: IO[bytes], header: list[str], added_names: list[str], rows: Iterable[ExtendedRow], from_jsonl: bool
) -> None:
    for row, added in rows:
        # A line that is kept as it came keeps its missing keys, and numbers such as 1.10.
        own = row.stored if from_jsonl else _json_object(header, _without_nan(row.cells))
        members = filter(None, (own[1:-1].strip(), _json_object(added_names, added)[1:-1]))
        stream.write(f"{{{', '.join(members)}}}\n".encode("utf-8", _ON_ERROR))


def _json_object(names: list[str], cells: list[Any]) -> str:
    return json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False, default=as_text)


def _without_nan(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
