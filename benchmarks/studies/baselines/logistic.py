"""LR+: Tsuruoka's string features, of a concept's title and of its ancestors' titles, over NCL's candidates."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from os.path import commonprefix

import numpy as np
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

from spacy_ncl.candidates.protocol import EMPTY, Proposals
from spacy_ncl.candidates.tfidf import TfIdf
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.text.query import Batch

_NEGATIVES = 20
_BETA = 2
_AFFIX = 3


class ExtendedLogistic:
    def __init__(self, bundle: Bundle, examples: Batch, families: Sequence[int]) -> None:
        self._bundle, self._hasher = bundle, FeatureHasher(1 << 16, input_type="pair")
        self._phase_one = TfIdf(bundle, np.ones(len(bundle.families), bool), aliases=False)
        self._texts = cache(self._texts_of)
        pool = np.column_stack([families, self._phase_one.propose(examples, _NEGATIVES).families])
        pool[:, 1:][pool[:, 1:] == pool[:, :1]] = EMPTY
        labels = (pool != EMPTY).nonzero()[1] == 0
        self._model = LogisticRegression(solver="liblinear", random_state=0).fit(self._matrix(examples, pool), labels)

    def propose(self, batch: Batch, depth: int) -> Proposals:
        pool = self._phase_one.propose(batch, depth).families
        scores = np.full(pool.shape, -np.inf)
        if (pool != EMPTY).any():
            scores[pool != EMPTY] = self._model.decision_function(self._matrix(batch, pool))
        order = (-scores).argsort(1, kind="stable")
        return Proposals(np.take_along_axis(pool, order, 1), np.take_along_axis(scores, order, 1))

    def _matrix(self, batch: Batch, pool: np.ndarray) -> object:
        return self._hasher.transform(
            [
                (f"{where} {name}", value)
                for where, words in self._texts(pool[row, column]).items()
                for name, value in string_features(batch.queries[row].tokens, words)
            ]
            for row, column in np.argwhere(pool != EMPTY)
        )

    def _texts_of(self, family: int) -> dict[str, list[str]]:
        ontology, normalise = self._bundle.ontology, self._bundle.vocabulary.normalise
        own, *ancestors = ontology._lineage_rows(self._bundle.families.rows[family])[: _BETA + 1]
        joined = " ".join(ontology._titles[row] for row in ancestors)
        return {"title": normalise(ontology._titles[own]), "ancestors": normalise(joined)}


def string_features(query: list[str], concept: list[str]) -> Iterator[tuple[str, float]]:
    one, other = " ".join(query), " ".join(concept)
    own, others = set(pairwise(one)), set(pairwise(other))
    yield from ((f"bigram {first}{second}", 1) for first, second in own & others)
    yield "bigram similarity", 2 * len(own & others) / max(len(own) + len(others), 1)
    yield "prefix", len(commonprefix([one[:_AFFIX], other[:_AFFIX]])) / _AFFIX
    yield "suffix", len(commonprefix([one[::-1][:_AFFIX], other[::-1][:_AFFIX]])) / _AFFIX
    yield "same numbers", set(filter(str.isdigit, query)) == set(filter(str.isdigit, concept))
    initials = "".join(word[0] for word in concept)
    yield "acronym", any(len(word) > 1 and word in initials for word in query)
