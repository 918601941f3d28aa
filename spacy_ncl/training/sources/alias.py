"""An alias, which every reader yields; how its code is fitted to the ontology; and the project's own lexicon."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import NclError
from ...io.labelled import read_table, split_cell
from ...ontology.codes import dotted
from ...ontology.tree import Ontology

# What a seventh character's title says, and how a wording would say the same. The first match decides.
_CUES = tuple(
    (meaning, re.compile(cue, re.IGNORECASE))
    for meaning, cue in (
        ("sequela", r"\bse?ql|\bseq|\blate? ?eff|\bold\b|\bresidual"),
        ("subsequent", r"\bsub(?:s|se|seq\w*|sq\w*|q)?\b|heal|aftercare|aftrc|union|follow.?up|\bf/u\b|\b7th"),
        ("for open", r"\bope?n\b|\bcompound\b|\bini?t\b|\binitial|\b7th"),
        ("initial", r"\bini?t\b|\binitial|\b1st enc"),
        ("unspecified", r"(?:unsp\w*|uns) (?:eye|stage|fetus)|(?:stage|eye) unsp"),
        ("without", r"\bwithout\b|\bw/o"),
    )
)


class Alias(NamedTuple):
    """A wording of a code. The code may be incomplete, such as a category or a stem without its extension."""

    text: str
    code: str
    source: str


def nearest_code(ontology: Ontology, cited: str) -> str | None:
    """The code itself, or for an incomplete or retired one its longest prefix that exists."""
    match = re.fullmatch(r"(E\d{3}\.\d|[0-9A-Z]{3}\.?[0-9A-Z]{0,4})[-.\s]*", cited.strip().upper())
    bare = match[1].replace(".", "") if match else ""
    for length in range(len(bare), 2, -1):
        if (code := dotted(bare[:length], ontology.system)) in ontology:
            return code
    return None


def fit_code(ontology: Ontology, cited: str, text: str) -> str | None:
    """The nearest code, less a seventh character that the wording does not state."""
    code = nearest_code(ontology, cited)
    if code is None:
        return None
    row, extension = ontology._require(code)
    if extension is not None:
        cue = next((cue for meaning, cue in _CUES if meaning in extension.title), None)
        if cue is not None and not cue.search(text):
            return ontology._codes[row]
    return code


def common_code(ontology: Ontology, cited: Iterable[str]) -> str | None:
    """The deepest category or code that holds all the cited codes."""
    codes = [code for each in cited if (code := nearest_code(ontology, each))]
    if not codes:
        return None
    lineages = [(code, *ontology[code].ancestors) for code in dict.fromkeys(codes)]
    shared = (code for code in lineages[0] if "-" not in code and all(code in each for each in lineages))
    return next(shared, None)


class LexiconEntry(NamedTuple):
    """Everyday wordings of a code, and how often the code is met."""

    code: str
    frequency: float
    wordings: tuple[str, ...]


def read_lexicon(folder: Path, ontology: Ontology) -> Iterator[LexiconEntry]:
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
            yield LexiconEntry(ontology[cells["code"]].code, frequency, tuple(split_cell(cells["wordings"])))


def _number(cell: str) -> float:
    try:
        return int(cell) if cell.isdecimal() else float(cell)
    except ValueError:
        return math.nan
