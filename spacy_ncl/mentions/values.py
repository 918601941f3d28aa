"""Measurements that have a code for each value: the body mass index."""

import re
from collections.abc import Iterator

from ..context.reading import Place

_BMI = re.compile(
    r"\b(?:bmi|body\s+mass\s+index)(?:\s*\(bmi\))?(?:\s*[:=]|\s+(?:is|of|was|today|now|at|the|calculated))*\s*"
    r"(?:(?P<value>[1-9]\d)(?:\.\d+)?(?!\d|\s*(?:%|th|st|nd|rd|percentile|[-–]\s*\d)))?"
    r"(?:(?:\s*kg/m[2²^]+)?[\s,(]*(?P<percentile>\d\d?)(?:th|st|nd|rd)?\s*(?:percentile|%(?:ile)?))?",
    re.I,
)
# A child's is coded by the percentile that it is under.
_PERCENTILES = {
    5: "less than 5th percentile",
    85: "5th percentile to less than 85th percentile",
    95: "85th percentile to less than 95th percentile",
    100: "95th percentile",
}


def find_values(text: str, place: Place) -> Iterator[tuple[int, int, str]]:
    """The offsets of each, and the words to link for it."""
    lowered = text[slice(*place)].lower()
    if "bmi" not in lowered and "index" not in lowered:
        return
    for match in _BMI.finditer(text, *place):
        if match["percentile"]:
            band = next(words for limit, words in _PERCENTILES.items() if int(match["percentile"]) < limit)
            yield *match.span(), f"body mass index pediatric, {band} for age"
        elif match["value"]:
            yield *match.span(), f"body mass index {match['value']}"
