"""Tables of notes with the codes that a coder gave them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import NclError
from ..link import NIL
from .labelled import read_table, split_cell
from .note_reader import Fields, Note, Record, to_note
from .streams import input_name

# As JSON, Python and NumPy write a list of strings.
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_SEPARATOR = re.compile(r"[|;,\s]+")
# As pandas, R and databases write a gap.
_BLANK = ("", "nan", "na", "n/a", "null")


class LabelledNote(NamedTuple):
    """`place` is for messages. `codes` is None for a note that nobody has coded, and empty for one that has no code."""

    place: str
    note: Note
    codes: list[str] | None
    optional: list[str]
    setting: str | None


def read_labelled_notes(
    path: Path, text: str, codes: str, *, sheet: str | None, is_code: Callable[[str], bool]
) -> Iterator[LabelledNote]:
    """`text` and `codes` name columns. `is_code` keeps a user's own code whole, though it holds a space or a comma."""
    optional = ("optional", "setting", "note_id", "id")
    for number, (line, cells) in enumerate(read_table(path, (text, codes), optional=optional, sheet=sheet), 1):
        place = f"Line {line} of {input_name(path)}"
        filled = {name: cell for name, cell in cells.items() if cell.lower() not in _BLANK}
        record = Record(place, f"{path}:{line}", cells[text], filled.get("note_id") or filled.get("id"))
        note = to_note(record, number, Fields(text))
        if isinstance(note, NclError):
            raise note
        if codes in filled and not note.text.strip() and _split(filled[codes], is_code):
            raise NclError(f"{place} has codes but no {text}; add the note or remove the line.")
        yield LabelledNote(
            place,
            note,
            _split(filled[codes], is_code) if codes in filled else None,
            _split(filled.get("optional", ""), is_code),
            filled.get("setting", "").lower() or None,
        )


def _split(cell: str, is_code: Callable[[str], bool]) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):
        cell = "|".join(map("".join, _QUOTED.findall(cell))) or cell[1:-1]
    codes = (code for part in split_cell(cell) for code in ([part] if is_code(part) else _SEPARATOR.split(part)))
    return [code for code in dict.fromkeys(codes) if code and code.upper() != NIL]
