"""Aliases from the UMLS Metathesaurus's MRCONSO.RRF, which is streamed, as it has millions of lines."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from ...errors import NclError
from ...io.encoding import decode_lines, open_bytes, read_blocks
from .alias import Alias

_COLUMNS = 18
_CUI, _LAT, _SAB, _CODE, _STR, _SUPPRESS = 0, 1, 11, 13, 14, 16
_OBSOLETE, _NOT_SUPPRESSED = "O", "N"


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
