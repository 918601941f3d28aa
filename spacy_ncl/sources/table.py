"""Delimited tables, as people and spreadsheets save them."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError

_DELIMITERS = "\t,;"
_LINES_ABOVE_HEADER = 200
_LINES_IN_CELL = 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_HEADER_WORD = re.compile(r"(?:[a-z\d]+_)?(?:codes?|id|label|text|mention|term|description|name)|icd\w{0,12}|diagnosis")
_TAB_CELL = re.compile(r'"((?:[^"]|"")*)"(?=\t|\Z)|([^\t]*)')


class Row(NamedTuple):
    """The cells that were asked for, by column name, and the line on which the row starts."""

    line: int
    cells: dict[str, str]


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    header: list[str]


def read_table(
    path: Path | str, columns: Sequence[str], *, headerless: Callable[[list[str]], bool] | None = None
) -> Iterator[Row]:
    """Yield the named columns of a table delimited by tabs, commas or semicolons.

    A file may lack its header only if `headerless` is given. It tells a row of data from a title or a foreign
    header, and the columns are then taken in the order of `columns`.
    """
    path = Path(path)
    lines = re.split(r"\r*\n|\r", read_text(path).replace("\xa0", " "))
    wanted = [_column_name(column) for column in columns]
    layout = _find_header(lines, wanted) or (headerless and _find_first_row(lines, wanted, headerless))
    if not layout:
        raise _no_header(path, lines, columns)
    for name in wanted:
        if layout.header.count(name) > 1:
            raise NclError(f"{path} has two columns named {name}; rename or remove one of them.")
    places = [layout.header.index(name) for name in wanted]
    for line, cells in _records(path, lines, layout):
        # "#" is also shorthand for a fracture, so a line with further cells is data.
        is_comment = cells[0].startswith("#") and len(cells) < len(layout.header)
        if not any(cells) or is_comment or _trimmed([_column_name(cell) for cell in cells]) == layout.header:
            continue
        if any(cells[len(layout.header) :]):
            raise NclError(
                f"Line {line} of {path} has more cells than the table has columns; "
                "put quotes around a cell that holds the delimiter."
            )
        cells += [""] * (len(layout.header) - len(cells))
        yield Row(line, {column: cells[place] for column, place in zip(columns, places, strict=True)})


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise NclError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            # Joined files carry marks in the middle, and DOS tools end a file with Ctrl-Z.
            return text.replace("\ufeff", "").rstrip("\x1a")
    raise NclError(f"{path} is not a text file, or is cut short; save it again as UTF-8 text, such as CSV or TSV.")


def _encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    start = data[:400]
    if start.count(0) * 4 > len(start):
        return ("utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be",)
    return ("utf-8", "cp1252")


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == "\t":
        return _split_tabs(line)
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _split_tabs(line: str) -> list[str]:
    """Quotes count only around a whole cell, as spreadsheets write them. Any other quote is text."""
    cells, position = [], 0
    while position <= len(line) and (match := _TAB_CELL.match(line, position)):
        cells.append((match[2] if match[1] is None else match[1].replace('""', '"')).strip())
        position = match.end() + 1
    return cells


def _find_header(lines: list[str], wanted: list[str]) -> _Layout | None:
    commented = None
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        splits = {each: _trimmed([_column_name(cell) for cell in _split(line, each)]) for each in _DELIMITERS}
        for delimiter, header in splits.items():
            if set(wanted) <= set(header):
                if not line.startswith("#"):
                    return _Layout(delimiter, number + 1, header)
                commented = _Layout(delimiter, number + 1, header)
        # A header in a comment counts once a row follows it, unless a plain header comes first.
        if commented and not line.startswith("#") and len(splits[commented.delimiter]) > 1:
            break
    return commented


def _find_first_row(lines: list[str], wanted: list[str], is_data: Callable[[list[str]], bool]) -> _Layout | None:
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        splits = {each: _trimmed(_split(line, each)) for each in _DELIMITERS}
        for delimiter, cells in splits.items():
            if len(cells) == len(wanted) and is_data(cells):
                return _Layout(delimiter, number, wanted)
        # A row of several cells that is not data is a header with other names, and guessing their order is unsafe.
        if not line.startswith("#") and any(len(cells) > 1 for cells in splits.values()):
            return None
    return None


def _no_header(path: Path, lines: list[str], columns: Sequence[str]) -> NclError:
    top = [line for line in lines[:_LINES_ABOVE_HEADER] if line.strip() and not line.startswith("#")]
    rows = (max((_trimmed(_split(line, each)) for each in _DELIMITERS), key=len) for line in top)
    widest = max(rows, key=len, default=[])
    there = {_column_name(cell) for cell in widest}
    missing = [column for column in columns if _column_name(column) not in there] or list(columns)
    # A row that may be data stays out of the message, since it could hold a patient's words.
    is_header = len(missing) < len(columns) or (len(widest) > 1 and any(map(_HEADER_WORD.fullmatch, there)))
    found = f"its columns are {', '.join(widest)}" if is_header else "it has no header"
    return NclError(
        f"{path} has no column named {' or '.join(missing)} ({found}); give it a header with {', '.join(columns)}."
    )


def _records(path: Path, lines: list[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    if layout.delimiter == "\t":
        yield from _tab_records(lines, layout)
        return
    body = (line + "\n" for line in lines[layout.first_line - 1 :])
    reader = csv.reader(body, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    line = layout.first_line
    try:
        for cells in reader:
            # Two stray quotes make valid CSV of the rows between them. Their first line is a whole row by itself.
            spans_lines = layout.first_line + reader.line_num - line > 1
            first_lines = [cell.split("\n")[0] for cell in cells[:-1] if "\n" in cell] if spans_lines else []
            if any(_ends_like_a_row(each, layout.delimiter) for each in first_lines):
                raise csv.Error
            yield line, [cell.strip() for cell in cells] or [""]
            line = layout.first_line + reader.line_num
    except csv.Error:
        raise NclError(
            f"Line {line} of {path} has an unmatched quote or an enormous cell; "
            "close the quote, or double a quote that is part of the text."
        ) from None


def _ends_like_a_row(text: str, delimiter: str) -> bool:
    _, has_delimiter, last = text.rpartition(delimiter)
    return bool(has_delimiter) and " " not in last and any(map(str.isdigit, last))


def _tab_records(lines: list[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    start, width = layout.first_line - 1, len(layout.header)
    while start < len(lines):
        cells, length = _split_tabs(lines[start]), 1
        if cells[-1].startswith('"'):
            for count in range(2, _LINES_IN_CELL):
                # A line that is a whole row by itself shows that the quote was a stray one.
                if start + count > len(lines) or (len(cells) == width and "\t" in lines[start + count - 1]):
                    break
                joined = _split_tabs("\n".join(lines[start : start + count]))
                if (
                    len(joined) == width
                    and not any("\t" in cell for cell in joined)
                    and _closes(lines[start + count - 1])
                ):
                    cells, length = joined, count
                    break
        yield start + 1, cells
        start += length


def _closes(line: str) -> bool:
    first = line.split("\t")[0]
    return first.endswith('"') and first.count('"') % 2 == 1
