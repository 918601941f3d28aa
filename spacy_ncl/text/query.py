"""A mention as the stages see it, alone and in a batch."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..arrays import run_starts
from ..link import Trigger
from ..mention import Mention
from .cues import History, Side
from .vocabulary import Vocabulary


class Query(NamedTuple):
    tokens: list[str]
    ids: list[int]
    # The same, with words outside the concepts' vocabulary replaced by their nearest concept word.
    concept_ids: list[int]
    # The head is the condition without its cause. The lead is the first phrase of the head.
    head_length: int
    lead_length: int
    side: Side
    history: History
    corrections: int
    assertion: str | None
    patient: Mention | None = None
    triggers: tuple[Trigger, ...] = ()
    # True for "PSA normal", whose nearest code is that of an abnormal result.
    is_normal: bool = False

    @property
    def key(self) -> Hashable:
        """All that its ranking depends on."""
        patient = self.patient and (self.patient.age, self.patient.sex, self.patient.encounter)
        return *self.tokens, self.head_length, self.lead_length, self.side, self.history, self.corrections, patient


class Terms(NamedTuple):
    """The distinct search terms of a batch, grouped by query."""

    rows: np.ndarray
    terms: np.ndarray
    in_head: np.ndarray
    in_lead: np.ndarray


class Batch:
    """Queries, none of them empty, with their tokens laid end to end."""

    def __init__(self, queries: Sequence[Query], vocabulary: Vocabulary) -> None:
        self.queries = queries
        self._vocabulary = vocabulary
        self.lengths = np.array([len(query.ids) for query in queries], np.int64)
        self.starts = self.lengths.cumsum() - self.lengths
        self.rows = np.arange(len(queries)).repeat(self.lengths)
        self.ids = np.fromiter(chain.from_iterable(query.ids for query in queries), np.int64)
        self.concept_ids = np.fromiter(chain.from_iterable(query.concept_ids for query in queries), np.int64)
        self.sides = np.array([query.side for query in queries], np.int64)
        self.head_lengths = np.array([query.head_length for query in queries], np.int64)
        self.lead_lengths = np.array([query.lead_length for query in queries], np.int64)
        # Left here by the learned vectors, for the ranker to use again.
        self.vectors: np.ndarray | None = None
        self.word_vectors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.queries)

    @cached_property
    def terms(self) -> Terms:
        terms = self._vocabulary.terms[self.concept_ids]
        kept = (terms >= 0).nonzero()[0]
        cells = self.rows[kept] * self._vocabulary.term_count + terms[kept]
        order = cells.argsort(kind="stable")
        kept = kept[order[run_starts(cells[order])]]
        rows = self.rows[kept]
        places = kept - self.starts[rows]
        return Terms(
            rows, terms[kept].astype(np.int64), places < self.head_lengths[rows], places < self.lead_lengths[rows]
        )
