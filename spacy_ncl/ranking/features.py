"""What the final ranker knows about a query and each of its candidates."""

import numpy as np

from ..candidates.protocol import EMPTY
from ..candidates.vectors import VectorSpace
from ..model.bundle import Bundle
from ..ontology.families import MISSING
from ..text.cues import Side
from ..text.query import Batch
from .profiles import ALIAS_FEATURES, CONTEXTS, SOURCE_FEATURES, TERM_FEATURES, Profiles
from .protocol import softmax

_SHARPNESS = 16.0
_SIDE_FEATURES = 6
# Below any feature, for the empty places of a pool.
_LOWEST = -9

_TERM_GAPS = ("in_title", "title_stated", "term_likelihood")
_ALIAS_GAPS = ("trusted_cosine", "contained")
WORD_FEATURES = ("worst_word_gap", "word_gap", "worst_word")

# A model has weights for as many of these as there were when it was fitted, so a new one goes at the end.
FEATURES = (
    *TERM_FEATURES,
    *ALIAS_FEATURES,
    *("vector", "head_vector", "vector_share", "category_share"),
    *("cosine_gap", "vector_gap", "head_vector_gap", "covered_gap"),
    *("frequency", "alias_count", "labelled_count", "lexicon_count"),
    *("side_taken", "side_defaulted", "side_lacking", "side_agrees", "side_differs", "side_unused"),
    *(f"{context}_{where}" for where in ("assumed", "ignored") for context in CONTEXTS),
    *("length", "unknown_words", "corrected_words", "has_tail", "has_history", "not_a_diagnosis"),
    *SOURCE_FEATURES,
    *(f"{name}_gap" for name in _TERM_GAPS + _ALIAS_GAPS),
    *WORD_FEATURES,
)
_GAPPED = [FEATURES.index(name) for name in _TERM_GAPS + _ALIAS_GAPS]


class Features:
    def __init__(self, bundle: Bundle) -> None:
        self._profiles, self._space = bundle.stage(Profiles), bundle.stage(VectorSpace)
        self._arrays, families = self._profiles.arrays, bundle.families
        self._categories = self._arrays["categories"]
        self._commonness = self._arrays["commonness"].astype(np.float32).T.copy()
        # For each family and stated side, the side features as bits.
        side, title = np.arange(len(Side)), self._arrays["title_side"][:, None]
        sided, lacking = families.sided[:, None], families.forms == MISSING
        flags = [sided & (side > 0), sided & (side == 0), lacking]
        flags += [~sided & (title > 0) & (title == side), ~sided & (title > 0) & (title != side)]
        category_has_sides = np.bincount(self._categories, families.sided)[self._categories, None] > 0
        flags.append(~sided & (title == 0) & (side > 0) & category_has_sides)
        self._side_bits = np.packbits(flags, 0, bitorder="little")[0]

    def __call__(self, batch: Batch, pool: np.ndarray) -> np.ndarray:
        """FEATURES, each shaped like the pool."""
        filled, pool = pool != EMPTY, np.maximum(pool, 0)
        match = self._profiles.match(batch, pool)
        terms = match.term_features()
        aliases, sources = np.split(match.alias_features(), [len(ALIAS_FEATURES)])
        matched = np.concatenate([terms, aliases])

        cosines = self._space.cosines(batch, np.concatenate([pool, pool[:, :1] * 0 - 1], 1)).astype(np.float64)
        vector, head_vector, not_a_diagnosis = cosines[:, :-1, 0], cosines[:, :-1, 1], cosines[:, -1, 0]
        share = softmax(np.where(filled, _SHARPNESS * vector, -np.inf))
        categories = self._categories[pool]
        category_share = ((categories[:, :, None] == categories[:, None]) @ share[..., None])[..., 0]
        scores = np.array([aliases[0], 2 * vector, 2 * head_vector, terms[0]])
        gaps = scores - (scores * filled).max(2, keepdims=True)

        stated = np.bitwise_or.reduceat(self._arrays["word_contexts"][batch.ids], batch.starts)[:, None]
        assumed = self._arrays["family_contexts"][pool]
        bits = self._side_bits[pool, batch.sides[:, None]].astype(np.int64)
        bits |= (assumed & ~stated).astype(np.int64) << _SIDE_FEATURES | (stated & ~assumed).astype(
            np.int64
        ) << _SIDE_FEATURES + len(CONTEXTS)
        flags = np.unpackbits(bits.astype("<i8")[None].view(np.uint8).reshape(*pool.shape, 8), 2, bitorder="little")

        of_query = np.array(
            [
                np.log(batch.lengths) / 2,
                np.add.reduceat(batch.ids < 0, batch.starts) / batch.lengths,
                np.array([query.corrections for query in batch.queries]) / batch.lengths,
                batch.head_lengths < batch.lengths,
                [bool(query.history) for query in batch.queries],
                2 * not_a_diagnosis,
            ]
        )
        return np.concatenate(
            [
                matched,
                [2 * vector, 2 * head_vector, share, category_share],
                gaps,
                self._commonness[:, pool],
                flags.transpose(2, 0, 1)[: _SIDE_FEATURES + 2 * len(CONTEXTS)],
                of_query[..., None].repeat(pool.shape[1], 2),
                sources,
                matched[_GAPPED] - np.where(filled, matched[_GAPPED], _LOWEST).max(2, keepdims=True),
                self._word_features(batch, pool, filled),
            ]
        )

    def _word_features(self, batch: Batch, pool: np.ndarray, filled: np.ndarray) -> np.ndarray:
        """WORD_FEATURES: how well each word fits alone, since a sum of vectors can hide one that does not."""
        cosines, is_term = self._space.word_cosines(batch, pool)
        best = np.where(filled[:, None], cosines, -np.inf).max(2, keepdims=True)
        gaps = (best - cosines).clip(0) * is_term[..., None]
        worst = cosines.min(1, initial=self._space.unit, where=is_term[..., None])
        mean_gap = gaps.sum(1, dtype=np.float64) / is_term.sum(1, keepdims=True).clip(1)
        return np.array([gaps.max(1), mean_gap, worst]) * (2 / self._space.unit)
