"""The code set as the page shows it: search results, and a code's place, notes and siblings. All is ready for JSON."""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any

from ...linking.linker import Linker
from ...linking.search import searchable_ontology
from ...model.bundle import Bundle
from ...ontology.families import MISSING
from ...ontology.tree import Ontology
from ...ontology.typed import find_typed_code
from ...text.cues import Side
from ..answers import is_billable

_MAX_RESULTS = 40
_MAX_SIBLINGS = 16
_START_OF_A_CODE = re.compile(r"[a-z]\d\w?\.?|\d{1,2}", re.IGNORECASE)
_BETWEEN_CODES = re.compile(r"[\s+,;|]+")
# A code, a stem such as "E08.-", or a block.
_CODE_IN_NOTE = re.compile(r"(\b[A-Z]\w\w-[A-Z]\w\w\b(?!\.\w)|\b[A-Z]{0,2}\d\w{1,3}(?:\.\w+)?\b)")
_STAGE = re.compile(r"\bstage\b", re.IGNORECASE)
_SIDES = {Side.RIGHT: "right", Side.LEFT: "left", Side.BILATERAL: "bilateral", Side.UNSTATED: "unspecified"}


def describe(code: str, ontology: Ontology) -> dict[str, Any]:
    if code not in ontology:
        return {"code": code, "title": f"Not in release {ontology.release}", "billable": False, "ancestors": []}
    concept = ontology[code]
    ancestors = [{"code": each, "title": ontology[each].description} for each in reversed(concept.ancestors)]
    return {"code": concept.code, "title": concept.description, "billable": concept.billable, "ancestors": ancestors}


def split_codes(text: str, ontology: Ontology) -> list[str]:
    """A user's own code may hold a space or a comma, so the whole text is tried first."""
    return [text] if text in ontology else [each for each in _BETWEEN_CODES.split(text) if each]


def search(text: str, linker: Linker) -> dict[str, Any]:
    """`exact` says that the text is itself the results, all billable. `problem` says why a code is no answer.

    An empty text finds the chapters.
    """
    ontology = linker.bundle.ontology
    if not text:
        chapters = [code for code, parent in zip(ontology._codes, ontology._parents, strict=True) if parent < 0]
        return _found(chapters[:_MAX_RESULTS], ontology)
    several = split_codes(text, ontology)
    if len(several) > 1 and all(is_billable(each, ontology) for each in several):
        return _found(several, ontology, exact=True)
    typed, problem = find_typed_code(text, ontology, linker.bundle.rules), None
    # Anything beside a code may be a slip, or the start of a second code: "E11.2 2", "E11.22+N1".
    code = text if text in ontology else typed.code if typed and not typed.words else None
    if code is not None and code in ontology:
        concept = ontology[code]
        codes = [concept.code] if concept.billable else list(ontology.children(code))
        problem = None if concept.billable else f"{concept.code} is not billable; choose a code below it."
    elif code is not None or _START_OF_A_CODE.fullmatch(text):
        codes = typed.choices[:_MAX_RESULTS] if typed else _by_words(text, linker)
        problem = f"{code or text.upper()} is not a code of {ontology.system}, release {ontology.release}."
    else:
        codes = _by_words(text, linker)
    return _found(codes, ontology, exact=code is not None and problem is None, problem=problem)


def _found(codes: list[str], ontology: Ontology, *, exact: bool = False, problem: str | None = None) -> dict[str, Any]:
    return {"results": [describe(each, ontology) for each in codes], "exact": exact, "problem": problem}


def _by_words(text: str, linker: Linker) -> list[str]:
    return [concept.code for concept in searchable_ontology(linker.bundle).search(text, limit=_MAX_RESULTS)]


def code_details(code: str, bundle: Bundle) -> dict[str, Any]:
    ontology = bundle.ontology
    concept = ontology[code]
    return describe(code, ontology) | {
        "notes": list(_notes(concept.code, ontology)),
        "siblings": _siblings(concept.code, bundle) if concept.billable else {},
        "children": [{"code": each, "title": ontology[each].description} for each in ontology.children(code)],
    }


def _notes(code: str, ontology: Ontology) -> Iterator[dict[str, Any]]:
    """Each with the code that it stands under, and its text cut into plain parts and codes."""
    lineage = (code, *ontology[code].ancestors)
    notes = [ontology.notes(each) for each in lineage]
    for source, own, inherited in zip(lineage, notes, [*notes[1:], ()], strict=True):
        for note in own[: len(own) - len(inherited)]:
            yield {"kind": note.kind, "source": source, "parts": list(_parts(note.text, ontology))}


def _parts(text: str, ontology: Ontology) -> Iterator[dict[str, str]]:
    for place, part in enumerate(_CODE_IN_NOTE.split(text)):
        # A range that is no block leads to its two ends.
        for piece in re.split("(-)", part) if place % 2 and part not in ontology else [part]:
            if place % 2 and piece in ontology and ontology[piece].code == piece:
                yield {"text": piece, "code": piece, "title": ontology[piece].description}
            elif piece:
                yield {"text": piece}


def _siblings(code: str, bundle: Bundle) -> dict[str, list[dict[str, str]]]:
    """The billable codes that differ in one thing, by that thing. The code itself is among each."""
    ontology = bundle.ontology
    row, extension = ontology._require(code)

    def spelled(other: int) -> str:
        """With the same seventh character, where it has that one."""
        codes = ontology._own_codes(other)
        return next((each for each in codes if extension and each[-1] == extension.suffix[-1]), codes[0])

    sides = _sides(row, bundle)
    near = _neighbours(row, ontology)
    titles = [ontology._titles[each] for each in near]
    is_staged = 2 * len(list(filter(_STAGE.search, titles))) >= len(titles)
    groups = {
        "side": {spelled(each): label for each, label in sides.items()},
        "stage" if is_staged else "other": (
            {} if set(near) <= set(sides) else dict(zip(map(spelled, near), _differences(titles), strict=True))
        ),
        "seventh": {
            ontology._spell(row, each)[0]: f"{each.suffix[-1]} {each.title}" for each in ontology._extensions(row)
        },
    }
    return {
        axis: [{"code": each, "label": label, "title": ontology[each].description} for each, label in group.items()]
        for axis, group in groups.items()
        if len(group) > 1
    }


def _sides(row: int, bundle: Bundle) -> dict[int, str]:
    family = int(bundle.families.of_row[row])
    forms = [] if family == MISSING else bundle.families.forms[family].tolist()
    sides: dict[int, str] = {}
    for side, label in _SIDES.items() if forms else ():
        # Without a bilateral code, that form is the right side's. Without an unspecified one, it is another concept.
        if forms[side] != MISSING and (side is Side.UNSTATED or forms[side] != forms[Side.UNSTATED]):
            sides.setdefault(forms[side], label)
    return sides if row in sides else {}


def _neighbours(row: int, ontology: Ontology) -> list[int]:
    """The leaves beside a leaf. Stages 3a and 3b lie one level below stage 4, so a parent with a stage is passed."""
    parent = ontology._parents[row]
    if parent < 0 or "-" in ontology._codes[parent] and not ontology._is_custom:
        return [row]
    if _STAGE.search(ontology._titles[parent]) and ontology._parents[parent] >= 0:
        parent = ontology._parents[parent]
    leaves = ontology._leaf_rows(parent)
    if len(leaves) > _MAX_SIBLINGS:
        leaves = [each for each in ontology._child_rows[parent] if ontology._is_answer[each]]
    return leaves if row in leaves and len(leaves) <= _MAX_SIBLINGS else [row]


def _differences(titles: Sequence[str]) -> list[str]:
    """Each title without the first words, where most of the titles share them."""
    if len(titles) < 2:
        return list(titles)
    words = [title.replace(",", "").split() for title in titles]
    usual = max((each[0] for each in words), key=[each[0] for each in words].count)
    alike = [each for each in words if each[0] == usual]
    shared = len(commonprefix(alike)) if 3 * len(alike) >= 2 * len(titles) else 0
    shared -= shared > 0 and alike[0][shared - 1] in ("stage", "type", "grade", "with")
    return [
        " ".join(title.split()[shared:]) or title if each[0] == usual else title
        for title, each in zip(titles, words, strict=True)
    ]
