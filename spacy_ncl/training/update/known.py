"""What a model knows already, as training examples."""

from collections.abc import Sequence

import numpy as np

from ...arrays import unpack_json, unpack_lines
from ...model.bundle import Bundle
from ...text.cues import mark_negated
from ..parts.commonness import Commonness
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.labelling import SOURCES, wording_key


def known_examples(bundle: Bundle) -> list[Example]:
    """The model's aliases and its listed non-diagnoses, weighted as in training."""
    arrays, normalise = bundle["aliases"], bundle.vocabulary.normalise
    families = np.arange(len(bundle.families)).repeat(arrays["family_sizes"]).tolist()
    commonness = (1 + Commonness.of(bundle).frequencies ** 2 / 12).tolist()
    aliases = zip(unpack_lines(arrays["texts"]), families, unpack_lines(arrays["sources"]), strict=True)
    examples = [
        Example(text.split(), family, source, True, SOURCES[source][1] * commonness[family])
        for text, family, source in aliases
    ]
    others = map(normalise, unpack_json(bundle["rules"]["tables"])["not_diagnoses"])
    weight = SOURCES["not_a_diagnosis"][1]
    return examples + [Example(w, NOT_A_DIAGNOSIS, "not_a_diagnosis", True, weight) for w in others if mark_negated(w)]


def keyed_examples(bundle: Bundle) -> list[tuple[Example, frozenset[str]]]:
    """Each known example with its `wording_key`."""
    return [(example, wording_key(example.words)) for example in known_examples(bundle)]


def still_true(bundle: Bundle, lessons: Sequence[Example]) -> list[Example]:
    """The model's examples, less those whose wording a lesson gives another meaning."""
    taught: dict[frozenset[str], set[int]] = {}
    for lesson in lessons:
        taught.setdefault(wording_key(lesson.words), set()).add(lesson.family)
    keyed = bundle.stage(keyed_examples)
    return [each for each, key in keyed if key not in taught or each.family in taught[key] or each.source == "title"]
