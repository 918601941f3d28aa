"""The wider spans that a seed may stand for: with its side, site, stage and acuity, and its "with ..."."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .seeds import Seed, is_vague
from .word_lists import (
    ADJECTIVE,
    ARTICLES,
    HEADS,
    MODIFIERS,
    PAIRS,
    PLAIN_ADJECTIVES,
    SIDES,
    SITES,
    TRAILERS,
    is_listed,
    word_set,
)
from .words import Word

_REACH = 7
_COUNTED = frozenset(["stage", "type", "grade", "class"])
_COUNT = re.compile(r"(?:[0-5]|i{1,3}|iv|v|one|two|three|four|five)[abc]?")
_LEVEL = re.compile(r"[ctls]\d{1,2}|[1-5](?:st|nd|rd|th)")
_PLACES = frozenset(["of", "in", "on", "to", "over", "at", "involving", "around", "affecting"])
_ENDINGS = frozenset(["exacerbation", "flare", "attack", "bilaterally"])
_GOING_ON = _COUNTED | _PLACES | _ENDINGS | TRAILERS
_WITH = frozenset(["with", "w/", "without", "w/o"])
_ENDS_WITH = word_set("""
    and or but who which that on in for at to is was has had now the his her presents presenting since
""")
_MAY_FOLLOW_SIDE = _ENDS_WITH - {"now"} | _WITH


class Widened(NamedTuple):
    seed: Seed
    first: int
    last: int
    # Where a "with ..." that follows would end.
    with_last: int | None


def widen(words: Sequence[Word], unclaimed: Sequence[bool], seeds: Sequence[Seed]) -> list[Widened]:
    """In order and apart. A seed that only modifies the next, as "diabetic" may, becomes part of it."""
    free = list(unclaimed)
    widener = Widener(words, free)
    end_of_seed = {at: seed.last for seed in seeds for at in range(seed.first + 1, seed.last)}
    opened = []
    for seed in reversed(seeds):
        if all(free[seed.first : seed.last]):
            first = widener.leftward(seed.first)
            first = end_of_seed.get(first, first)
            if not is_vague(words[first : widener.rightward(seed.last)]):
                free[first : seed.last] = [False] * (seed.last - first)
                opened.append((seed, first))
    widened: list[Widened] = []
    for seed, first in opened:
        last = widener.rightward(seed.last)
        widened.append(Widened(seed, first, last, widener.complication(last, widened[-1] if widened else None)))
    return widened[::-1]


def _is_site(word: str) -> bool:
    return is_listed(word, SITES) or bool(_LEVEL.fullmatch(word))


def _is_adjective(word: str) -> bool:
    return word not in PLAIN_ADJECTIVES and bool(ADJECTIVE.fullmatch(word))


@lru_cache(maxsize=20_000)
def _is_modifier(word: str) -> bool:
    return word in MODIFIERS or word in SIDES or _is_site(word) or _is_adjective(word)


def is_descriptive(word: Word) -> bool:
    """True for a word that may follow a comma in an index entry, as in "hernia, inguinal, recurrent"."""
    return word.lower in TRAILERS or word.lower in ("on", "deficiency") or _is_modifier(word.lower)


class Widener:
    """Over the words of one sentence. It never takes a word that is not `free`."""

    def __init__(self, words: Sequence[Word], free: Sequence[bool]) -> None:
        self._words, self._free = words, free

    def leftward(self, first: int) -> int:
        words, start = self._words, first
        for at in range(first - 1, max(first - _REACH, 0) - 1, -1):
            if not self._free[at] or not words[at + 1].joined:
                break
            if _is_modifier(words[at].lower):
                start = at
            elif not (at and self._joins(at)):
                break
        return start

    def rightward(self, last: int) -> int:
        for _ in range(4):
            if not self._is_free(last) or self._words[last].lower not in _GOING_ON and self._words[last].gap != "-":
                break
            reached, last = last, max(self._count(last), self._place(last), self._trailer(last))
            if last == reached:
                break
        return last

    def complication(self, last: int, following: Widened | None) -> int | None:
        words = self._words
        if last == len(words) or words[last].lower not in _WITH or not self._follows(last):
            return None
        end = last + 1
        while end - last <= 4 and self._is_free(end) and words[end].joined and words[end].lower not in _ENDS_WITH:
            end += 1
        if following is not None and following.first == end and words[end].joined:
            return following.last
        return end if end > last + 1 else None

    def _joins(self, at: int) -> bool:
        """True for the "on" of "acute on chronic", and the "3" of "stage 3"."""
        before, word = self._words[at - 1].lower, self._words[at].lower
        if word in ("induced", "related", "associated"):
            return self._words[at].gap == "-"
        if word == "and":
            return (before, self._words[at + 1].lower) in PAIRS
        if word in ("on", "to"):
            return before in ("acute", "mild", "moderate")
        return before in _COUNTED and bool(_COUNT.fullmatch(word))

    def _is_free(self, at: int) -> bool:
        return at < len(self._words) and self._free[at]

    def _follows(self, at: int) -> bool:
        return self._is_free(at) and (self._words[at].joined or self._words[at].gap.strip() in (",", "(", "-"))

    def _count(self, at: int) -> int:
        if self._follows(at) and self._words[at].lower in _COUNTED and self._is_free(at + 1):
            return at + 2 if _COUNT.fullmatch(self._words[at + 1].lower) else at
        if not self._is_free(at):
            return at
        word = self._words[at]
        return at + (word.joined and word.lower in _ENDINGS or word.gap == "-" and word.text.isdigit())

    def _place(self, at: int) -> int:
        """Takes "of the left knee", "on the right", or just "left knee"."""
        words, end = self._words, at
        if not self._follows(at):
            return at
        has_preposition = words[at].joined and words[at].lower in _PLACES
        if not has_preposition and words[at].lower not in SIDES:
            return at
        for each in range(at + has_preposition, min(at + _REACH, len(words))):
            word = words[each]
            if each > at and not word.joined:
                break
            if not self._free[each] or word.lower in HEADS:
                # The site belongs to the next mention, as in "cough, left knee pain".
                return at
            if word.lower in SIDES or _is_site(word.lower):
                end = each + 1
            elif words[end - 1].lower == "side" and word.lower in {"of", *ARTICLES}:
                continue
            elif not _is_adjective(word.lower) and (word.lower not in ARTICLES or end > at):
                break
        is_bare_side = end > at and words[end - 1].lower in SIDES
        # "The right dose" and "pain, left untreated" have no side.
        goes_on = end < len(words) and words[end].joined and words[end].lower not in _MAY_FOLLOW_SIDE
        return at if is_bare_side and goes_on else end

    def _trailer(self, at: int) -> int:
        words, end = self._words, at
        if not self._follows(at) or words[at].joined:
            return at
        while self._is_free(end) and words[end].lower in TRAILERS and (end == at or words[end].joined):
            end += 1
        goes_on = end < len(words) and words[end].joined and words[end].lower not in _WITH
        is_comment = end - at < 2 and (
            words[end - 1].lower in ("in", "controlled") or words[at].lower in ("dry", "wet") and "-" in words[at].gap
        )
        return at if goes_on or is_comment else end
