"""What a sheet of an xlsx workbook can hold."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import NclError
from .rows import ExtendedRow, as_text

MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767


def check_fits_sheet(header: list[str], rows: Iterable[ExtendedRow], name: str) -> Iterator[ExtendedRow]:
    if len(header) > _MOST_COLUMNS:
        raise _too_much(f"{name} gives over {_MOST_COLUMNS:,} columns")
    if any(map(_is_too_long, header)):
        raise _too_much(f"{name} has a column name of over {_LONGEST_TEXT:,} characters")
    for count, (row, added) in enumerate(rows, 2):
        if count > MOST_ROWS:
            raise _too_much(f"{name} gives over {MOST_ROWS:,} rows")
        if any(map(_is_too_long, row.cells)):
            raise _too_much(f"Row {row.number} of {name} has a cell of over {_LONGEST_TEXT:,} characters")
        yield row, added


def _is_too_long(cell: Any) -> bool:
    text = as_text(cell)
    # Excel counts an emoji as two.
    return len(text) * 2 > _LONGEST_TEXT and len(text.encode("utf-16-le", "surrogatepass")) > _LONGEST_TEXT * 2


def _too_much(what: str) -> NclError:
    return NclError(f"{what}, which xlsx cannot hold; write CSV or Parquet.")
