"""Coded notes as JSON lines or CSV: a row for each mention, or a summary or an encounter for each note."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Any, TextIO

from ...model.bundle import Bundle
from ..groups import GroupCells
from .coded import CodedNote
from .summary import summarise

# The groups of each release. None is the linker's own.
Groups = Callable[[str | None], GroupCells]
_OWN_FIELDS = ("note_id", "patient_id", "start", "end", "text", "assertion")
_LINK_FIELDS = (
    *("code", "description", "confidence", "needs_review", "reason"),
    *("additional", "defaulted", "system", "release"),
)


def write_mention_lines(notes: Iterable[CodedNote], stream: TextIO, groups: Groups) -> None:
    stream.writelines(json.dumps(row) + "\n" for row in _mention_rows(notes, groups))


def write_mention_csv(notes: Iterable[CodedNote], stream: TextIO, guard: Callable[[str], str], groups: Groups) -> None:
    writer = csv.writer(stream)
    writer.writerow([*_OWN_FIELDS, *_LINK_FIELDS, *groups(None).columns])
    writer.writerows([guard(_cell(value)) for value in row.values()] for row in _mention_rows(notes, groups))


def write_summaries(notes: Iterable[CodedNote], stream: TextIO, model: Bundle, groups: Groups) -> None:
    for coded in notes:
        bundle = model.in_release(coded.note.release)
        summary, groups_of = summarise(coded, bundle), groups(coded.note.release)
        row = {
            "note_id": coded.note.id,
            "patient_id": coded.note.patient_id,
            **{
                name: [asdict(each) | groups_of(each.code) for each in found]
                for name, found in summary.sections.items()
            },
            "flags": [flag._asdict() for flag in summary.flags],
            "system": bundle.ontology.system,
            "release": bundle.ontology.release,
        }
        stream.write(json.dumps(row) + "\n")


def write_encounters(notes: Iterable[CodedNote], stream: TextIO, groups: Groups) -> None:
    for note, _, encounter in notes:
        assert encounter is not None
        row: dict[str, Any] = {"note_id": note.id, "patient_id": note.patient_id, **encounter.to_dict()}
        row["codes"] = [each | groups(note.release)(each["code"]) for each in row["codes"]]
        stream.write(json.dumps(row) + "\n")


def _mention_rows(notes: Iterable[CodedNote], groups: Groups) -> Iterator[dict[str, Any]]:
    for note, mentions, _ in notes:
        for mention in mentions:
            own = (note.id, note.patient_id, mention.start, mention.end, mention.text, mention.assertion)
            of_link = {name: getattr(mention.link, name) for name in _LINK_FIELDS}
            yield dict(zip(_OWN_FIELDS, own, strict=True)) | of_link | groups(note.release)(mention.link.code)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return "|".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
