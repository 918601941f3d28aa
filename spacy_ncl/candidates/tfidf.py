"""TF-IDF candidates: phase I of the COM-AID paper."""

import numpy as np

from ..arrays import section
from ..model.bundle import Bundle
from ..text.query import Batch
from .inverted import InvertedIndex
from .protocol import Proposals


class TfIdf:
    """The cosine between a query and a family's title, or the nearest of its aliases."""

    def __init__(self, bundle: Bundle, allowed: np.ndarray, *, aliases: bool = True) -> None:
        arrays = section("aliases" if aliases else "titles", bundle["tfidf"])
        self._idf = arrays["idf"].astype(np.float64)
        self._index = InvertedIndex(arrays, allowed)

    def propose(self, batch: Batch, depth: int) -> Proposals:
        rows, terms, *_ = batch.terms
        squares = self._idf[terms] ** 2
        norms = np.sqrt(np.bincount(rows, squares, len(batch))) + 1e-9
        return self._index.search(rows, terms, squares / norms[rows], (len(batch), depth))
