"""Looks up a model's aliases by the search terms that they hold, in any order."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from ..arrays import distinct, look_up, starts_of
from ..model.bundle import Bundle
from ..text.cues import mark_negated

_MASK = (1 << 64) - 1
_SIEVE_MASK = (1 << 21) - 1


class KnownTerms:
    """A wording's key is the sum of a random number for each of its distinct terms."""

    def __init__(self, bundle: Bundle) -> None:
        self._vocabulary, profiles = bundle.vocabulary, bundle["profiles"]
        numbers = np.random.default_rng(0).integers(1, _MASK, self._vocabulary.term_count, np.uint64)
        families, terms = np.divmod(profiles["keys"], self._vocabulary.term_count)
        starts, counts = starts_of(profiles["family_sizes"]).astype(np.int32), profiles["counts"]
        keys = np.zeros(starts[-1], np.uint64)
        np.add.at(keys, starts.take(families).repeat(counts) + profiles["holders"], numbers.take(terms).repeat(counts))
        self._numbers, self._keys = numbers, distinct(keys)
        self._is_held = np.zeros(len(numbers) + 1, bool)
        self._is_held[terms[counts > 0]] = True

    def terms(self, tokens: Iterable[str]) -> list[int]:
        """Stop words are left out. An unknown word is -1, which no alias holds."""
        ids = self._vocabulary.encode(list(tokens))
        terms = self._vocabulary.terms.item
        return [term for each in ids if (term := terms(each)) >= 0 or each < 0]

    def is_held(self, term: int) -> bool:
        """Whether any alias holds it."""
        return self._is_held.item(term)

    def key(self, term: int) -> int:
        return self._numbers.item(term) if term >= 0 else 1

    def known(self, keys: Iterable[int]) -> list[bool]:
        wanted = np.array([key & _MASK for key in keys], np.uint64)
        return look_up(self._keys, wanted)[1].tolist()

    def has_wording(self, words: list[str]) -> bool:
        return self.has_key(sum(map(self.key, set(self.terms(mark_negated(words))))))

    def has_key(self, key: int) -> bool:
        """For one key, far quicker than `known`."""
        keys, key = self._keys.data, key & _MASK
        at = bisect_left(keys, key)
        return at < len(keys) and keys[at] == key

    @cached_property
    def may_have_key(self) -> Callable[[int], int]:
        """False for nine in ten of the keys that no alias has, in a tenth of the time."""
        sieve = np.zeros(_SIEVE_MASK + 1, np.uint8)
        sieve[self._keys & np.uint64(_SIEVE_MASK)] = 1
        marks = sieve.data
        return lambda key: marks[key & _SIEVE_MASK]
