"""Notes from text files, JSON lines and tables. One that cannot be read does not stop the others."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import NclError
from .dates import EXPECTED, read_date
from .delimited import has_record_rows, read_delimited
from .encoding import decode_lines, read_blocks
from .header import has_columns
from .jsonl import read_values
from .markup import has_markup, plain_text
from .rows import Table, as_text
from .streams import input_name, is_standard, open_input
from .table_reader import JSON_SUFFIXES, OLD_OFFICE_START, ZIP_START, open_table

LONGEST_NOTE = 1_000_000
# A line ending counts as one character, and takes eight bytes in UTF-32.
_LARGEST_FILE = 8 * (LONGEST_NOTE + 2)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".parquet")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{[\s\0]*"')
_DOCUMENT_STARTS = (b"%PDF-", ZIP_START, OLD_OFFICE_START)
_WHOLE_FLOAT = re.compile(r"[1-9]\d*\.0")
# JSON can hold these, but spaCy cannot hold half of a surrogate pair, nor a database a NUL.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Note(NamedTuple):
    """`number` counts every note of the input, from 1. `text` is plain, even if the note `had_markup`."""

    id: str
    patient_id: str | None
    text: str
    number: int
    had_markup: bool = False
    # As it was typed, and the release that is chosen by it.
    date_of_service: str = ""
    release: str | None = None
    age: float | None = None
    sex: str | None = None


class Fields(NamedTuple):
    """The columns that the user named."""

    text: str | None = None
    note_id: str | None = None
    patient_id: str | None = None
    date_of_service: str | None = None

    @property
    def required(self) -> list[str]:
        return [name for name in (self.text or "text", self.note_id, self.patient_id, self.date_of_service) if name]

    @property
    def names(self) -> list[str]:
        return [name or default for name, default in zip(self, self._fields, strict=True)]


class Record(NamedTuple):
    """`place` is for messages, and `fallback_id` for a note with no id of its own."""

    place: str
    fallback_id: str
    text: Any
    note_id: Any = None
    patient_id: Any = None
    date_of_service: Any = None


def read_notes(paths: Sequence[Path], fields: Fields, sheet: str | None) -> Iterator[Note | NclError]:
    """An error stands in the place of what could not be read. It names the cause, and never quotes a note."""
    # Named columns must be meant for some input. If no suffix says which, then they are all tables.
    are_tables = any(fields) and not any(path.suffix.lower() in _TABLE_SUFFIXES + JSON_SUFFIXES for path in paths)
    records = (record for path in paths for record in _until_error(_records(path, fields, sheet, are_tables)))
    for number, record in enumerate(records, 1):
        yield record if isinstance(record, NclError) else to_note(record, number, fields)


def to_note(record: Record, number: int, fields: Fields) -> Note | NclError:
    if not isinstance(record.text, str):
        return NclError(f"{record.place} has no text in {fields.names[0]}; give it a string there.")
    try:
        text = plain_text(record.text, record.place)
    except NclError as error:
        return error
    if len(text) > LONGEST_NOTE:
        return _too_long(record.place)
    note_id = identifier(record.note_id)
    if fields.note_id and note_id is None:
        return NclError(f"{record.place} has no {fields.note_id}; fill it in, or leave out --note-id.")
    day = as_text(record.date_of_service)
    if fields.date_of_service:
        try:
            read_date(day)
        except ValueError:
            return NclError(
                f"{record.place} has no date that can be read in {fields.date_of_service}; write {EXPECTED}."
            )
    note_id = note_id or _valid_text(record.fallback_id)
    return Note(note_id, identifier(record.patient_id), _valid_text(text), number, has_markup(record.text), day)


def _too_long(place: str) -> NclError:
    return NclError(f"{place} has over {LONGEST_NOTE:,} characters; split it into shorter notes.")


def identifier(value: Any) -> str | None:
    # A column of whole numbers with a gap in it is often saved as floats, and the gap as NaN.
    text = "" if isinstance(value, float) and math.isnan(value) else _valid_text(as_text(value)).strip()
    return (text.removesuffix(".0") if _WHOLE_FLOAT.fullmatch(text) else text) or None


def _valid_text(text: str) -> str:
    return _NOT_TEXT.sub("\ufffd", text)


def _until_error(records: Iterator[Record | NclError]) -> Iterator[Record | NclError]:
    was_started = False
    try:
        for record in records:
            was_started = True
            yield record
    except NclError as error:
        yield NclError(f"{error} The rest of it was not read.") if was_started else error


def _records(path: Path, fields: Fields, sheet: str | None, is_table: bool) -> Iterator[Record | NclError]:
    name, suffix = input_name(path), path.suffix.lower()
    is_table = is_table or suffix in _TABLE_SUFFIXES
    # A named pipe cannot be opened twice, so it gets no look at its start.
    if not is_table or is_standard(path) or path.is_file():
        with open_input(path) as stream:
            if suffix in JSON_SUFFIXES or _JSON_START.match(_peek(stream)):
                yield from _json_records(stream, path, name, fields)
                return
            if not is_table:
                yield from _text_records(stream, path, name, fields)
                return
    with open_table(path, fields.required, sheet=sheet) as table:
        yield from _table_records(table, path, fields)


def _peek(stream: IO[bytes]) -> bytes:
    if hasattr(stream, "peek"):
        return stream.peek(64)
    start = stream.read(64)
    stream.seek(-len(start), os.SEEK_CUR)
    return start


def _text_records(stream: IO[bytes], path: Path, name: str, fields: Fields) -> Iterator[Record | NclError]:
    """One note, unless the file is a delimited export of many."""
    start = next(read_blocks(stream), b"")
    if start.startswith(_DOCUMENT_STARTS):
        raise NclError(f"{name} is a PDF, Office or zip file; save the note as plain text, HTML or RTF.")
    if b"<ClinicalDocument" in start:
        raise NclError(f"{name} is a CDA document; save the note as plain text, HTML or RTF.")
    if has_record_rows(list(decode_lines([start], name))):
        lines = decode_lines(chain([start], read_blocks(stream)), name)
        try:
            table = read_delimited(lines, name, fields.required, may_be_lines=False, headerless=None)
        except NclError as error:
            raise NclError(f"{error} It looks like a table of notes; --column names the one with the text.") from None
        yield from _table_records(table, path, fields)
        return
    data = start + stream.read(_LARGEST_FILE + 1)
    if len(data) > _LARGEST_FILE:
        raise _too_long(name)
    yield Record(name, str(path), "\n".join(decode_lines([data], name)), note_id=str(path))


def _json_records(stream: IO[bytes], path: Path, name: str, fields: Fields) -> Iterator[Record | NclError]:
    for number, values in read_values(decode_lines(read_blocks(stream), name), name, fields.names, fields.required):
        place = f"Line {number} of {name}"
        if values is None:
            yield NclError(f"{place} is not a JSON object; put one whole object on each line.")
        else:
            yield Record(place, f"{path}:{number}", *values)


def _table_records(table: Table, path: Path, fields: Fields) -> Iterator[Record | NclError]:
    if table.format == "lines":
        raise NclError(f"{table.name} has no header with {fields.names[0]}; leave out --column if it is one note.")
    places = [table.position(each) if has_columns(table.header, [each]) else None for each in fields.names]
    # Iterating the table itself would stop at the first cell that is too large.
    for row in table.rows:
        if row.is_blank:
            continue
        where = f"Row {row.number} of {table.name}"
        if table.format in ("csv", "tsv") and row.stored <= places[0]:
            # Most often the rest of the note above, which would be lost.
            yield NclError(f"{where} ends before its {fields.names[0]}; put quotes around a note with line breaks.")
        else:
            text, *ids = (None if place is None else row.cells[place] for place in places)
            yield Record(where, f"{path}:{row.number}", as_text(text), *ids)


class NoteFiles(NamedTuple):
    """`left_out` counts the files in folders that are not .txt files."""

    paths: list[Path]
    left_out: int


def list_note_files(paths: Sequence[Path]) -> NoteFiles:
    """The paths, with each folder replaced by the .txt files in and below it, and none twice."""
    chosen: dict[str, Path] = {}
    seen: set[str] = set()
    for path in paths:
        is_piped = is_standard(path)
        if not is_piped and not path.exists():
            raise NclError(f"There is no file or folder {path}; check the path.")
        files = [path]
        if not is_piped and path.is_dir():
            inside = sorted(_visible_files(path))
            seen.update(map(os.path.realpath, inside))
            files = [each for each in inside if each.suffix.lower() == ".txt" or each.is_dir()]
            if not files:
                raise NclError(f"The folder {path} holds no .txt files; name any other files themselves.")
        for file in files:
            chosen.setdefault(os.path.realpath(file), file)
    return NoteFiles(list(chosen.values()), len(seen - chosen.keys()))


def _visible_files(folder: Path) -> Iterator[Path]:
    """With the folders that cannot be listed, so that reading them reports it."""
    refusals: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refusals.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # Word keeps a ~$ file beside one that is open.
        yield from (Path(parent, name) for name in names if not name.startswith((".", "~$")))
    yield from (Path(refusal.filename) for refusal in refusals)
