"""The dates of service that a release of a code set covers."""

import re
from datetime import date
from typing import NamedTuple

# These are released by fiscal year, from 1 October. "2026-04" is the update that replaces "2026" on 1 April.
_BY_FISCAL_YEAR = ("icd10cm", "icd9cm")
_RELEASE = re.compile(r"([12]\d{3})(-04)?")


class Period(NamedTuple):
    first: date
    last: date

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


def period_of(system: str, release: str) -> Period | None:
    """None for a vocabulary whose releases have no known dates."""
    match = _RELEASE.fullmatch(release) if system in _BY_FISCAL_YEAR else None
    if match is None:
        return None
    year = int(match[1])
    return Period(date(year, 4, 1) if match[2] else date(year - 1, 10, 1), date(year, 9, 30))
