"""The `vectors` step: a contrastive softmax over each batch's own families and the wrong ones nearest to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from thinc.api import get_torch_default_device
from torch.nn import functional
from tqdm import trange

from ...arrays import Arrays, look_up, starts_of
from ...candidates.clusters import ClusterIndex
from ...candidates.protocol import EMPTY
from ...candidates.vectors import TAIL_WEIGHT, gram_buckets, gram_weight, quantise_unit, term_pairs
from ...model.bundle import Bundle
from ...text.cues import head_length, mark_negated
from . import corpus
from .augmentation import PreparedAugmenter
from .draft import catching_up


@dataclass(frozen=True)
class VectorSettings:
    width: int = 192
    steps: int = 7000
    batch_size: int = 1024
    gram_buckets: int = 16000
    pairs: int = 24000
    learn_rate: float = 0.15
    sharpness: float = 20.0
    mined: int = 4
    # How much of each family's share of the examples is added to its logit, and so kept out of its vector.
    prior_offset: float = 0.4
    pair_dropout: float = 0.2
    seed: int = 0


_REFRESH_EVERY = 50
# The steps with every alias, against the draft's steps.
_CATCH_UP_SHARE = 1.0


def train_vectors(prepared: Path, settings: VectorSettings) -> Iterator[tuple[str, Arrays]]:
    """The draft's vectors, and then the model's, each with the name of its part."""
    bundle, examples = Bundle.read(prepared / corpus.MODEL), corpus.read_examples(prepared)
    kept, _ = corpus.split_for_draft(prepared, examples)
    trainer, first_steps = VectorTrainer(bundle, examples, settings), round(settings.steps / (1 + _CATCH_UP_SHARE))
    stream = PreparedAugmenter(prepared, bundle, settings.seed, kept).stream()
    yield corpus.DRAFT_VECTORS, trainer.train(stream, first_steps)
    stream = PreparedAugmenter(prepared, bundle, settings.seed, catching_up(examples, kept, _CATCH_UP_SHARE)).stream()
    yield "vectors", trainer.train(stream, settings.steps - first_steps)


def product(matrix: sparse.csr_matrix, table: torch.Tensor) -> torch.Tensor:
    """A sparse matrix times a dense one. `embedding_bag` is the quickest way to that on a CPU."""
    indices, offsets, weights = (
        torch.from_numpy(array).to(table.device)
        for array in (matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64), matrix.data.astype(np.float32))
    )
    return functional.embedding_bag(
        indices, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def quantise_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """8-bit rows, and the scale of each."""
    scales = (np.abs(values).max(1) / 127).clip(1e-4).astype(np.float16)
    return np.rint(values / scales[:, None]).clip(-127, 127).astype(np.int8), scales


class EmbeddingTable:
    """Embeddings under row-wise Adagrad, which touches only the rows that a batch used."""

    def __init__(self, weights: torch.Tensor, inertia: float = 0.0) -> None:
        """Without `inertia`, a row's first step is a full one however small its gradient."""
        self.weights = weights.to(get_torch_default_device())
        self._squares = torch.full((len(weights),), inertia, device=self.weights.device)

    @classmethod
    def random(cls, rows: int, width: int, spread: float) -> "EmbeddingTable":
        return cls(torch.randn(rows, width) * spread)

    def update(self, matrix: sparse.csr_matrix, gradient: torch.Tensor, rate: float) -> None:
        by_row = matrix.T.tocsr()
        used = by_row.getnnz(1).nonzero()[0]
        gradient = product(by_row[used], gradient)
        rows = torch.from_numpy(used).to(gradient.device)
        self._squares[rows] += torch.linalg.vector_norm(gradient, dim=1) ** 2 / gradient.shape[1]
        self.weights.index_add_(0, rows, gradient.mul_(-rate / (self._squares[rows, None].sqrt() + 1e-6)))


class VectorTrainer:
    """Two levels of sums: words from their features, then texts and concepts from words, pairs and tree nodes."""

    def __init__(self, bundle: Bundle, examples: Sequence[corpus.TrainingExample], settings: VectorSettings) -> None:
        torch.manual_seed(settings.seed)
        self._settings, self._vocabulary = settings, bundle.vocabulary
        self._rng = np.random.default_rng(settings.seed)
        vocabulary, ontology = bundle.vocabulary, bundle.ontology
        self._first_gram = len(vocabulary) + vocabulary.term_count
        self._word_features = self._features_of(vocabulary.words)
        self._features = EmbeddingTable.random(self._first_gram + settings.gram_buckets, settings.width, 0.3)

        ids, rows = self._flatten([mark_negated(example.words) for example in examples])
        keys, counts = np.unique(term_pairs(vocabulary.terms[ids], rows, vocabulary.term_count)[0], return_counts=True)
        self._pair_keys = np.sort(keys[np.argsort(-counts, kind="stable")[: settings.pairs]])
        if not len(self._pair_keys):  # Names of one word have no pairs, and a look-up needs a key.
            self._pair_keys = np.zeros(1, np.int64)
        self._pairs = EmbeddingTable.random(len(self._pair_keys), settings.width, 0.0)

        normalise = vocabulary.normalise
        titles = [mark_negated(normalise(ontology._titles[row])) for row in bundle.families.rows] + [[]]
        self._title_words, self._title_pairs, _ = self._bags(titles, dropout=0.0, spell_unknown=False)
        # The last concept is "not a diagnosis", which has no title and a node of its own.
        lineages = [ontology._lineage_rows(row) for row in bundle.families.rows] + [[len(ontology._codes)]]
        self._lineages = csr(lineages, [1.0] * len(lineages), len(ontology._codes) + 1)
        self._nodes = EmbeddingTable.random(len(ontology._codes) + 1, settings.width, 0.01)
        self._concepts = np.zeros((len(titles), settings.width), np.int8)
        families = np.array([example.family for example in examples]) % len(titles)
        shares = np.bincount(families, [example.weight for example in examples], len(titles)) + 1
        self._offsets = torch.from_numpy(settings.prior_offset * np.log(shares)).float()
        # "Not a diagnosis" is no family, and has no prior in the ranker to stand in for its own.
        self._offsets[-1] = self._offsets.median()

    def train(self, stream: Iterator[tuple[list[str], int]], steps: int) -> Arrays:
        """Gives the vectors so far. A second call goes on from them."""
        progress = trange(steps, desc="vectors", mininterval=5)
        for step in progress:
            words, families = zip(*islice(stream, self._settings.batch_size), strict=True)
            if step % _REFRESH_EVERY == 0:
                self.refresh()
            rate = self._settings.learn_rate * min(1.0, 2 * (1 - step / steps))
            loss = self.step([mark_negated(each) for each in words], np.array(families), rate)
            progress.set_postfix(loss=f"{loss:.2f}", refresh=False)
        return self.export()

    def refresh(self) -> None:
        """Recompute the concept vectors that negatives are mined from."""
        words = product(self._word_features, self._features.weights)
        concepts = product(self._title_words, words) + product(self._title_pairs, self._pairs.weights)
        self._concepts = quantise_unit((concepts + product(self._lineages, self._nodes.weights)).cpu().numpy())
        # Until the next refresh its clusters stay as they are, while it sees the changes to its rows.
        self._index = ClusterIndex(self._concepts)

    def step(self, texts: list[list[str]], families: np.ndarray, rate: float) -> float:
        settings, device = self._settings, self._features.weights.device
        words, pairs, features = self._bags(texts, settings.pair_dropout, spell_unknown=True)
        used = np.unique(words.indices)
        queries = product(words[:, used], product(features[used], self._features.weights))
        queries += product(pairs, self._pairs.weights)

        # A deeper search looks into more clusters.
        mined = self._index.search(quantise_unit(queries.cpu().numpy()), 2 * settings.mined)[0][:, : settings.mined]
        families = families % len(self._concepts)
        chosen = np.unique(np.concatenate([families, mined[mined != EMPTY], [len(self._concepts) - 1]]))
        title_words, title_pairs, lineages = (
            self._title_words[chosen],
            self._title_pairs[chosen],
            self._lineages[chosen],
        )
        title_words.resize(len(chosen), words.shape[1])
        used = np.unique(title_words.indices)
        concepts = product(title_words[:, used], product(features[used], self._features.weights))
        concepts += product(title_pairs, self._pairs.weights) + product(lineages, self._nodes.weights)

        vectors = torch.cat([queries, concepts]).requires_grad_()
        units = functional.normalize(vectors, eps=1e-3)
        logits = settings.sharpness * units[: len(texts)] @ units[len(texts) :].T + self._offsets[chosen].to(device)
        loss = functional.cross_entropy(logits, torch.from_numpy(chosen.searchsorted(families)).to(device))
        (gradient,) = torch.autograd.grad(loss * len(texts), vectors)

        by_word = sparse.vstack([words, title_words], "csr").T.tocsr()
        used = by_word.getnnz(1).nonzero()[0]
        self._features.update(features[used], product(by_word[used], gradient), rate)
        self._pairs.update(sparse.vstack([pairs, title_pairs], "csr"), gradient, rate)
        self._nodes.update(lineages, gradient[len(texts) :], rate)
        self._concepts[chosen] = quantise_unit(concepts.cpu().numpy())
        return loss.item()

    def export(self) -> Arrays:
        self.refresh()
        arrays = {"concepts": self._concepts, "pair_keys": self._pair_keys}
        tables = {
            "words": product(self._word_features, self._features.weights),
            "grams": self._features.weights[self._first_gram :],
            "pairs": self._pairs.weights,
        }
        for name, table in tables.items():
            arrays[name], arrays[f"{name}.scales"] = quantise_rows(table.cpu().numpy())
        return arrays

    def _features_of(self, words: Sequence[str]) -> sparse.csr_matrix:
        """A word is its term and its character grams; an unknown word has only the grams."""
        vocabulary, width = self._vocabulary, self._first_gram + self._settings.gram_buckets
        grams = [[self._first_gram + each for each in gram_buckets(w, self._settings.gram_buckets)] for w in words]
        own = [
            [] if each < 0 else [each] if vocabulary.terms[each] < 0 else [len(vocabulary) + vocabulary.terms[each]]
            for each in vocabulary.encode(list(words))
        ]
        return csr(grams, [gram_weight(len(each)) for each in grams], width) + csr(own, [0.8] * len(own), width)

    def _flatten(self, texts: Sequence[list[str]]) -> tuple[np.ndarray, np.ndarray]:
        ids = np.array(self._vocabulary.encode(list(chain.from_iterable(texts))), np.int64)
        return ids, np.arange(len(texts)).repeat([len(tokens) for tokens in texts])

    def _bags(
        self, texts: Sequence[list[str]], dropout: float, *, spell_unknown: bool
    ) -> tuple[sparse.csr_matrix, sparse.csr_matrix, sparse.csr_matrix]:
        """Texts by words, texts by pairs, and words by features, with this batch's unknown words added at the end."""
        vocabulary = self._vocabulary
        ids, rows = self._flatten(texts)
        starts = starts_of(np.array([len(tokens) for tokens in texts]))
        heads = np.array([head_length(tokens) for tokens in texts])
        weights = np.where(np.arange(len(ids)) < (starts[:-1] + heads)[rows], 1.0, TAIL_WEIGHT)

        keys, positions = term_pairs(vocabulary.terms[ids], rows, vocabulary.term_count)
        columns, kept = look_up(self._pair_keys, keys)
        kept &= self._rng.random(len(kept)) >= dropout
        shape = (len(texts), len(self._pair_keys))
        pairs = sparse.csr_matrix((weights[positions[kept]], (rows[positions[kept]], columns[kept])), shape)

        features = self._word_features
        unknown = (ids < 0).nonzero()[0]
        if spell_unknown and len(unknown):
            tokens = list(chain.from_iterable(texts))
            features = sparse.vstack([features, self._features_of([tokens[each] for each in unknown])], "csr")
            ids[unknown] = len(vocabulary) + np.arange(len(unknown))
        known = ids >= 0
        words = sparse.csr_matrix((weights[known], (rows[known], ids[known])), (len(texts), features.shape[0]))
        return words, pairs, features


def csr(rows: Sequence[Sequence[int]], weights: Sequence[float], width: int) -> sparse.csr_matrix:
    """A matrix with one weight for each row, at the columns listed."""
    lengths = np.array([len(row) for row in rows], np.int64)
    columns = np.fromiter(chain.from_iterable(rows), np.int64)
    data = np.array(weights, np.float32).repeat(lengths)
    return sparse.csr_matrix((data, columns, starts_of(lengths)), (len(rows), width))
