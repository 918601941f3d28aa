"""The paragraphs of an RTF file with their indents, which the libraries that turn RTF into text drop."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .archive import Member

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-f]{2})|\\(.)|([{}])|([^\\{}]+)", re.DOTALL)
_NOT_TEXT = frozenset(["fonttbl", "colortbl", "stylesheet", "info", "header", "footer", "headerr", "footerr", "pict"])
_CHARACTERS = {"tab": "\t", "line": " ", "emdash": "-", "endash": "-", "lquote": "'", "rquote": "'"}
_SYMBOLS = {"~": " ", "_": "-", "\\": "\\", "{": "{", "}": "}"}


class Paragraph(NamedTuple):
    """`indent` is that of the first line, in twips."""

    indent: int
    text: str


def read_paragraphs(member: Member) -> Iterator[Paragraph]:
    """Those that are not blank."""
    source = member.read().decode("latin-1")
    # For each open group, whether its text is hidden.
    indents, hidden = {"li": 0, "fi": 0}, [False]
    parts: list[str] = []
    for word, number, byte, symbol, brace, text in (match.groups() for match in _TOKEN.finditer(source)):
        if brace == "{":
            hidden.append(hidden[-1])
        elif brace:
            hidden = hidden[:-1] or hidden
        elif symbol == "*" or word in _NOT_TEXT:
            hidden[-1] = True
        elif hidden[-1]:
            continue
        elif word == "par":
            if line := re.sub("[\r\n]", "", "".join(parts)).strip():
                yield Paragraph(sum(indents.values()), line)
            parts = []
        elif word == "pard":
            indents = {"li": 0, "fi": 0}
        elif word in indents:
            indents[word] = int(number or 0)
        elif byte:
            parts.append(bytes.fromhex(byte).decode("cp1252", "replace"))
        else:
            parts.append(text or _CHARACTERS.get(word) or _SYMBOLS.get(symbol, ""))
    if len(hidden) > 1:
        raise member.damaged("a group is not closed")
