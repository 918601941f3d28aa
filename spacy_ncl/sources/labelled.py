"""Files of `text, code` rows."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from .table import read_table, split_cell

_CODE = re.compile(r"[A-Za-z]{0,2}\d[\w.-]*|[A-Za-z]+:\w+|NIL")
# A user's own code may hold a space or a comma, so only an ICD code with something after it is taken for a slip.
_ICD_CODE_AND_MORE = re.compile(r"(?:[A-Z]\d\w{1,2}\.?\w{0,4}|\d{3}(?:\.?\d\d?)?|NIL)[\s,;]", re.I)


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
