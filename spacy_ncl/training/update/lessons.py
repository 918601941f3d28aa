"""Reviewers' answers as training examples."""

from collections.abc import Sequence

from ...errors import NclError
from ...linking.known_terms import KnownTerms
from ...linking.linker import MAX_CHARACTERS
from ...model.bundle import Bundle
from ...ontology.typed import find_typed_code
from ...text.assertion import stated_assertion
from ...text.cues import drop_filler
from ...text.normalise import BREAK
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.labelling import wording_key
from .known import keyed_examples

# A wording with its code, or with None where it is no diagnosis.
Answer = tuple[str, str | None]

MOST_WORDS = 40


def family_of(bundle: Bundle, code: str | None) -> int:
    family = NOT_A_DIAGNOSIS if code is None else bundle.families.find(code)
    if family is None:
        # The code is not quoted: a slip of columns would put patient text in its place.
        ontology = bundle.ontology
        raise NclError(f"An answer's code is not in {ontology.system} {ontology.release}; correct or remove it.")
    return family


def lesson_of(bundle: Bundle, answer: Answer) -> Example | None:
    """The words that a linker would search for. None where teaching them would say more than the reviewer did."""
    text, code = answer
    family = family_of(bundle, code)
    if len(text) > MAX_CHARACTERS or find_typed_code(text, bundle.ontology, bundle.rules):
        return None
    normalise, known = bundle.vocabulary.normalise, bundle.stage(KnownTerms)
    written, stated = normalise(text), stated_assertion(text) if bundle.vocabulary.is_english else None
    # As an alias, "no pneumonia" would be read as a finding and no longer as a denial.
    words = normalise(stated.condition) if stated and not known.has_wording(written) else written
    words = words if bundle.vocabulary.is_custom else drop_filler(words)
    key = wording_key(words)
    if not any(map(str.isalpha, "".join(key))) or len(words) > MOST_WORDS:
        return None
    # An answer to "rule out pneumonia" must not change what "pneumonia" means.
    if set(written) - set(words) - {BREAK} and (code is None or known.has_wording(words)):
        return None
    if family not in bundle.stage(_titled_families).get(key, [family]):
        return None
    return Example(words, family, "labelled", True, 1.0)


def teachable(bundle: Bundle, answers: Sequence[Answer]) -> dict[Answer, Example]:
    """The answers that make a lesson, each with its lesson."""
    return {answer: lesson for answer in answers if (lesson := lesson_of(bundle, answer))}


def _titled_families(bundle: Bundle) -> dict[frozenset[str], list[int]]:
    titled: dict[frozenset[str], list[int]] = {}
    for example, key in bundle.stage(keyed_examples):
        if example.source == "title":
            titled.setdefault(key, []).append(example.family)
    return titled
