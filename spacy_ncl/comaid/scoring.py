"""COM-AID's losses at linking time: phase II of the paper."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from ..arrays import Arrays, distinct, pad, run_starts
from ..model.bundle import Bundle
from ..model.runtime import is_on_gpu
from .forward import Forward
from .inputs import MAX_TITLE, PAD, RARE, STOP, Concepts, Decoded, query_tokens

if TYPE_CHECKING:
    from .gpu import TorchForward

# The readings of "words in both the query and the title are temporarily removed".
SharedWords = Literal["keep", "skip_loss", "remove_from_query", "remove_from_both"]
SHARED_WORDS = get_args(SharedWords)
_PAIRS_AT_ONCE = 256


class ComAidScorer:
    """Concept encodings are cached."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = _forward_pass(bundle["comaid"])
        self.concepts = bundle.stage(Concepts)
        self.beta = self._network.settings.beta
        # Zeroed memory costs nothing until it is written, and titles are packed to keep the written part small.
        rows = len(bundle.ontology._codes)
        self._states = np.zeros((rows * MAX_TITLE + MAX_TITLE, self._network.settings.width), np.float16)
        self._starts = np.full(rows, -1)
        self._ends = np.zeros(rows, np.int64)
        self._used = 0
        self._lock = threading.Lock()

    def losses(self, queries: Sequence[list[int]], rows: np.ndarray, shared_words: SharedWords = "keep") -> np.ndarray:
        """-log p(query | concept) for a row of ontology rows for each query."""
        losses = np.zeros(rows.shape)
        self._encode(np.concatenate([rows.ravel(), self.concepts.ancestors(rows, self.beta).ravel()]))
        order = np.argsort([len(query) for query in queries], kind="stable")
        # Queries of about one length go together, as padding costs as much as words do.
        sizes = np.log2([len(queries[each]) + 1 for each in order]).astype(int)
        step = max(1, _PAIRS_AT_ONCE // rows.shape[1])
        for group in np.split(order, run_starts(sizes)[1:]):
            for start in range(0, len(group), step):
                chosen = group[start : start + step]
                losses[chosen] = self._losses(query_tokens([queries[at] for at in chosen]), rows[chosen], shared_words)
        return losses

    def attend(self, query: list[int], row: int) -> Decoded:
        titles, own, ancestors, tokens = self.concepts.inputs(np.array([[row]]), query_tokens([query]), self.beta)
        states = self._network.encode(titles)
        last = states[np.arange(len(titles)), (titles != PAD).sum(1) - 1]
        return self._network.decode(states[own], titles[own], last[ancestors], tokens)

    def _losses(self, queries: np.ndarray, rows: np.ndarray, shared_words: SharedWords) -> np.ndarray:
        titles = self.concepts.titles(rows)
        states = self._states[self._starts[rows][..., None] + np.arange(titles.shape[2])]
        ancestors = self._states[self._ends[self.concepts.ancestors(rows, self.beta)]]
        scored = np.ones(1, bool)
        if shared_words != "keep":
            shared = (queries[:, None, :, None] == titles[:, :, None]) & (titles[:, :, None] > RARE)
            if shared_words == "skip_loss":
                scored = ~shared.any(3)
            else:
                # Every pair now has a query of its own. It may be empty, which leaves the loss of stopping at once.
                queries = _without(queries.repeat(rows.shape[1], 0), shared.any(3))
                titles = titles.reshape(len(queries), 1, -1)
                states, ancestors = (each.reshape(len(queries), 1, *each.shape[2:]) for each in (states, ancestors))
            if shared_words == "remove_from_both":
                titles = _without(titles[:, 0], shared.any(2))[:, None]
                states = self._network.encode(titles[:, 0])[:, None]
        decoded = self._network.decode(states, titles, ancestors, queries)
        return -(decoded.log_probabilities * scored).sum(2).reshape(rows.shape)

    def _encode(self, rows: np.ndarray) -> None:
        with self._lock:
            missing = distinct(rows[self._starts[rows] < 0])
            for start in range(0, len(missing), _PAIRS_AT_ONCE):
                chunk = missing[start : start + _PAIRS_AT_ONCE]
                titles = self.concepts.titles(chunk)
                states = self._network.encode(titles)[titles != PAD]
                lengths = (titles != PAD).sum(1)
                ends = self._used + lengths.cumsum()
                self._states[self._used : ends[-1]] = states
                self._starts[chunk], self._ends[chunk], self._used = ends - lengths, ends - 1, ends[-1]


def _forward_pass(arrays: Arrays) -> "Forward | TorchForward":
    if not is_on_gpu():
        return Forward(arrays)
    from .gpu import TorchForward

    return TorchForward(arrays)


def _without(tokens: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    kept = (tokens != PAD) & ~dropped.reshape(tokens.shape)
    return pad([row[keep].tolist() or [STOP] for row, keep in zip(tokens, kept, strict=True)], PAD)
