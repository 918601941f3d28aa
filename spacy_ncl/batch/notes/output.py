"""The formats in which coded notes are written."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cache
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from ...errors import NclError
from ...io.rows import guard_formula
from ...io.streams import open_destination
from ...io.table_reader import JSON_SUFFIXES
from ...model.bundle import Bundle
from ..groups import GroupCells
from .coded import CodedNote
from .fhir import write_condition_collection, write_condition_lines
from .omop import write_note_nlp
from .report import write_report
from .rows import write_encounters, write_mention_csv, write_mention_lines, write_summaries


class NoteFormat(str, Enum):
    jsonl = "jsonl"
    csv = "csv"
    summary = "summary"
    encounter = "encounter"
    html = "html"
    fhir = "fhir"
    omop = "omop"


ENCOUNTER_FORMATS = (NoteFormat.encounter, NoteFormat.html, NoteFormat.fhir)
GROUP_FORMATS = (NoteFormat.jsonl, NoteFormat.csv, NoteFormat.summary, NoteFormat.encounter)
_JSON_FORMATS = (NoteFormat.jsonl, NoteFormat.summary, NoteFormat.encounter, NoteFormat.fhir)
# The formats that a suffix can hold. The first is the one that it implies.
_BY_SUFFIX = {
    **dict.fromkeys(JSON_SUFFIXES, _JSON_FORMATS),
    **dict.fromkeys((".html", ".htm"), (NoteFormat.html,)),
    ".csv": (NoteFormat.csv, NoteFormat.omop),
}
_FOREIGN_SUFFIXES = (".tsv", ".xlsx", ".xls", ".parquet", ".pdf", ".gz", ".zip")


def choose_format(asked: NoteFormat | None, output: Path) -> NoteFormat:
    suffix = output.suffix.lower()
    if suffix in _FOREIGN_SUFFIXES:
        raise NclError(f"Notes cannot be written as {suffix}; end --output in .jsonl, .csv or .html.")
    fitting = _BY_SUFFIX.get(suffix)
    if asked is None:
        if suffix and not fitting:
            raise NclError(f"The suffix of {output} names no format; end it in .jsonl, .csv or .html, or add --format.")
        return fitting[0] if fitting else NoteFormat.jsonl
    if fitting and asked not in fitting:
        right = next(each for each, formats in _BY_SUFFIX.items() if asked in formats)
        raise NclError(f"--format {asked.value} does not fit a {suffix} file; end --output in {right}.")
    return asked


def write_notes(
    notes: Iterable[CodedNote],
    output: Path,
    note_format: NoteFormat,
    bundle: Bundle,
    *,
    guard_formulas: bool,
    group_names: Sequence[str] = (),
) -> None:
    guard = guard_formula if guard_formulas else str
    groups = cache(lambda release: GroupCells(group_names, bundle.in_release(release).ontology, prefix=""))
    # A group that does not fit the model is refused before anything is written.
    groups(None)
    with _open_text(output) as stream:
        match note_format:
            case NoteFormat.jsonl:
                write_mention_lines(notes, stream, groups)
            case NoteFormat.csv:
                write_mention_csv(notes, stream, guard, groups)
            case NoteFormat.summary:
                write_summaries(notes, stream, bundle, groups)
            case NoteFormat.encounter:
                write_encounters(notes, stream, groups)
            case NoteFormat.html:
                write_report(notes, stream, bundle)
            case NoteFormat.fhir if output.suffix.lower() == ".json":
                write_condition_collection(notes, stream, bundle)
            case NoteFormat.fhir:
                write_condition_lines(notes, stream, bundle)
            case NoteFormat.omop:
                write_note_nlp(notes, stream, guard)


@contextmanager
def _open_text(output: Path) -> Iterator[TextIO]:
    with open_destination(output) as destination:
        stream = TextIOWrapper(destination, encoding="utf-8", newline="")
        try:
            yield stream
        finally:
            # Left attached, it would close standard output.
            stream.detach()
