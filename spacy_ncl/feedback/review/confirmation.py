"""Answers that may be slips. They apply to their own wording, but retraining waits until they are confirmed."""

import json
import sqlite3
from collections.abc import Sequence

from ...link import Link
from ...linking.linker import Linker
from ...ontology.tree import Ontology
from ..store import Store

# A code and its confidence, best first.
Candidates = Sequence[tuple[str, float]]

# These many candidates stand for their whole chapters; the others only for their blocks.
_LEADING = 3
# From this confidence on, "not a diagnosis" is far from the candidates too.
_LIKELY_DIAGNOSIS = 0.5


def is_far(code: str | None, candidates: Candidates, ontology: Ontology) -> bool:
    known = [each for each, _ in candidates if each in ontology]
    if code is None:
        return bool(known) and candidates[0][1] >= _LIKELY_DIAGNOSIS
    chapter, block = _chapter_and_block(code, ontology)
    places = [_chapter_and_block(each, ontology) for each in known]
    return bool(known) and not any(
        block == its_block or (rank < _LEADING and chapter == its_chapter)
        for rank, (its_chapter, its_block) in enumerate(places)
    )


def candidates_of(wording: sqlite3.Row, link: Link) -> list[tuple[str, float, float | None]]:
    """Those that were pooled, with confidence and loss. An imported wording has none, and takes its link's."""
    return json.loads(wording["candidates"]) or [(each.code, each.confidence, each.loss) for each in link.candidates]


def assess_answers(store: Store, linker: Linker) -> None:
    """Marks each new answer as far or not. Linking is done outside the transactions, which stay short."""
    ontology = linker.bundle.ontology
    with store.reading() as db:
        query = """
            SELECT * FROM wordings INDEXED BY wordings_to_assess
            WHERE system = ? AND state = 'answered' AND far IS NULL
        """
        rows = db.execute(query, (ontology.system,)).fetchall()
    if not rows:
        return
    links = linker.link(row["text"] if row["candidates"] == "[]" else "" for row in rows)
    marks = [
        (_is_suspect(row, link, linker), row["id"], row["revision"]) for row, link in zip(rows, links, strict=True)
    ]
    with store.writing() as db:
        db.executemany("UPDATE wordings SET far = ? WHERE id = ? AND revision = ?", marks)


def _is_suspect(wording: sqlite3.Row, link: Link, linker: Linker) -> bool:
    """Where the linker abstained, its candidates are guesses, and a right answer is likely to be far from them."""
    code, candidates = wording["code"], [each[:2] for each in candidates_of(wording, link)]
    ontology, has_opinion = linker.bundle.ontology, bool(candidates) and candidates[0][1] >= linker.threshold
    return has_opinion and (code is None or code in ontology) and is_far(code, candidates, ontology)


def _chapter_and_block(code: str, ontology: Ontology) -> tuple[str, str]:
    """The two highest levels of the tree."""
    concept = ontology[code]
    path = [*reversed(concept.ancestors), concept.code, concept.code]
    return path[0], path[1]
