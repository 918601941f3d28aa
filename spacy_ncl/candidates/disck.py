"""DiscK candidates: a sparse log-linear model over pairs of features, searched by projecting the query."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Arrays, narrow, starts_of, unpack_json, unpack_lines
from ..model.bundle import Bundle
from ..text.cues import mark_negated
from ..text.query import Batch
from .inverted import InvertedIndex
from .protocol import Proposals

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
_INSTRUCTIONS = ("code_first", "use_additional_code", "code_also")
_GRAM = 6
_LONGEST_ACRONYM = 6
_MINOR_WORDS = frozenset(["of", "the", "and", "or", "unspecified"])
_QUERIES_AT_ONCE = 16  # Common features list thousands of families, so a whole batch would take much memory.
_WEIGHED_BY_IDF = {"word": "word", "lemma": "lemma", "gram": "gram", "expansion": "word"}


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
        text = " ".join([ontology._titles[row], *(text for kind, text in notes if kind in _INSTRUCTIONS)])
        return [("definition", word) for word in self._normalise(text) if word.isalpha()]

    def _stem(self, word: str) -> str:
        # A stemmer keeps state while it works, so threads cannot share one.
        return self._stemmer("english").stemWord(word)


class ConceptFeatures:
    """Every family's features. They are too many to store, so they are made when DiscK is first asked for."""

    def __init__(self, bundle: Bundle) -> None:
        self.templates = Templates(bundle)
        self.ids: dict[Feature, int] = {}
        rows = [
            np.array([self.ids.setdefault(feature, len(self.ids)) for feature in sorted(features)], np.int32)
            for features in self.templates.of_concepts()
        ]
        self.columns = np.concatenate(rows)
        self.starts = starts_of(np.array([len(row) for row in rows]))
        self.frequencies = np.bincount(self.columns)

    def of_query(self, tokens: list[str]) -> dict[Feature, float]:
        """Query features with their weights in [0, 1]."""
        return {feature: self._weight(*feature) for feature in sorted(self.templates.of_query(tokens))}

    def _weight(self, template: str, value: str) -> float:
        if template not in _WEIGHED_BY_IDF:
            return 1.0
        known = self.ids.get((_WEIGHED_BY_IDF[template], value))
        return 1 - math.log(1 if known is None else self.frequencies[known]) / math.log(len(self.starts))


class DiscK:
    def __init__(self, bundle: Bundle, allowed: np.ndarray) -> None:
        self._features = features = bundle.stage(ConceptFeatures)
        learned = unpack_json(bundle["disck"]["weights"])
        self.match_weights: dict[tuple[str, str], float] = dict(zip(MATCHES, learned["matches"], strict=True))
        # A query lemma with a concept lemma that differs from it: the model's own synonyms and antonyms.
        self.pair_weights: dict[str, dict[str, float]] = learned["pairs"]
        families = np.arange(len(allowed), dtype=np.int32).repeat(np.diff(features.starts))
        ones = np.ones(len(allowed), np.int64)
        postings: Arrays = {
            "lengths": features.frequencies,
            "documents": families[features.columns.argsort(kind="stable")],
        }
        self._index = InvertedIndex(postings | {"scales": ones, "family_sizes": ones}, allowed)

    def project(self, tokens: list[str]) -> dict[int, float]:
        """Equation 4: the weight that each concept feature would earn against this query."""
        projected: dict[int, float] = defaultdict(float)
        for feature, weight in self._features.of_query(tokens).items():
            for partner, parameter in self._partners(*feature):
                if partner in self._features.ids:
                    projected[self._features.ids[partner]] += weight * parameter
        return projected

    def propose(self, batch: Batch, depth: int) -> Proposals:
        found = []
        for start in range(0, len(batch), _QUERIES_AT_ONCE):
            projected = [self.project(query.tokens) for query in batch.queries[start : start + _QUERIES_AT_ONCE]]
            rows = np.arange(len(projected)).repeat([len(each) for each in projected])
            features = np.array([feature for each in projected for feature in each], np.int64)
            weights = np.array([weight for each in projected for weight in each.values()])
            found.append(self._index.search(rows, features, weights, (len(projected), depth)))
        return Proposals(*map(np.concatenate, zip(*found, strict=True)))

    def _partners(self, template: str, value: str) -> Iterator[tuple[Feature, float]]:
        for (own, other), parameter in self.match_weights.items():
            if own == template and parameter:
                yield (other, value), parameter
        if template == "lemma":
            yield from ((("lemma", other), weight) for other, weight in self.pair_weights.get(value, {}).items())
