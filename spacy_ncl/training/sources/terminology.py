"""A user's vocabulary as its file gives it, before any check: a table, or OBO 1.0 to 1.4."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import NclError
from ...io.encoding import decode_lines, open_bytes, read_blocks
from ...io.labelled import read_table, split_cell
from .alias import Alias

_CODE_WITH_DIGIT = re.compile(r"\S*\d\S*")
_NAME_OF_A_COLUMN = re.compile(r"icd[\W_]?\d+(?:[\W_]?[a-z]{2,4})*|(?:code|col|column|field)_?\d", re.I)
_STANZA = re.compile(r"\[(\w+)\]\s*(?:!.*)?")
_TAG = re.compile(r"([^\s:]+)\s*:\s*(.*)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_BEFORE_COMMENT = re.compile(r"(?:[^!\\]|\\.)*")
_TRAILING_MODIFIERS = re.compile(r'(?<!\\)\{\s*[^\s={}]+\s*=(?:[^"{}]|"(?:[^"\\]|\\.)*")*\}\s*$')
_ESCAPE = re.compile(r"\\(.)")
_WHITESPACE_ESCAPES = "nWt"


class Definition(NamedTuple):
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
    entries: list[Definition] = field(default_factory=list)
    synonyms: list[Alias] = field(default_factory=list)
    # Former codes and headings, each with the code that takes its aliases.
    redirects: dict[str, str] = field(default_factory=dict)
    name: str = ""
    release: str = ""
    language: str = ""
    # Whether the format lets a parent be defined in another file.
    has_imports: bool = False


def read_concept_table(path: Path) -> Terminology:
    """`|` joins several parents. A table of two columns may lack its header if its first code has a digit."""
    terminology = Terminology(path)
    for line, cells in read_table(path, ("code", "title"), optional=("parent",), headerless=_is_data):
        parents = split_cell(cells.get("parent", ""))
        terminology.entries.append(
            Definition(cells["code"], cells["title"], line, tuple((each, line) for each in parents))
        )
    return terminology


def _is_data(cells: list[str]) -> bool:
    code, title = cells
    is_code = _CODE_WITH_DIGIT.fullmatch(code) and not _NAME_OF_A_COLUMN.fullmatch(code)
    return bool(is_code) and not _CODE_WITH_DIGIT.fullmatch(title)


class _Value(NamedTuple):
    written: str
    line: int

    @property
    def text(self) -> str:
        uncommented = _BEFORE_COMMENT.findall(self.written)[0]
        return _unescape(_TRAILING_MODIFIERS.sub("", uncommented)).strip()


class _Stanza(NamedTuple):
    kind: str
    line: int
    tags: dict[str, list[_Value]]

    def first(self, tag: str) -> str:
        return next((value.text for value in self.tags[tag]), "")


def read_obo(path: Path) -> Terminology:
    """Terms with their `is_a` parents and exact synonyms. An obsolete term only points to its replacement."""
    stanzas = _stanzas(path)
    header = next(stanzas)
    terminology = Terminology(
        path, name=header.first("ontology").removesuffix(".obo"), release=header.first("data-version"), has_imports=True
    )
    for term in (stanza for stanza in stanzas if stanza.kind == "Term"):
        if len(term.tags["id"]) > 1:
            raise NclError(f"Line {term.tags['id'][1].line} of {path} is a second id in one term; put [Term] above it.")
        code = term.first("id")
        if term.first("is_obsolete").lower() == "true":
            if len(term.tags["replaced_by"]) == 1:
                terminology.redirects[code] = term.first("replaced_by")
            continue
        parents = tuple((value.text, value.line) for value in term.tags["is_a"])
        line = next((value.line for value in term.tags["id"]), term.line)
        terminology.entries.append(Definition(code, term.first("name"), line, parents))
        terminology.redirects.update((value.text, code) for value in term.tags["alt_id"])
        terminology.synonyms += (Alias(text, code, "synonym") for text in _exact_synonyms(term, path))
    return terminology


def _exact_synonyms(term: _Stanza, path: Path) -> Iterator[str]:
    """Broad, narrow and related synonyms name other things. One without a scope is related."""
    for tag in ("synonym", "exact_synonym"):
        for value in term.tags[tag]:
            quoted = _QUOTED.match(value.written)
            if quoted is None:
                raise NclError(f"Line {value.line} of {path} has a synonym that is not in double quotes; add them.")
            if tag == "exact_synonym" or quoted[2].upper() == "EXACT":
                yield _unescape(quoted[1])


def _stanzas(path: Path) -> Iterator[_Stanza]:
    """The header comes first, as a stanza of no kind."""
    stanza = _Stanza("", 1, defaultdict(list))
    for number, line in _logical_lines(path):
        if start := _STANZA.fullmatch(line):
            yield stanza
            stanza = _Stanza(start[1].title(), number, defaultdict(list))
        elif pair := _TAG.fullmatch(line):
            stanza.tags[pair[1]].append(_Value(pair[2], number))
        elif line and not line.startswith("!"):
            raise NclError(f"Line {number} of {path} is neither `tag: value` nor a [Stanza]; correct or remove it.")
    yield stanza


def _logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """A line that ends in a lone backslash goes on in the next."""
    with open_bytes(path) as stream:
        lines = enumerate(decode_lines(read_blocks(stream), str(path)), 1)
        for number, line in lines:
            while (len(line) - len(line.rstrip("\\"))) % 2:
                line = line[:-1] + next(lines, (0, ""))[1]
            yield number, line.strip()


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: " " if match[1] in _WHITESPACE_ESCAPES else match[1], text)
