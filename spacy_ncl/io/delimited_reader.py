"""CSV, TSV and plain lines, as people and spreadsheets save them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from ..errors import NclError
from .delimited_records import NO_DELIMITER, read_records
from .header import ROWS_SEARCHED, column_key, find_header, has_columns, names_columns, no_header
from .rows import Row, Table

LINES_COLUMN = "text"
_DELIMITERS = "\t,;|"


class _Reading(NamedTuple):
    """The record that starts on a line, under one delimiter."""

    line: int
    cells: list[str]
    delimiter: str


def read_delimited(
    lines: Iterator[str],
    name: str,
    columns: Sequence[str],
    *,
    may_be_lines: bool,
    headerless: Callable[[list[str]], bool] | None,
) -> Table:
    """The header decides the delimiter. A row's `stored` is how many cells were typed."""
    top = list(islice(lines, ROWS_SEARCHED))
    readings = _readings(top, name)
    likeliest = [max(each, key=lambda one: (has_columns(one.cells, columns), len(one.cells))) for each in readings]
    place = find_header([reading.cells for reading in likeliest], columns)
    if place is not None:
        line, header, delimiter = likeliest[place]
        delimiter = delimiter if len(header) > 1 else NO_DELIMITER
        start = line + sum(cell.count("\n") for cell in header)
        above = len(list(read_records(top[: line - 1], delimiter, name, width=None)))
        first_number = above + 2
    elif headerless and (first := _find_first_row(readings, len(columns), headerless)):
        header, delimiter, start = list(columns), first.delimiter, first.line - 1
        above, first_number = start, first.line
    elif may_be_lines and all(column_key(column) == LINES_COLUMN for column in columns) and not _has_header(readings):
        rows = (Row(number, [text], number, 1) for number, text in enumerate(chain(top, lines), 1))
        return Table(name, "lines", [LINES_COLUMN], rows)
    else:
        raise no_header(name, columns, _commonest_reading(readings))
    records = read_records(chain(top[start:], lines), delimiter, name, width=len(header), first_line=start + 1)
    table_format = "tsv" if delimiter == "\t" else "csv"
    return Table(name, table_format, header, _rows(records, name, len(header), first_number), above)


def _readings(top: list[str], name: str) -> list[list[_Reading]]:
    by_line: dict[int, list[_Reading]] = {}
    for delimiter in _DELIMITERS:
        for line, cells in read_records(top, delimiter, name, width=None):
            by_line.setdefault(line, []).append(_Reading(line, cells, delimiter))
    return [by_line[line] for line in sorted(by_line)]


def _commonest_reading(readings: list[list[_Reading]]) -> list[list[str]]:
    """The rows under the delimiter that most lines have, or whole lines if none is common."""
    tables = [[one.cells for one in chain(*readings) if one.delimiter == each] for each in _DELIMITERS]
    return max(tables, key=lambda rows: (sum(len(cells) > 1 for cells in rows), sum(map(len, rows))))


def _has_header(readings: list[list[_Reading]]) -> bool:
    """Taken for plain lines, a table would have its whole rows coded."""
    rows = list(dropwhile(lambda cells: len(cells) == 1, _commonest_reading(readings)))
    as_wide = sum(len(cells) == len(rows[0]) for cells in rows)
    return as_wide > max(len(readings) / 2, 1) and names_columns(rows[0])


def _find_first_row(
    readings: list[list[_Reading]], width: int, is_data: Callable[[list[str]], bool]
) -> _Reading | None:
    for choices in readings:
        widest = 0
        for reading in choices:
            cells = [cell.strip() for cell in reading.cells]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) == width and is_data(cells):
                return reading
            widest = max(widest, len(cells))
        # A row of several cells that is not data is a header with other names, and guessing their order is unsafe.
        if widest > 1 and not choices[0].cells[0].startswith("#"):
            break
    return None


def _rows(records: Iterator[tuple[int, list[str]]], name: str, width: int, first_number: int) -> Iterator[Row]:
    empty_lines = 0
    for number, (line, cells) in enumerate(records, first_number):
        # Empty lines at the very end are not rows.
        if width > 1 and cells == [""]:
            empty_lines += 1
            continue
        for back in range(empty_lines, 0, -1):
            yield Row(number - back, [""] * width, line - back, 1)
        empty_lines = 0
        if any(cell.strip() for cell in cells[width:]):
            raise too_many_cells(line, name)
        yield Row(number, cells[:width] + [""] * (width - len(cells)), line, len(cells))


def too_many_cells(line: int, name: str) -> NclError:
    return NclError(
        f"Line {line} of {name} has more cells than the table has columns; "
        "put quotes around a cell that holds the delimiter."
    )
