"""The strings that a baseline searches, and the step from scored strings to families."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spacy_ncl.candidates.protocol import EMPTY, Proposals
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.text.cues import mark_negated
from spacy_ncl.text.query import Batch
from spacy_ncl.training.parts.corpus import TrainingExample


class Names(NamedTuple):
    """Of names that tie, the first wins."""

    tokens: list[list[str]]
    families: np.ndarray


def titles(bundle: Bundle) -> Names:
    texts = (bundle.ontology._titles[row] for row in bundle.families.rows)
    return Names([mark_negated(bundle.vocabulary.normalise(text)) for text in texts], np.arange(len(bundle.families)))


def aliases(examples: Iterable[TrainingExample]) -> Names:
    """Everything that COM-AID trains on, from the most trusted down."""
    ordered = sorted(examples, key=lambda example: -example.weight)
    return Names([mark_negated(each.words) for each in ordered], np.array([each.family for each in ordered]))


class NameMatcher:
    """A generator that ranks each family by its best name."""

    names: Names

    def match(self, tokens: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the names that match, and their scores."""
        raise NotImplementedError

    def propose(self, batch: Batch, depth: int) -> Proposals:
        proposals = Proposals(np.full((len(batch), depth), EMPTY), np.zeros((len(batch), depth)))
        for row, query in enumerate(batch.queries):
            matched, scores = self.match(query.tokens)
            order = np.lexsort((matched, -scores))
            families = self.names.families[matched[order]]
            first = np.sort(np.unique(families, return_index=True)[1])[:depth]
            proposals.families[row, : len(first)] = families[first]
            proposals.scores[row, : len(first)] = scores[order][first]
        return proposals


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest scores, in any order."""
    return np.argpartition(-scores, min(count, len(scores) - 1))[:count]
