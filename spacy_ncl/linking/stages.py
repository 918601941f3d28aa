"""The generator and the ranker that a model uses where the settings name none."""

import numpy as np

from ..candidates.combined import Combined
from ..candidates.protocol import Generator, GeneratorFactory
from ..candidates.tfidf import TfIdf
from ..candidates.vectors import LearnedVectors
from ..model.bundle import Bundle
from ..ranking.learned import LearnedRanker
from ..ranking.likelihood import LikelihoodRanker
from ..ranking.protocol import Ranker

GENERATORS: list[GeneratorFactory] = [LearnedVectors, TfIdf]
_RETRIEVAL_WEIGHT = 30.0


def default_generator(bundle: Bundle, allowed: np.ndarray) -> Generator:
    if "ranker" not in bundle:
        # Only the learned ranker can weigh one generator's score against another's.
        return TfIdf(bundle, allowed)
    return Combined(bundle, allowed, generators=GENERATORS)


def default_ranker(bundle: Bundle) -> Ranker:
    if "ranker" in bundle:
        return LearnedRanker(bundle)
    return LikelihoodRanker(bundle, retrieval_weight=_RETRIEVAL_WEIGHT)
