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

    def stand_in(self, code: str) -> str | None:
        """For a newer code: its nearest ancestor in the GEMs, or the residual code below that ancestor."""
        for length in range(min(len(code), _STEM), _CATEGORY - 1, -1):
            start, end = (bisect_left(self._sources, code[:length] + suffix) for suffix in ("", "~"))
            if kin := [each for each in self._sources[start:end] if each[_STEM:] in (code[_STEM:], "")]:
                # Later characters keep their meaning, as the intent of a poisoning does. Residual codes sort last.
                return max(kin, key=lambda each: (each[_STEM - 1 :] == code[_STEM - 1 :] != "", each))
        return None

    @cached_property
    def _sources(self) -> list[str]:
        return sorted(self.rows)
