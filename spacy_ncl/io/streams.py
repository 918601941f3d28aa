"""The path "-", which stands for standard input or output."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from .encoding import open_bytes

STANDARD_STREAM = Path("-")


def is_standard(path: Path | str) -> bool:
    return str(path) == str(STANDARD_STREAM)


def input_name(path: Path | str) -> str:
    return "Standard input" if is_standard(path) else str(path)


def open_input(path: Path | str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if is_standard(path) else open_bytes(path)
