"""A user's `text, code` rows, checked against the codes that they may name."""

from collections.abc import Container, Mapping
from pathlib import Path

from ...errors import NclError
from ...io.labelled import Labelled, read_table, split_cell
from ...link import NIL
from ...ontology.tree import Ontology
from .problems import Problems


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
