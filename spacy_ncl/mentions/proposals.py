"""What each sentence might mention, before the linker has judged it."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from .abbreviations import Abbreviations
from .items import list_items
from .sections import LISTS, Section
from .seeds import Seed, Seeds, is_vague
from .sentences import Sentence
from .widening import Widened, widen
from .word_lists import AMBIGUOUS_CAPITALS, PROCEDURE, SAFE_IN_LOWER_CASE, word_set
from .words import Word, chain_links, split_words

_POINTS_TO_DISEASE = word_set("""
    of with has had have for no denies known r/o out h/o hx possible probable likely suspected and or vs
""")
_OF_THE_PAST = (Section.PAST, Section.SURGICAL)
_DONE = re.compile(r"\b(?:s/p|status|history|hx|h/o|had|underwent|undergone|prior|previous|post|after|since)\b", re.I)
_LOOK_BACK = 10


class Shape(Enum):
    TERM = auto()
    # A term and its "with ...", which is one mention only if one code says both.
    COMPLICATED = auto()
    # A term after "on", which counts where that has a status code, as "on warfarin" has.
    TREATMENT = auto()
    ITEM = auto()


class Wording(NamedTuple):
    """A span of the text, and the words to link for it."""

    start: int
    end: int
    words: str
    shape: Shape


class Proposal(NamedTuple):
    """Rival spans for one mention, widest first."""

    wordings: list[Wording]
    section: Section


def propose(
    text: str, sentence: Sentence, taken: bytearray, seeds: Seeds, abbreviations: Abbreviations
) -> list[Proposal]:
    """`taken` marks the characters that other entities have."""
    words = split_words(text, sentence)
    chained = {start: Wording(start, end, meaning, Shape.TERM) for start, end, meaning in chain_links(text, sentence)}
    unclaimed = [not any(taken[word.start : word.end]) for word in words]
    free = [is_free and word.start not in chained for word, is_free in zip(words, unclaimed, strict=True)]
    found = seeds(words, free, abbreviations.long_forms)
    rivals = [[each] for each in chained.values() if not taken[each.start]]
    rivals += _Sentence(text, words, free, sentence.section, abbreviations).rivals(found)
    return sorted(
        (Proposal(each, sentence.section) for each in rivals if each), key=lambda each: each.wordings[-1].start
    )


class _Sentence:
    def __init__(
        self, text: str, words: Sequence[Word], free: list[bool], section: Section, abbreviations: Abbreviations
    ) -> None:
        self._text, self._words, self._free = text, words, free
        self._section, self._abbreviations = section, abbreviations

    def rivals(self, seeds: Sequence[Seed]) -> list[list[Wording]]:
        widened = widen(self._words, self._free, seeds)
        rivals = [list(dict.fromkeys(self._wordings(each))) for each in widened]
        if self._section not in (*LISTS, Section.ALLERGIES):
            return rivals
        owners = {at: number for number, each in enumerate(widened) for at in range(each.first, each.last)}
        for first, last in list_items(self._words):
            inside = {owners[at] for at in range(first, last) if at in owners}
            if len(inside) > 1 or not all(self._free[first:last]):
                continue
            if self._section in LISTS and not self._may_stand(first, last):
                continue
            if not inside:
                rivals.append([self._item(first, last)])
            elif self._section in LISTS:
                (number,) = inside
                if first <= widened[number].first and widened[number].last <= last:
                    rivals[number].append(self._item(first, last))
        return [sorted(each, key=lambda wording: wording.start - wording.end) for each in rivals]

    def _wordings(self, widened: Widened) -> Iterator[Wording]:
        seed = widened.seed
        if widened.with_last is not None and self._may_stand(widened.first, widened.last):
            yield self._wording(widened.first, widened.with_last, seed, Shape.COMPLICATED)
        before = widened.first - 1
        if before >= 0 and self._words[before].lower == "on" and self._free[before] and self._words[before + 1].joined:
            yield self._wording(before, widened.last, seed, Shape.TREATMENT)
        for first in (widened.first, max(widened.first, seed.first - 1), seed.first):
            for last in (widened.last, seed.last):
                if self._may_stand(first, last):
                    yield self._wording(first, last, seed, Shape.TERM)

    def _wording(self, first: int, last: int, seed: Seed, shape: Shape) -> Wording:
        words = self._words
        read = self._text[words[min(first, seed.reads_from)].start : words[max(last, seed.reads_to) - 1].end]
        if self._section in _OF_THE_PAST and PROCEDURE.search(read) and not _DONE.search(read):
            read = f"status post {read}"
        return Wording(words[first].start, words[last - 1].end, self._abbreviations.expand(read), shape)

    def _item(self, first: int, last: int) -> Wording:
        item = self._wording(first, last, Seed(first, last, first, last), Shape.ITEM)
        return item._replace(words=f"allergy to {item.words}") if self._section is Section.ALLERGIES else item

    def _is_planned_operation(self, first: int, last: int) -> bool:
        """An operation has a code only once it is done."""
        words, text = self._words, self._text
        if self._section in _OF_THE_PAST or not PROCEDURE.search(words[last - 1].text):
            return False
        return not _DONE.search(text, words[max(0, first - _LOOK_BACK)].start, words[last - 1].end)

    def _may_stand(self, first: int, last: int) -> bool:
        """False for vague words, and for short ones whose case or place suggests another sense."""
        word = self._words[first]
        if is_vague(self._words[first:last]) or self._is_planned_operation(first, last):
            return False
        if last - first > 1 or word.text in self._abbreviations.long_forms:
            return True
        if not word.is_capitals:
            return len(word.text) > 2 or word.lower in SAFE_IN_LOWER_CASE
        if word.text not in AMBIGUOUS_CAPITALS or self._section in (*LISTS, Section.FAMILY, Section.FAMILY_AND_SOCIAL):
            return True
        return first > 0 and (self._words[first - 1].lower in _POINTS_TO_DISEASE or "," in word.gap)
