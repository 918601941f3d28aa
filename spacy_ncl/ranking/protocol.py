"""What a ranker is, and the arithmetic on its probabilities."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import first_occurrence
from ..candidates.protocol import EMPTY, Proposals
from ..model.bundle import Bundle
from ..text.query import Batch


class Ranking(NamedTuple):
    """Shaped like the pool. A row's probabilities may sum to less than 1: the rest is for "none of these"."""

    probabilities: np.ndarray
    # COM-AID's losses, NaN where it did not run.
    losses: np.ndarray
    # What each candidate would add to the logit of the confidence, if it came first.
    offsets: np.ndarray
    # For each query, a factor on its confidences: the chance that its words were read rightly.
    scales: np.ndarray | float = 1.0


class Ranker(Protocol):
    # The confidence below which the linker abstains, unless the user sets another.
    threshold: float

    def depth(self, k: int) -> int:
        """How many candidates it ranks."""

    def rank(self, batch: Batch, pool: Proposals) -> Ranking: ...

    def calibrate(self, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Confidences, from the probabilities of distinct codes in falling order and the first one's offset."""


RankerFactory = Callable[[Bundle], Ranker]


def softmax(logits: np.ndarray, *, none_logit: float = -np.inf) -> np.ndarray:
    """By row. A row of nothing but -inf gives zeros."""
    top = np.maximum(logits.max(1, keepdims=True), max(none_logit, -1e30))
    weights = np.exp(logits - top)
    return weights / (weights.sum(1, keepdims=True) + np.exp(none_logit - top) + 1e-300)


def reweigh(probabilities: np.ndarray, log_weights: np.ndarray, power: float = 1.0) -> np.ndarray:
    """Shifts probability among a row's candidates and keeps its total."""
    logits = power * np.log(probabilities + 1e-300) + log_weights
    return softmax(np.where(probabilities > 0, logits, -np.inf)) * probabilities.sum(1, keepdims=True)


def merge_answers(answers: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Adds up families that come to one code, as breast cancers do after "history of". Also gives the new order."""
    first = first_occurrence(answers)
    cells = np.arange(len(answers))[:, None] * answers.shape[1] + first
    answers = np.where(first == np.arange(answers.shape[1]), answers, EMPTY)
    merged = np.bincount(cells.ravel(), probabilities.ravel(), answers.size).reshape(answers.shape) * (answers != EMPTY)
    return answers, merged, np.where(answers == EMPTY, 1, -merged.round(12)).argsort(1, kind="stable")
