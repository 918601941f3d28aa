"""Finding a code by its spelling, by the words of its title, or by clinical shorthand."""

import re
from typing import Any

from ...linking.linker import Linker
from ...ontology.tree import Ontology
from ...ontology.typed import find_typed_code

_SHOWN = 40
_LINKED_FIRST = 3
_START_OF_A_CODE = re.compile(r"[a-z]\d\w?\.?|\d{1,2}", re.IGNORECASE)


def describe(code: str, ontology: Ontology) -> dict[str, Any]:
    if code not in ontology:
        return {"code": code, "title": f"Not in release {ontology.release}", "billable": False, "ancestors": []}
    concept = ontology[code]
    ancestors = [{"code": each, "title": ontology[each].description} for each in reversed(concept.ancestors)]
    return {"code": concept.code, "title": concept.description, "billable": concept.billable, "ancestors": ancestors}


def search(text: str, linker: Linker) -> dict[str, Any]:
    """`exact` says that the text is itself the first result. `problem` says why it is no code to answer with."""
    ontology = linker.bundle.ontology
    typed, problem = find_typed_code(text, ontology, linker.bundle.rules), None
    code = text if text in ontology else typed.code if typed else None
    if code is not None and code in ontology:
        concept = ontology[code]
        codes = [concept.code] if concept.billable else list(ontology.children(code))
        problem = None if concept.billable else f"{concept.code} is not billable; choose a code below it."
    else:
        codes = typed.choices[:_SHOWN] if typed else _by_words(text, linker)
        if typed or _START_OF_A_CODE.fullmatch(text):
            problem = f"{code or text.upper()} is not a code of {ontology.system}, release {ontology.release}."
    results = [describe(each, ontology) for each in codes]
    return {"results": results, "exact": code is not None and problem is None, "problem": problem}


def _by_words(text: str, linker: Linker) -> list[str]:
    (link,) = linker.link([text])
    linked = [candidate.code for candidate in link.candidates]
    likely = [candidate.code for candidate in link.candidates[:_LINKED_FIRST] if candidate.confidence >= 0.1]
    titled = [concept.code for concept in linker.bundle.ontology.search(text, limit=_SHOWN)]
    return list(dict.fromkeys([*likely, *titled, *linked]))[:_SHOWN]
