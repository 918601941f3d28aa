"""What each sentence might mention, before the linker has judged it."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ..context.reading import Sentence
from ..context.sections import DIAGNOSES
from .abbreviations import Abbreviations
from .items import description_ends, list_items
from .lone_words import is_diagnosis_alone
from .seeds import Seed, Seeds, is_vague
from .shared_heads import after_head, before_head, has_joint
from .values import find_values
from .widening import Widened, is_descriptive, widen
from .word_lists import (
    PROCEDURE,
    SHARING,
    SIDES,
)
from .words import Word, chain_links, split_words

PROBLEMS = DIAGNOSES | {"problem_list", "assessment", "impression", "chief_complaint", "indication"}
_OF_THE_PAST = frozenset(["past_medical_history", "past_surgical_history"])
# Sections whose short items are diagnoses, whatever their words.
LISTS = PROBLEMS | _OF_THE_PAST | {"differential_diagnosis"}
ALLERGIES = "allergies"
_DONE = re.compile(r"\b(?:s/p|status|history|hx|h/o|had|underwent|undergone|prior|previous|post|after|since)\b", re.I)
_LOOK_BACK = 10


class Shape(Enum):
    TERM = auto()
    # A term and its "with ...", which is one mention only if one code says both.
    COMPLICATED = auto()
    # A term after "on", which counts where that has a status code, as "on warfarin" has.
    TREATMENT = auto()
    ITEM = auto()
    # A listed diagnosis with all that describes it, which counts where the code says as much.
    DESCRIBED = auto()
    # A word that borrows its neighbour's head.
    CONJUNCT = auto()


class Wording(NamedTuple):
    """A span of the text, and the words to link for it."""

    start: int
    end: int
    words: str
    shape: Shape


class Proposal(NamedTuple):
    """Rival spans for one mention, widest first."""

    wordings: list[Wording]
    section: str | None


def propose(
    text: str, sentence: Sentence, taken: bytearray, seeds: Seeds, abbreviations: Abbreviations
) -> list[Proposal]:
    """`taken` marks the characters that other entities have."""
    place = sentence[:2]
    words = split_words(text, place)
    spelled_out = (*chain_links(text, place), *find_values(text, place))
    free, rivals = [True] * len(words), []
    if spelled_out or taken.find(1, *place) >= 0:
        chained = {start: Wording(start, end, meaning, Shape.TERM) for start, end, meaning in spelled_out}
        spoken_for = {at for each in chained.values() for at in range(each.start, each.end)}
        free = [word.start not in spoken_for and not any(taken[word.start : word.end]) for word in words]
        rivals = [[each] for each in chained.values() if not any(taken[each.start : each.end])]
    found = seeds(words, free, abbreviations.long_forms)
    if found or sentence.section in LISTS or sentence.section == ALLERGIES:
        rivals += _Sentence(text, words, free, sentence.section, abbreviations, seeds.is_everyday).rivals(found)
    if not rivals:
        return []
    # Words that run straight into another component's entity are its modifiers.
    kept = [each for each in rivals if each and not _is_before_entity(text, each[0].end, taken)]
    return [Proposal(each, sentence.section) for each in sorted(kept, key=lambda each: each[-1].start)]


def _is_before_entity(text: str, end: int, taken: bytearray) -> bool:
    return end + 1 < len(text) and taken[end + 1] == 1 and text[end] == " "


@lru_cache(maxsize=10_000)
def _is_procedure(word: str) -> bool:
    return bool(PROCEDURE.search(word))


def _widest_first(wordings: list[Wording]) -> list[Wording]:
    return sorted(wordings, key=lambda wording: wording.start - wording.end) if len(wordings) > 1 else wordings


class _Sentence:
    def __init__(
        self,
        text: str,
        words: Sequence[Word],
        free: list[bool],
        section: str | None,
        abbreviations: Abbreviations,
        is_everyday: Callable[[str], bool],
    ) -> None:
        self._is_everyday = is_everyday
        self._text, self._words, self._free = text, words, free
        self._section, self._abbreviations = section, abbreviations

    def rivals(self, seeds: Sequence[Seed]) -> list[list[Wording]]:
        widened = widen(self._words, self._free, seeds)
        rivals = list(map(self._wordings, widened))
        for number, wordings in enumerate(rivals):
            wordings += self._descriptions(widened, number) if wordings else []
        rivals += self._conjuncts(widened, rivals)
        if self._section not in LISTS and self._section != ALLERGIES:
            return list(map(_widest_first, rivals))
        owners = {at: number for number, each in enumerate(widened) for at in range(each.first, each.last)}
        for first, last in list_items(self._words):
            inside = {owners[at] for at in range(first, last) if at in owners}
            if len(inside) > 1 or not all(self._free[first:last]):
                continue
            is_tolerated = self._words[first].lower.startswith("tolerat")
            if is_tolerated or self._section in LISTS and not self._may_stand(first, last):
                continue
            if not inside:
                rivals.append([self._item(first, last)])
            elif self._section in LISTS:
                (number,) = inside
                if first <= widened[number].first:
                    rivals[number].append(self._item(first, max(last, widened[number].last)))
        return list(map(_widest_first, rivals))

    def _conjuncts(self, widened: Sequence[Widened], rivals: list[list[Wording]]) -> list[list[Wording]]:
        """Also gives "knee pain" the side of "left hip and knee pain"."""
        words, found = self._words, []
        joined = [at for at, each in enumerate(widened) if rivals[at] and has_joint(words, each.first, each.last)]
        if not joined:
            return []
        free = list(self._free)
        for each, wordings in zip(widened, rivals, strict=True):
            is_free = not wordings or all(word.lower in SHARING for word in words[each.first : each.last])
            free[each.first : each.last] = [is_free] * (each.last - each.first)
        for at in joined:
            each, wordings = widened[at], rivals[at]
            before = list(before_head(words, free, each.first, each.seed.last))
            for first, last, wording in (*before, *after_head(words, free, each.first, each.last)):
                free[first:last] = [False] * (last - first)
                found.append([Wording(words[first].start, words[last - 1].end, wording, Shape.CONJUNCT)])
            side = words[before[-1].first] if before else None
            if (
                side
                and side.lower in SIDES
                and before[-1].last > before[-1].first + 1
                and words[each.first].lower not in SIDES
            ):
                wordings[:] = [wording._replace(words=f"{side.text} {wording.words}") for wording in wordings]
        borrowing = {wordings[0].start for wordings in found}
        for wordings in rivals:
            wordings[:] = [each for each in wordings if each.start not in borrowing]
        return found

    def _descriptions(self, widened: Sequence[Widened], number: int) -> Iterator[Wording]:
        """A listed diagnosis may be described in any words, up to the next of its list. Others only by modifiers."""
        own, words = widened[number], self._words
        limit = own.last
        while limit < min(len(words), own.last + _LOOK_BACK) and is_descriptive(words[limit]):
            limit += 1
        while limit > own.last and limit < len(words) and words[limit].joined:
            limit -= 1
        if number == 0 and self._section in LISTS and own.first < _LOOK_BACK:
            others = (each.first for each in widened[1:4] if not words[each.first].joined and each.first >= limit)
            limit = next(others, len(words))
        for last in description_ends(words, own.first, own.last, limit) if limit > own.last else ():
            if all(self._free[own.first : last]):
                yield self._wording(own.first, last, own.seed, Shape.DESCRIBED)

    def _wordings(self, widened: Widened) -> list[Wording]:
        (seed, first, last, with_last), found = widened, []
        if with_last is not None and self._may_stand(first, last):
            found.append(self._wording(first, with_last, seed, Shape.COMPLICATED))
        if first and self._words[first - 1].lower == "on" and self._free[first - 1] and self._words[first].joined:
            found.append(self._wording(first - 1, last, seed, Shape.TREATMENT))
        starts = (first,) if first == seed.first else dict.fromkeys((first, max(first, seed.first - 1), seed.first))
        for start in starts:
            for end in (last,) if last == seed.last else (last, seed.last):
                if self._may_stand(start, end):
                    found.append(self._wording(start, end, seed, Shape.TERM))
        return found

    def _wording(self, first: int, last: int, seed: Seed, shape: Shape) -> Wording:
        words = self._words
        read = self._text[words[min(first, seed.reads_from)].start : words[max(last, seed.reads_to) - 1].end]
        read = " ".join(read.split())
        if self._section in _OF_THE_PAST and PROCEDURE.search(read) and not _DONE.search(read):
            read = f"status post {read}"
        return Wording(words[first].start, words[last - 1].end, self._abbreviations.expand(read), shape)

    def _item(self, first: int, last: int) -> Wording:
        item = self._wording(first, last, Seed(first, last, first, last), Shape.ITEM)
        return item._replace(words=f"allergy to {item.words}") if self._section == ALLERGIES else item

    def _is_planned_operation(self, first: int, last: int) -> bool:
        """An operation has a code only once it is done."""
        words, text = self._words, self._text
        if self._section in _OF_THE_PAST or not _is_procedure(words[last - 1].lower):
            return False
        return not _DONE.search(text, words[max(0, first - _LOOK_BACK)].start, words[last - 1].end)

    def _may_stand(self, first: int, last: int) -> bool:
        """False for vague words, and for short ones whose case or place suggests another sense."""
        word = self._words[first]
        if is_vague(self._words[first:last]) or self._is_planned_operation(first, last):
            return False
        if last - first > 1 or word.text in self._abbreviations.long_forms:
            return True
        is_in_list = self._section in LISTS or "family" in str(self._section)
        return is_diagnosis_alone(self._words, first, self._is_everyday, is_in_list=is_in_list)
