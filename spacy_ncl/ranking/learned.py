"""The final ranker: a small network over the features, then COM-AID where the choice is close."""

import numpy as np

from ..arrays import Arrays
from ..candidates.protocol import EMPTY, Proposals
from ..comaid.scoring import ComAidScorer
from ..model.bundle import Bundle
from ..text.query import Batch
from .confidence import Confidence, calibrate
from .features import FEATURES, Features
from .protocol import Ranking, reweigh, softmax

# Always this many, whatever k is, so that confidence does not move with k.
POOL = 24
# How many candidates COM-AID rescores, and the least ratio of the second's probability to the first's at which it runs.
# Later models store their own.
_FIRST_RELEASE_RESCORING = (4, 0.1)
_MIN_TOP_PROBABILITY = 0.05
_VECTOR = FEATURES.index("vector")


def first_probabilities(weights: Arrays, features: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Before COM-AID. The network says how likely any candidate is; it and the learned vectors share that out."""
    # One small product for each query. The rounding of a single large one could depend on the batch.
    by_query = features[: len(weights["direct"])].transpose(1, 0, 2)
    hidden = weights["hidden"].T @ by_query
    hidden += weights["hidden_bias"][:, None]
    logits = weights["output"] @ np.maximum(hidden, 0, out=hidden) + weights["direct"] @ by_query + weights["bias"]
    probabilities = softmax(np.where(families == EMPTY, -np.inf, logits), none_logit=0.0)
    power, weight = weights["blend"]
    return reweigh(probabilities, weight * features[_VECTOR], power)


def close_calls(
    weights: Arrays, probabilities: np.ndarray, *, every_row: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that COM-AID could change, and the columns of their top candidates."""
    count, close = weights.get("rescoring", _FIRST_RELEASE_RESCORING)
    second, first = np.sort(probabilities, 1)[:, -2:].T
    rows = ((second > close * first) & (first > _MIN_TOP_PROBABILITY) | every_row).nonzero()[0]
    return rows, (-probabilities[rows].round(12)).argsort(1, kind="stable")[:, : int(count)]


def without_comaid(bundle: Bundle) -> Bundle:
    """The same model with no weight on COM-AID's loss, to measure what that adds."""
    return bundle.replace({"ranker": bundle["ranker"] | {"comaid": np.array([1.0, 0.0])}})


class LearnedRanker:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._weights, self._features = bundle, bundle["ranker"], bundle.stage(Features)
        self._confidence = Confidence(self._weights, bundle.vocabulary)
        self.threshold = float(self._weights["threshold"][0])
        # Once a user has fine-tuned COM-AID, it may know better than a margin that was learned without it.
        self._every_row = bool(bundle.meta.get("fine_tuned"))

    def depth(self, k: int) -> int:
        return POOL

    def rank(self, batch: Batch, pool: Proposals) -> Ranking:
        features = self._features(batch, pool.families)
        probabilities = first_probabilities(self._weights, features, pool.families)
        losses = np.full(probabilities.shape, np.nan)
        rows, columns = close_calls(self._weights, probabilities, every_row=self._every_row)
        if len(rows):
            cells = rows[:, None], columns
            concepts = self._bundle.families.rows[pool.families[cells]]
            losses[cells] = self._bundle.stage(ComAidScorer).losses([batch.queries[row].ids for row in rows], concepts)
            power, weight = self._weights["comaid"]
            probabilities[cells] = reweigh(probabilities[cells], -weight * losses[cells], power)
        offsets = self._confidence.offsets(batch, features, probabilities)
        return Ranking(probabilities, losses, offsets, self._confidence.scales(batch, features))

    def calibrate(self, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return calibrate(probabilities, offsets, *self._weights["calibration"])
