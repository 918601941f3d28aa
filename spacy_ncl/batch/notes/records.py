"""Notes from the cells of a DataFrame to flat records, for Spark. No cell can fail the batch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spacy.language import Language

from ...errors import NclError
from ...io.markup import plain_text
from ...io.note_reader import LONGEST_NOTE, Note
from ..service_dates import ReleaseChooser
from ..tables.mentions import read_or_none
from .coded import CodedNote, code_notes

_CODE = {"code": "string", "description": "string", "confidence": "double", "needs_review": "boolean"}
# The fields of each kind of record, with their types in Spark.
FIELDS = {
    "encounter": {
        **{"position": "int", **_CODE, "role": "string", "evidence": "array<array<int>>", "rules": "array<string>"},
        **{"setting": "string", "release": "string", "reason": "string"},
    },
    "mentions": {
        **{"start": "int", "end": "int", "text": "string", "assertion": "string", "section": "string", **_CODE},
        **{"additional": "array<string>", "release": "string", "reason": "string"},
    },
}
Record = dict[str, Any]


class NoteCells(NamedTuple):
    text: str | None
    date_of_service: str | None
    age: str | None
    sex: str | None


def note_records(
    nlp: Language, rows: Sequence[NoteCells], kind: str, releases: ReleaseChooser
) -> Iterator[list[Record]]:
    """At least one record for each note. Where there is nothing else to give, it holds only the reason."""
    notes = [_read(row, releases) for row in rows]
    coded = code_notes(nlp, (each for each in notes if isinstance(each, Note)))
    for note in notes:
        if isinstance(note, str):
            yield [{"reason": note}]
        else:
            records = _of_encounter(next(coded)) if kind == "encounter" else _of_mentions(next(coded))
            yield records or [{"reason": "nothing_found", "release": note.release}]


def _read(row: NoteCells, releases: ReleaseChooser) -> Note | str:
    if row.text is None:
        return "null"
    if len(row.text) > LONGEST_NOTE:
        return "too_long"
    try:
        text = plain_text(row.text, "A note")
    except NclError:
        return "unreadable"
    if not text.strip():
        return "empty"
    age, sex = read_or_none("age", row.age or ""), read_or_none("sex", row.sex or "")
    return Note("", None, text, 0, release=releases.choose(row.date_of_service or ""), age=age, sex=sex)


def _of_encounter(coded: CodedNote) -> list[Record]:
    assert coded.encounter is not None
    shared = {"setting": coded.encounter.setting, "release": coded.encounter.release}
    return [{"position": at, **vars(each), **shared} for at, each in enumerate(coded.encounter.codes, 1)]


def _of_mentions(coded: CodedNote) -> list[Record]:
    fields = FIELDS["mentions"]
    return [
        {name: getattr(each if name in each._fields else each.link, name) for name in fields} for each in coded.mentions
    ]
