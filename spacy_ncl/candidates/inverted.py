"""Retrieval through an inverted index."""

import numpy as np

from ..arrays import Arrays, expand, run_starts, starts_of
from .protocol import EMPTY, Proposals

# Row, document and score are packed into one integer: sorting those is the quickest way NumPy has to group,
# and integer sums come out the same in any batch.
_FIELD = 24
_MASK = (1 << _FIELD) - 1
_UNIT = 1 << 14
_ZERO = 1 << (_FIELD - 1)


class InvertedIndex:
    """Documents by feature. A document belongs to one family, and documents are in family order."""

    def __init__(self, arrays: Arrays, allowed: np.ndarray) -> None:
        self._lengths = arrays["lengths"].astype(np.int64)
        self._starts = starts_of(self._lengths)
        self._documents = arrays["documents"]
        self._scales = arrays["scales"].astype(np.float32)
        self._families = np.arange(len(allowed), dtype=np.int32).repeat(arrays["family_sizes"])
        self._allowed = None if allowed.all() else allowed

    def search(self, rows: np.ndarray, features: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> Proposals:
        """Rank families by their best document: its scale times the weights of the features that it has."""
        proposals = Proposals(np.full(shape, EMPTY), np.zeros(shape, np.float32))
        lengths = self._lengths[features]
        documents = self._documents[expand(self._starts[features], lengths)].astype(np.int64)
        if not len(documents):
            return proposals
        packed = (rows << 2 * _FIELD) + np.rint(weights * _UNIT).astype(np.int64) + _ZERO
        packed = packed.repeat(lengths) + (documents << _FIELD)
        packed.sort()
        cells = packed >> _FIELD
        first = run_starts(cells)
        cells = cells[first]
        documents = cells & _MASK
        scores = np.add.reduceat((packed & _MASK) - _ZERO, first).astype(np.float32) * self._scales[documents]

        cells = cells - documents + self._families[documents]
        first = run_starts(cells)
        cells, scores = cells[first], np.maximum.reduceat(scores, first)
        if self._allowed is not None:
            kept = self._allowed[cells & _MASK]
            cells, scores = cells[kept], scores[kept]

        costs = _ZERO - scores.clip(1 - _ZERO, _ZERO).astype(np.int64)
        packed = (cells >> _FIELD << 2 * _FIELD) + (costs << _FIELD) + (cells & _MASK)
        packed.sort()
        bounds = packed.searchsorted(np.arange(shape[0] + 1) << 2 * _FIELD)
        positions = bounds[:-1, None] + np.arange(shape[1])
        filled = positions < bounds[1:, None]
        best = packed[positions[filled]]
        proposals.families[filled] = best & _MASK
        proposals.scores[filled] = (_ZERO - (best >> _FIELD & _MASK)) / _UNIT
        return proposals
