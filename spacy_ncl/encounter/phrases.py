"""Finds the phrases of the rules' tables in a note, all in one pass over its words.

A cell holds phrases parted by ";". In a phrase, "a|b" is either word, "a*" is any word that starts so, "a?" may be
left out, and ".." stands for up to five words. Case and punctuation do not count, so "s p" finds "S/P".
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from .tables import Row, table

WORD = re.compile(r"[^\W_]+(?:\.\d+)?")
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
    # The row that matched, and its place in its table.
    row: Row
    number: int
    topic: str


class _Step(NamedTuple):
    words: frozenset[str]
    stems: tuple[str, ...]
    is_optional: bool


class _Phrase(NamedTuple):
    steps: tuple[_Step | None, ...]
    topic: str
    row: Row
    number: int


def find_phrases(sentences: Iterable[Sequence[re.Match[str]]]) -> dict[str, list[Hit]]:
    """Takes each sentence as its words. Gives hits in the order of the text, by the name of their table or cue."""
    hits = defaultdict(list)
    for sentence, matches in enumerate(sentences):
        words = [match[0].lower() for match in matches]
        for at, phrases in enumerate(map(_starting_with, words)):
            for steps, topic, row, number in phrases:
                last = _match(steps, 1, words, at + 1) if len(steps) > 1 else at + 1
                if last:
                    hits[topic].append(Hit(matches[at].start(), matches[last - 1].end(), sentence, row, number, topic))
    return hits


def _match(steps: Sequence[_Step | None], done: int, words: Sequence[str], at: int) -> int:
    """Where the rest of a phrase ends if it starts at `at`, or 0."""
    if done == len(steps):
        return at
    step = steps[done]
    if step is None:
        for start in range(at, min(at + _LONGEST_GAP + 1, len(words))):
            if end := _match(steps, done + 1, words, start):
                return end
        return 0
    is_taken = at < len(words) and (words[at] in step.words or words[at].startswith(step.stems))
    end = _match(steps, done + 1, words, at + 1) if is_taken else 0
    return end or (_match(steps, done + 1, words, at) if step.is_optional else 0)


@lru_cache(maxsize=50_000)
def _starting_with(word: str) -> tuple[_Phrase, ...]:
    by_word, by_stem = _index()
    return (*by_word.get(word, ()), *(each for end in range(2, len(word) + 1) for each in by_stem.get(word[:end], ())))


@cache
def _index() -> tuple[dict[str, list[_Phrase]], dict[str, list[_Phrase]]]:
    by_word, by_stem = defaultdict(list), defaultdict(list)
    for phrase in _phrases():
        assert phrase.steps[0] is not None
        for word in phrase.steps[0].words:
            by_word[word].append(phrase)
        for stem in phrase.steps[0].stems:
            by_stem[stem].append(phrase)
    return by_word, by_stem


def _phrases() -> Iterator[_Phrase]:
    for name, column in _COLUMNS.items():
        for number, row in enumerate(table(name)):
            for phrase in row[column].split(";") if column == "phrases" else row[column].split():
                yield _Phrase(tuple(map(_step, phrase.split())), row.get("cue", name), row, number)


def _step(text: str) -> _Step | None:
    if text == "..":
        return None
    choices = text.removesuffix("?").split("|")
    stems = tuple(each[:-1] for each in choices if each.endswith("*"))
    return _Step(frozenset(each for each in choices if not each.endswith("*")), stems, text.endswith("?"))
