"""Reading CSV, TSV and plain lines, as people and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from ..errors import NclError
from .encoding import LONGEST_LINE
from .header import ROWS_SEARCHED, column_key, find_header, has_columns, is_export_header, names_columns, no_header
from .rows import LARGEST_CELL, Row, Table

LINES_COLUMN = "text"
_DELIMITERS = "\t,;|"
_TITLE_ROWS = 5
_RECORD_ID = re.compile(r"(?:[A-Za-z]+[-_]?)?\d+")
# Decoding removes this character, so a line is one cell.
NO_DELIMITER = "\ufeff"


class _Parse(NamedTuple):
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
    parses = _parses(top, name)
    likeliest = [max(each, key=lambda one: (has_columns(one.cells, columns), len(one.cells))) for each in parses]
    place = find_header([parse.cells for parse in likeliest], columns)
    if place is not None:
        line, header, delimiter = likeliest[place]
        delimiter = delimiter if len(header) > 1 else NO_DELIMITER
        start = line + sum(cell.count("\n") for cell in header)
        above = len(list(read_records(top[: line - 1], delimiter, name, width=None)))
        first_number = above + 2
    elif headerless and (first := _find_first_row(parses, len(columns), headerless)):
        header, delimiter, start = list(columns), first.delimiter, first.line - 1
        above, first_number = start, first.line
    elif may_be_lines and all(column_key(column) == LINES_COLUMN for column in columns) and not _has_header(parses):
        rows = (Row(number, [text], number, 1) for number, text in enumerate(chain(top, lines), 1))
        return Table(name, "lines", [LINES_COLUMN], rows)
    else:
        raise no_header(name, columns, _commonest_parse(parses))
    records = read_records(chain(top[start:], lines), delimiter, name, width=len(header), first_line=start + 1)
    table_format = "tsv" if delimiter == "\t" else "csv"
    return Table(name, table_format, header, _rows(records, name, len(header), first_number), above)


def _parses(top: list[str], name: str) -> list[list[_Parse]]:
    by_line: dict[int, list[_Parse]] = {}
    for delimiter in _DELIMITERS:
        for line, cells in read_records(top, delimiter, name, width=None):
            by_line.setdefault(line, []).append(_Parse(line, cells, delimiter))
    return [by_line[line] for line in sorted(by_line)]


def _commonest_parse(parses: list[list[_Parse]]) -> list[list[str]]:
    """The rows under the delimiter that most lines have, or whole lines if none is common."""
    tables = [[one.cells for one in chain(*parses) if one.delimiter == each] for each in _DELIMITERS]
    return max(tables, key=lambda rows: (sum(len(cells) > 1 for cells in rows), sum(map(len, rows))))


def _has_header(parses: list[list[_Parse]]) -> bool:
    """Taken for plain lines, a table would have its whole rows coded."""
    rows = list(dropwhile(lambda cells: len(cells) == 1, _commonest_parse(parses)))
    as_wide = sum(len(cells) == len(rows[0]) for cells in rows)
    return as_wide > max(len(parses) / 2, 1) and names_columns(rows[0])


def has_record_rows(lines: list[str]) -> bool:
    """Whether a text is an export with a row for each record, and not one note that may hold a table."""
    for delimiter in _DELIMITERS:
        records = read_records(lines[:ROWS_SEARCHED], delimiter, "", width=None)
        rows = [cells for _, cells in records if any(map(str.strip, cells))]
        for place, cells in enumerate(rows[: _TITLE_ROWS + 1]):
            below = rows[place + 1 :]
            is_regular = sum(len(each) == len(cells) for each in below) * 2 > len(below)
            if below and is_export_header(cells, is_regular=is_regular):
                return True
        if (
            delimiter in "\t|"
            and len(rows) > 1
            and all(len(each) == len(rows[0]) and _is_record(each) for each in rows)
        ):
            return True
    return False


def _is_record(cells: list[str]) -> bool:
    """An id and a text, with no header. The number of an item in a list is too short to count alone."""
    has_id = _RECORD_ID.fullmatch(cells[0].strip()) and (len(cells) > 2 or len(cells[0]) > 2)
    return bool(has_id) and any(" " in cell and (cell.endswith(".") or len(cell) > 60) for cell in cells)


def _find_first_row(parses: list[list[_Parse]], width: int, is_data: Callable[[list[str]], bool]) -> _Parse | None:
    for choices in parses:
        widest = 0
        for parse in choices:
            cells = [cell.strip() for cell in parse.cells]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) == width and is_data(cells):
                return parse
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


def read_records(
    lines: Iterable[str], delimiter: str, name: str, *, width: int | None, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each record starts, and its cells. With no `width` to check against, nothing is refused."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE + LARGEST_CELL))
    source, unread, number = iter(lines), deque[str](), first_line
    taken: list[str] = []

    def record_lines() -> Iterator[str]:
        """The csv module asks for another line only inside a quoted cell. An unclosed one must not fill memory."""
        size = 0
        while size <= LARGEST_CELL and (line := unread.popleft() if unread else next(source, None)) is not None:
            size += len(line) + 1 if taken else 0
            taken.append(line)
            yield _standard_quotes(line, delimiter, continues_cell=len(taken) > 1) + "\n"

    while (first := unread.popleft() if unread else next(source, None)) is not None:
        # Most lines have no quote, and a reader for each would double the time.
        if '"' not in first:
            yield number, first.split(delimiter)
            number += 1
            continue
        unread.appendleft(first)
        try:
            cells = next(csv.reader(record_lines(), delimiter=delimiter, strict=True))
            if len(taken) > 1 and width and _swallows_rows(cells, taken, delimiter, width):
                raise csv.Error
        except csv.Error:
            # Tab-separated files are often written with no quoting at all.
            if width and delimiter not in ("\t", NO_DELIMITER):
                raise NclError(
                    f"Line {number} of {name} has an unmatched quote or a cell of over {LARGEST_CELL:,} characters; "
                    "close the quote, or double a quote that is part of the text."
                ) from None
            unread.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _split_line(taken[0], delimiter)
        yield number, cells
        number += len(taken)
        taken.clear()


def _split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, where an unclosed quote is text."""
    return next(csv.reader([_standard_quotes(line, delimiter, is_whole=True)], delimiter=delimiter)) or [""]


def _standard_quotes(line: str, delimiter: str, *, continues_cell: bool = False, is_whole: bool = False) -> str:
    """Mends hand-typed quoting for the csv module: spaces around a quoted cell, and text such as `"big" toe`."""
    if '"' not in line:
        return line

    def mend(cell: re.Match[str]) -> str:
        if continues_cell and cell.start() == 0:
            return cell["quoted"] or cell[0]
        return cell["quoted"] or '"' + cell[0].replace('"', '""') + '"'

    pattern = _quoted_cell(delimiter, is_whole)
    return pattern.sub(mend, '"' + line)[1:] if continues_cell else pattern.sub(mend, line)


@cache
def _quoted_cell(delimiter: str, must_close: bool) -> re.Pattern[str]:
    closing = '"' if must_close else '(?:"|$)'
    text = f"[^{delimiter}]"
    return re.compile(f'(?<!{text}) *(?:(?P<quoted>"[^"]*(?:""[^"]*)*{closing}) *(?!{text})|"{text}*)')


def _swallows_rows(cells: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    """Two stray quotes make one valid cell of the rows between them. Each of its lines is then a whole row."""
    if width == 1 or any(len(_split_line(line, delimiter)) != width for line in lines if line):
        return False
    if delimiter == "\t":
        return True
    last_cell = _split_line(lines[0], delimiter)[-1]
    return "\n" not in cells[-1] and " " not in last_cell and any(map(str.isdigit, last_cell))
