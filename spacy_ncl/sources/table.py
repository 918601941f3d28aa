"""Named columns of the tables that training and evaluation read: trimmed text, without blank rows and comments."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..formats.delimited_reader import too_many_cells
from ..formats.header import column_key, has_columns
from ..formats.rows import as_text
from ..formats.table_reader import open_table


class Row(NamedTuple):
    """The cells that were asked for, by column name, and the line on which the row starts."""

    line: int
    cells: dict[str, str]


def read_table(
    path: Path | str,
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    headerless: Callable[[list[str]], bool] | None = None,
) -> Iterator[Row]:
    """Yield the named columns, and the `optional` ones that the table has. See `open_table` for `headerless`."""
    with open_table(path, columns, headerless=headerless) as table:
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
            yield Row(row.line, {column: cells[place] for column, place in places.items()})


def split_cell(cell: str) -> list[str]:
    """The values that `|` joins, trimmed and without blank ones."""
    return [value for each in cell.split("|") if (value := each.strip())]
