"""Coded notes as rows of the NOTE_NLP table of the OMOP Common Data Model, version 5.4."""

import csv
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from importlib.metadata import version
from typing import TextIO
from urllib.parse import quote

from ...errors import NclError
from ...io.note_reader import Note
from .coded import CodedNote, NoteMention

_COLUMNS = (
    *("note_nlp_id", "note_id", "section_concept_id", "snippet", "offset", "lexical_variant"),
    *("note_nlp_concept_id", "note_nlp_source_concept_id", "nlp_system", "nlp_date", "nlp_datetime"),
    *("term_exists", "term_temporal", "term_modifiers"),
)
# OMOP's "no matching concept". Concept ids need its vocabularies, which are not bundled.
_NO_CONCEPT = 0
_TEXT_WIDTH = 250
_NAME_WIDTH = 1000
_CONTEXT = 40
# Nothing assesses when a relative had a condition, and a hypothetical one has no time.
_TEMPORAL = {"historical": "past", "family": "", "hypothetical": ""}


def write_note_nlp(notes: Iterable[CodedNote], stream: TextIO, guard: Callable[[str], str]) -> None:
    writer = csv.writer(stream)
    writer.writerow(_COLUMNS)
    now, tool = datetime.now(), f"spacy-ncl {version('spacy-ncl')}"
    mentions = ((coded.note, mention) for coded in _with_one_kind_of_id(notes) for mention in coded.mentions)
    for row_id, (note, mention) in enumerate(mentions, 1):
        snippet = " ".join(note.text[max(0, mention.start - _CONTEXT) : mention.end + _CONTEXT].split())
        writer.writerow(
            [
                row_id,
                note.id if is_omop_id(note.id) else note.number,
                _NO_CONCEPT,
                guard(snippet)[:_TEXT_WIDTH],
                mention.start,
                guard(mention.text)[:_TEXT_WIDTH],
                _NO_CONCEPT,
                _NO_CONCEPT,
                f"{tool}; {mention.link.system} {mention.link.release}"[:_TEXT_WIDTH],
                f"{now:%Y-%m-%d}",
                f"{now:%Y-%m-%d %H:%M:%S}",
                "Y" if mention.assertion in ("present", "historical") else "N",
                _TEMPORAL.get(mention.assertion, "present"),
                _modifiers(note, mention),
            ]
        )


def is_omop_id(note_id: str) -> bool:
    return note_id.isascii() and note_id.isdigit() and len(note_id) <= 18


def _with_one_kind_of_id(notes: Iterable[CodedNote]) -> Iterator[CodedNote]:
    """A note's place in the input could equal another note's id, and put its rows on the wrong patient."""
    kinds = set()
    for coded in notes:
        kinds.add(is_omop_id(coded.note.id))
        if len(kinds) > 1:
            raise NclError(
                f"Of notes 1 to {coded.note.number:,}, only some have a whole number as their id; "
                "give one to each, as OMOP requires."
            )
        yield coded


def _modifiers(note: Note, mention: NoteMention) -> str:
    link = mention.link
    modifiers = {
        # A code of a user's vocabulary may hold the comma that separates modifiers.
        "code": quote(link.code or "", safe="/: "),
        "additional": "|".join(link.additional),
        "confidence": f"{link.confidence:.2f}",
        "needs_review": str(link.needs_review).lower(),
        "negated": str(mention.assertion == "negated").lower(),
        "subject": "family" if mention.assertion == "family" else "patient",
        "conditional": str(mention.assertion == "hypothetical").lower(),
        "uncertain": str(mention.assertion == "uncertain").lower(),
        "source": "" if is_omop_id(note.id) else quote(note.id, safe="/: ")[-_NAME_WIDTH:],
    }
    return ",".join(f"{name}={value}" for name, value in modifiers.items() if value)
