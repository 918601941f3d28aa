"""What the learned vectors are sums of. Training and linking must agree on it."""

from zlib import crc32

import numpy as np

from ..text.cues import NEGATED

# A cause or circumstance counts for less than the condition that it follows.
TAIL_WEIGHT = 0.7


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
