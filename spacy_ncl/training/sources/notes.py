"""Unlabelled clinical notes, one JSON object a line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ...errors import NclError
from ...io.encoding import read_text

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bDr\.)(?<!\bM[rs]\.)(?<!\bMrs\.)(?<!\.\w\.)\s+|[\r\n]+")


def read_sentences(path: Path) -> Iterator[str]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            sentences = _SENTENCE_END.split(json.loads(line)["text"])
        except (ValueError, KeyError, TypeError):
            raise NclError(
                f'Line {number} of {path} is not a JSON object with a "text" string; correct or remove it.'
            ) from None
        yield from (" ".join(each.split()) for each in sentences if any(map(str.isalpha, each)))
