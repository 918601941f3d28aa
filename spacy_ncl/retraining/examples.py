"""Answers and a model's own aliases as training examples."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from ..bundle import Bundle
from ..errors import NclError
from ..linker import MAX_CHARACTERS
from ..storage import unpack_json, unpack_lines
from ..text.cues import drop_filler, mark_negated
from ..text.normalise import Normaliser
from ..training.corpus import NOT_A_DIAGNOSIS, Example
from ..training.labelling import SOURCES, wording_key

# A wording with its code, or with None where it is no diagnosis.
Answer = tuple[str, str | None]

_TAUGHT = "labelled"
_LONGEST = 40
_RESERVE_EVERY = 10
_FEW = 100.0


def family_of(bundle: Bundle, code: str | None) -> int:
    family = NOT_A_DIAGNOSIS if code is None else bundle.families.find(code)
    if family is None:
        # The code is not quoted: a slip of columns would put patient text in its place.
        ontology = bundle.ontology
        raise NclError(f"An answer's code is not in {ontology.system} {ontology.release}; correct or remove it.")
    return family


def lessons_of(bundle: Bundle, answers: Sequence[Answer]) -> list[Example]:
    """Leaves out wordings without words, and those that are the official title of another code."""
    normalise, titled = Normaliser(bundle.vocabulary.abbreviations), bundle.stage(_titled_families)
    lessons = []
    for text, code in answers:
        family, words = family_of(bundle, code), drop_filler(normalise(text[:MAX_CHARACTERS])[:_LONGEST])
        key = wording_key(words)
        if key and family in titled.get(key, [family]):
            lessons.append(Example(words, family, _TAUGHT, True, 1.0))
    return lessons


def known_examples(bundle: Bundle) -> list[Example]:
    """The model's aliases and its listed non-diagnoses, weighted as in training."""
    arrays, normalise = bundle["aliases"], Normaliser(bundle.vocabulary.abbreviations)
    families = np.arange(len(bundle.families)).repeat(arrays["family_sizes"]).tolist()
    frequencies = 2 * bundle["profiles"]["commonness"][:, 0].astype(np.float64)
    commonness = (1 + frequencies**2 / 12).tolist()
    aliases = zip(unpack_lines(arrays["texts"]), families, unpack_lines(arrays["sources"]), strict=True)
    examples = [
        Example(text.split(), family, source, True, SOURCES[source][1] * commonness[family])
        for text, family, source in aliases
    ]
    others = map(normalise, unpack_json(bundle["rules"]["tables"])["not_diagnoses"])
    weight = SOURCES["not_a_diagnosis"][1]
    return examples + [Example(w, NOT_A_DIAGNOSIS, "not_a_diagnosis", True, weight) for w in others if mark_negated(w)]


def still_true(bundle: Bundle, lessons: Sequence[Example]) -> list[Example]:
    """The model's examples, less those whose wording a lesson gives another meaning."""
    taught: dict[frozenset[str], set[int]] = {}
    for lesson in lessons:
        taught.setdefault(wording_key(lesson.words), set()).add(lesson.family)
    keyed = zip(bundle.stage(known_examples), bundle.stage(_known_keys), strict=True)
    return [each for each, key in keyed if key not in taught or each.family in taught[key] or each.source == "title"]


def is_reserved(example: Example) -> bool:
    """Whether an example is kept from rehearsal, so that the check can measure forgetting on it."""
    return crc32(" ".join(example.words).encode()) % _RESERVE_EVERY == 0


def exposures(bundle: Bundle, known: Sequence[Example], lessons: Sequence[Example]) -> np.ndarray:
    """How much each known example has to lose: by the words, and the category, that it shares with the lessons."""
    taught = {word for lesson in lessons for word in lesson.words}
    uses = dict.fromkeys(taught, 0.0)
    shared = [taught.intersection(example.words) for example in known]
    for words, example in zip(shared, known, strict=True):
        for word in words:
            uses[word] += example.weight
    # Each word and each category has the same total, so that a common one does not crowd out the rest.
    by_word = np.array([max((1 / (uses[word] + _FEW) for word in words), default=0.0) for words in shared])
    weights = np.array([example.weight for example in known])
    of_family = np.append(bundle["profiles"]["categories"], len(bundle.ontology))
    categories = of_family[[example.family for example in known]]
    is_near = np.isin(categories, of_family[[lesson.family for lesson in lessons]])
    return weights * (by_word + is_near / (np.bincount(categories, weights)[categories] + _FEW))


def _known_keys(bundle: Bundle) -> list[frozenset[str]]:
    return [wording_key(example.words) for example in bundle.stage(known_examples)]


def _titled_families(bundle: Bundle) -> dict[frozenset[str], list[int]]:
    titled: dict[frozenset[str], list[int]] = {}
    for example, key in zip(bundle.stage(known_examples), bundle.stage(_known_keys), strict=True):
        if example.source == "title":
            titled.setdefault(key, []).append(example.family)
    return titled
