"""Input and output files. "-" is a standard stream; output is atomic and never overwrites an input."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from ..arrays import replacing
from ..errors import NclError
from .encoding import open_bytes

STANDARD_STREAM = Path("-")


def is_standard(path: Path | str) -> bool:
    return str(path) == str(STANDARD_STREAM)


def input_name(path: Path | str) -> str:
    return "Standard input" if is_standard(path) else str(path)


def open_input(path: Path | str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if is_standard(path) else open_bytes(path)


def check_destination(output: Path, inputs: Sequence[Path]) -> None:
    if not is_standard(output) and output.is_dir():
        raise NclError(f"{output} is a folder; give --output the name of a file.")
    target = _file_status(output, sys.stdout)
    sources = (_file_status(path, sys.stdin) for path in inputs)
    if target and any(source and os.path.samestat(source, target) for source in sources):
        raise NclError(f"{_name(output)} is also the input; write the output to another file.")


@contextmanager
def open_destination(output: Path) -> Iterator[IO[bytes]]:
    try:
        if is_standard(output):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif output.exists() and not output.is_file():
            # A pipe or a device must not be replaced by a file.
            with output.open("wb") as stream:
                yield stream
        else:
            with replacing(output.resolve()) as scratch, scratch.open("wb") as stream:
                # A file that was kept private stays so.
                with suppress(OSError):
                    scratch.chmod(stat.S_IMODE(output.stat().st_mode))
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NclError(
            f"{_name(output)} cannot be written ({error.strerror}); "
            "check the path and the disk, and that no other program has it open."
        ) from None


def _name(output: Path) -> str:
    return "Standard output" if is_standard(output) else str(output)


def _file_status(path: Path, standard: IO[str]) -> os.stat_result | None:
    """None for anything but a file: one terminal may be both input and output."""
    try:
        status = os.fstat(standard.fileno()) if is_standard(path) else path.stat()
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None
