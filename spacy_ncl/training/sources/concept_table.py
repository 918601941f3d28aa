"""A vocabulary as a table of `code, title[, parent]`."""

import re
from pathlib import Path

from ...io.labelled import read_table, split_cell
from .terminology import Entry, Terminology

_CODE_WITH_DIGIT = re.compile(r"\S*\d\S*")
_NAME_OF_A_COLUMN = re.compile(r"icd[\W_]?\d+(?:[\W_]?[a-z]{2,4})*|(?:code|col|column|field)_?\d", re.I)


def read_concept_table(path: Path) -> Terminology:
    """`|` joins several parents. A table of two columns may lack its header if its first code has a digit."""
    terminology = Terminology(path)
    for line, cells in read_table(path, ("code", "title"), optional=("parent",), headerless=_is_data):
        parents = split_cell(cells.get("parent", ""))
        terminology.entries.append(Entry(cells["code"], cells["title"], line, tuple((each, line) for each in parents)))
    return terminology


def _is_data(cells: list[str]) -> bool:
    code, title = cells
    is_code = _CODE_WITH_DIGIT.fullmatch(code) and not _NAME_OF_A_COLUMN.fullmatch(code)
    return bool(is_code) and not _CODE_WITH_DIGIT.fullmatch(title)
