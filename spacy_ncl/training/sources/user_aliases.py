"""A user's aliases: `text, code` rows checked against the codes, and strings of the UMLS's MRCONSO.RRF."""

import warnings
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from ...errors import NclError
from ...io.encoding import decode_lines, open_bytes, read_blocks
from ...io.labelled import Labelled, read_table, split_cell
from ...io.terminal import printable
from ...link import NIL
from ...ontology.tree import Ontology
from .alias import Alias

_SHOWN = 20
_COLUMNS = 18
_CUI, _LAT, _SAB, _CODE, _STR, _SUPPRESS = 0, 1, 11, 13, 14, 16
_OBSOLETE, _NOT_SUPPRESSED = "O", "N"


class Problems:
    """What is wrong in a file, gathered so that one run reports it all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, predicate: str) -> None:
        """`predicate` goes on from "Line 3 of FILE"."""
        self._found.append((line, predicate))

    def refuse(self) -> None:
        if self._found:
            raise NclError("\n".join(self._sentences()))

    def warn(self) -> None:
        for sentence in self._sentences():
            warnings.warn(sentence, stacklevel=2)

    def _sentences(self) -> list[str]:
        shown = [
            f"Line {line} of {self._path} {printable(predicate)}." for line, predicate in sorted(self._found)[:_SHOWN]
        ]
        further = len(self._found) - _SHOWN
        return shown + ([f"{self._path} has {further:,} more such lines."] if further > 0 else [])


def read_aliases(path: Path, answers: Mapping[str, str], ontology: Ontology) -> list[Labelled]:
    """Rows that cannot be used are reported and left out. No cell is quoted, as it may be a patient's text."""
    known, problems, rows = {**answers, NIL: NIL}, Problems(path), []
    near_misses = set(map(_loosely, answers))
    for line, cells in read_table(path, ("text", "code"), headerless=lambda cells: _names_any(cells[1], known)):
        codes = split_cell(cells["code"])
        unknown = next((code for code in codes if code not in known), None)
        if not codes or not any(map(str.isalnum, cells["text"])):
            problems.add(line, "lacks its text or its code; it is left out")
        elif unknown is None:
            rows.append(Labelled(cells["text"], tuple(dict.fromkeys(known[code] for code in codes)), line))
        elif unknown in ontology:
            problems.add(line, f"has the code {unknown}, which is only a heading; it is left out")
        else:
            hint = " (one differs in case, dots or leading zeros)" if _loosely(unknown) in near_misses else ""
            problems.add(line, f"has a code that is not in the vocabulary{hint}; it is left out")
    problems.warn()
    if not rows:
        raise NclError(f"No row of {path} has a text and a code of the vocabulary; check its columns.")
    return rows


def _names_any(cell: str, codes: Container[str]) -> bool:
    return any(code in codes for code in split_cell(cell))


def _loosely(code: str) -> str:
    return code.replace(".", "").lstrip("0").casefold()


def check_umls_options(path: Path | None, source: str | None) -> None:
    if source and not path:
        raise NclError("--umls-source names a source in MRCONSO.RRF; give that file with --umls.")


def read_umls(path: Path, codes: Container[str], source: str | None, language: str) -> Iterator[Alias]:
    """Every unsuppressed string, in the language (LAT), of each concept that holds one of the codes.

    The codes are those of `source` (SAB), or are CUIs if there is none.
    """
    codes_of = _codes_by_concept(path, codes, source)
    found = False
    for atom in _atoms(path, f"|{language}|"):
        if atom[_CUI] in codes_of and atom[_LAT] == language and atom[_SUPPRESS] == _NOT_SUPPRESSED:
            found = True
            yield from (Alias(atom[_STR], code, "umls") for code in codes_of[atom[_CUI]])
    if not found:
        raise NclError(f"{path} has no strings in {language} for these codes; check --language.")


def _codes_by_concept(path: Path, codes: Container[str], source: str | None) -> dict[str, dict[str, None]]:
    codes_of: dict[str, dict[str, None]] = defaultdict(dict)
    for atom in _atoms(path, f"|{source}|" if source else ""):
        code = atom[_CODE if source else _CUI]
        if source in (None, atom[_SAB]) and atom[_SUPPRESS] != _OBSOLETE and code in codes:
            codes_of[atom[_CUI]][code] = None
    if not codes_of:
        holders = sorted({atom[_SAB] for atom in _atoms(path, "") if atom[_CODE] in codes})
        cure = f"set --umls-source to one that has them ({', '.join(holders)})" if holders else "check the file"
        raise NclError(
            f"No code of the vocabulary is {f'a code of {source}' if source else 'a CUI'} in {path}; {cure}."
        )
    return codes_of


def _atoms(path: Path, needle: str) -> Iterator[list[str]]:
    """The fields of the lines that hold `needle`. Looking for it is far quicker than splitting every line."""
    if path.exists() and not path.is_file():
        raise NclError(f"{path} is not a file; give --umls the unpacked MRCONSO.RRF itself, which is read twice.")
    with open_bytes(path) as stream:
        for number, line in enumerate(decode_lines(read_blocks(stream), str(path)), 1):
            if line.count("|") != _COLUMNS and line.strip():
                raise NclError(
                    f"Line {number} of {path} does not have the {_COLUMNS} fields of MRCONSO.RRF, each ending in |; "
                    "check that it is that file, and whole."
                )
            if needle in line and line.strip():
                yield line.split("|")
