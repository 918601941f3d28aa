"""One sentence with its mentions marked: what the rules of forms, trailing triggers and scope all look at."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .rules import Rules

# A mention's tokens, from the first up to the last.
Range = tuple[int, int]

CHOICES = frozenset(["or", "nor", "/"])
JOINTS = CHOICES | {",", "and"}
ARTICLES = frozenset(["a", "an", "the", "any"])


class Cue(NamedTuple):
    """The tokens from `first` up to `last`, and what they mean."""

    meaning: str
    first: int
    last: int


class MarkedSentence:
    """`mentions` are sorted and non-overlapping. The rules fill `cues`, a list for each."""

    def __init__(self, keys: Sequence[str], mentions: Sequence[Range], rules: Rules) -> None:
        self.keys, self.mentions, self.rules, self.words = keys, mentions, rules, rules.words
        self.inside = [False] * len(keys)
        for first, last in mentions:
            self.inside[first:last] = [True] * (last - first)
        self.cues: list[list[Cue]] = [[] for _ in mentions]
        # Tokens that were about the mention before them, and so trigger nothing after.
        self.spent: set[int] = set()

    def key(self, at: int) -> str:
        """Empty beyond either end."""
        return self.keys[at] if 0 <= at < len(self.keys) else ""

    def before(self, at: int, count: int) -> Sequence[str]:
        return self.keys[max(at - count, 0) : at]

    def has_choice_from(self, at: int) -> bool:
        """An "or" that is still to come shows that a list goes on."""
        return self._last_choice >= at

    @cached_property
    def _last_choice(self) -> int:
        return max((at for at, key in enumerate(self.keys) if key in ("or", "nor")), default=-1)

    def has_duration(self, at: int) -> bool:
        """True before "for 3 days" or "since yesterday"."""
        is_timed = self.key(at) in ("for", "x", "since", "today", "this")
        return is_timed and not self.words["durations"].isdisjoint(self.keys[at : at + 5])
