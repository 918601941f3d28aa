"""A model's signs of how common each family is. They are stored as the ranker reads them: halved, counts as logs."""

from typing import NamedTuple

import numpy as np

from ...model.bundle import Bundle

# Columns of the tallies. The third counts the lexicon's wordings.
ALL_ALIASES, LABELLED = 0, 1


class Commonness(NamedTuple):
    """By family: its frequency in the lexicon, and the tallies of its aliases."""

    frequencies: np.ndarray
    tallies: np.ndarray

    @classmethod
    def of(cls, bundle: Bundle) -> "Commonness":
        doubled = 2 * bundle["profiles"]["commonness"].astype(np.float64)
        return cls(doubled[:, 0], np.expm1(doubled[:, 1:]))

    def packed(self) -> np.ndarray:
        return (np.column_stack([self.frequencies, np.log1p(self.tallies)]) / 2).astype(np.float16)

    def log_aliases(self) -> np.ndarray:
        return np.log1p(self.tallies[:, ALL_ALIASES]).astype(np.float32)
