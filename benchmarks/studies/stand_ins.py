"""Stages that do nothing, to put in the place of one that is left out."""

from collections.abc import Callable

import numpy as np

from spacy_ncl.candidates.protocol import EMPTY, Proposals
from spacy_ncl.model.bundle import Bundle, default_rewriter
from spacy_ncl.ranking.protocol import Ranking
from spacy_ncl.text.normalise import Normaliser
from spacy_ncl.text.query import Batch
from spacy_ncl.text.rewrite import Rewriter


class KeepOrder:
    """A ranker that leaves the generator's order as it is."""

    threshold = 0.0

    def __init__(self, bundle: Bundle) -> None:
        pass

    def depth(self, k: int) -> int:
        return k

    def rank(self, batch: Batch, pool: Proposals) -> Ranking:
        # Halving, so that no number of later candidates with one code can add up to an earlier one.
        shares = (pool.families != EMPTY) * 0.5 ** np.arange(1, pool.families.shape[1] + 1)
        return Ranking(shares, np.full(shares.shape, np.nan), np.zeros(shares.shape))

    def calibrate(self, probabilities: np.ndarray, support: np.ndarray) -> np.ndarray:
        return probabilities


def rewriter_without(
    *, abbreviations: bool = False, spelling: bool = False, neighbours: bool = False
) -> Callable[[Bundle], Rewriter]:
    def make(bundle: Bundle) -> Rewriter:
        rewriter = default_rewriter(bundle.without("neighbours") if neighbours else bundle)
        if abbreviations:
            rewriter.normalise = Normaliser({})
        if spelling:
            rewriter.correct = lambda word: [word]
        return rewriter

    return make


NO_REWRITING = rewriter_without(spelling=True, neighbours=True)
