"""Confidence: the chance that a careful coder would accept the top code for the wording.

It is the ranker's top probability after Platt scaling, with a fitted offset from that candidate's features, and then
discounted where the wording itself may have been misread.
"""

import numpy as np

from ..arrays import Arrays, unpack_lines
from ..text.query import Batch
from ..text.vocabulary import Vocabulary
from .features import FEATURES, WORD_FEATURES
from .profiles import SOURCE_FEATURES

# Earlier models have weights for only the first five or eight.
OFFSET_FEATURES = (
    *("vector", "in_titles", "details_stated", "not_a_diagnosis", "common_alias"),
    *("exact", "unambiguous_alias", "any_candidate"),
    *SOURCE_FEATURES,
    *WORD_FEATURES,
)
_COPIED = [FEATURES.index(name) for name in OFFSET_FEATURES[:4]]
_LATER = [FEATURES.index(name) for name in SOURCE_FEATURES + WORD_FEATURES]
_TRUSTED = FEATURES.index("trusted_cosine")
_EXACT, _FREQUENCY = FEATURES.index("exact"), FEATURES.index("frequency")
_UNKNOWN, _CORRECTED = FEATURES.index("unknown_words"), FEATURES.index("corrected_words")
_COMMONEST = 2.5
_SAME_TERMS = 0.998
_FRAGMENT_PENALTY = 1.0
# What confidence loses if all of a mention's words are of that kind. These are set and not fitted: a labelled file
# gives "MS" one meaning and a misspelling its intended code, so it cannot show how often such a reading is wrong.
_AMBIGUOUS_DISCOUNT, _UNKNOWN_DISCOUNT, _CORRECTED_DISCOUNT = 0.3, 0.3, 0.15


def logit(probabilities: np.ndarray) -> np.ndarray:
    bounded = np.minimum(np.maximum(probabilities, 1e-6), 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def offset_features(features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """OFFSET_FEATURES, each shaped like the pool.

    An unambiguous alias is a title, inclusion term or lexicon entry, spelt as given, that no other candidate has.
    """
    exact, as_given = features[_EXACT], (features[_UNKNOWN] == 0) & (features[_CORRECTED] == 0)
    common_alias = exact * (features[_FREQUENCY] >= _COMMONEST)
    unambiguous = (features[_TRUSTED] > _SAME_TERMS) & as_given & (exact.sum(1, keepdims=True) == 1)
    any_candidate = np.broadcast_to(logit(probabilities.sum(1, keepdims=True)) / 4, exact.shape)
    return np.concatenate([features[_COPIED], [common_alias, exact, unambiguous, any_candidate], features[_LATER]])


def offset_weights(ranker: Arrays) -> np.ndarray:
    return np.pad(ranker["evidence"], (0, len(OFFSET_FEATURES) - len(ranker["evidence"])))


def calibrate(
    probabilities: np.ndarray, offsets: np.ndarray, slope: float, intercept: float, ceiling: float
) -> np.ndarray:
    """Platt scaling of the top probability, with a logit offset per row. The others shrink to stay below it."""
    best = np.minimum(np.maximum(probabilities[:, :1], 1e-9), 1 - 1e-9)
    scaled = ceiling / (1 + np.exp(-slope * logit(best) - offsets[:, None] - intercept))
    confidences = probabilities * np.minimum(np.minimum(scaled / best, (1 - scaled) / (1 - best)), 1)
    confidences[:, :1] = scaled * (probabilities[:, :1] > 0)
    return confidences


class Confidence:
    """The terms of a model's confidence that come from features and words."""

    def __init__(self, ranker: Arrays, vocabulary: Vocabulary) -> None:
        self._weights = offset_weights(ranker)
        # Only a model that was calibrated with the discounts has this list.
        self._has_discounts = "ambiguous" in ranker
        # One longer than the vocabulary, so that an unknown word indexes a place of its own.
        self._is_ambiguous = np.zeros(len(vocabulary) + 1, bool)
        if self._has_discounts:
            self._is_ambiguous[vocabulary.encode(unpack_lines(ranker["ambiguous"]))] = True
            self._is_ambiguous[-1] = False

    def offsets(self, batch: Batch, features: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """What each candidate would add to the logit of the confidence, if it came first."""
        fitted = (offset_features(features, probabilities) * self._weights[:, None, None]).sum(0)
        return fitted - _FRAGMENT_PENALTY * _is_fragment(batch, features)[:, None]

    def scales(self, batch: Batch, features: np.ndarray) -> np.ndarray:
        """For each query, what is left of its confidence after the discounts."""
        if not self._has_discounts:
            return np.ones(len(batch))
        ambiguous = np.add.reduceat(self._is_ambiguous[batch.ids], batch.starts) / batch.lengths
        # More words settle the sense, and so does one that makes an alias, as in "severe AS".
        ambiguous *= (batch.lengths == 1) | (batch.lengths == 2) & ~features[_EXACT].any(1)
        unknown, corrected = features[_UNKNOWN, :, 0], np.minimum(features[_CORRECTED, :, 0], 1)
        return 1 - _AMBIGUOUS_DISCOUNT * ambiguous - _UNKNOWN_DISCOUNT * unknown - _CORRECTED_DISCOUNT * corrected


def _is_fragment(batch: Batch, features: np.ndarray) -> np.ndarray:
    """A lone, well-spelt word that is only part of some alias, such as "thought" or "size".

    Its penalty is set and not fitted: in labelled files such a word is always a diagnosis, and in real input seldom.
    """
    is_lone = (batch.lengths == 1) & (batch.ids[batch.starts] >= 0) & [not each.corrections for each in batch.queries]
    return is_lone & ~features[_EXACT].any(1)
