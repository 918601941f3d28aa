"""A user's unlabelled text, in any form that the `notes` command reads."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import NclError
from ...io.note_files import list_note_files
from ...io.note_reader import Fields, read_notes

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\r\n。]+")


def read_unlabelled(paths: Sequence[Path]) -> Iterator[str]:
    """Sentence by sentence."""
    for note in read_notes(list_note_files(paths).paths, Fields(), None):
        if isinstance(note, NclError):
            raise note
        yield from (each for each in _SENTENCE_END.split(note.text) if any(map(str.isalpha, each)))
