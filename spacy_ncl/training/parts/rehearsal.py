"""Rehearsal: what a model knows already, as examples to replay while it learns or to measure forgetting on."""

import random
from collections.abc import Sequence
from itertools import accumulate
from zlib import crc32

import numpy as np

from ...arrays import unpack_json, unpack_lines
from ...model.bundle import Bundle
from ...ranking.profiles import alias_sources
from ...text.cues import mark_negated
from .augmentation import Augmenter
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .indexing import Commonness
from .labelling import SOURCES, wording_key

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


def known_examples(bundle: Bundle) -> list[TrainingExample]:
    """The model's aliases and its listed non-diagnoses, weighted as in training."""
    arrays, normalise = bundle["aliases"], bundle.vocabulary.normalise
    families = np.arange(len(bundle.families)).repeat(arrays["family_sizes"]).tolist()
    commonness = (1 + Commonness.of(bundle).frequencies ** 2 / 12).tolist()
    support, disputed, _ = (each.tolist() for each in alias_sources(bundle["profiles"]))
    texts, sources = unpack_lines(arrays["texts"]), unpack_lines(arrays["sources"])
    examples = [
        TrainingExample(text.split(), family, source, True, SOURCES[source][1] * commonness[family], *attestation)
        for text, family, source, *attestation in zip(texts, families, sources, support, disputed, strict=True)
    ]
    others = map(normalise, unpack_json(bundle["rules"]["tables"])["not_diagnoses"])
    weight = SOURCES["not_a_diagnosis"][1]
    return examples + [
        TrainingExample(w, NOT_A_DIAGNOSIS, "not_a_diagnosis", True, weight) for w in others if mark_negated(w)
    ]


def keyed_examples(bundle: Bundle) -> list[tuple[TrainingExample, frozenset[str]]]:
    """Each known example with its `wording_key`."""
    return [(example, wording_key(example.words)) for example in known_examples(bundle)]


def uncontradicted(bundle: Bundle, lessons: Sequence[TrainingExample]) -> list[TrainingExample]:
    """The model's examples, less those whose wording a lesson gives another meaning. A lesson settles a dispute."""
    taught: dict[frozenset[str], set[int]] = {}
    for lesson in lessons:
        taught.setdefault(wording_key(lesson.words), set()).add(lesson.family)
    return [
        each._replace(disputed=False) if each.family in taught.get(key, ()) else each
        for each, key in bundle.stage(keyed_examples)
        if key not in taught or each.family in taught[key] or each.source == "title"
    ]


def is_reserved(example: TrainingExample) -> bool:
    """Whether an example is kept from rehearsal, so that the check can measure forgetting on it."""
    return crc32(" ".join(example.words).encode()) % _RESERVE_EVERY == 0


def replay_weights(bundle: Bundle, known: Sequence[TrainingExample], lessons: Sequence[TrainingExample]) -> np.ndarray:
    """Replay weight per example: higher where it shares words or a category with the lessons."""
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
    """Draws known examples, two in three by their replay weight and the rest by their training weight."""

    def __init__(
        self, bundle: Bundle, known: Sequence[TrainingExample], lessons: Sequence[TrainingExample], seed: int
    ) -> None:
        self._rng = random.Random(seed)
        self._examples = [example for example in known if not is_reserved(example)]
        replay = replay_weights(bundle, self._examples, lessons)
        weights = np.array([example.weight for example in self._examples])
        chances = 2 * replay / max(replay.sum(), 1e-9) + weights / weights.sum()
        self._chances = list(accumulate(chances.tolist()))

    def draw(self, count: int) -> list[TrainingExample]:
        # In a very small vocabulary, every example may be reserved.
        return self._rng.choices(self._examples, cum_weights=self._chances, k=count) if self._examples else []


def make_augmenter(bundle: Bundle, examples: list[TrainingExample], seed: int) -> Augmenter:
    lists = {place: phrases.split("|") for place, phrases in _FILLER.items()}
    return Augmenter(bundle, examples, lists | {"synonyms": [], "abbreviations": []}, [], seed)
