"""A user's vocabulary as its file gives it, before any check."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .alias import Alias


class Entry(NamedTuple):
    """One definition of a code. A heading only groups other codes, and is never an answer."""

    code: str
    title: str
    line: int
    # Each parent, with the line that names it.
    parents: tuple[tuple[str, int], ...] = ()
    is_heading: bool = False


@dataclass
class Terminology:
    """`name`, `release` and `language` are empty where the file does not say."""

    path: Path
    entries: list[Entry] = field(default_factory=list)
    synonyms: list[Alias] = field(default_factory=list)
    # Former codes and headings, each with the code that takes its aliases.
    redirects: dict[str, str] = field(default_factory=dict)
    name: str = ""
    release: str = ""
    language: str = ""
    # Whether the format lets a parent be defined in another file.
    has_imports: bool = False
