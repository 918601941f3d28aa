"""Nearest vectors, found through the centres of their clusters.

Siblings in a code set are alike, so a cluster is a run of neighbouring rows, and finding them takes so little time that
no model stores them. Rows that are unlike their neighbours stay alone, and for those the search is exact.
"""

import numpy as np

from ..arrays import expand, starts_of
from .protocol import EMPTY

# Up to this many vectors, every one is a cluster of its own.
_EXACT_UP_TO = 4096
# Two runs are joined if their rows' cosines with their centre then fall by less than this in all.
_MOST_LOST = 0.4
_ROUNDS = 5
_PROBES_PER_RESULT = 2
_CENTRE_LENGTH = 127
# These sizes keep the work in the processor's cache.
_ROWS_AT_ONCE, _QUERIES_AT_ONCE = 512, 128
_STRIPES = 8


class ClusterIndex:
    """Products of 8-bit integers are exact in float32, so every processor and batch gives the same answer."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors
        if len(vectors) <= _EXACT_UP_TO:
            self._sizes, centres = np.ones(len(vectors), np.int64), vectors
        else:
            parts = (_cluster(vectors[at : at + _ROWS_AT_ONCE]) for at in range(0, len(vectors), _ROWS_AT_ONCE))
            self._sizes, centres = map(np.concatenate, zip(*parts, strict=True))
        # A column for each, which is how BLAS reads them fastest.
        self._centres = centres.T.astype(np.float32, order="C")
        self._starts = starts_of(self._sizes)

    def search(self, queries: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers and products, best first. A query of zeros finds nothing."""
        rows, products = np.full((len(queries), depth), EMPTY), np.zeros((len(queries), depth), np.float32)
        asked = np.flatnonzero(queries.any(1))
        for start in range(0, len(asked), _QUERIES_AT_ONCE):
            chunk = asked[start : start + _QUERIES_AT_ONCE]
            rows[chunk], products[chunk] = self._search(queries[chunk].astype(np.float32), depth)
        return rows, products

    def _search(self, queries: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        owners, clusters = _highest(queries @ self._centres, _PROBES_PER_RESULT * depth)
        sizes = self._sizes[clusters]
        rows = expand(self._starts[clusters], sizes)
        bounds = starts_of(sizes)[owners.searchsorted(np.arange(len(queries) + 1))].tolist()
        products = np.empty(len(rows), np.float32)
        for query, start, end in zip(queries, bounds, bounds[1:], strict=False):
            np.dot(self._vectors.take(rows[start:end], 0).astype(np.float32), query, products[start:end])
        # Product and row in one integer, so that ties go to the first row.
        packed = rows - (products.astype(np.int64) << 32)
        best = np.full((len(queries), depth), EMPTY & 0xFFFFFFFF)
        for found, start, end in zip(best, bounds, bounds[1:], strict=False):
            packed[start:end].sort()
            found[: end - start] = packed[start : min(end, start + depth)]
        return best.astype(np.int32), -(best >> 32)


def _highest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's `count` highest scores, and of a few more."""
    width = scores.shape[1] // _STRIPES
    # A maximum is far cheaper than a selection, and at least `count` scores reach the lowest of `count` maxima.
    maxima = scores[:, : width * _STRIPES].reshape(len(scores), _STRIPES, width).max(1) if width > 4 * count else scores
    least = np.partition(maxima, -count, 1)[:, -count, None] if maxima.shape[1] > count else -np.inf
    return np.divmod(np.flatnonzero(scores >= least), max(scores.shape[1], 1))


def _cluster(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sizes and centres of runs of rows. Each round joins the neighbours that lose least by it."""
    sums, sizes = vectors.astype(np.float64), np.ones(len(vectors), np.int64)
    squares = np.einsum("ij,ij->i", sums, sums)
    limit = _MOST_LOST * np.sqrt(squares.mean())
    for _ in range(_ROUNDS):
        joint = squares[:-1] + squares[1:] + 2 * np.einsum("ij,ij->i", sums[:-1], sums[1:])
        lost = np.sqrt(squares[:-1]) + np.sqrt(squares[1:]) - np.sqrt(joint)
        around = np.pad(lost, 1, constant_values=np.inf)
        joined = np.flatnonzero((lost < limit) & (lost < around[:-2]) & (lost <= around[2:]))
        sums[joined] += sums[joined + 1]
        sizes[joined] += sizes[joined + 1]
        squares[joined] = joint[joined]
        kept = np.delete(np.arange(len(sums)), joined + 1)
        sums, sizes, squares = sums.take(kept, 0), sizes[kept], squares[kept]
    return sizes, np.rint(sums * (_CENTRE_LENGTH / (np.sqrt(squares) + 1e-9))[:, None]).astype(np.int8)
