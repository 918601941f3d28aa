"""A note once a pipeline has found and linked its mentions."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ...encounter import result
from ...io.note_reader import Note
from ...link import PATIENT_KEY, RELEASE_KEY, Link, from_stored
from ...pipeline.collector import collector_paused
from ...pipeline.encounter import stored_encounter
from ...pipeline.extension import stored_link
from ..workers import Coder, code_beside_workers

_BATCH_NOTES = 512
_BATCH_CHARACTERS = 100_000
# Fewer batches than this are done as soon without a worker, which takes some seconds to start.
_WORTH_A_WORKER = 4
# spaCy's tokenizer takes quadratic time over a run without white space.
_LONGEST_RUN = 200
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_LONGEST_RUN + 1},}}")
_PREFIX, _INFIX = re.compile(r"^\W"), re.compile(r"[^\w.'’]|\.(?!\d)")
# Text from HL7 messages ends its lines so.
_LONE_RETURN = re.compile(r"\r(?!\n)")


class NoteMention(NamedTuple):
    """Its Link has no candidates."""

    start: int
    end: int
    text: str
    assertion: str
    link: Link


class CodedNote(NamedTuple):
    """`encounter` is None unless the pipeline has `ncl_encounter`."""

    note: Note
    mentions: list[NoteMention]
    encounter: result.Encounter | None


class _StoredNote(NamedTuple):
    """A note's results as a Doc stores them, which pass between processes far more quickly than Links do."""

    note: Note
    links: list[tuple[int, int, dict[str, Any]]]
    encounter: dict[str, Any] | None


def blank_pipeline() -> Language:
    """Our components read a Doc's text and not its tokens, so these may be plain ones, at a fifth of English's cost."""
    return Language(
        Vocab(),
        create_tokenizer=lambda nlp: Tokenizer(nlp.vocab, prefix_search=_PREFIX.search, infix_finditer=_INFIX.finditer),
    )


def code_notes(nlp: Language, notes: Iterable[Note]) -> Iterator[CodedNote]:
    for batch in _batches(notes):
        yield from map(_read_stored, _code_batch(nlp, batch))


def code_notes_in_processes(
    nlp: Language, notes: Iterable[Note], open_pipeline: Callable[[], Language], processes: int
) -> Generator[CodedNote, None, None]:
    """This process is one of them. `open_pipeline` gives each of the others a pipeline like `nlp`."""
    batches, coder = _batches(notes), partial(_code_batch, nlp)
    first = list(islice(batches, _WORTH_A_WORKER if processes > 1 else 0))
    if len(first) < _WORTH_A_WORKER:
        results: Iterator[list[_StoredNote]] = map(coder, chain(first, batches))
    else:
        results = code_beside_workers(chain(first, batches), coder, partial(_open_coder, open_pipeline), processes - 1)
    for stored in results:
        yield from map(_read_stored, stored)


def _open_coder(open_pipeline: Callable[[], Language]) -> Coder[Note, _StoredNote]:
    return partial(_code_batch, open_pipeline())


@collector_paused()
def _code_batch(nlp: Language, batch: list[Note]) -> list[_StoredNote]:
    docs = nlp.pipe([_doc(nlp, note) for note in batch], batch_size=len(batch))
    return [
        _StoredNote(note, list(map(_stored_mention, doc.ents)), stored_encounter(doc))
        for note, doc in zip(batch, docs, strict=True)
    ]


def _stored_mention(ent: Span) -> tuple[int, int, dict[str, Any]]:
    """Candidates would be most of what passes between processes, and no format shows them."""
    stored: Any = stored_link(ent)
    return ent.start_char, ent.end_char, stored | {"candidates": ()}


def _read_stored(stored: _StoredNote) -> CodedNote:
    note, mentions = stored.note, []
    for start, end, values in stored.links:
        link = from_stored(values, start)
        mentions.append(NoteMention(start, end, note.text[start:end], link.assertion or "present", link))
    return CodedNote(note, mentions, result.from_stored(stored.encounter) if stored.encounter else None)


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
