"""Unlabelled text, sentence by sentence: a user's notes, and the workflow's own."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import NclError
from ...io.encoding import read_text
from ...io.note_reader import Fields, list_note_files, read_notes

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\r\n。]+")
_ENGLISH_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bDr\.)(?<!\bM[rs]\.)(?<!\bMrs\.)(?<!\.\w\.)\s+|[\r\n]+")


def read_unlabelled(paths: Sequence[Path]) -> Iterator[str]:
    """In any language, and any form that the `notes` command reads."""
    for note in read_notes(list_note_files(paths).paths, Fields(), None):
        if isinstance(note, NclError):
            raise note
        yield from (each for each in _SENTENCE_END.split(note.text) if any(map(str.isalpha, each)))


def read_sentences(path: Path) -> Iterator[str]:
    """English notes, one JSON object a line."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            sentences = _ENGLISH_SENTENCE_END.split(json.loads(line)["text"])
        except (ValueError, KeyError, TypeError):
            raise NclError(
                f'Line {number} of {path} is not a JSON object with a "text" string; correct or remove it.'
            ) from None
        yield from (" ".join(each.split()) for each in sentences if any(map(str.isalpha, each)))
