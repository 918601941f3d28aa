"""Rebuilds the TF-IDF indexes and the term profiles, with the lessons among the aliases."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Arrays, prefixed
from ...model.bundle import Bundle
from ...text.vocabulary import UNKNOWN
from ..parts.commonness import ALL_ALIASES, LABELLED, Commonness
from ..parts.corpus import NOT_A_DIAGNOSIS, Example
from ..parts.indexing import Indexer


def index_parts(bundle: Bundle, known: Sequence[Example], lessons: Sequence[Example]) -> dict[str, Arrays]:
    # Lessons go first, as a family keeps only so many aliases.
    indexer = Indexer(bundle, [*lessons, *known])
    parts, findable = indexer.parts({}), indexer.concept_words()
    parts["profiles"]["commonness"] = _commonness(bundle, lessons)
    parts["vocabulary"] = bundle["vocabulary"] | prefixed("in", findable)
    if "neighbours" in bundle:
        # A word that an alias now holds must no longer be rewritten to its neighbour.
        nearest = bundle["neighbours"]["aliases.nearest"].copy()
        nearest[findable["aliases"].astype(bool)] = UNKNOWN
        parts["neighbours"] = bundle["neighbours"] | {"aliases.nearest": nearest}
    return parts


def _commonness(bundle: Bundle, lessons: Sequence[Example]) -> np.ndarray:
    """The stored tallies count sources that are not bundled, so they are added to and not made anew."""
    commonness = Commonness.of(bundle)
    for lesson in lessons:
        if lesson.family != NOT_A_DIAGNOSIS:
            commonness.tallies[lesson.family, [ALL_ALIASES, LABELLED]] += 1
    return commonness.packed()
