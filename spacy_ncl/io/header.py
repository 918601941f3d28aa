"""Column names: matching them, finding the row that holds them, and saying which there are."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from ..errors import NclError

ROWS_SEARCHED = 200
_ROWS_UNDER_TITLE = 8
_LONGEST_NAME = 80
_NAME_LIKE = re.compile(
    r"(?:\w+ )?(?:codes?|id|label|text|mention|term|description|name|date|age|sex|gender|mrn|dx|diagnos[ie]s|notes?)"
    r"(?: ?\d)?|icd[\w -]{0,12}|[a-z]\w*_\w+|(?:chief |presenting )?complaint|problem|condition|reason|indication"
)
_ID_NAME = re.compile(r"(?:patient|pat|subject|note|doc|document|encounter|visit|record)(?:id|no|num|number|key)?")
_ID_WORD = re.compile(r"(?i:(?<![a-z])(?:id|mrn|csn))\s*$|[a-z]I[Dd]\s*$")
_TEXT_NAME = re.compile(r"\w*(?:text|txt|body|narrative|content)|(?:clinical|progress)?(?:notes?|report)")
_VALUE_LIKE = re.compile(r"[A-Za-z]{0,3}[-\d][-\d.,:/ ]*\d[A-Z]?|\d")


def column_key(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


def position(header: Sequence[str], name: str, table: str) -> int:
    places = [place for place, each in enumerate(header) if column_key(each) == column_key(name)]
    if not places:
        raise missing_columns(table, [name], header)
    places = [place for place in places if header[place] == name] or places
    if len(places) > 1:
        raise NclError(f"{table} has two columns named {name}; rename or remove one of them.")
    return places[0]


def has_columns(cells: Sequence[str], columns: Sequence[str]) -> bool:
    names = {column_key(cell) for cell in cells if len(cell) <= _LONGEST_NAME * 4}
    return bool(columns) and all(column_key(column) in names for column in columns)


def find_header(top: Sequence[Sequence[str]], columns: Sequence[str]) -> int | None:
    """The place of the header among a table's first rows."""
    places = [place for place, cells in enumerate(top) if has_columns(cells, columns)]
    if not places:
        return None
    first = places[0]
    # A title may be the column's very name, and a comment may quote the header.
    is_comment = top[first][0].startswith("#")
    if is_comment or _filled(top[first]) == 1:
        for place in places[1:]:
            between = [cells for cells in top[first + 1 : place] if _filled(cells) > 1 and cells[0][:1] != "#"]
            if place - first <= _ROWS_UNDER_TITLE and _filled(top[place]) > 1 and not (is_comment and between):
                return place
    return first


def no_header(table: str, columns: Sequence[str], top: Sequence[Sequence[str]]) -> NclError:
    """The error for a table whose first rows lack the columns. Rows that may be data stay out of it."""
    rows = [cells for cells in top if _filled(cells) and not (cells[0].startswith("#") and _filled(cells) == 1)]
    widest = max(map(_filled, rows), default=0)
    # A header may leave a column unnamed, and a row of data may have a stray delimiter.
    for place, cells in enumerate(rows):
        if (_filled(cells) * 2 > widest or _filled(cells) > 2) and _is_header(cells, rows[place + 1 :], columns):
            return missing_columns(table, columns, cells)
        if _filled(cells) == widest:
            break
    if not rows:
        return NclError(f"{table} has no rows; give a table with a header.")
    if not columns:
        return NclError(f"{table} needs --column; name the column that holds the text.")
    return NclError(
        f"{table} has no column named {' or '.join(columns)} (it has no header, it seems); "
        f"give it a header with {', '.join(columns)}."
    )


def missing_columns(table: str, columns: Sequence[str], header: Sequence[str]) -> NclError:
    names = (" ".join("".join(char if char.isprintable() else " " for char in name).split()) for name in header)
    there = ", ".join(name[:_LONGEST_NAME] for name in names if name)
    missing = [column for column in columns if not has_columns(header, [column])]
    if not missing:
        return NclError(f"{table} needs --column (its columns are {there}); name the one that holds the text.")
    return NclError(
        f"{table} has no column named {' or '.join(missing)} (its columns are {there}); correct the name or the header."
    )


def names_columns(cells: Sequence[str]) -> bool:
    """Whether a row has a usual name of a column, and no value."""
    return not _has_value(cells) and any(_NAME_LIKE.fullmatch(cell.strip().casefold()) for cell in cells)


def is_export_header(cells: Sequence[str], *, is_regular: bool) -> bool:
    """Whether a row names the columns of an export of notes. `is_regular` says that most rows below are as wide."""
    if len(cells) < 2 or _has_value(cells) or any(len(cell.split()) > 4 or ":" in cell for cell in cells):
        return False
    keys = [column_key(cell) for cell in cells]
    ids = {key for key, cell in zip(keys, cells, strict=True) if _ID_NAME.fullmatch(key) or _ID_WORD.search(cell)}
    texts = set(filter(_TEXT_NAME.fullmatch, keys))
    return bool(ids and texts and len(ids | texts) > 1) or (is_regular and bool(ids or "text" in keys))


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_header(cells: Sequence[str], below: Sequence[Sequence[str]], columns: Sequence[str]) -> bool:
    if any(has_columns(cells, [column]) for column in columns):
        return True
    if _has_value(cells) or max(map(len, cells)) > _LONGEST_NAME:
        return False
    keys = [column_key(cell) for cell in cells]
    with_values = sum(map(_has_value, below))
    return (
        names_columns(cells)
        or any(get_close_matches(column_key(column), keys, cutoff=0.8) for column in columns)
        or (len(cells) > 1 and with_values * 2 > len(below))
    )


def _has_value(cells: Sequence[str]) -> bool:
    return any(_VALUE_LIKE.fullmatch(cell.strip()) and cell.strip()[:3].lower() != "icd" for cell in cells)
