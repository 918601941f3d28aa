"""Concepts and queries as the network's tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from ..arrays import distinct, pad
from ..model.bundle import Bundle
from ..text.cues import mark_negated
from ..text.vocabulary import Vocabulary

PAD, STOP, RARE, FIRST_WORD = range(4)
AFFIX_BUCKETS = 4096
CLASS_SIZE = 64
MAX_TITLE = 20
MAX_QUERY = 32


class Inputs(NamedTuple):
    """B queries of T tokens, each against K concepts. Here and in Decoded, all are arrays or all are tensors."""

    titles: Any  # (N, L): the tokens of every title that is needed
    concepts: Any  # (B, K): rows of `titles`
    ancestors: Any  # (B, K, beta): rows of `titles`
    queries: Any  # (B, T): tokens, ending in STOP


class Decoded(NamedTuple):
    log_probabilities: Any  # (B, K, T), zero at padding
    text_attention: Any  # (B, K, T, L), or None
    structure_attention: Any  # (B, K, T, beta), or None


def affix_table(vocabulary: Vocabulary) -> np.ndarray:
    affixes = [(f"<{word[:4]}", f"<{word[:7]}", f"{word[-4:]}>") for word in vocabulary.words]
    buckets = [[crc32(affix.encode()) % AFFIX_BUCKETS for affix in each] for each in affixes]
    return np.array([[0, 0, 0]] * FIRST_WORD + buckets, np.int16)


def word_tokens(ids: Sequence[int]) -> list[int]:
    # An unknown word is -1, which lands on RARE.
    return [each + FIRST_WORD for each in ids]


def query_tokens(queries: Sequence[Sequence[int]]) -> np.ndarray:
    return pad([[*word_tokens(ids[:MAX_QUERY]), STOP] for ids in queries], PAD)


class Concepts:
    """The titles and structural contexts of the ontology's rows. Titles are tokenised as they are needed."""

    def __init__(self, bundle: Bundle) -> None:
        self._ontology, self._vocabulary = bundle.ontology, bundle.vocabulary
        self._normalise = self._vocabulary.normalise
        parents = self._ontology._arrays["parents"]
        # Definition 4.1: a path that is too short repeats its first-level concept.
        self._parents = np.where(parents < 0, np.arange(len(parents)), parents)
        self._tokens = np.zeros((len(parents), MAX_TITLE), np.int32)

    def words(self, row: int) -> list[str]:
        return mark_negated(self._normalise(self._ontology._titles[row]))[:MAX_TITLE]

    def titles(self, rows: np.ndarray) -> np.ndarray:
        """Padded tokens, no wider than the longest title."""
        for row in distinct(rows[self._tokens[rows, 0] == PAD]).tolist():
            tokens = word_tokens(self._vocabulary.encode(self.words(row))) or [RARE]
            # The first token marks the title as done, so another thread must not see it before the rest.
            self._tokens[row, 1 : len(tokens)] = tokens[1:]
            self._tokens[row, 0] = tokens[0]
        titles = self._tokens[rows]
        return titles[..., : (titles != PAD).sum(-1).max()].astype(np.int64)

    def ancestors(self, rows: np.ndarray, beta: int) -> np.ndarray:
        path = [rows]
        for _ in range(beta):
            path.append(self._parents[path[-1]])
        return np.stack(path[1:], -1)

    def inputs(self, rows: np.ndarray, queries: np.ndarray, beta: int) -> Inputs:
        paths = np.concatenate([rows[..., None], self.ancestors(rows, beta)], -1)
        needed, inverse = np.unique(paths, return_inverse=True)
        inverse = inverse.reshape(paths.shape)
        return Inputs(self.titles(needed), inverse[..., 0], inverse[..., 1:], queries)
