"""The words that a model knows."""

from collections.abc import Callable, Mapping
from functools import cached_property

from ..arrays import Arrays, unpack_json, unpack_lines
from .normalise import Normaliser, plain_words

UNKNOWN = -1
ENGLISH = "en"


def normaliser_for(language: str, abbreviations: Mapping[str, str]) -> Callable[[str], list[str]]:
    return Normaliser(abbreviations) if language == ENGLISH else plain_words


class Vocabulary:
    """Words, commonest first, each with its search term. Inflections share a term; stop words have none."""

    def __init__(self, arrays: Arrays) -> None:
        self.words = unpack_lines(arrays["words"])
        self.ids = dict(zip(self.words, range(len(self.words)), strict=True))
        self.abbreviations: dict[str, str] = unpack_json(arrays["abbreviations"])
        # Only the model of a user's own vocabulary names its language.
        self.is_custom = "language" in arrays
        self.language: str = unpack_json(arrays["language"]) if self.is_custom else ENGLISH
        self.stemmer: str | None = unpack_json(arrays["stemmer"]) if "stemmer" in arrays else None
        self.is_english = self.language == ENGLISH
        self.counts = arrays["counts"]
        # One longer than `words`, so that UNKNOWN indexes a term of its own.
        self.terms = arrays["terms"]
        self.term_count = int(self.terms.max()) + 1

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def normalise(self) -> Callable[[str], list[str]]:
        return normaliser_for(self.language, self.abbreviations)

    def encode(self, tokens: list[str]) -> list[int]:
        return [self.ids.get(token, UNKNOWN) for token in tokens]
