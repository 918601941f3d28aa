"""Which known examples are rehearsed, how they are varied, and which are kept back to measure forgetting on."""

import random
from collections.abc import Sequence
from itertools import accumulate
from zlib import crc32

import numpy as np

from ...model.bundle import Bundle
from ..parts.corpus import Example
from ..parts.variation import Varier

_RESERVE_EVERY = 10
# Added to the weight of a word's or a category's examples, so that a lone example is not drawn again and again.
_SMOOTHING = 100.0
# The workflow's lists are not installed with the package.
_FILLER = {
    "before": "mild|severe|chronic|acute|recurrent|persistent|stable|new|episode of|evidence of|her|his|patient with|"
    "presents with|follow up of|admitted for",
    "after": "mild|severe|stable|improving|worsening|unchanged|controlled|ongoing|at baseline|on medication|flare|"
    "today|follow up|since yesterday|on exam|of unclear etiology|seen on ct",
    "cause": "due to|secondary to|likely due to|after|in the setting of",
}


def is_reserved(example: Example) -> bool:
    """Whether an example is kept from rehearsal, so that the check can measure forgetting on it."""
    return crc32(" ".join(example.words).encode()) % _RESERVE_EVERY == 0


def exposures(bundle: Bundle, known: Sequence[Example], lessons: Sequence[Example]) -> np.ndarray:
    """How much each known example has to lose: by the words, and the category, that it shares with the lessons."""
    taught = {word for lesson in lessons for word in lesson.words}
    uses = dict.fromkeys(taught, _SMOOTHING)
    shared = [taught.intersection(example.words) for example in known]
    for words, example in zip(shared, known, strict=True):
        for word in words:
            uses[word] += example.weight
    # Each word and each category has the same total, so that a common one does not crowd out the rest.
    by_word = np.array([max((1 / uses[word] for word in words), default=0.0) for words in shared])
    weights = np.array([example.weight for example in known])
    of_family = np.append(bundle["profiles"]["categories"], len(bundle.ontology._codes))
    categories = of_family[[example.family for example in known]]
    is_near = np.isin(categories, of_family[[lesson.family for lesson in lessons]])
    return weights * (by_word + is_near / (np.bincount(categories, weights)[categories] + _SMOOTHING))


class Rehearsal:
    """Draws known examples, two in three for their exposure to the lessons and the rest for their weight alone."""

    def __init__(self, bundle: Bundle, known: Sequence[Example], lessons: Sequence[Example], seed: int) -> None:
        self._rng = random.Random(seed)
        self._examples = [example for example in known if not is_reserved(example)]
        exposure = exposures(bundle, self._examples, lessons)
        weights = np.array([example.weight for example in self._examples])
        chances = 2 * exposure / max(exposure.sum(), 1e-9) + weights / weights.sum()
        self._chances = list(accumulate(chances.tolist()))

    def draw(self, count: int) -> list[Example]:
        # In a very small vocabulary, every example may be reserved.
        return self._rng.choices(self._examples, cum_weights=self._chances, k=count) if self._examples else []


def make_varier(bundle: Bundle, examples: list[Example], seed: int) -> Varier:
    lists = {place: phrases.split("|") for place, phrases in _FILLER.items()}
    return Varier(bundle, examples, lists | {"synonyms": [], "abbreviations": []}, [], seed)
