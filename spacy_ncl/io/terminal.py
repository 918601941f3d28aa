"""What the commands share: tables, and errors as one sentence."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from ..errors import NclError


def new_app(help: str) -> typer.Typer:
    # Typer's own tracebacks can print local variables, and those hold patients' text.
    return typer.Typer(help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run(app: typer.Typer, name: str) -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"  # type: ignore[assignment]
    try:
        with exiting_on_termination():
            app(prog_name=name)
    except NclError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'A file'} cannot be used ({error.strerror}); check the path and the disk.")


@contextmanager
def exiting_on_termination() -> Iterator[None]:
    """Being killed outright would leave the unfinished file behind, with patients' text in it."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup, a hang-up is ignored and must stay so.
    previous = {number: signal.getsignal(number) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}

    def exit_once(number: int, _: object) -> None:
        # A closing terminal sends two hang-ups, and the second would cut the clean-up short.
        signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in previous:
        signal.signal(number, exit_once)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would act on."""
    return "".join(char if char.isprintable() else " " for char in text)


def format_table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(indent + line.rstrip() for line in lines)
