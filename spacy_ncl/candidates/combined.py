"""Several generators as one."""

from collections.abc import Sequence

import numpy as np

from ..arrays import first_occurrence
from ..model.bundle import Bundle
from ..text.query import Batch
from .protocol import EMPTY, GeneratorFactory, Proposals


class Combined:
    """Takes from the generators in turn, as their scores are not on one scale. A family keeps its first score."""

    def __init__(self, bundle: Bundle, allowed: np.ndarray, *, generators: Sequence[GeneratorFactory]) -> None:
        self._generators = [make(bundle, allowed) for make in generators]

    def propose(self, batch: Batch, depth: int) -> Proposals:
        proposals = [generator.propose(batch, depth) for generator in self._generators]
        families, scores = (
            np.array(each).transpose(1, 2, 0).reshape(len(batch), -1) for each in zip(*proposals, strict=True)
        )
        rows = np.arange(len(batch))[:, None]
        families[first_occurrence(families) != np.arange(families.shape[1])] = EMPTY
        kept = (families == EMPTY).argsort(1, kind="stable")[:, :depth]
        return Proposals(families[rows, kept], scores[rows, kept])
