"""Bytes to text, in the encodings that people's programs save: UTF-8, UTF-16, UTF-32 and Windows-1252."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from ..errors import NclError

LONGEST_LINE = 16_000_000
_BLOCK_BYTES = 1 << 16
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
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
    return iter(partial(stream.read, _BLOCK_BYTES), b"")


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
    first = next(blocks, b"")
    blocks, wide = chain([first], blocks), _wide_encoding(first)
    not_text = NclError(f"{name} is not a text file, or is cut short; save it again as UTF-8 text, such as CSV or TSV.")
    try:
        for text in codecs.iterdecode(blocks, wide) if wide else _decode_narrow(blocks):
            if "\0" in text:
                raise not_text
            # Joined files carry marks in the middle.
            yield text.replace("\ufeff", "")
    except UnicodeDecodeError:
        raise not_text from None


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS:
        if start.startswith(mark):
            return encoding
    start = start[:400]
    if start.count(0) * 4 > len(start):
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return None


def _decode_narrow(blocks: Iterator[bytes]) -> Iterator[str]:
    """Each block is judged afresh, since the first byte that is not UTF-8 may come at the very end."""
    rest = b""
    for block in blocks:
        data = (rest + block).removeprefix(codecs.BOM_UTF8)
        text, used = codecs.utf_8_decode(data, "surrogateescape", False)
        rest = data[used:]
        if not text.isascii() and (strays := len(_NOT_UTF8.findall(text))):
            sound = len(text) - len(text.encode("ascii", "ignore")) - strays
            text = _NOT_UTF8.sub(_as_windows_1252, text) if sound > strays else data[:used].decode("cp1252")
        yield text
    yield rest.decode("cp1252")


def _as_windows_1252(stray: re.Match[str]) -> str:
    return stray[0].encode("utf-8", "surrogateescape").decode("cp1252")
