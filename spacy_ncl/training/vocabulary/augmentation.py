"""Varies examples in ways that hold in any language and for any subject, and makes up text that has no code."""

from collections import defaultdict

from ...io.labelled import Labelled
from ...link import NIL
from ...model.bundle import Bundle
from ...text.normalise import BREAK
from ..parts.augmentation import Augmenter
from ..parts.corpus import NOT_A_DIAGNOSIS, TrainingExample

_NO_LISTS: dict[str, list[str]] = {"synonyms": [], "abbreviations": []}
_SHORTEST_MISSPELT = 5


class PlainAugmenter(Augmenter):
    """`sentences` are of the user's unlabelled text."""

    def __init__(self, bundle: Bundle, examples: list[TrainingExample], sentences: list[list[str]], seed: int) -> None:
        super().__init__(bundle, examples, _NO_LISTS, sentences, seed)
        self._coded = [example for example in examples if example.family != NOT_A_DIAGNOSIS]
        self._words = sorted({word for example in self._coded for word in example.words} - {BREAK})
        self._known = frozenset(self._words)
        self._letters = [char for word in self._words for char in word if char.isalpha()] or ["x"]
        self._families_of: dict[frozenset[str], set[int]] = defaultdict(set)
        for example in examples:
            self._families_of[_bag(example.words)].add(example.family)

    def vary(self, example: TrainingExample) -> tuple[list[str], int]:
        chance, words = self._rng.random, example.words
        if len(words) > 2 and chance() < 0.15:
            dropped = self._rng.randrange(len(words))
            shorter = words[:dropped] + words[dropped + 1 :]
            if _bag(shorter) and _bag(shorter) not in self._families_of:
                words = shorter
        if chance() < 0.25:
            words = self._with_slip(words)
        if len(words) > 1 and chance() < 0.15:
            cut = self._rng.randrange(1, len(words))
            words = [*words[cut:], BREAK, *words[:cut]]
        if chance() < 0.15:
            words = [*self._stray_words(), *words] if chance() < 0.5 else [*words, *self._stray_words()]
        return words, example.family

    def rows(self, count: int, *, vary: bool) -> list[Labelled]:
        """Known wordings for the ranker, with every code that is right for each."""
        drawn = self._rng.choices(self._coded, [example.weight for example in self._coded], k=count)
        rows = []
        for example in drawn:
            families = sorted(self._families_of[_bag(example.words)] - {NOT_A_DIAGNOSIS})
            codes = tuple(code for family in families for code in self._families.codes(family))
            rows.append(Labelled(" ".join(self.vary(example)[0] if vary else example.words), codes, 0))
        return rows

    def rows_without_code(self, count: int) -> list[Labelled]:
        """Text known to have none, and made-up words in the place of part of a name, or all of it."""
        listed = [example for example in self.examples if example.family == NOT_A_DIAGNOSIS]
        drawn = self._rng.choices(listed, k=count // 3) if listed else []
        rows = [Labelled(" ".join(self.vary(example)[0]), (NIL,), 0) for example in drawn]
        for example in self._rng.choices(self._coded, k=count):
            words = [word for word in example.words if word != BREAK]
            replaced = self._rng.sample(range(len(words)), self._rng.randint(max(1, len(words) // 2), len(words)))
            if _bag([word for at, word in enumerate(words) if at not in replaced]) not in self._families_of:
                changed = (self._made_up_word() if at in replaced else word for at, word in enumerate(words))
                rows.append(Labelled(" ".join(changed), (NIL,), 0))
        return rows

    def _with_slip(self, words: list[str]) -> list[str]:
        """A typing error or another ending."""
        position = self._rng.randrange(len(words))
        word, letter = words[position], self._rng.choice(self._letters)
        if len(word) < _SHORTEST_MISSPELT or not word.isalpha():
            return words
        cut = self._rng.randrange(1, len(word) - 1)
        changed = self._rng.choice(
            [
                word[:cut] + word[cut + 1 :],
                word[:cut] + letter + word[cut + 1 :],
                word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :],
                word[: max(cut + 1, len(word) - 3, 4)],
                word[:-1] + letter,
                word + letter,
            ]
        )
        return words if changed in self._known else [*words[:position], changed, *words[position + 1 :]]

    def _stray_words(self) -> list[str]:
        """Words that name nothing: from the user's text, or else made up."""
        sentence = self._rng.choice(self._sentences) if self._sentences else []
        start = self._rng.randrange(len(sentence) + 1)
        return [word for word in sentence[start : start + 2] if word not in self._known] or [self._made_up_word()]

    def _made_up_word(self) -> str:
        """Pieces of real words, as an unknown word shares pieces with the known ones."""
        pieces = []
        for word in self._rng.choices(self._words, k=self._rng.randint(1, 3)):
            start = self._rng.randrange(len(word))
            pieces.append(word[start : start + self._rng.randint(1, 4)])
        word = self._rng.choice(self._letters) + "".join(pieces) + self._rng.choice(self._letters)
        return word + word if word in self._known else word


def _bag(words: list[str]) -> frozenset[str]:
    return frozenset(words) - {BREAK}
