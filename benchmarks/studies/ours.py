"""The finished ICD-10-CM model with each stage left out, and scispaCy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spacy_ncl.arrays import Arrays
from spacy_ncl.candidates.combined import Combined
from spacy_ncl.candidates.disck import DiscK
from spacy_ncl.candidates.tfidf import TfIdf
from spacy_ncl.candidates.vectors import LearnedVectors
from spacy_ncl.linking.linker import Linker, Settings
from spacy_ncl.linking.stages import GENERATORS
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.ranking.learned import LearnedRanker, without_comaid
from spacy_ncl.text.cues import History, Side
from spacy_ncl.text.query import Batch

from ..scispacy_setup import scispacy_candidates
from .stand_ins import KeepOrder, rewriter_without
from .workspace import Icd10, Jobs

DEFAULT = "Default"
SCISPACY = "scispaCy"


class _Uncalibrated(LearnedRanker):
    def calibrate(self, probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return probabilities


class _NoCodingRules:
    """Answers with each family's default code, whatever side, encounter or history the text states."""

    def __init__(self, bundle: Bundle) -> None:
        self._coder, self._vocabulary = bundle.coder, bundle.vocabulary

    def answers(self, batch: Batch, pool: np.ndarray) -> np.ndarray:
        silent = [query._replace(tokens=[], side=Side.UNSTATED, history=History.NONE) for query in batch.queries]
        return self._coder.answers(Batch(silent, self._vocabulary), pool)


def _linker(bundle: Bundle, **changes: Any) -> Linker:
    return Linker(bundle, Settings(**changes))


def _without_coding_rules(bundle: Bundle) -> Linker:
    # Linkers with the default settings share one cache.
    linker = _linker(bundle, cache_size=0)
    linker._source_coder = _NoCodingRules(bundle)
    return linker


ABLATIONS: dict[str, Callable[[Bundle], Linker]] = {
    "No spelling out of shorthand": partial(_linker, rewriter=rewriter_without(abbreviations=True)),
    "No spelling correction": partial(_linker, rewriter=rewriter_without(spelling=True)),
    "No rewriting by embedding": partial(_linker, rewriter=rewriter_without(neighbours=True)),
    "No TF-IDF candidates": partial(_linker, candidates=LearnedVectors),
    "No vector candidates": partial(_linker, candidates=TfIdf),
    # The ranker reads the vectors, so without them TF-IDF is mixed with COM-AID's loss.
    "No vectors or ranker": lambda bundle: _linker(bundle.without("vectors", "ranker")),
    "No ranker or COM-AID": partial(_linker, ranker=KeepOrder),
    "No COM-AID": lambda bundle: _linker(without_comaid(bundle)),
    "No coding rules": _without_coding_rules,
    "No calibration": partial(_linker, ranker=_Uncalibrated),
    "With DiscK candidates": partial(_linker, candidates=partial(Combined, generators=[*GENERATORS, DiscK])),
}


def _ablate(workspace: Icd10) -> Arrays:
    rows, results = workspace.rows, {}
    for name, make in {DEFAULT: _linker, **ABLATIONS}.items():
        linker = make(workspace.model)
        links = list(linker.link(rows.texts))
        results[name] = rows.ranks(links)
        if not isinstance(linker.ranker, KeepOrder):
            results[f"confidence of {name}"] = np.array([link.confidence for link in links])
    return results


def _scispacy(workspace: Icd10) -> Arrays:
    rows = workspace.rows
    lists = scispacy_candidates(rows.texts, workspace.data, workspace.work)
    places = (
        min((codes.index(code) + 1 for code in accepted if code in codes), default=np.inf)
        for codes, accepted in zip(lists, rows.accepted, strict=True)
    )
    return {SCISPACY: np.fromiter(places, float)}


def jobs() -> Jobs:
    return {"ours": _ablate}


def scispacy_jobs() -> Jobs:
    return {SCISPACY: _scispacy}
