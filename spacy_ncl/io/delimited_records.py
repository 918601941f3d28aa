"""Lines to cells. The csv module would not do: one stray quote makes it swallow the rows that follow."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from ..errors import NclError
from .rows import LARGEST_CELL

# No text holds this character, so a line is one cell.
NO_DELIMITER = "\0"
_OPENING_QUOTE = re.compile(r' *"')
_QUOTED_TEXT = re.compile(r'[^"]*(?:""[^"]*)*')
_CLOSING_QUOTE = re.compile(r'" *')


class _UnclosedQuote(Exception):
    pass


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line. A quote counts only around a whole cell; any other is text."""
    return _split(line, delimiter, None) if '"' in line else line.split(delimiter)


def read_records(
    lines: Iterable[str], delimiter: str, name: str, *, width: int | None, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """The line on which each record starts, and its cells. With no `width` to go by, nothing is refused."""
    source, returned, number = iter(lines), deque[str](), first_line
    taken: list[str] = []

    def take() -> str | None:
        line = returned.popleft() if returned else next(source, None)
        if line is not None:
            taken.append(line)
        return line

    while (line := take()) is not None:
        try:
            cells = _split(line, delimiter, iter(take, None)) if '"' in line else line.split(delimiter)
            if len(taken) > 1 and width and _swallows_rows(cells, taken, delimiter, width):
                raise _UnclosedQuote
        except _UnclosedQuote:
            # Tab-separated files are often written with no quoting at all.
            if width and delimiter not in ("\t", NO_DELIMITER):
                raise NclError(
                    f"Line {number} of {name} has an unmatched quote or a cell of over {LARGEST_CELL:,} characters; "
                    "close the quote, or double a quote that is part of the text."
                ) from None
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = split_line(line, delimiter)
        yield number, cells
        number += len(taken)
        taken.clear()


def _split(line: str, delimiter: str, further: Iterator[str] | None) -> list[str]:
    cells, start = [], 0
    while start <= len(line):
        opening = _OPENING_QUOTE.match(line, start)
        if opening and (quoted := _read_quoted(line, opening.end(), delimiter, further)):
            cell, line, end = quoted
        else:
            end = line.find(delimiter, start)
            end = len(line) if end < 0 else end
            cell = line[start:end]
        cells.append(cell)
        start = end + 1
    return cells


def _read_quoted(line: str, start: int, delimiter: str, further: Iterator[str] | None) -> tuple[str, str, int] | None:
    """The cell, the line on which it ends and where; or None if its quote is only text."""
    parts, size = [], 0
    while (text := _QUOTED_TEXT.match(line, start)) is not None:
        parts.append(text[0])
        if closing := _CLOSING_QUOTE.match(line, text.end()):
            if line[closing.end() : closing.end() + 1] in ("", delimiter):
                return "\n".join(parts).replace('""', '"'), line, closing.end()
            if len(parts) > 1:
                raise _UnclosedQuote
            break
        if further is None:
            break
        size += len(text[0]) + 1
        following = next(further, None)
        if following is None or size > LARGEST_CELL:
            raise _UnclosedQuote
        line, start = following, 0
    return None


def _swallows_rows(cells: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    """Two stray quotes make one valid cell of the rows between them. Each of its lines is then a whole row."""
    if width == 1 or any(len(split_line(line, delimiter)) != width for line in lines if line):
        return False
    if delimiter == "\t":
        return True
    last_cell = split_line(lines[0], delimiter)[-1]
    return "\n" not in cells[-1] and " " not in last_cell and any(map(str.isdigit, last_cell))
