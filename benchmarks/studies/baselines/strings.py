"""Baselines that compare sets of words."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import islice

import numpy as np

from spacy_ncl.text.vocabulary import Vocabulary

from .names import NameMatcher, Names

_THETA = 0.1  # pkduck's best threshold in the COM-AID paper.
_MOST_DERIVED = 64


class _WordSets:
    def __init__(self, sets: Sequence[Collection[Hashable]]) -> None:
        self.sizes = np.array([len(each) for each in sets])
        holders = defaultdict(list)
        for number, words in enumerate(sets):
            for word in words:
                holders[word].append(number)
        self._holders = {word: np.array(numbers) for word, numbers in holders.items()}

    def shared(self, words: Collection[Hashable]) -> np.ndarray:
        """How many of the words each set has."""
        counts = np.zeros(len(self.sizes), np.int16)
        for word in self._holders.keys() & words:
            counts[self._holders[word]] += 1
        return counts


class Dictionary(NameMatcher):
    """In NOBLE Coder's manner: a name matches if the query has all its stems, in any order, and the longest wins."""

    def __init__(self, names: Names, vocabulary: Vocabulary) -> None:
        self.names, self._vocabulary = names, vocabulary
        self._sets = _WordSets([self._stems(tokens) for tokens in names.tokens])

    def match(self, tokens: list[str]) -> tuple[np.ndarray, np.ndarray]:
        shared = self._sets.shared(self._stems(tokens))
        matched = np.flatnonzero((shared == self._sets.sizes) & (shared > 0))
        return matched, shared[matched]

    def _stems(self, tokens: list[str]) -> set[Hashable]:
        """Stop words have none, and an unknown word is its own."""
        ids = self._vocabulary.encode(tokens)
        stems = zip(tokens, ids, self._vocabulary.terms[ids].tolist(), strict=True)
        return {token if each < 0 else term for token, each, term in stems if each < 0 or term >= 0}


class Pkduck(NameMatcher):
    """The greatest Jaccard similarity between a name and any string that abbreviation rules derive from the query."""

    def __init__(self, names: Names, rules: Iterable[tuple[Sequence[str], Sequence[str]]]) -> None:
        self.names, self._sets = names, _WordSets([set(tokens) for tokens in names.tokens])
        self._rules: dict[tuple[str, ...], dict[tuple[str, ...], None]] = defaultdict(dict)
        # The paper derives from either string. Running each rule both ways on the query comes to nearly the same.
        for short, long in rules:
            self._rules[tuple(short)][tuple(long)] = self._rules[tuple(long)][tuple(short)] = None

    def match(self, tokens: list[str]) -> tuple[np.ndarray, np.ndarray]:
        similarity = np.zeros(len(self._sets.sizes))
        for words in set(islice(self._derive(tuple(tokens)), _MOST_DERIVED)) | {frozenset(tokens)}:
            shared = self._sets.shared(words)
            found = np.flatnonzero(shared)
            jaccard = shared[found] / (self._sets.sizes[found] + len(words) - shared[found])
            similarity[found] = np.maximum(similarity[found], jaccard)
        matched = np.flatnonzero(similarity >= _THETA)
        return matched, similarity[matched]

    def _derive(self, tokens: tuple[str, ...]) -> Iterable[frozenset[str]]:
        """Longer forms first, since names are mostly spelled out."""
        if not tokens:
            yield frozenset()
            return
        starts = [(1, tokens[:1])]
        starts += [(end, other) for end in range(1, len(tokens) + 1) for other in self._rules.get(tokens[:end], ())]
        for end, words in sorted(starts, key=lambda start: len("".join(tokens[: start[0]])) - len("".join(start[1]))):
            yield from (rest.union(words) for rest in self._derive(tokens[end:]))
