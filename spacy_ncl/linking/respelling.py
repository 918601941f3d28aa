"""Finds a word that was spelt by ear, as in "crones disease", where only one spelling makes a known wording."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..model.bundle import Bundle
from ..text.spelling import may_replace, polarity
from .known_terms import KnownTerms

_SHORTEST, _SHORTEST_ALONE, _MOST_WORDS = 5, 8, 4
_SURELY_LONG = 9
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in [
        ("^p(?=[ns])|^k(?=n)|(?<=[aeo])w", ""),
        ("ph", "f"),
        ("ck|q|ch(?=[lr])|c(?![eiyh])", "k"),
        ("c(?!h)|z", "s"),
        ("(?<=[^cst])h|s$", ""),
        ("(?<=.)[aeiouy]", ""),
    ]
]
# The letters that a word may start with, where it sounds as if it started with another.
_ALSO_SPELT = {"s": "cp", "c": "ks", "k": "c", "f": "p", "n": "p"}
# No rule above adds or drops one of these, so words that sound alike have the same set of them.
_ALWAYS_HEARD = "bdgjlmnrtvx"
_HEARD_BITS = {letter: 1 << at for at, letter in enumerate(_ALWAYS_HEARD)}
_REPEATED = re.compile(r"(.)\1+")


class Respeller:
    def __init__(self, bundle: Bundle) -> None:
        self._known, self._vocabulary = bundle.stage(KnownTerms), bundle.vocabulary
        self._heard = _letters_heard(self._vocabulary.words)

    def __call__(self, words: Sequence[str]) -> list[str] | None:
        """The words with their one unknown word respelt, or None."""
        unknown = [at for at, word in enumerate(words) if word not in self._vocabulary.ids]
        if len(unknown) != 1 or len(words) > _MOST_WORDS or len(words) == 1 and len(words[0]) < _SHORTEST_ALONE:
            return None
        (at,) = unknown
        wordings = [[*words[:at], each, *words[at + 1 :]] for each in self._sound_alike(words[at])]
        known = [each for each in wordings if self._known.has_wording(each)]
        # Those whose vowels stand in the same places come first.
        known = [each for each in known if _syllables(each[at]) == _syllables(words[at])] or known
        known = [each for each in known if words[at][-1] == each[at][-1]] or known
        return known[0] if len({tuple(self._known.terms(each)) for each in known}) == 1 else None

    def _sound_alike(self, word: str) -> list[str]:
        """Known words with the same consonants and the same first vowel."""
        if len(word) < _SHORTEST or not word.isalpha():
            return []
        letters = word[0] + _ALSO_SPELT.get(word[0], "")
        words, heard = self._vocabulary.words, sum(_HEARD_BITS.get(letter, 0) for letter in set(word))
        near = [words[at] for at in np.flatnonzero(self._heard == heard).tolist()]
        near = [each for letter in letters for each in near if each[0] == letter and len(each) >= _SHORTEST]
        return [
            each
            for each in near
            if abs(len(each) - len(word)) <= 3
            and _sounds_alike(word, each)
            and may_replace(word, each)
            and polarity(word) == polarity(each)
        ]


def _letters_heard(words: Sequence[str]) -> np.ndarray:
    """For each word, a bit for each letter of _ALWAYS_HEARD that it has."""
    bits = np.zeros(256, np.uint16)
    bits[list(_ALWAYS_HEARD.encode())] = list(_HEARD_BITS.values())
    letters = np.frombuffer("\n".join(["", *words]).encode(errors="replace"), np.uint8)
    return np.bitwise_or.reduceat(bits.take(letters), np.flatnonzero(letters == ord("\n")))


def _sounds_alike(word: str, other: str) -> bool:
    """The first test is far the quicker."""
    return _heard_in_order(word) == _heard_in_order(other) and _sound(word) == _sound(other)


def _heard_in_order(word: str) -> list[str]:
    return list(filter(_HEARD_BITS.__contains__, dict.fromkeys(word)))


@lru_cache(maxsize=8192)
def _sound(word: str) -> str:
    vowel = next((letter for letter in word if letter in "aeiouy"), "").replace("y", "i")
    for pattern, sound in _SOUNDS:
        word = pattern.sub(sound, word)
    return vowel + _REPEATED.sub(r"\1", word)


def _syllables(word: str) -> list[int]:
    """The number of consonants that are heard between each two vowels."""
    return list(map(len, re.split("[aeiouy]+", _REPEATED.sub(r"\1", re.sub("^p(?=[ns])|e?s?$|[hw]", "", word)))))


def is_slip(word: str, known: str) -> bool:
    """Whether a word in prose is surely the known one misspelt. "Clamps" is one letter from "cramps", and is not."""
    if sorted(word) == sorted(known):
        return True
    if len(word) >= _SHORTEST_ALONE - 1 and _sounds_alike(word, known):
        return True
    # Importing takes longer than loading the model, and many runs never meet an unknown word.
    from rapidfuzz.distance import OSA

    return len(word) >= _SURELY_LONG and OSA.distance(word, known) == 1
