"""Fits the codes that sources cite to the ontology in use."""

import re
from collections.abc import Iterable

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
