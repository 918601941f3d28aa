"""From the best code's probability to a confidence: Platt scaling, with a few features of that code beside it."""

import numpy as np

from ..text.query import Batch
from .features import FEATURES

_PLAIN = [FEATURES.index(name) for name in ("vector", "in_titles", "details_stated", "not_a_diagnosis")]
_EXACT, _FREQUENCY = FEATURES.index("exact"), FEATURES.index("frequency")
_COMMONEST = 2.5
_FRAGMENT_PENALTY = 1.0


def evidence(features: np.ndarray) -> np.ndarray:
    """What bears on whether a leader is right, beyond its lead. The last says that it is a very common code's alias."""
    is_everyday = features[_EXACT] * (features[_FREQUENCY] >= _COMMONEST)
    return np.concatenate([features[_PLAIN], is_everyday[None]])


def fragment_penalty(batch: Batch, features: np.ndarray) -> np.ndarray:
    """For a lone, well-spelt word that is only part of some alias, such as "thought" or "size".

    It is set and not fitted: in labelled files such a word is always a diagnosis, and in real input it seldom is.
    """
    is_lone = (batch.lengths == 1) & (batch.ids[batch.starts] >= 0) & [not each.corrections for each in batch.queries]
    return _FRAGMENT_PENALTY * (is_lone & ~features[_EXACT].any(1))[:, None]


def logit(probabilities: np.ndarray) -> np.ndarray:
    bounded = np.minimum(np.maximum(probabilities, 1e-6), 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def calibrate(
    probabilities: np.ndarray, support: np.ndarray, slope: float, intercept: float, ceiling: float
) -> np.ndarray:
    """`support` is each leader's weighed evidence. The others shrink if they must, to stay below it and within 1."""
    best = np.minimum(np.maximum(probabilities[:, :1], 1e-9), 1 - 1e-9)
    scaled = ceiling / (1 + np.exp(-slope * logit(best) - support[:, None] - intercept))
    confidences = probabilities * np.minimum(np.minimum(scaled / best, (1 - scaled) / (1 - best)), 1)
    confidences[:, :1] = scaled * (probabilities[:, :1] > 0)
    return confidences
