"""What a candidate generator is."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..model.bundle import Bundle
from ..text.query import Batch

EMPTY = -1


class Proposals(NamedTuple):
    """One row for each query, best first. A short row ends in EMPTY families."""

    families: np.ndarray
    scores: np.ndarray


class Generator(Protocol):
    def propose(self, batch: Batch, depth: int) -> Proposals:
        """`depth` columns of proposals. A query's row must not depend on the rest of its batch."""


# Takes the model and a mask of the families that may be proposed.
GeneratorFactory = Callable[[Bundle, np.ndarray], Generator]
