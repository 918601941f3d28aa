"""Finds the known form of an inflected word. A user's vocabulary seldom lists the plurals that its mentions use."""

from collections import defaultdict
from functools import cached_property

from .vocabulary import Vocabulary

# Forms of one word nearly always start alike, and so only a few words need to be stemmed.
_SHARED = 4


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
