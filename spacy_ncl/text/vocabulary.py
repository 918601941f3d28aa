"""The words that a model knows."""

from ..storage import Arrays, unpack_json, unpack_lines

UNKNOWN = -1


class Vocabulary:
    """Words, commonest first, each with its search term. Inflections share a term; stop words have none."""

    def __init__(self, arrays: Arrays) -> None:
        self.words = unpack_lines(arrays["words"])
        self.ids = dict(zip(self.words, range(len(self.words)), strict=True))
        self.abbreviations: dict[str, str] = unpack_json(arrays["abbreviations"])
        self.counts = arrays["counts"]
        # One longer than `words`, so that UNKNOWN indexes a term of its own.
        self.terms = arrays["terms"]
        self.term_count = int(self.terms.max()) + 1

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, tokens: list[str]) -> list[int]:
        return [self.ids.get(token, UNKNOWN) for token in tokens]
