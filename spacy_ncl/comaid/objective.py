"""What COM-AID is trained on: equation 10, and optionally a contrastive loss over hard negatives."""

import math
from collections.abc import Sequence

import numpy as np

from ..candidates.protocol import EMPTY, Generator, Proposals
from ..candidates.tfidf import TfIdf
from ..candidates.vectors import LearnedVectors
from ..errors import NclError
from ..model.bundle import Bundle, default_rewriter
from ..text.query import Batch
from .inputs import Concepts, Inputs, query_tokens

_MINING_DEPTH = 8
# A mention is easy if the retriever puts its concept first by this much cosine. Seven training mentions in ten are.
_EASY_LEAD = 0.14
# Beside the contrastive loss, the likelihood keeps the losses meaningful as -log p(q|c).
_LIKELIHOOD_WEIGHT = 0.3


class Objective:
    def __init__(self, bundle: Bundle, *, beta: int, negatives: int, easy_share: float = 1.0) -> None:
        """Only `easy_share` of the easy mentions are kept: at linking time COM-AID sees close calls alone."""
        self._easy_share = easy_share
        self._bundle, self._beta, self._negatives = bundle, beta, negatives
        self._rewriter = default_rewriter(bundle)
        everything = np.ones(len(bundle.families), bool)
        self._retriever: Generator = (LearnedVectors if "vectors" in bundle else TfIdf)(bundle, everything)

    def inputs(self, mentions: Sequence[tuple[str, list[str]]]) -> Inputs | None:
        """From texts with their accepted codes. The right concept is in column 0."""
        parsed = [(self._rewriter(self._rewriter.normalise(text)), self._families(codes)) for text, codes in mentions]
        parsed = [(query, families) for query, families in parsed if query.ids]
        if not parsed:
            return None
        batch = Batch([query for query, _ in parsed], self._bundle.vocabulary)
        chosen = [families[:1] for _, families in parsed]
        kept = np.arange(len(batch))
        if self._negatives:
            retrieved = self._retriever.propose(batch, max(_MINING_DEPTH, self._negatives + 1))
            for row, proposed, (_, accepted) in zip(chosen, retrieved.families.tolist(), parsed, strict=True):
                row += self._sample_negatives(proposed, accepted)
            if self._easy_share < 1:
                kept = self._thin_out_easy(retrieved, np.array(chosen)[:, 0])
        rows = self._bundle.families.rows[np.array(chosen)[kept]]
        return self._bundle.stage(Concepts).inputs(
            rows, query_tokens([batch.queries[at].ids for at in kept.tolist()]), self._beta
        )

    def _thin_out_easy(self, retrieved: Proposals, right: np.ndarray) -> np.ndarray:
        """The rows to train on."""
        is_easy = (retrieved.families[:, 0] == right) & (retrieved.scores[:, 0] - retrieved.scores[:, 1] > _EASY_LEAD)
        dropped = np.random.permutation(np.flatnonzero(is_easy))[math.ceil(self._easy_share * is_easy.sum()) :]
        return np.setdiff1d(np.arange(len(right)), dropped)

    def _families(self, codes: list[str]) -> list[int]:
        found = [family for family in map(self._bundle.families.find, codes) if family is not None]
        if not found:
            ontology = self._bundle.ontology
            raise NclError(
                f"The gold code {codes[0]} is not in {ontology.system} {ontology.release}; correct it, "
                "or set ent_labels so that the linker leaves such spans alone."
            )
        return found

    def _sample_negatives(self, proposed: list[int], accepted: list[int]) -> list[int]:
        wrong = [family for family in proposed if family != EMPTY and family not in accepted]
        # The hardest negative always, and a sample of the rest.
        wrong = wrong[:1] + np.random.permutation(wrong[1:]).tolist()
        return (wrong + np.random.randint(len(self._bundle.families), size=self._negatives).tolist())[: self._negatives]


def loss_and_gradient(losses: np.ndarray) -> tuple[float, np.ndarray]:
    gradient = np.zeros_like(losses)
    if losses.shape[1] == 1:
        return float(losses.mean()), gradient + 1 / len(losses)
    weights = np.exp(losses.min(1, keepdims=True) - losses)
    posterior = weights / weights.sum(1, keepdims=True)
    gradient -= posterior
    gradient[:, 0] += 1 + _LIKELIHOOD_WEIGHT
    loss = _LIKELIHOOD_WEIGHT * losses[:, 0] - np.log(posterior[:, 0].clip(1e-30))
    return float(loss.mean()), gradient / len(losses)
