"""Moves the learned vectors towards the lessons, while rehearsed aliases hold the rest in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from ...arrays import Arrays, look_up, starts_of
from ...candidates.vectors import (
    TAIL_WEIGHT,
    VectorSpace,
    gram_buckets,
    gram_weight,
    quantise_unit,
    term_pairs,
)
from ...model.bundle import Bundle
from ...text.cues import head_length, mark_negated
from .corpus import TrainingExample
from .indexing import Commonness
from .nearest import NearestNeighbours
from .vectors import EmbeddingTable, csr, product, quantise_rows

# Words with their family.
LabelledWords = tuple[list[str], int]


@dataclass(frozen=True)
class TuningSettings:
    """Chosen on the dev files of CodiEsp and eICU."""

    # In each step: lessons, known examples, and rival concepts for each lesson.
    batch_size: int = 96
    rehearsed: int = 256
    mined: int = 6
    learn_rate: float = 0.15
    inertia: float = 0.01
    # How freely each kind of vector moves, against a new word's.
    old_word: float = 0.5
    pair: float = 0.7
    gram: float = 0.5
    concept: float = 0.04
    # The weights of the losses that keep a rehearsed example's scores, and its vector, as they were.
    rehearsal: float = 1.0
    anchor: float = 3.0
    sharpness: float = 28.0
    samples_per_lesson: int = 20
    fewest_steps: int = 60
    # Bounds the time, however many answers there are.
    most_steps: int = 800

    def steps(self, lessons: int) -> int:
        return min(max(lessons * self.samples_per_lesson // self.batch_size, self.fewest_steps), self.most_steps)


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


class Tuner:
    """Learns a change to each vector that the lessons touch. Words, pairs and grams are rows of one table."""

    def __init__(
        self, bundle: Bundle, lessons: Sequence[TrainingExample], first_new_word: int, settings: TuningSettings
    ) -> None:
        self._settings, self._vocabulary = settings, bundle.vocabulary
        arrays, space = bundle["vectors"], bundle.stage(VectorSpace)
        self._arrays = arrays
        ids, rows, _ = self._flatten([lesson.words for lesson in lessons])
        taught_pairs = term_pairs(self._vocabulary.terms[ids], rows, self._vocabulary.term_count)[0]
        self._pair_keys = np.union1d(arrays["pair_keys"], taught_pairs)
        words, old_pairs, grams = (space.rows(n, np.arange(len(arrays[n]))) for n in ("words", "pairs", "grams"))
        pairs = np.zeros((len(self._pair_keys), words.shape[1]), np.float32)
        pairs[self._pair_keys.searchsorted(arrays["pair_keys"])] = old_pairs
        self._first_pair, self._first_gram = len(words), len(words) + len(pairs)
        self._changes = EmbeddingTable(torch.zeros(self._first_gram + len(grams), words.shape[1]), settings.inertia)
        self._device = self._changes.weights.device
        self._start = torch.from_numpy(np.concatenate([words, pairs, grams])).to(self._device)

        # Row by row, how much of each change it takes. A row that no lesson touches takes none.
        freedom = np.zeros(len(self._start), np.float32)
        freedom[ids] = np.where(ids < first_new_word, settings.old_word, 1.0)
        freedom[self._first_pair + self._pair_keys.searchsorted(taught_pairs)] = settings.pair
        # A new word also moves with its letters, and so takes its unseen spellings along.
        new_ids = np.arange(first_new_word, len(words))
        letters = self._letters(self._vocabulary.words[first_new_word:]) * settings.gram
        freedom[letters.indices] = settings.gram
        placed = csr([[each] for each in new_ids.tolist()], [1.0] * len(new_ids), len(freedom)).T @ letters
        self._freedom = (sparse.diags(freedom) + placed).tocsr()
        self._freedom.eliminate_zeros()

        self._concepts = functional.normalize(torch.tensor(space.concepts, dtype=torch.float32)).to(self._device)
        self._concept_changes = EmbeddingTable(torch.zeros_like(self._concepts), settings.inertia)
        self._is_taught = np.zeros(len(self._concepts), bool)
        self._is_taught[[lesson.family for lesson in lessons]] = True
        self._neighbours = NearestNeighbours(space.concepts, self._device)
        # As in the first training, how common a family is goes into its logit, and so stays out of the vectors.
        log_aliases = Commonness.of(bundle).log_aliases()
        self._offsets = torch.from_numpy(np.append(log_aliases, np.median(log_aliases))).to(self._device)

    def step(self, samples: Sequence[LabelledWords], rehearsed: Sequence[LabelledWords], progress: float) -> None:
        settings, taught = self._settings, len(samples)
        texts, labels = zip(*samples, *rehearsed, strict=True)
        families = np.array(labels) % len(self._concepts)
        bags = self._bags(texts)
        moving = bags @ self._freedom
        before = product(bags, self._start)
        queries = (before + product(moving, self._changes.weights)).requires_grad_()

        units = quantise_unit(queries[:taught].detach().cpu().numpy())
        mined, _ = self._neighbours.search(units, min(settings.mined, len(self._concepts)))
        chosen = np.unique(np.concatenate([families, mined.ravel(), [len(self._concepts) - 1]]))
        changes = self._concept_changes.weights[chosen].requires_grad_()
        concepts = functional.normalize(self._concepts[chosen] + settings.concept * changes)
        after, before = functional.normalize(queries, eps=1e-3), functional.normalize(before[taught:], eps=1e-3)
        logits = settings.sharpness * after @ concepts.T + self._offsets[chosen]
        targets = torch.from_numpy(chosen.searchsorted(families[:taught])).to(self._device)
        loss = functional.cross_entropy(logits[:taught], targets, reduction="sum")
        # Rehearsal copies the old model's scores, not the labels, which would sharpen it and spoil its calibration.
        old_shares = (settings.sharpness * before @ self._concepts[chosen].T + self._offsets[chosen]).softmax(1)
        loss += settings.rehearsal * functional.cross_entropy(logits[taught:], old_shares, reduction="sum")
        loss += settings.anchor * (after[taught:] - before).square().sum()

        of_queries, of_concepts = torch.autograd.grad(loss, [queries, changes])
        rate = settings.learn_rate * min(1.0, 2 * (1 - progress))
        self._changes.update(moving, of_queries, rate)
        movable = [[each] if self._is_taught[each] else [] for each in chosen.tolist()]
        self._concept_changes.update(csr(movable, [1.0] * len(movable), len(self._concepts)), of_concepts, rate)

    def export(self) -> Arrays:
        table = (self._start + product(self._freedom, self._changes.weights)).cpu().numpy()
        arrays = {"pair_keys": self._pair_keys, "concepts": self._arrays["concepts"].copy()}
        tables = np.split(table, [self._first_pair, self._first_gram])
        for name, values in zip(("words", "pairs", "grams"), tables, strict=True):
            arrays[name], arrays[f"{name}.scales"] = quantise_rows(values)
        concepts = (self._concepts + self._settings.concept * self._concept_changes.weights).cpu().numpy()
        arrays["concepts"][self._is_taught] = quantise_unit(concepts[self._is_taught])
        return arrays

    def _flatten(self, texts: Sequence[list[str]]) -> tuple[np.ndarray, np.ndarray, list[list[str]]]:
        marked = list(map(mark_negated, texts))
        ids = np.array(self._vocabulary.encode(list(chain.from_iterable(marked))), np.int64)
        return ids, np.arange(len(texts)).repeat(list(map(len, marked))), marked

    def _letters(self, words: Sequence[str]) -> sparse.csr_matrix:
        grams = [gram_buckets(word, len(self._arrays["grams"])) for word in words]
        columns = [[self._first_gram + gram for gram in each] for each in grams]
        return csr(columns, [gram_weight(len(each)) for each in grams], len(self._start))

    def _bags(self, texts: Sequence[list[str]]) -> sparse.csr_matrix:
        """Texts by the rows that `VectorSpace.encode` would add up."""
        ids, rows, marked = self._flatten(texts)
        ends_of_heads = starts_of(np.array(list(map(len, marked))))[:-1] + list(map(head_length, marked))
        weights = np.where(np.arange(len(ids)) < ends_of_heads[rows], 1.0, TAIL_WEIGHT)
        keys, positions = term_pairs(self._vocabulary.terms[ids], rows, self._vocabulary.term_count)
        pairs, is_pair = look_up(self._pair_keys, keys)
        known, unknown = (ids >= 0).nonzero()[0], (ids < 0).nonzero()[0]
        tokens = list(chain.from_iterable(marked))
        letters = self._letters([tokens[each] for each in unknown]).tocoo()
        places = np.concatenate([known, positions[is_pair], unknown[letters.row]])
        columns = np.concatenate([ids[known], self._first_pair + pairs[is_pair], letters.col])
        values = weights[places] * np.concatenate([np.ones(len(places) - letters.nnz), letters.data])
        return sparse.csr_matrix((values, (rows[places], columns)), (len(texts), len(self._start)))
