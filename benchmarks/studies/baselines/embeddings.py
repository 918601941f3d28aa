"""Baselines from gensim."""

import numpy as np
from gensim.models import Doc2Vec, KeyedVectors
from gensim.models.doc2vec import TaggedDocument

from spacy_ncl.text.vocabulary import Vocabulary

from .names import NameMatcher, Names, best

# The COM-AID paper's best widths.
WMD_WIDTH = 50
_DOC2VEC_WIDTH = 90
_PREFETCHED = 40
_INFERENCE_EPOCHS = 50


class WordMovers(NameMatcher):
    """Word Mover's Distance to the names whose centroids are nearest, which is its authors' own short cut."""

    def __init__(self, names: Names, vocabulary: Vocabulary, embeddings: np.ndarray) -> None:
        self.names, self._vectors = names, KeyedVectors(embeddings.shape[1])
        seen = np.flatnonzero(embeddings.any(1))
        self._vectors.add_vectors([vocabulary.words[each] for each in seen], embeddings[seen])
        self._units = self._vectors.get_normed_vectors()
        self._centroids = np.array([self._centroid(tokens) for tokens in names.tokens])
        self._squares = (self._centroids**2).sum(1)

    def match(self, tokens: list[str]) -> tuple[np.ndarray, np.ndarray]:
        near = best(2 * (self._centroids @ self._centroid(tokens)) - self._squares, _PREFETCHED)
        distances = np.array([self._distance(tokens, self.names.tokens[each]) for each in near])
        return near[np.isfinite(distances)], -distances[np.isfinite(distances)].round(6)

    def _distance(self, one: list[str], other: list[str]) -> float:
        one, other = self._known(one), self._known(other)
        return self._vectors.wmdistance(one, other) if one and other else np.inf

    def _centroid(self, tokens: list[str]) -> np.ndarray:
        rows = [self._vectors.key_to_index[token] for token in self._known(tokens)]
        return self._units[rows].sum(0) / max(len(rows), 1)

    def _known(self, tokens: list[str]) -> list[str]:
        return [token for token in tokens if token in self._vectors.key_to_index]


class ParagraphVectors(NameMatcher):
    """One Doc2Vec vector for each family, learned from all its names, against the query's inferred vector."""

    def __init__(self, names: Names, epochs: int, seed: int) -> None:
        order = np.random.default_rng(seed).permutation(len(names.tokens))
        documents = [TaggedDocument(names.tokens[each], [str(names.families[each])]) for each in order]
        self._model = Doc2Vec(
            documents, dm=0, vector_size=_DOC2VEC_WIDTH, min_count=1, sample=0, epochs=epochs, seed=seed, workers=1
        )
        self._units = self._model.dv.get_normed_vectors()
        self.names = Names([], np.array(self._model.dv.index_to_key, int))

    def match(self, tokens: list[str]) -> tuple[np.ndarray, np.ndarray]:
        scores = self._units @ self._model.infer_vector(tokens, epochs=_INFERENCE_EPOCHS)
        near = best(scores, _PREFETCHED)
        return near, scores[near]
