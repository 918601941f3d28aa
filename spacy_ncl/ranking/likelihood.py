"""The paper's ranking, by p(q|c), optionally mixed with the generator's score."""

import numpy as np

from ..candidates.protocol import EMPTY, Proposals
from ..comaid.scoring import ComAidScorer, SharedWords
from ..model.bundle import Bundle
from ..text.query import Batch
from .protocol import Ranking, softmax


class LikelihoodRanker:
    """Its confidences are shares of the k candidates' likelihood, and are not calibrated."""

    threshold = 0.0

    def __init__(self, bundle: Bundle, *, shared_words: SharedWords = "keep", retrieval_weight: float = 0.0) -> None:
        self._scorer, self._rows = bundle.stage(ComAidScorer), bundle.families.rows
        self._shared_words, self._retrieval_weight = shared_words, retrieval_weight

    def depth(self, k: int) -> int:
        return k

    def rank(self, batch: Batch, pool: Proposals) -> Ranking:
        queries = [query.concept_ids for query in batch.queries]
        losses = self._scorer.losses(queries, self._rows[pool.families], self._shared_words)
        logits = self._retrieval_weight * pool.scores - losses
        return Ranking(softmax(np.where(pool.families == EMPTY, -np.inf, logits)), losses, np.zeros(losses.shape))

    def calibrate(self, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return probabilities
