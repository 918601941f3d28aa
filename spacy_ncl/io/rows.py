"""A table, its rows and the text of its cells, whatever the format."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, NamedTuple

from ..errors import NclError
from .header import position

LARGEST_CELL = 1_000_000
# What exports put in a cell that has no value, in lower case.
MISSING_VALUES = frozenset(
    [
        "",
        "-",
        "--",
        ".",
        "?",
        "\\n",
        "#n/a",
        "n/a",
        "na",
        "nan",
        "nat",
        "none",
        "null",
        "missing",
        "u",
        "unk",
        "unknown",
    ]
    + ["not known", "not recorded", "not specified", "not stated", "unspecified", "declined", "prefer not to say"]
    + ["#value!", "#ref!", "#num!", "#name?", "#div/0!"]
)
_PLAIN_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*(?:[eE][+-]?\d+)?%?")


class Row(NamedTuple):
    """`number` is the row as a spreadsheet shows it, and `line` is where it starts in a text file.

    `cells` has a value for each column: text from a text file, and also numbers, dates and None from the others.
    `stored` is the row in its format's own terms, so that a writer of that format loses nothing.
    """

    number: int
    cells: list[Any]
    line: int
    stored: Any = None

    @property
    def is_blank(self) -> bool:
        return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in self.cells)


# The name and type of each column that a writer puts after a table's own, and a row with its cells for them.
AddedColumns = dict[str, type]
ExtendedRow = tuple[Row, list[Any]]


@dataclass
class Table:
    """Can be iterated once. `format` is csv, tsv, lines, jsonl, xlsx or parquet; `schema` is Parquet's."""

    name: str
    format: str
    header: list[str]
    rows: Iterator[Row]
    rows_above_header: int = 0
    schema: Any = None

    def position(self, name: str) -> int:
        return position(self.header, name, self.name)

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows:
            for cell in row.cells:
                if isinstance(cell, str) and len(cell) > LARGEST_CELL:
                    raise NclError(
                        f"Row {row.number} of {self.name} has a cell of over {LARGEST_CELL:,} characters; shorten it."
                    )
            yield row


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=as_text)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def looks_like_formula(text: str) -> bool:
    bare = text.strip()
    return bare.startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(bare)


def guard_formula(text: str) -> str:
    """The text for a CSV cell, behind an apostrophe if a spreadsheet would run it."""
    return "'" + text if looks_like_formula(text) else text
