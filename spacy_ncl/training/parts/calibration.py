"""Fits confidence to whether a code is acceptable, from labels that reject some acceptable codes."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# The weight of the squared distance from the starting calibration, against the log-likelihood of one row.
_RIDGE = 1.0
_SLOPE_BOUNDS = (0.3, 3.0)


class Calibration(NamedTuple):
    slope: float
    intercept: float
    # A weight for each of OFFSET_FEATURES.
    offsets: np.ndarray


def label_noise(right: np.ndarray, acceptable_errors: float) -> float:
    """The share of acceptable answers that a set's labels reject, given the share of its errors that are acceptable."""
    rejected = acceptable_errors * (~right).sum()
    return float(rejected / max(rejected + right.sum(), 1))


def fit_calibration(
    logits: np.ndarray,
    features: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    start: Calibration,
) -> Calibration:
    """Maximum likelihood under P(the label agrees) = confidence * (1 - noise).

    It stays near `start` where the rows say little, so that a small or one-sided set gives a sound fit.
    """
    centre = np.average(features, 0, weights)
    inputs = np.column_stack([logits, np.ones(len(logits)), features - centre])
    first = np.array([start.slope, start.intercept + start.offsets @ centre, *start.offsets])

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        confidence = expit(inputs @ parameters).clip(1e-12, 1 - 1e-12)
        agrees, drift = confidence * (1 - noise), parameters - first
        loss = -weights @ np.log(np.where(right, agrees, 1 - agrees)) + _RIDGE * drift @ drift
        by_logit = (1 - confidence) * np.where(right, -1, agrees / (1 - agrees))
        return loss, (weights * by_logit) @ inputs + 2 * _RIDGE * drift

    bounds = [_SLOPE_BOUNDS] + [(None, None)] * (len(first) - 1)
    slope, intercept, *offsets = minimize(cost, first, jac=True, bounds=bounds).x
    return Calibration(slope, intercept - np.dot(offsets, centre), np.array(offsets))
