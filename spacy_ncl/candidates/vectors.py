"""Candidates by learned vectors: a mention is a sum of word, character and word-pair embeddings."""

from zlib import crc32

import numpy as np

from ..arrays import look_up, starts_of, sum_runs
from ..model.bundle import Bundle
from ..text.cues import NEGATED
from ..text.query import Batch
from .clusters import ClusterIndex
from .protocol import EMPTY, Proposals

# A cause or circumstance counts for less than the condition that it follows.
TAIL_WEIGHT = 0.7
# A unit vector's components stay well within this share of its length, so 8 bits can be spent on that range alone.
_COMPONENT_SIGMAS = 4.5
_MOST_TERMS = 10


def gram_buckets(word: str, buckets: int) -> list[int]:
    """A word's character 3- and 5-grams, hashed. A negated word has none, or it would look like its opposite."""
    if word.startswith(NEGATED):
        return []
    marked = f"<{word[:40]}>".encode(errors="replace")
    return [crc32(marked[start : start + n]) % buckets for n in (3, 5) for start in range(len(marked) - n + 1)]


def gram_weight(count: int) -> float:
    return max(count, 1) ** -0.75


def term_pairs(terms: np.ndarray, rows: np.ndarray, term_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A key for each pair of neighbouring terms, in either order, and the position of its second token."""
    kept = (terms >= 0).nonzero()[0]
    first, second = kept[:-1], kept[1:]
    together = rows[first] == rows[second]
    one, other = terms[first[together]].astype(np.int64), terms[second[together]].astype(np.int64)
    return np.minimum(one, other) * term_count + np.maximum(one, other), second[together]


def unit_scale(width: int) -> float:
    return 127 / min(1.0, _COMPONENT_SIGMAS / width**0.5)


def quantise_unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.sqrt((vectors * vectors).sum(-1, keepdims=True)) + 1e-9
    return np.rint(vectors * (unit_scale(vectors.shape[-1]) / norms)).clip(-127, 127).astype(np.int8)


class VectorSpace:
    def __init__(self, bundle: Bundle) -> None:
        self._arrays = bundle["vectors"]
        self._vocabulary = bundle.vocabulary
        # One row for each family, and then one for text that is no diagnosis.
        self.concepts = self._arrays["concepts"]
        self.unit = unit_scale(self.concepts.shape[1]) ** 2

    def encode(self, batch: Batch) -> np.ndarray:
        """The vectors of the whole queries, and those of their heads."""
        if batch.vectors is None:
            tokens = self._words(batch).copy()
            keys, positions = term_pairs(self._vocabulary.terms[batch.ids], batch.rows, self._vocabulary.term_count)
            pairs, known = look_up(self._arrays["pair_keys"], keys)
            tokens[positions[known]] += self.rows("pairs", pairs[known])
            head = sum_runs(tokens, batch.starts, batch.head_lengths)
            tail = sum_runs(tokens, batch.starts + batch.head_lengths, batch.lengths - batch.head_lengths)
            batch.vectors = quantise_unit(np.array([head + TAIL_WEIGHT * tail, head], np.float32))
        return batch.vectors

    def cosines(self, batch: Batch, families: np.ndarray) -> np.ndarray:
        """Shaped (query, family, whole or head)."""
        queries = self.encode(batch).astype(np.float32).transpose(1, 2, 0)
        return self.concepts[families].astype(np.float32) @ queries / self.unit

    def word_cosines(self, batch: Batch, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each query's first terms, shaped (query, term, family) and times `unit`. Also which places hold a term."""
        kept = ((self._vocabulary.terms[batch.ids] >= 0) | (batch.ids < 0)).nonzero()[0]
        counts = np.bincount(batch.rows[kept], minlength=len(batch))
        places = np.arange(min(max(counts.max(), 1), _MOST_TERMS))
        positions = np.append(kept, 0).take(starts_of(counts)[:-1, None] + places, mode="clip")
        # Whole numbers, so that the products are exact whatever the batch.
        words = quantise_unit(self._words(batch))[positions].astype(np.float32)
        return words @ self.concepts[families].astype(np.float32).transpose(0, 2, 1), places < counts[:, None]

    def _words(self, batch: Batch) -> np.ndarray:
        if batch.word_vectors is None:
            vectors = self.rows("words", batch.ids)
            unknown = ((batch.ids < 0) | (batch.ids >= len(self._arrays["words"]))).nonzero()[0]
            for position, row in zip(unknown.tolist(), batch.rows[unknown].tolist(), strict=True):
                vectors[position] = self.spell(batch.queries[row].tokens[position - batch.starts[row]])
            batch.word_vectors = vectors
        return batch.word_vectors

    def spell(self, word: str) -> np.ndarray:
        """The vector of an unknown word, from its letters."""
        buckets = np.array(gram_buckets(word, len(self._arrays["grams"])), np.int64)
        return self.rows("grams", buckets).sum(0) * gram_weight(len(buckets))

    def rows(self, table: str, rows: np.ndarray) -> np.ndarray:
        scales = self._arrays[f"{table}.scales"].take(rows, mode="clip").astype(np.float32)
        return self._arrays[table].take(rows, axis=0, mode="clip") * scales[:, None]


class LearnedVectors:
    def __init__(self, bundle: Bundle, allowed: np.ndarray) -> None:
        self._space = bundle.stage(VectorSpace)
        self._families = np.append(allowed.nonzero()[0], EMPTY)
        self._neighbours = bundle.stage(_index) if allowed.all() else ClusterIndex(self._space.concepts[:-1][allowed])

    def propose(self, batch: Batch, depth: int) -> Proposals:
        queries = self._space.encode(batch)[0]
        rows, products = self._neighbours.search(queries, depth)
        return Proposals(self._families[rows], products / self._space.unit)


def _index(bundle: Bundle) -> ClusterIndex:
    return ClusterIndex(bundle.stage(VectorSpace).concepts[:-1])
