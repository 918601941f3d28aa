"""A note once a pipeline has found and linked its mentions."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...encounter.result import Encounter
from ...io.note_reader import Note
from ...link import PATIENT_KEY, RELEASE_KEY, Link

_BATCH_NOTES = 128
_BATCH_CHARACTERS = 100_000
# spaCy's tokenizer takes quadratic time over a run without white space.
_LONGEST_RUN = 200
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_LONGEST_RUN + 1},}}")
# Text from HL7 messages ends its lines so.
_LONE_RETURN = re.compile(r"\r(?!\n)")


class NoteMention(NamedTuple):
    start: int
    end: int
    text: str
    assertion: str
    link: Link


class CodedNote(NamedTuple):
    """`encounter` is None unless the pipeline has `ncl_encounter`."""

    note: Note
    mentions: list[NoteMention]
    encounter: Encounter | None


def code_notes(nlp: Language, notes: Iterable[Note]) -> Iterator[CodedNote]:
    for batch in _batches(notes):
        docs = nlp.pipe([_doc(nlp, note) for note in batch], batch_size=len(batch))
        for note, doc in zip(batch, docs, strict=True):
            found = ((ent.start_char, ent.end_char, ent._.ncl) for ent in doc.ents)
            mentions = [
                NoteMention(start, end, note.text[start:end], link.assertion or "present", link)
                for start, end, link in found
            ]
            yield CodedNote(note, mentions, doc._.ncl_encounter)


def _doc(nlp: Language, note: Note) -> Doc:
    doc = nlp.make_doc(_for_pipeline(note.text))
    doc.user_data[RELEASE_KEY] = note.release
    if note.age is not None or note.sex:
        doc.user_data[PATIENT_KEY] = note.age, note.sex
    return doc


def _batches(notes: Iterable[Note]) -> Iterator[list[Note]]:
    """Bounded in characters too, so that memory stays flat when notes are long."""
    batch, characters = [], 0
    for note in notes:
        batch.append(note)
        characters += len(note.text)
        if len(batch) == _BATCH_NOTES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _for_pipeline(text: str) -> str:
    """Characters are only overwritten, so offsets into the result hold for the note."""
    return _LONG_RUN.sub(_break_up, _LONE_RETURN.sub("\n", text))


def _break_up(run: re.Match[str]) -> str:
    """Overwrites a character of each stretch with a space, sparing words where it can."""
    stretches = (run[0][at : at + _LONGEST_RUN] for at in range(0, len(run[0]), _LONGEST_RUN))
    return "".join(
        re.sub(r"[,;/|]|.$", " ", stretch, count=1) if len(stretch) == _LONGEST_RUN else stretch
        for stretch in stretches
    )
