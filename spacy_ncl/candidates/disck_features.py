"""DiscK's feature templates (section 4 of Schumacher and Dredze). A feature is a template and a value."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..bundle import Bundle
from ..ragged import starts_of
from ..storage import Arrays, narrow, unpack_json, unpack_lines
from ..text.cues import mark_negated

Feature = tuple[str, str]

# The Cartesian product pairs every query feature with every concept feature. Where the two values are equal, the
# pair's weight is shared by its two templates; these are the templates that can meet in that way.
MATCHES = (
    ("full", "full"),
    ("word", "word"),
    ("lemma", "lemma"),
    ("word", "definition"),
    ("gram", "gram"),
    ("expansion", "word"),
    ("acronym", "acronym"),
)
_GRAM = 6
_LONGEST_ACRONYM = 6
_MINOR_WORDS = frozenset(["of", "the", "and", "or", "unspecified"])


def pack_mention_words(words: Sequence[set[int]]) -> Arrays:
    """By family, the words that its linked mentions add, as `Templates` reads them."""
    return {
        "mention_words": narrow(np.array([word for each in words for word in sorted(each)], np.int64)),
        "mention_word_counts": narrow(np.array([len(each) for each in words])),
    }


class Templates:
    def __init__(self, bundle: Bundle) -> None:
        import snowballstemmer

        self._bundle, arrays = bundle, bundle["disck"]
        self._normalise = bundle.vocabulary.normalise
        self._expansions: dict[str, list[str]] = unpack_json(arrays["expansions"])
        self._stemmer = snowballstemmer.stemmer
        self._lemma = lru_cache(maxsize=1 << 16)(self._stem)

    def of_query(self, tokens: list[str]) -> set[Feature]:
        features = set(self._of_name(tokens))
        features.update(("expansion", word) for token in tokens for word in self._expansions.get(token, ()))
        features.update(("acronym", token) for token in tokens if 1 < len(token) <= _LONGEST_ACRONYM)
        return features

    def of_concepts(self) -> Iterator[set[Feature]]:
        """For each family: its names, the words of the training mentions linked to it, and its definition."""
        ontology, words, arrays = self._bundle.ontology, self._bundle.vocabulary.words, self._bundle["disck"]
        names = unpack_lines(self._bundle["aliases"]["texts"])
        name_starts = starts_of(self._bundle["aliases"]["family_sizes"]).tolist()
        mention_starts = starts_of(arrays["mention_word_counts"]).tolist()
        definition = lru_cache(maxsize=64)(self._definition)
        for family, row in enumerate(self._bundle.families.rows.tolist()):
            features: set[Feature] = set()
            for name in names[name_starts[family] : name_starts[family + 1]]:
                tokens = mark_negated(name.split())
                features.update(self._of_name(tokens))
                acronym = "".join(token[0] for token in tokens if token not in _MINOR_WORDS)
                if 1 < len(acronym) <= _LONGEST_ACRONYM:
                    features.add(("acronym", acronym))
            mentioned = arrays["mention_words"][mention_starts[family] : mention_starts[family + 1]].tolist()
            features.update(("word", words[each]) for each in mentioned)
            # A code has no definition, so its category's titles and its coding instructions stand in for one.
            for ancestor in ontology._lineage_rows(row)[:-2]:
                features.update(definition(ancestor))
            yield features

    def _of_name(self, tokens: list[str]) -> Iterable[Feature]:
        yield "full", " ".join(tokens)
        for token in tokens:
            yield "word", token
            yield "lemma", self._lemma(token)
            marked = f"<{token}>"
            for start in range(len(marked) - _GRAM + 1):
                yield "gram", marked[start : start + _GRAM]

    def _definition(self, row: int) -> list[Feature]:
        ontology = self._bundle.ontology
        notes = ontology._notes.get(ontology._codes[row], ())
        text = " ".join([ontology._titles[row], *(text for kind, text in notes if not kind.startswith("excludes"))])
        return [("definition", word) for word in self._normalise(text) if word.isalpha()]

    def _stem(self, word: str) -> str:
        # A stemmer keeps state while it works, so threads cannot share one.
        return self._stemmer("english").stemWord(word)
