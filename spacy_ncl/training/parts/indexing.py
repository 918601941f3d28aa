"""Builds the vocabulary, the TF-IDF indexes and the families' term profiles, afresh or with more aliases."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import snowballstemmer
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from ...arrays import Arrays, expand, narrow, pack_json, pack_lines, prefixed, run_starts, starts_of
from ...model.bundle import Bundle
from ...ontology.families import distinguishing_tokens
from ...ranking.profiles import CONTEXTS, IN_ANCESTORS, IN_TITLE
from ...text.cues import NEGATED, SIDE_WORDS, mark_negated, stated_side
from ...text.spelling import opposites
from ...text.vocabulary import UNKNOWN
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .labelling import SOURCES

_STOP_WORDS = frozenset(
    ["of", "the", "and", "or", "in", "to", "for", "by", "on", "at", "an", "is", "due", "nos", "unspecified"]
    + ["nec", "!otherwise", "!specified", "!elsewhere", "!classified", "!or", "!and", "!mention"]
)
_ALIASES_PER_FAMILY = 255
# A common term lists only the aliases in which it weighs most; the others are found through their rarer terms.
_ALIASES_PER_TERM = 150
_TRUSTED = ("title", "lexicon", "labelled", "inclusion", "synonym", "category_title")
# Columns of the tallies. The third counts the lexicon's wordings.
ALL_ALIASES, LABELLED = 0, 1


def english_stems(words: list[str]) -> list[str]:
    return snowballstemmer.stemmer("english").stemWords(words)


def build_vocabulary(
    counts: Counter[str], abbreviations: Mapping[str, str], stem: Callable[[list[str]], list[str]] = english_stems
) -> Arrays:
    words = sorted(counts, key=lambda word: (-counts[word], word))
    stems = stem(words)
    terms: dict[str, int] = {}
    of_word = [-1 if w in _STOP_WORDS else terms.setdefault(s, len(terms)) for w, s in zip(words, stems, strict=True)]
    return {
        "words": pack_lines(words),
        "abbreviations": pack_json(abbreviations),
        "counts": np.array([counts[word] for word in words]).clip(0, 65535).astype(np.uint16),
        "terms": np.array([*of_word, -1], np.int32),
    }


class Indexer:
    def __init__(self, bundle: Bundle, examples: Sequence[TrainingExample]) -> None:
        self._ontology, self._families, self._vocabulary = bundle.ontology, bundle.families, bundle.vocabulary
        self._normalise = self._vocabulary.normalise
        self._node_tokens = [mark_negated(self._normalise(title)) for title in self._ontology._titles]
        self._title_tokens = [self._node_tokens[row] for row in self._families.rows]
        self._examples = [example for example in examples if example.family != NOT_A_DIAGNOSIS]
        self._aliases = self._distinct_aliases()
        self._alias_families = np.array([alias.family for alias in self._aliases])
        self._sizes = np.bincount(self._alias_families, minlength=len(self._families))
        self._alias_terms = self._matrix(self._terms(mark_negated(a.words), a.family) for a in self._aliases)
        self._title_terms = self._matrix(self._terms(tokens, f) for f, tokens in enumerate(self._title_tokens))

    def parts(self, frequencies: Mapping[int, int]) -> dict[str, Arrays]:
        aliases = _tfidf(self._alias_terms, self._sizes, _ALIASES_PER_TERM)
        titles = _tfidf(self._title_terms, np.ones_like(self._sizes), len(self._sizes))
        # Terms that no alias has still count against a match, as heavily as the rarest that one has.
        idf = np.where(aliases["idf"] > 0, aliases["idf"], aliases["idf"].max()).astype(np.float64)
        return {
            "tfidf": prefixed("aliases", aliases) | prefixed("titles", titles),
            "profiles": self._profiles(idf) | self._details() | self._contexts() | self._priors(frequencies),
            "aliases": {
                "texts": pack_lines(" ".join(alias.words) for alias in self._aliases),
                "sources": pack_lines(alias.source for alias in self._aliases),
                "family_sizes": narrow(self._sizes),
            },
        }

    def concept_words(self) -> dict[str, np.ndarray]:
        """For each index, a mask of the words that it can find something by."""
        terms = self._vocabulary.terms[:-1]
        indexes = {"aliases": self._alias_terms, "titles": self._title_terms}
        return {name: ((terms < 0) | (matrix.getnnz(0) > 0)[terms]).view(np.uint8) for name, matrix in indexes.items()}

    def _terms(self, tokens: Iterable[str], family: int | None = None) -> frozenset[int]:
        """Within a family that has sides, side words tell nothing."""
        sided = family is not None and self._families.sided[family]
        ids = self._vocabulary.encode([token for token in tokens if not (sided and token in SIDE_WORDS)])
        return frozenset(self._vocabulary.terms[ids].tolist()) - {-1}

    def _matrix(self, rows: Iterable[frozenset[int]]) -> sparse.csr_matrix:
        ordered = [sorted(row) for row in rows]
        columns = np.array([term for row in ordered for term in row], np.int64)
        starts = starts_of(np.array([len(row) for row in ordered]))
        return sparse.csr_matrix((np.ones(len(columns)), columns, starts), (len(ordered), self._vocabulary.term_count))

    def _distinct_aliases(self) -> list[TrainingExample]:
        by_family: list[dict[frozenset[int], TrainingExample]] = [{} for _ in self._title_tokens]
        titles = [TrainingExample(self._normalise(self._ontology._titles[row]), family, "title", True, 1.0)
                  for family, row in enumerate(self._families.rows)]  # fmt: skip
        for example in sorted(titles + self._examples, key=lambda example: SOURCES[example.source][0]):
            aliases, terms = by_family[example.family], self._terms(mark_negated(example.words), example.family)
            if first := aliases.get(terms):
                support, disputed = max(first.support, example.support), first.disputed or example.disputed
                aliases[terms] = first._replace(support=support, disputed=disputed)
            elif example.bundled and len(aliases) < _ALIASES_PER_FAMILY:
                aliases[terms] = example
        return [alias for aliases in by_family for alias in aliases.values()]

    def _profiles(self, idf: np.ndarray) -> Arrays:
        """For each family and term: which of the family's aliases hold the term, and whether its titles do."""
        lineages = (self._ontology._lineage_rows(row)[1:-1] for row in self._families.rows)
        ancestors = self._matrix(
            self._terms(t for row in rows[:3] for t in self._node_tokens[row]) for rows in lineages
        )
        width = self._vocabulary.term_count
        alias, term = self._alias_terms.nonzero()
        entries = self._alias_families[alias] * width + term
        order = entries.argsort(kind="stable")
        title_keys, ancestor_keys = (m.nonzero()[0].astype(np.int64) * width + m.nonzero()[1]
                                     for m in (self._title_terms, ancestors))  # fmt: skip
        keys = np.unique(np.concatenate([entries, ancestor_keys]))
        counts = np.bincount(keys.searchsorted(entries), minlength=len(keys))
        shares = counts / (self._sizes[keys // width] + 1)
        opposite = np.full(width, -1, np.int32)
        for word, own in zip(self._vocabulary.words[::-1], self._vocabulary.terms[-2::-1].tolist(), strict=True):
            known = [each for each in self._vocabulary.encode(opposites(word)) if each >= 0]
            if known and own >= 0:
                opposite[own] = self._vocabulary.terms[min(known)]
        return {
            "idf": idf.astype(np.float16),
            "opposite": opposite,
            "keys": keys.astype(np.uint32 if len(self._sizes) * width < 1 << 32 else np.int64),
            "counts": counts.astype(np.uint8),
            "flags": (IN_TITLE * np.isin(keys, title_keys) + IN_ANCESTORS * np.isin(keys, ancestor_keys)).astype(
                np.uint8
            ),
            "holders": (alias - starts_of(self._sizes)[self._alias_families[alias]])[order].astype(np.uint8),
            "family_sizes": narrow(self._sizes),
            "alias_mass": (self._alias_terms @ idf**2).astype(np.float32),
            "alias_trusted": np.array([alias.source in _TRUSTED for alias in self._aliases], np.uint8),
            "alias_support": np.array([alias.support for alias in self._aliases], np.uint8),
            "alias_disputed": np.array([alias.disputed for alias in self._aliases], np.uint8),
            "alias_everyday": np.array([alias.source == "lexicon" for alias in self._aliases], np.uint8),
            "title_mass": (self._title_terms @ idf).astype(np.float32),
            "usual_mass": np.bincount(keys // width, shares**2 * idf[keys % width], len(self._sizes)).astype(
                np.float32
            ),
        }

    def _details(self) -> Arrays:
        """Bit masks that meet where a term states a detail, such as a side, that is chosen after ranking."""
        term_bits = np.zeros(self._vocabulary.term_count, np.int64)
        term_bits[list(self._terms(SIDE_WORDS))] = 1
        set_bits = [0] + [2 << (number % 61) for number in range(len(self._ontology._extension_sets) - 1)]
        for bit, extensions in zip(set_bits, self._ontology._extension_sets, strict=True):
            term_bits[list(self._terms(distinguishing_tokens(each.title for each in extensions)))] |= bit
        family_bits = [set_bits[self._ontology._extension_set[row]] for row in self._families.rows]
        return {
            "term_details": term_bits,
            "family_details": np.array(family_bits, np.int64) | self._families.sided,
            "title_side": np.array([stated_side(tokens) for tokens in self._title_tokens], np.uint8),
        }

    def _contexts(self) -> Arrays:
        """Bit masks of the contexts, such as pregnancy, that a word states and that a family's titles assume."""
        word_bits = np.zeros(len(self._vocabulary) + 1, np.int32)
        for bit, words in enumerate(CONTEXTS.values()):
            word_bits[[each for each in self._vocabulary.encode(words.split()) if each >= 0]] |= 1 << bit
        word_bits[:-1][[word.startswith(NEGATED) for word in self._vocabulary.words]] = 0
        node_bits = [np.bitwise_or.reduce(word_bits[self._vocabulary.encode(tokens)]) for tokens in self._node_tokens]
        # Pregnancy, newborn and congenital are often said only by the chapter.
        inherited = 0b111
        family_bits = [
            node_bits[row] | node_bits[self._ontology._lineage_rows(row)[-1]] & inherited for row in self._families.rows
        ]
        return {"word_contexts": word_bits, "family_contexts": np.array(family_bits, np.int32)}

    def _priors(self, frequencies: Mapping[int, int]) -> Arrays:
        """Signs of how common each family is, and the category that it shares its evidence with."""
        tallies = np.zeros((len(self._sizes), 3))
        for example in self._examples:
            tallies[example.family] += (1, example.source.endswith("labelled"), example.source == "lexicon")
        frequency = np.array([frequencies.get(family, 0) for family in range(len(self._sizes))])
        # Below the chapter and the block.
        categories = [self._ontology._lineage_rows(row)[::-1][:3][-1] for row in self._families.rows]
        return {
            "commonness": Commonness(frequency, tallies).packed(),
            "categories": np.array(categories, np.int32),
        }


def _tfidf(documents: sparse.csr_matrix, family_sizes: np.ndarray, per_term: int) -> Arrays:
    idf = (TfidfTransformer().fit(documents).idf_ * (documents.getnnz(0) > 0)).astype(np.float16)
    scales = 1 / np.sqrt(documents @ idf.astype(np.float64) ** 2).clip(1)
    document, term = documents.nonzero()
    order = np.lexsort((-scales[document], term))
    lengths = np.bincount(term, minlength=len(idf)).clip(0, per_term)
    kept = order[expand(run_starts(term[order]), lengths[lengths > 0])]
    return {
        "idf": idf,
        "lengths": narrow(lengths),
        "documents": narrow(document[kept]),
        "scales": scales.astype(np.float16),
        "family_sizes": narrow(family_sizes),
    }


class Commonness(NamedTuple):
    """By family: its frequency in the lexicon, and the tallies of its aliases. Stored halved, tallies as logs."""

    frequencies: np.ndarray
    tallies: np.ndarray

    @classmethod
    def of(cls, bundle: Bundle) -> "Commonness":
        doubled = 2 * bundle["profiles"]["commonness"].astype(np.float64)
        return cls(doubled[:, 0], np.expm1(doubled[:, 1:]))

    def packed(self) -> np.ndarray:
        return (np.column_stack([self.frequencies, np.log1p(self.tallies)]) / 2).astype(np.float16)

    def log_aliases(self) -> np.ndarray:
        return np.log1p(self.tallies[:, ALL_ALIASES]).astype(np.float32)


def index_parts(
    bundle: Bundle, known: Sequence[TrainingExample], lessons: Sequence[TrainingExample]
) -> dict[str, Arrays]:
    # Lessons go first, as a family keeps only so many aliases.
    indexer = Indexer(bundle, [*lessons, *known])
    parts, findable = indexer.parts({}), indexer.concept_words()
    parts["profiles"]["commonness"] = _commonness(bundle, lessons)
    parts["vocabulary"] = bundle["vocabulary"] | prefixed("in", findable)
    if "neighbours" in bundle:
        # A word that an alias now holds must no longer be rewritten to its neighbour.
        nearest = bundle["neighbours"]["aliases.nearest"].copy()
        nearest[findable["aliases"].astype(bool)] = UNKNOWN
        parts["neighbours"] = bundle["neighbours"] | {"aliases.nearest": nearest}
    return parts


def _commonness(bundle: Bundle, lessons: Sequence[TrainingExample]) -> np.ndarray:
    """The stored tallies count sources that are not bundled, so they are added to and not made anew."""
    commonness = Commonness.of(bundle)
    for lesson in lessons:
        if lesson.family != NOT_A_DIAGNOSIS:
            commonness.tallies[lesson.family, [ALL_ALIASES, LABELLED]] += 1
    return commonness.packed()
