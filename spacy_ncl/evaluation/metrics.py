"""Measures of Links against accepted codes."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..link import CONFIDENT, NIL, Link
from ..ontology.codes import ICD_SYSTEMS, bare

_BINS = 10
REVIEW_LEVELS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98)


def rank_of(link: Link, accepted: Collection[str]) -> float:
    """The place of the first accepted code among the candidates, from 1; infinite if there is none."""
    spell = bare if link.system in ICD_SYSTEMS else str
    codes = set(map(spell, accepted))
    return next((place for place, each in enumerate(link.candidates, 1) if spell(each.code) in codes), np.inf)


def measure(links: Sequence[Link], accepted: Sequence[Collection[str]]) -> dict[str, Any]:
    """Rows labelled NIL count only towards `nil_abstained`. A measure of no rows is None."""
    pairs = list(zip(links, accepted, strict=True))
    coded = [(link, codes) for link, codes in pairs if NIL not in codes]
    ranks = np.array([rank_of(link, codes) for link, codes in coded])
    right = ranks == 1
    confidences = np.array([link.confidence for link, _ in coded])
    answered = np.array([link.code is not None for link, _ in coded], bool)
    confident = answered & (confidences >= CONFIDENT)
    unflagged = np.array([not link.needs_review for link, _ in coded], bool)
    return {
        "rows": len(pairs),
        "accuracy": _mean(right),
        "category_accuracy": _mean([_in_category(link, codes) for link, codes in coded]),
        "mrr": _mean(1 / ranks),
        "coverage": _mean(np.isfinite(ranks)),
        "answered": _mean(answered),
        "answered_accuracy": _mean(right[answered]),
        "confident": _mean(confident),
        "confident_accuracy": _mean(right[confident]),
        "unflagged": _mean(unflagged),
        "unflagged_accuracy": _mean(right[unflagged]),
        "calibration_error": calibration_error(confidences, right) if coded else None,
        "nil_abstained": _mean([link.code is None for link, codes in pairs if NIL in codes]),
    }


def is_right(links: Sequence[Link], accepted: Sequence[Collection[str]]) -> np.ndarray:
    """Top-1 for each row, with no abstention."""
    return np.array([rank_of(link, codes) == 1 for link, codes in zip(links, accepted, strict=True)], bool)


def review_curve(links: Sequence[Link], accepted: Sequence[Collection[str]]) -> list[dict[str, float | None]]:
    """At each of REVIEW_LEVELS, the share of rows with that confidence or more, and the precision among them."""
    right, confidences = is_right(links, accepted), np.array([link.confidence for link in links])
    return [
        {"confidence": level, "share": _mean(confidences >= level), "precision": _mean(right[confidences >= level])}
        for level in REVIEW_LEVELS
    ]


def paired_difference(right: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The difference in accuracy on the same rows, and the half-width of its 95% interval."""
    differences = right.astype(float) - other
    return float(differences.mean()), float(1.96 * differences.std() / np.sqrt(len(differences)))


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error over ten bins of equal width."""
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def _in_category(link: Link, accepted: Collection[str]) -> bool:
    if link.system not in ICD_SYSTEMS:
        return rank_of(link, accepted) == 1
    category = link.candidates[0].code.split(".")[0] if link.candidates else None
    return category is not None and any(bare(code).startswith(category) for code in accepted)


def _mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None
