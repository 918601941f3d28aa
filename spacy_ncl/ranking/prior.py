"""The prior p(c) of equation 11, from a user's own code counts."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..errors import NclError
from ..model.bundle import Bundle


class CountPrior(NamedTuple):
    counts: Mapping[str, float]
    weight: float
    smoothing: float

    def log_weights(self, bundle: Bundle) -> np.ndarray:
        """By family. Codes of other releases are passed over, as old counts are bound to have some."""
        totals = np.zeros(len(bundle.families))
        found = [(bundle.families.find(code), count) for code, count in self.counts.items()]
        if all(family is None for family, _ in found):
            raise NclError(f"No code in prior.counts belongs to {bundle.ontology.system}; give codes such as N18.5.")
        for family, count in found:
            if family is not None:
                totals[family] += count
        return self.weight * np.log(totals + self.smoothing)


def check_counts(counts: Any) -> None:
    numbers = isinstance(counts, Mapping) and all(isinstance(count, int | float) for count in counts.values())
    if not numbers or not all(0 <= count < math.inf for count in counts.values()):
        raise NclError('The setting prior.counts must give each code a count of 0 or more, such as {"N18.5": 120}.')
