"""One direction of the General Equivalence Mappings (GEMs). Codes here have no dots."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

_CATEGORY = 3
_STEM = 6


class GemRow(NamedTuple):
    """`target` is empty where the GEMs say that there is none. `scenario` is 0 outside a combination."""

    source: str
    target: str
    approximate: bool
    scenario: int
    choice_list: int


class Scenario(NamedTuple):
    """One way to say a code in the other system: a code from each of the lists."""

    choices: list[list[str]]
    approximate: bool


class Gem:
    def __init__(self, rows: Iterable[GemRow]) -> None:
        self.rows: dict[str, list[GemRow]] = {}
        for row in rows:
            self.rows.setdefault(row.source, []).append(row)

    def __contains__(self, code: str) -> bool:
        return code in self.rows

    def scenarios(self, code: str) -> Iterator[Scenario]:
        """Single codes first, then combinations."""
        combinations: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for row in self.rows.get(code, ()):
            if row.scenario:
                combinations[row.scenario][row.choice_list].append(row.target)
            elif row.target:
                yield Scenario([[row.target]], row.approximate)
        for _, lists in sorted(combinations.items()):
            yield Scenario([choices for _, choices in sorted(lists.items())], True)

    @cached_property
    def codes(self) -> "SortedCodes":
        return SortedCodes(self.rows)


class SortedCodes:
    """The ICD-10-CM codes of one year."""

    def __init__(self, codes: Iterable[str]) -> None:
        self._codes = sorted(codes)

    def between(self, first: str, last: str) -> list[str]:
        """The codes from `first` to `last`, and those below `last`."""
        return self._codes[bisect_left(self._codes, first) : bisect_left(self._codes, last + "~")]

    def stand_in(self, code: str) -> str | None:
        """For a code of another year: its nearest ancestor here, or the residual code below that ancestor."""

        def fit(other: str) -> tuple[bool, bool, str]:
            # The last characters keep their meaning, as the intent of a poisoning does. Residual codes end in 9.
            return other[_STEM - 1 :] == code[_STEM - 1 :] != "", other[:_STEM][-1].isdigit(), other

        for length in range(min(len(code), _STEM), _CATEGORY - 1, -1):
            below = self.between(code[:length], code[:length])
            if kin := [each for each in below if each[_STEM:] in (code[_STEM:], "")]:
                return max(kin, key=fit)
        return None
