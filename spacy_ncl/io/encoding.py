"""Bytes to text, in the encodings that people's programs save: UTF-8, UTF-16, UTF-32 and Windows-1252."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from ..errors import NclError

LONGEST_LINE = 16_000_000
_BLOCK_BYTES = 1 << 16
# Unrestricted, charset-normalizer takes short Windows-1252 text for UTF-16, which is full of zeros.
# Its scores can prefer "38Â°" to "38°", so with a sample of one byte the first encoding that fits wins.
_NARROW: dict[str, Any] = {"cp_isolation": ["utf_8", "cp1252", "utf_16"], "steps": 1, "chunk_size": 1}
_WIDE: dict[str, Any] = {"cp_isolation": ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]}
_LINE_END = re.compile(r"\r\r?\n|\n|\r")


def read_text(path: Path | str) -> str:
    """The whole text of a file, with its own line endings."""
    with open_bytes(path) as stream:
        return "".join(_decode(read_blocks(stream), str(path))).rstrip("\x1a")


def open_bytes(path: Path | str) -> IO[bytes]:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise NclError(f"Cannot read {path} ({error.strerror}); check the path.") from None


def read_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Each ends between two characters, whatever the encoding: after four aligned bytes below 128."""
    while block := stream.read(_BLOCK_BYTES):
        while not block[-4:].isascii() and len(block) < 2 * _BLOCK_BYTES and (more := stream.read(4)):
            block += more
        yield block


def decode_lines(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Each line, without its ending."""
    rest = ""
    for text in _decode(iter(blocks), name):
        # A block may end in the middle of a line ending.
        text = rest + text
        end = max(len(text.rstrip("\r")), len(text) - 2)
        *lines, rest = _LINE_END.split(text[:end]) if "\r" in text else text.split("\n")
        rest += text[end:]
        if len(rest) > LONGEST_LINE:
            raise NclError(f"{name} has a line of over {LONGEST_LINE:,} characters; check that it is a table.")
        yield from lines
    # DOS tools end a file with Ctrl-Z.
    *lines, rest = _LINE_END.split(rest.rstrip("\x1a"))
    yield from [*lines, rest] if rest else lines


def _decode(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    """Plain ASCII says nothing about the encoding, so the first block that holds anything else decides it."""
    not_text = NclError(
        f"{name} is not a text file, mixes encodings or is cut short; save it again as UTF-8 text, such as CSV or TSV."
    )
    for block in blocks:
        if block.isascii() and b"\0" not in block:
            yield block.decode()
            continue
        settings = _WIDE if block.count(0) * 4 > len(block) else _NARROW
        # Tables and tick boxes look like noise to the library, so nothing is rejected for being messy.
        match = from_bytes(block, threshold=math.inf, preemptive_behaviour=False, **settings).best()
        if match is None:
            raise not_text
        try:
            for text in codecs.iterdecode(chain([block], blocks), match.encoding):
                if "\0" in text:
                    raise not_text
                # Joined files carry byte-order marks in the middle.
                yield text.replace("\ufeff", "")
        except UnicodeError:
            raise not_text from None
