"""The project's own lexicon: everyday wordings of codes, and how often each code is met."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import NclError
from ...io.labelled import read_table, split_cell
from ...ontology.tree import Ontology


class Entry(NamedTuple):
    code: str
    frequency: float
    wordings: tuple[str, ...]


def read_lexicon(folder: Path, ontology: Ontology) -> Iterator[Entry]:
    if not folder.is_dir():
        raise NclError(f"The lexicon folder {folder} does not exist; point at a folder of .tsv files.")
    for path in sorted(folder.glob("*.tsv")):
        for line, cells in read_table(path, ("code", "frequency", "wordings")):
            if cells["code"] not in ontology or "-" in cells["code"]:
                raise NclError(
                    f"The code on line {line} of {path} is not in release {ontology.release}; correct or remove it."
                )
            frequency = _number(cells["frequency"])
            if not 0 <= frequency < math.inf:
                raise NclError(f"The frequency on line {line} of {path} is not valid; give a number, 0 or more.")
            yield Entry(ontology[cells["code"]].code, frequency, tuple(split_cell(cells["wordings"])))


def _number(cell: str) -> float:
    try:
        return int(cell) if cell.isdecimal() else float(cell)
    except ValueError:
        return math.nan
