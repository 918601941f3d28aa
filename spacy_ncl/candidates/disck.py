"""DiscK candidates: a sparse log-linear model over pairs of features, searched by projecting the query."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..bundle import Bundle
from ..ragged import starts_of
from ..storage import Arrays, unpack_json
from ..text.query import Batch
from .disck_features import MATCHES, Feature, Templates
from .inverted import InvertedIndex
from .protocol import Proposals

_QUERIES_AT_ONCE = 16  # Common features list thousands of families, so a whole batch would take much memory.
_WEIGHED_BY_IDF = {"word": "word", "lemma": "lemma", "gram": "gram", "expansion": "word"}


class ConceptFeatures:
    """Every family's features. They are too many to store, so they are made when DiscK is first asked for."""

    def __init__(self, bundle: Bundle) -> None:
        self.templates = Templates(bundle)
        self.ids: dict[Feature, int] = {}
        rows = [
            np.array([self.ids.setdefault(feature, len(self.ids)) for feature in sorted(features)], np.int32)
            for features in self.templates.of_concepts()
        ]
        self.columns = np.concatenate(rows)
        self.starts = starts_of(np.array([len(row) for row in rows]))
        self.frequencies = np.bincount(self.columns)

    def of_query(self, tokens: list[str]) -> dict[Feature, float]:
        """Query features with their weights in [0, 1]."""
        return {feature: self._weight(*feature) for feature in sorted(self.templates.of_query(tokens))}

    def _weight(self, template: str, value: str) -> float:
        if template not in _WEIGHED_BY_IDF:
            return 1.0
        known = self.ids.get((_WEIGHED_BY_IDF[template], value))
        return 1 - math.log(1 if known is None else self.frequencies[known]) / math.log(len(self.starts))


class DiscK:
    def __init__(self, bundle: Bundle, allowed: np.ndarray) -> None:
        self._features = features = bundle.stage(ConceptFeatures)
        learned = unpack_json(bundle["disck"]["weights"])
        self.match_weights: dict[tuple[str, str], float] = dict(zip(MATCHES, learned["matches"], strict=True))
        # A query lemma with a concept lemma that differs from it: the model's own synonyms and antonyms.
        self.pair_weights: dict[str, dict[str, float]] = learned["pairs"]
        families = np.arange(len(allowed), dtype=np.int32).repeat(np.diff(features.starts))
        ones = np.ones(len(allowed), np.int64)
        postings: Arrays = {
            "lengths": features.frequencies,
            "documents": families[features.columns.argsort(kind="stable")],
        }
        self._index = InvertedIndex(postings | {"scales": ones, "family_sizes": ones}, allowed)

    def project(self, tokens: list[str]) -> dict[int, float]:
        """Equation 4: the weight that each concept feature would earn against this query."""
        projected: dict[int, float] = defaultdict(float)
        for feature, weight in self._features.of_query(tokens).items():
            for partner, parameter in self._partners(*feature):
                if partner in self._features.ids:
                    projected[self._features.ids[partner]] += weight * parameter
        return projected

    def propose(self, batch: Batch, depth: int) -> Proposals:
        found = []
        for start in range(0, len(batch), _QUERIES_AT_ONCE):
            projected = [self.project(query.tokens) for query in batch.queries[start : start + _QUERIES_AT_ONCE]]
            rows = np.arange(len(projected)).repeat([len(each) for each in projected])
            features = np.array([feature for each in projected for feature in each], np.int64)
            weights = np.array([weight for each in projected for weight in each.values()])
            found.append(self._index.search(rows, features, weights, (len(projected), depth)))
        return Proposals(*map(np.concatenate, zip(*found, strict=True)))

    def _partners(self, template: str, value: str) -> Iterator[tuple[Feature, float]]:
        for (own, other), parameter in self.match_weights.items():
            if own == template and parameter:
                yield (other, value), parameter
        if template == "lemma":
            yield from ((("lemma", other), weight) for other, weight in self.pair_weights.get(value, {}).items())
