"""The words to link for a span, with the side, the modifiers and the history that stand around it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from ..context.reading import Place, Reading
from ..text.cues import History
from .abbreviations import Abbreviations
from .widening import Widener
from .word_lists import MODIFIERS, SIDES, SITES, is_listed
from .words import Word, split_words

_LOOK = 160
_SIDE = r"left|right|bilateral|b/l|bilat|[lr]t|(?-i:[LR])"
# Few spans have a side near them, and this shows it in a fraction of the time of the other patterns.
_ANY_SIDE = re.compile(r"left|right|bilat|[lr](?<!\w.)t?\b")
_WORD = re.compile(r"b/l|[^\W_]+")
_SIDE_BEFORE = re.compile(
    rf"(?<![\w/])(?<!all )(?<!the patient )(?<!she )(?<!he )({_SIDE})[ -]((?:\w+[ -]){{0,3}})$", re.I
)
_SIDE_AFTER = re.compile(
    rf"(?: ?[,(]| -| (?:on|of|in)(?: the| his| her)?)? ?(?<!\w)({_SIDE}|bilaterally)(?: side)?((?: \w+){{0,2}}?)"
    r" ?(?:[.,;)]|$)",
    re.I,
)
_SMALL_WORDS = frozenset(["a", "an", "the", "and", "of", "in", "on", "to", "with", "for", "his", "her"])
_WITH = re.compile(r",?\s+w(?:ith|/)", re.I)
_SPACE = re.compile(r"\s+")
_OWN_HISTORY = re.compile(r"\b(?:history|hx|h/o|status[- ]post|s/p)\b", re.I)
_PREFIXES = {History.PERSONAL: "history of ", History.FAMILY: "family history of "}


class Surroundings:
    """Of one text. Nothing is taken from another sentence, or from the `places` of other spans."""

    def __init__(
        self, reading: Reading, places: Sequence[Place], entities: Iterable[Place], is_known: Callable[[str], bool]
    ) -> None:
        self._is_known = is_known
        self._reading, self._text = reading, reading.text
        self._nested: set[Place] = set()
        furthest = 0
        for place in sorted(set(places), key=lambda each: (each[0], -each[1])):
            self._nested.update([place] if place[1] <= furthest else [])
            furthest = max(furthest, place[1])
        starts, ends = zip(*places, *entities, strict=True)
        self._starts, self._ends = [*sorted(starts), len(reading.text)], [0, *sorted(ends)]

    def wordings(self, place: Place) -> list[str]:
        """For another component's span: widened, if there are modifiers to take, and as it is."""
        words = split_words(self._text, self._bounds(place))
        first = bisect_right([word.end for word in words], place[0])
        last = bisect_left([word.start for word in words], place[1])
        places = [place]
        # A span inside another was cut short on purpose.
        if first < last and place not in self._nested and (words[first].start, words[last - 1].end) == place:
            widener = Widener(words, [True] * len(words))
            first = next((at for at in range(max(first - 3, 0), first) if self._is_term(words[at:last])), first)
            start, end = words[widener.leftward(first)].start, words[widener.rightward(last) - 1].end
            places = list(dict.fromkeys([(start, end), (start, place[1]), (place[0], end), place]))
        return [self.with_side(self._abbreviations.expand(self._words(*each)), each, place) for each in places]

    def complicated(self, place: Place) -> str | None:
        """The "with ..." that follows a span, even where that is another span."""
        sentence = self._reading.sentence_at(place[0])
        if sentence is None or place in self._nested or not _WITH.match(self._text, place[1]):
            return None
        words = split_words(self._text, (place[0], min(sentence.end, place[1] + _LOOK)))
        end = Widener(words, [True] * len(words)).complication(
            bisect_left([word.start for word in words], place[1]), None
        )
        return None if end is None else self._words(place[1], words[end - 1].end)

    def with_side(self, words: str, place: Place, span: Place | None = None) -> str:
        """Adds a side from just outside the place, with any site between."""
        earliest, latest = self._bounds(span or place)
        is_near_side = _ANY_SIDE.search(self._text[earliest:latest].lower())
        if not is_near_side or not SIDES.isdisjoint(_WORD.findall(words.lower())):
            return words
        before = _SIDE_BEFORE.search(self._words(earliest, place[0])[-60:])
        if before and _only_modifiers(before[2]):
            return before[0] + words
        # The mark stands for a neighbour, which the side would belong to.
        is_cut = self._starts[bisect_left(self._starts, latest)] == latest < len(self._text)
        after = _SIDE_AFTER.match(self._words(place[1], latest) + "*" * is_cut)
        return f"{words}, {after[1]}{after[2]}" if after and _only_modifiers(after[2]) else words

    def _is_term(self, words: Sequence[Word]) -> bool:
        opening = words[0]
        is_phrase = all(word.joined for word in words[1:]) and not any(word.is_plain for word in words)
        is_content = not any(
            word.lower in self._reading.rules.cue_words or word.lower in _SMALL_WORDS for word in words[:-1]
        )
        return is_phrase and is_content and self._is_known(self._words(opening.start, words[-1].end))

    @cached_property
    def _abbreviations(self) -> Abbreviations:
        return Abbreviations(self._text)

    def _words(self, start: int, end: int) -> str:
        return _SPACE.sub(" ", self._text[start:end])

    def _bounds(self, place: Place) -> Place:
        start, end = place
        sentence = self._reading.sentence_at(start)
        if sentence is None or sentence.end < end:
            return place
        earliest = max(sentence.start, start - _LOOK, self._ends[bisect_right(self._ends, start) - 1])
        return earliest, min(sentence.end, end + _LOOK, self._starts[bisect_left(self._starts, end)])


def with_history(words: str, history: History) -> str:
    return words if history is History.NONE or _OWN_HISTORY.search(words) else _PREFIXES[history] + words


def _only_modifiers(words: str) -> bool:
    return all(is_listed(word, SITES) or word in MODIFIERS for word in _WORD.findall(words.lower()))
