"""The evidence behind a Link, stage by stage."""

from typing import Any

import numpy as np

from ..arrays import unpack_lines
from ..candidates.vectors import VectorSpace
from ..comaid.inputs import MAX_QUERY
from ..comaid.scoring import ComAidScorer
from ..link import Link
from ..model.bundle import Bundle
from ..ranking.profiles import ALIAS_FEATURES, Profiles
from ..text.cues import NEGATED
from ..text.normalise import BREAK
from ..text.query import Batch, Query
from .linker import Linker

_SHOWN = 5
_STOP = "<end>"


def explain(linker: Linker, link: Link) -> dict[str, Any]:
    """Builtins only. COM-AID is run here even where linking skipped it. A typed code has no stages to show."""
    words = [word for word in linker.rewriter.normalise(link.text) if word != BREAK] if link.rewritten else []
    evidence: dict[str, Any] = {"normalised": " ".join(words), "candidates": [], "notes": [], "attention": []}
    if link.candidates:
        notes = linker.bundle.ontology.notes(link.candidates[0].code)
        evidence["notes"] = [note._asdict() for note in notes if note.kind not in ("includes", "inclusion_term")]
    query = linker.parse(link.text)
    if not link.candidates or not isinstance(query, Query) or linker.rewriter.spell_out(query) != link.rewritten:
        return evidence
    batch = Batch([query], linker.bundle.vocabulary)
    families = linker.rank(batch).families[:, : min(_SHOWN, len(link.candidates))]
    evidence["candidates"] = _stage_scores(linker, link, batch, families)
    evidence["attention"] = _attention(linker, query, int(linker.bundle.source.families.rows[families[0, 0]]))
    return evidence


def _stage_scores(linker: Linker, link: Link, batch: Batch, families: np.ndarray) -> list[dict[str, Any]]:
    bundle = linker.bundle.source
    match = bundle.stage(Profiles).match(batch, families)
    tfidf, nearest = match.alias_features()[ALIAS_FEATURES.index("cosine"), 0], match.nearest_aliases()
    vectors = bundle.stage(VectorSpace).cosines(batch, families)[0, :, 0] if "vectors" in bundle else None
    losses = bundle.stage(ComAidScorer).losses([batch.queries[0].ids], bundle.families.rows[families])[0]
    texts, sources = bundle.stage(_alias_texts)
    return [
        {
            "code": candidate.code,
            "description": candidate.description,
            "tfidf": round(float(tfidf[at]), 3),
            "vectors": None if vectors is None else round(float(vectors[at]), 3),
            "comaid_loss": round(float(losses[at]), 3),
            "confidence": candidate.confidence,
            "nearest_alias": texts[nearest[at]].replace(f" {BREAK}", BREAK) if at in nearest else None,
            "alias_source": sources[nearest[at]] if at in nearest else None,
        }
        for at, candidate in enumerate(link.candidates[: families.shape[1]])
    ]


def _attention(linker: Linker, query: Query, row: int) -> list[dict[str, Any]]:
    """For each word of the query, its weights on the words of the best title and on that title's ancestors."""
    bundle = linker.bundle.source
    scorer = bundle.stage(ComAidScorer)
    decoded = scorer.attend(query.ids, row)
    title = [word.removeprefix(NEGATED) for word in scorer.concepts.words(row)]
    ancestors = [bundle.ontology._codes[each] for each in scorer.concepts.ancestors(np.array(row), scorer.beta)]

    def weights(names: list[str], attention: Any, step: int) -> list[list[Any]]:
        values = [] if attention is None else attention[0, 0, step].tolist()
        return [[name, round(value, 3)] for name, value in zip(names, values, strict=False)]

    return [
        {
            "word": word.removeprefix(NEGATED),
            "title": weights(title, decoded.text_attention, step),
            "ancestors": weights(ancestors, decoded.structure_attention, step),
        }
        for step, word in enumerate([*query.tokens[:MAX_QUERY], _STOP])
    ]


def _alias_texts(bundle: Bundle) -> tuple[list[str], list[str]]:
    return unpack_lines(bundle["aliases"]["texts"]), unpack_lines(bundle["aliases"]["sources"])
