"""Files of `text, code` rows, and the named columns of the other tables that training and evaluation read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from .delimited import too_many_cells
from .header import column_key, has_columns
from .rows import as_text
from .table_reader import open_table

_CODE = re.compile(r"[A-Za-z]{0,2}\d[\w.-]*|[A-Za-z]+:\w+|NIL")
# A user's own code may hold a space or a comma, so only an ICD code with something after it is taken for a slip.
_ICD_CODE_AND_MORE = re.compile(r"(?:[A-Z]\d\w{1,2}\.?\w{0,4}|\d{3}(?:\.?\d\d?)?|NIL)[\s,;]", re.I)


class NamedRow(NamedTuple):
    """The cells that were asked for, by column name, and the line on which the row starts."""

    line: int
    cells: dict[str, str]


def read_table(
    path: Path | str,
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    sheet: str | None = None,
    headerless: Callable[[list[str]], bool] | None = None,
) -> Iterator[NamedRow]:
    """Yield the named columns, and the `optional` ones that the table has. See `open_table` for `headerless`."""
    with open_table(path, columns, sheet=sheet, headerless=headerless) as table:
        present = [column for column in optional if has_columns(table.header, [column])]
        places = {column: table.position(column) for column in (*columns, *present)}
        names = [column_key(name) for name in table.header]
        width = max(place for place, name in enumerate(names, 1) if name)
        is_delimited = table.format in ("csv", "tsv")
        for row in table:
            cells = [as_text(cell).replace("\xa0", " ").strip() for cell in row.cells]
            # "#" is also shorthand for a fracture, so a line with further cells is data.
            is_comment = is_delimited and cells[0].startswith("#") and row.stored < width
            repeats_header = all(column_key(cell) == name for cell, name in zip(cells, names, strict=True))
            if not any(cells) or is_comment or repeats_header:
                continue
            if is_delimited and any(cells[width:]):
                raise too_many_cells(row.line, table.name)
            yield NamedRow(row.line, {column: cells[place] for column, place in places.items()})


def split_cell(cell: str) -> list[str]:
    """The values that `|` joins, trimmed and without blank ones."""
    return [value for each in cell.split("|") if (value := each.strip())]


class Labelled(NamedTuple):
    """A mention, the codes that are all accepted for it, and its line in the file."""

    text: str
    codes: tuple[str, ...]
    line: int


def read_labelled(path: Path | str) -> list[Labelled]:
    """Read a table with the columns `text` and `code`, where `|` joins accepted codes. The header is optional."""
    rows = []
    for line, cells in read_table(path, ("text", "code"), headerless=_is_data):
        codes = _split_codes(cells["code"])
        if not codes:
            raise NclError(f"Line {line} of {path} has no code; add one or remove the line.")
        if any(map(_ICD_CODE_AND_MORE.match, codes)):
            raise NclError(
                f"Line {line} of {path} has a space, comma or semicolon in its code; join several codes with |."
            )
        rows.append(Labelled(cells["text"], codes, line))
    if not rows:
        raise NclError(f"{path} has no rows; add lines with a text and its code.")
    return rows


def labelled_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, with each folder replaced by the tables in it."""
    files = []
    for path in paths:
        inside = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in (".tsv", ".csv"))
        if path.is_dir() and not inside:
            raise NclError(f"The folder {path} has no .tsv or .csv file; name a file of text, code rows.")
        files += inside or [path]
    return files


def _split_codes(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(split_cell(cell)))


def _is_data(cells: list[str]) -> bool:
    return all(_CODE.fullmatch(code) for code in _split_codes(cells[1]))
