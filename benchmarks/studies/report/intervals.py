"""Bootstrap intervals, and the measures that they are taken of."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import wilcoxon

from spacy_ncl.arrays import Arrays

from ..rows import Rows

_RESAMPLES = 2000
Measure = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "-"
        value, low, high = (format(each, spec or ".3f") for each in self)
        return f"{value} ({low}, {high})"


def bootstrap(values: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """The mean of the values that are not NaN. Values of one cluster are drawn together."""
    kept = ~np.isnan(values)
    if not kept.any():
        return Estimate(np.nan, np.nan, np.nan)
    clusters = np.unique((np.arange(len(values)) if clusters is None else clusters)[kept], return_inverse=True)[1]
    sums, counts = np.bincount(clusters, values[kept]), np.bincount(clusters)
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    return Estimate(values[kept].mean(), *np.quantile(sums[drawn].sum(1) / counts[drawn].sum(1), [0.025, 0.975]))


def coverage(ranks: np.ndarray, depth: float = np.inf) -> np.ndarray:
    return np.where(np.isnan(ranks), np.nan, np.isfinite(ranks) & (ranks <= depth))


def reciprocal_rank(ranks: np.ndarray, depth: float = np.inf) -> np.ndarray:
    return coverage(ranks, depth) / ranks


accuracy = partial(coverage, depth=1)


class Figures:
    """Measures of the results on one code system's rows. They are of the pooled test rows unless `where` is given."""

    def __init__(self, results: Arrays, rows: Rows) -> None:
        self.results, self.rows = results, rows

    def of(self, name: str, measure: Measure = accuracy, where: np.ndarray | None = None) -> Estimate:
        return self._estimate(measure(self.results[name]), where)

    def gain(self, name: str, over: str, measure: Measure = accuracy) -> Estimate:
        """Paired: on the rows that both have."""
        return self._estimate(measure(self.results[name]) - measure(self.results[over]))

    def on_dev(self, name: str, measure: Measure = accuracy) -> float:
        return self.of(name, measure, ~self.rows.test).value

    def best_on_dev(self, names: list[str], measure: Measure = accuracy) -> str:
        return max(names, key=lambda name: self.on_dev(name, measure))

    def wilcoxon(self, name: str, other: str, measure: Measure) -> float:
        differences = (measure(self.results[name]) - measure(self.results[other]))[self.rows.test]
        return float(wilcoxon(differences).pvalue) if differences.any() else 1.0

    def _estimate(self, values: np.ndarray, where: np.ndarray | None = None) -> Estimate:
        return bootstrap(np.where(self.rows.test if where is None else where, values, np.nan), self.rows.clusters)
