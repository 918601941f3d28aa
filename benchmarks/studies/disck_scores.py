"""Scores of every family for a query, template by template. Each method of the DiscK paper is a sum of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from spacy_ncl.arrays import pack_lines, starts_of, unpack_lines
from spacy_ncl.candidates.disck import MATCHES, ConceptFeatures
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.text.cues import mark_negated

TEMPLATES = dict(
    zip(("exact", "partial", "lemma", "definition", "grams", "abbreviation", "acronym"), MATCHES, strict=True)
)
_K1, _B = 1.2, 0.75


class Scores:
    """Over a model's aliases, with `mentions` added to their families' names: the paper's synonym augmentation."""

    def __init__(self, bundle: Bundle, mentions: Iterable[tuple[list[str], int]]) -> None:
        texts, starts = unpack_lines(bundle["aliases"]["texts"]), starts_of(bundle["aliases"]["family_sizes"])
        added = defaultdict(list)
        for words, family in mentions:
            added[family].append(" ".join(words))
        self.count = len(bundle.families)
        names = [texts[starts[family] : starts[family + 1]] + added[family] for family in range(self.count)]
        aliases = {
            "texts": pack_lines(name for each in names for name in each),
            "family_sizes": np.array([len(each) for each in names]),
        }
        disck = bundle["disck"] | {"mention_word_counts": np.zeros(self.count, np.uint8)}
        self._features = features = ConceptFeatures(bundle.replace({"aliases": aliases, "disck": disck}))
        held = np.ones(len(features.columns), np.float32), features.columns, features.starts
        self._holders = sparse.csr_matrix(held, (self.count, len(features.ids))).T.tocsr()

        documents = [[mark_negated(name.split()) for name in each] for each in names]
        self._words = CountVectorizer(analyzer=lambda names: [word for name in names for word in name])
        self._grams = CountVectorizer(analyzer=lambda names: set().union(*map(_four_grams, names)))
        counts = self._words.fit_transform(documents).astype(np.float32)
        self._word_holders, self._bm25 = counts.sign().T.tocsr(), _bm25(counts).T.tocsr()
        self._gram_holders = self._grams.fit_transform(documents).astype(np.float32).T.tocsr()

    def by_template(self, queries: Sequence[list[str]]) -> dict[str, np.ndarray]:
        """The weight of the query's features that each family has too."""
        ids, weighed, scores = self._features.ids, [self._features.of_query(tokens) for tokens in queries], {}
        for name, (own, other) in TEMPLATES.items():
            entries = [
                (weight, row, ids[other, value])
                for row, features in enumerate(weighed)
                for (template, value), weight in features.items()
                if template == own and (other, value) in ids
            ]
            weights, *cells = np.array(entries).reshape(-1, 3).T
            matrix = sparse.csr_matrix((weights, np.array(cells, int)), (len(queries), len(ids)), np.float32)
            scores[name] = (matrix @ self._holders).toarray()
        return scores

    def baselines(self, queries: Sequence[list[str]]) -> dict[str, np.ndarray]:
        """The 4-grams are a share of the query's own, as the combination needs them."""
        documents = [[tokens] for tokens in queries]
        words, totals = self._words.transform(documents).sign(), [[max(len(_four_grams(q)), 1)] for q in queries]
        return {
            "Partial match": (words @ self._word_holders).toarray(),
            "Character 4-grams": (self._grams.transform(documents) @ self._gram_holders).toarray() / totals,
            "BM25": (words @ self._bm25).toarray(),
        }


def _four_grams(tokens: list[str]) -> set[str]:
    text = f" {' '.join(tokens)} "
    return {text[start : start + 4] for start in range(len(text) - 3)}


def _bm25(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    holders, lengths = counts.getnnz(0), np.asarray(counts.sum(1)).ravel()
    idf = np.log1p((counts.shape[0] - holders + 0.5) / (holders + 0.5))
    damping = (_K1 * (1 - _B + _B * lengths / lengths.mean())).repeat(np.diff(counts.indptr))
    weights = idf[counts.indices] * counts.data * (_K1 + 1) / (counts.data + damping)
    return sparse.csr_matrix((weights, counts.indices, counts.indptr), counts.shape)
