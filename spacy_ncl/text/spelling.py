"""Finds the known word behind an inflected or misspelt one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cache, cached_property
from typing import Any

import numpy as np

from .cues import NEGATED
from .vocabulary import Vocabulary

_PREFIX_PAIRS = [
    ("hyper", "hypo"),
    ("tachy", "brady"),
    ("micro", "macro"),
    ("intra", "extra"),
    ("intra", "inter"),
    ("supra", "infra"),
    ("endo", "exo"),
    ("eso", "exo"),
    ("post", "pre"),
    ("abduc", "adduc"),
    ("without", "with"),
    ("non", ""),
    ("un", ""),
    (NEGATED, ""),
]
_WORD_PAIRS = [
    ("acute", "chronic"),
    ("upper", "lower"),
    ("benign", "malignant"),
    ("primary", "secondary"),
    ("anterior", "posterior"),
    ("medial", "lateral"),
    ("proximal", "distal"),
    ("internal", "external"),
    ("open", "closed"),
    ("high", "low"),
    ("male", "female"),
    ("systolic", "diastolic"),
    ("congenital", "acquired"),
    ("increased", "decreased"),
    ("positive", "negative"),
    ("right", "left"),
    ("1", "2"),
]
_CONTRARY_WORDS = dict(_WORD_PAIRS) | {second: first for first, second in _WORD_PAIRS}
_CONTRARY_PREFIXES = [each for pair in _PREFIX_PAIRS for each in (pair, pair[::-1])]
_POLAR_PREFIXES = tuple(dict.fromkeys(prefix for pair in _PREFIX_PAIRS for prefix in pair if prefix))
# Forms of one word nearly always start alike, and so only a few words need to be stemmed.
_SHARED = 4
_SHORTEST = 5  # Shorter unknown words are mostly abbreviations, one edit from anything.
_TWO_EDITS_FROM = 8
_LONGEST = 40
_SPLIT_MIN_COUNT = 30
_COMMON_COUNT = 6
_ONE = np.uint32(1)


def opposites(word: str) -> list[str]:
    """Spellings that would be the opposite of a word, whether or not they exist."""
    found = [_CONTRARY_WORDS[word]] if word in _CONTRARY_WORDS else []
    return found + [other + word[len(own) :] for own, other in _CONTRARY_PREFIXES if word.startswith(own)]


def polarity(word: str) -> str:
    """The prefix that a rewrite must keep, or "" if the word has none."""
    return next(filter(word.startswith, _POLAR_PREFIXES)) if word.startswith(_POLAR_PREFIXES) else ""


def may_replace(word: str, replacement: str) -> bool:
    """False where the replacement could turn the meaning round."""
    own, other = polarity(word), polarity(replacement)
    if own:
        return own == other
    shorter, longer = sorted((word, replacement), key=len)
    if replacement in opposites(word) or longer in (f"a{shorter}", f"an{shorter}", f"in{shorter}"):
        return False
    # A damaged prefix may be mended, as in "hyprtension", but none may be added.
    return not other or word[:1] == other[:1]


class Inflections:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def known_form(self, word: str) -> str | None:
        """The commonest known word with the same stem."""
        if self._vocabulary.stemmer is None:
            return None
        import snowballstemmer  # Here, as it loads every language and the bundled models need none.

        # A stemmer keeps state while it works, so threads cannot share one.
        stem = snowballstemmer.stemmer(self._vocabulary.stemmer).stemWord
        wanted = stem(word.lower())
        kin = (each for each in self._by_start.get(word[:_SHARED], ()) if each.lower().startswith(wanted[:-2]))
        return next((each for each in kin if stem(each.lower()) == wanted), None)

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        by_start = defaultdict(list)
        for word in self._vocabulary.words:
            by_start[word[:_SHARED]].append(word)
        return dict(by_start)


class Speller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._inflections = Inflections(vocabulary)
        self._common = int((vocabulary.counts >= _COMMON_COUNT).sum())

    def correct(self, word: str) -> list[str]:
        """The nearest known word, or two that were run together; otherwise the word itself."""
        if not _SHORTEST <= len(word) <= _LONGEST or not word.isalpha():
            return [word]
        if form := self._inflections.known_form(word):
            return [form]
        edits, matches = self._edits(word), self._matches(word)
        near = {choice for choice, _, _ in matches}
        if len(word) < _TWO_EDITS_FROM:
            # A short unknown word is as likely a name or an everyday word as a slip of a rare one.
            matches = [match for match in matches if self._vocabulary.ids[match[0]] < self._common]
        if edits == 1:
            matches = [match for match in matches if match[1] == 1 or sorted(match[0]) == sorted(word)]
        nearest = [choice for choice, distance, _ in matches if distance == matches[0][1]]
        # "hypkalemia" is about as near to hypo- as to hyper-, and a guess could be the opposite disease.
        lower = str if self._vocabulary.is_english else str.lower
        rivals = set(map(lower, nearest if polarity(lower(word)) else near))
        if any(opposite in rivals for choice in nearest for opposite in opposites(lower(choice))):
            return [word]
        allowed = [choice for choice in nearest if may_replace(lower(word), lower(choice))]
        if allowed and matches[0][1] == 1:
            return [min(allowed, key=self._vocabulary.ids.__getitem__)]
        return self._split(word) or [min(allowed, key=self._vocabulary.ids.__getitem__, default=word)]

    def near(self, word: str) -> list[str]:
        """The known words among which `correct` chooses a single one, in a fraction of its time."""
        form = self._inflections.known_form(word)
        return [form] if form else [choice for choice, _, _ in self._matches(word)]

    def _edits(self, word: str) -> int:
        # Two edits turn "hipo" into "hiper", and the opposites of other languages are not known.
        return 2 if len(word) >= _TWO_EDITS_FROM and self._vocabulary.is_english else 1

    def _matches(self, word: str) -> list[tuple[str, int, int]]:
        """Known words with their distances, the nearest first."""
        extract, distance = _rapidfuzz()
        choices = self._nearby(word, self._edits(word))
        return extract(word, choices, scorer=distance, score_cutoff=2, limit=None) if choices else []

    def _split(self, word: str) -> list[str]:
        ids, counts = self._vocabulary.ids, self._vocabulary.counts
        for cut in range(4, len(word) - 3):
            parts = [word[:cut], word[cut:]]
            common = all(part in ids and counts[ids[part]] >= _SPLIT_MIN_COUNT for part in parts)
            if common and parts[0] not in ("hypo", "hyper"):
                return parts
        return []

    def _nearby(self, word: str, edits: int) -> list[str]:
        """Words of about its length and letters. Typing errors seldom touch the first letter, so it is trusted."""
        keys, words, letters = self._index
        own = sum({1 << ord(letter) % 32 for letter in word})
        middle = ord(word[0]) << 8 | len(word)
        first, last = bisect_left(keys, middle - edits), bisect_right(keys, middle + edits)
        # An edit takes away one letter at most, and adds one at most. Each round clears the lowest bit.
        changed = letters[:, first:last] & np.array([[own], [own ^ 0xFFFFFFFF]], np.uint32)
        for _ in range(2):
            changed &= changed - _ONE
        return words[first:last].compress(changed[0] | changed[1] == 0).tolist()

    @cached_property
    def _index(self) -> tuple[memoryview, np.ndarray, np.ndarray]:
        """In order of first letter and length: those two as a key, the word, and its absent and own letters as bits."""
        words = self._vocabulary.words
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        points = np.frombuffer("".join(words).encode("utf-32-le", "replace"), np.uint32)
        starts = lengths.cumsum() - lengths
        keys = points[starts].astype(np.int64) << 8 | lengths.clip(0, 255)
        order = keys.argsort(kind="stable")
        letters = np.bitwise_or.reduceat(_ONE << points % 32, starts)[order]
        return keys[order].data, np.array(words, object)[order], np.array([~letters, letters])


@cache
def _rapidfuzz() -> tuple[Any, Any]:
    """Importing it takes longer than loading the model, and many runs never meet an unknown word."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    return process.extract, OSA.distance
