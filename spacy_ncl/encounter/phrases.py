"""Finds the phrases of the rules' tables in a note, all in one pass over its words.

A cell holds phrases parted by ";". In a phrase, "a|b" is either word, "a*" is any word that starts so, "a?" may be
left out, and ".." stands for up to five words. Case and punctuation do not count, so "s p" finds "S/P".
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, compress
from typing import NamedTuple

from .tables import Row, table

WORD = re.compile(r"[^\W_]+(?:\.\d+)?")
_SPLITTER = re.compile(f"({WORD.pattern})")
_LONGEST_GAP = 5
# The tables that hold phrases, each with its column.
_COLUMNS = {
    **dict.fromkeys(["circumstances", "cues", "external_causes", "modifiers", "organisms"], "phrases"),
    **{"drugs": "names", "sites": "words"},
}


class Hit(NamedTuple):
    start: int
    end: int
    sentence: int
    # The row that matched, its place in its table, and the name of that table or of its cue.
    row: Row
    number: int
    topic: str


# A Hit from a tuple, in half the time that its constructor takes.
_hit = partial(tuple.__new__, Hit)


class Words(NamedTuple):
    """A text's words in lower case, with their offsets."""

    lower: list[str]
    starts: list[int]
    ends: list[int]
    # For each, the phrases that may start with it.
    opened: list[tuple["_Phrase", ...]]

    @classmethod
    def of(cls, text: str) -> "Words":
        parts = _SPLITTER.split(text)
        offsets = list(accumulate(map(len, parts)))
        lower = list(map(str.lower, parts[1::2]))
        return cls(lower, offsets[0:-1:2], offsets[1::2], list(map(_starting_with, lower)))


class _Step(NamedTuple):
    words: frozenset[str]
    stems: tuple[str, ...]
    is_optional: bool


class _Phrase(NamedTuple):
    steps: tuple[_Step | None, ...]
    row: Row
    number: int
    topic: str
    # The words of which one must come second, where that is so.
    seconds: frozenset[str] | None


def find_phrases(
    words: Words, sentences: Sequence[tuple[int, int]], topics: Container[str] | None = None
) -> dict[str, list[Hit]]:
    """Takes each sentence as a range of words. Gives hits in the order of the text, by their topic."""
    hits, (lower, starts, ends, opened) = defaultdict(list), words
    for sentence, (first, last) in enumerate(sentences):
        starting = opened[first:last]
        for at, phrases in compress(enumerate(starting, first), starting):
            second = lower[at + 1] if at + 1 < last else ""
            for steps, row, number, topic, seconds in phrases:
                if (seconds is None or second in seconds) and (topics is None or topic in topics):
                    end = _match(steps, 1, lower, at + 1, last) if len(steps) > 1 else at + 1
                    if end:
                        hits[topic].append(_hit((starts[at], ends[end - 1], sentence, row, number, topic)))
    return hits


def _match(steps: Sequence[_Step | None], done: int, words: Sequence[str], at: int, last: int) -> int:
    """Where the rest of a phrase ends if it starts at `at`, or 0."""
    if done == len(steps):
        return at
    step = steps[done]
    if step is None:
        for start in range(at, min(at + _LONGEST_GAP + 1, last)):
            if end := _match(steps, done + 1, words, start, last):
                return end
        return 0
    is_taken = at < last and (words[at] in step.words or words[at].startswith(step.stems))
    end = _match(steps, done + 1, words, at + 1, last) if is_taken else 0
    return end or (_match(steps, done + 1, words, at, last) if step.is_optional else 0)


@lru_cache(maxsize=50_000)
def _starting_with(word: str) -> tuple[_Phrase, ...]:
    by_word, by_stem = _index()
    return (*by_word.get(word, ()), *[phrase for stem, phrase in by_stem.get(word[:3], ()) if word.startswith(stem)])


@cache
def _index() -> tuple[dict[str, list[_Phrase]], dict[str, list[tuple[str, _Phrase]]]]:
    """Phrases by their first word, and those that start with a stem by its first three letters."""
    by_word, by_stem = defaultdict(list), defaultdict(list)
    for phrase in _phrases():
        assert phrase.steps[0] is not None
        for word in phrase.steps[0].words:
            by_word[word].append(phrase)
        for stem in phrase.steps[0].stems:
            by_stem[stem[:3]].append((stem, phrase))
    return by_word, by_stem


def _phrases() -> Iterator[_Phrase]:
    for name, column in _COLUMNS.items():
        for number, row in enumerate(table(name)):
            for phrase in row[column].split(";") if column == "phrases" else row[column].split():
                steps = tuple(map(_step, phrase.split()))
                second = steps[1] if len(steps) > 1 else None
                seconds = second.words if second and not second.stems and not second.is_optional else None
                yield _Phrase(steps, row, number, row.get("cue", name), seconds)


def _step(text: str) -> _Step | None:
    if text == "..":
        return None
    choices = text.removesuffix("?").split("|")
    stems = tuple(each[:-1] for each in choices if each.endswith("*"))
    return _Step(frozenset(each for each in choices if not each.endswith("*")), stems, text.endswith("?"))
