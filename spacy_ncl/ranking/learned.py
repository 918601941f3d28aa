"""The final ranker: a small network over the features, then COM-AID where the choice is close."""

import numpy as np

from ..arrays import Arrays
from ..candidates.protocol import EMPTY, Proposals
from ..comaid.scoring import ComAidScorer
from ..model.bundle import Bundle
from ..text.query import Batch
from .features import FEATURES, Features
from .protocol import Ranking, reweigh, softmax

_CALIBRATION_COLUMNS = [FEATURES.index(name) for name in ("vector", "in_titles", "details_stated", "not_a_diagnosis")]
_EXACT, _FREQUENCY = FEATURES.index("exact"), FEATURES.index("frequency")
_COMMONEST = 2.5
_FRAGMENT_PENALTY = 1.0
# Always this many, whatever k is, so that confidence does not move with k.
POOL = 24
# COM-AID rescores this many, unless the runner-up has less than CLOSE of the top candidate's probability.
RESCORED = 4
CLOSE = 0.1
_MIN_TOP_PROBABILITY = 0.05
_VECTOR = FEATURES.index("vector")


def calibration_features(features: np.ndarray) -> np.ndarray:
    """Calibration inputs besides the top probability. The last marks an exact alias of a very common code."""
    is_everyday = features[_EXACT] * (features[_FREQUENCY] >= _COMMONEST)
    return np.concatenate([features[_CALIBRATION_COLUMNS], is_everyday[None]])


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
    probabilities: np.ndarray, offsets: np.ndarray, slope: float, intercept: float, ceiling: float
) -> np.ndarray:
    """Platt scaling of the top probability, with a logit offset per row. The others shrink to stay below it."""
    best = np.minimum(np.maximum(probabilities[:, :1], 1e-9), 1 - 1e-9)
    scaled = ceiling / (1 + np.exp(-slope * logit(best) - offsets[:, None] - intercept))
    confidences = probabilities * np.minimum(np.minimum(scaled / best, (1 - scaled) / (1 - best)), 1)
    confidences[:, :1] = scaled * (probabilities[:, :1] > 0)
    return confidences


def first_probabilities(weights: Arrays, features: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Before COM-AID. The network says how likely any candidate is; it and the learned vectors share that out."""
    # One small product for each query. A single large one would wake BLAS's threads to compete with torch's.
    by_query = features.transpose(1, 0, 2)
    hidden = weights["hidden"].T @ by_query
    hidden += weights["hidden_bias"][:, None]
    logits = weights["output"] @ np.maximum(hidden, 0, out=hidden) + weights["direct"] @ by_query + weights["bias"]
    probabilities = softmax(np.where(families == EMPTY, -np.inf, logits), none_logit=0.0)
    power, weight = weights["blend"]
    return reweigh(probabilities, weight * features[_VECTOR], power)


def close_calls(probabilities: np.ndarray, *, every_row: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The rows that COM-AID could change, and the columns of their top candidates."""
    second, first = np.sort(probabilities, 1)[:, -2:].T
    rows = ((second > CLOSE * first) & (first > _MIN_TOP_PROBABILITY) | every_row).nonzero()[0]
    return rows, (-probabilities[rows].round(12)).argsort(1, kind="stable")[:, :RESCORED]


class LearnedRanker:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._weights, self._features = bundle, bundle["ranker"], bundle.stage(Features)
        self.threshold = float(self._weights["threshold"][0])
        # Once a user has fine-tuned COM-AID, it may know better than a margin that was learned without it.
        self._every_row = bool(bundle.meta.get("fine_tuned"))

    def depth(self, k: int) -> int:
        return POOL

    def rank(self, batch: Batch, pool: Proposals) -> Ranking:
        features = self._features(batch, pool.families)
        probabilities = first_probabilities(self._weights, features, pool.families)
        losses = np.full(probabilities.shape, np.nan)
        rows, columns = close_calls(probabilities, every_row=self._every_row)
        if len(rows):
            cells = rows[:, None], columns
            concepts = self._bundle.families.rows[pool.families[cells]]
            losses[cells] = self._bundle.stage(ComAidScorer).losses([batch.queries[row].ids for row in rows], concepts)
            power, weight = self._weights["comaid"]
            probabilities[cells] = reweigh(probabilities[cells], -weight * losses[cells], power)
        offsets = (calibration_features(features) * self._weights["evidence"][:, None, None]).sum(0)
        return Ranking(probabilities, losses, offsets - fragment_penalty(batch, features))

    def calibrate(self, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return calibrate(probabilities, offsets, *self._weights["calibration"])
