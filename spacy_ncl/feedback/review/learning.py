"""Which answers a retraining learns from, and which wordings get another code afterwards."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...link import Link
from ...linking.linker import Linker
from ...model.bundle import Bundle
from ...ontology.references import references
from ...ontology.tree import Ontology
from ..answers import Answer, agreed_answer
from ..store import Store

_CHANGES_VERSION = 1
_MAX_COMPARED = 10_000
_COMPANION_NOTES = ("code_first", "code_also", "use_additional_code")


def lessons(wordings: Iterable[sqlite3.Row], bundle: Bundle) -> list[tuple[str, str | None]]:
    """Wordings with their first codes, in the release that the model was trained on."""
    ontology, trained_on = bundle.ontology, bundle.source.ontology
    taught = []
    for row in wordings:
        answer = agreed_answer(row, ontology)
        # `far` is None for an answer that came in a moment ago.
        if answer is None or not (row["confirmed"] or row["far"] == 0):
            continue
        # A model learns no assertion: it would read like wordings as present, and be sure of it.
        if _is_one_condition(answer, ontology) and (answer.assertion is None or answer.scope):
            known = Answer(answer.code).in_release(trained_on) or Answer(answer.code).successors(trained_on)[0]
            taught.append((row["text"], known.code))
    return taught


def _is_one_condition(answer: Answer, ontology: Ontology) -> bool:
    """A model gives one code. Taught "cough and fever" as a cough, it would drop the fever from like wordings."""
    if answer.code is None or not answer.additional:
        return True
    notes = [note.text for note in ontology.notes(answer.code) if note.kind in _COMPANION_NOTES]
    companions = [reference for note in notes for reference in references(note)]
    return all(any(each.holds(code) for each in companions) for code in answer.additional)


def write_changes(path: Path, store: Store, before: Linker, after: Linker) -> None:
    """Compares the two on the store's most frequent wordings, those without an answer first."""
    with store.reading() as db:
        query = "SELECT text, seen, state FROM wordings WHERE system = ? ORDER BY state = 'answered', seen DESC LIMIT ?"
        rows = db.execute(query, (before.bundle.ontology.system, _MAX_COMPARED)).fetchall()
    texts = [row["text"] for row in rows]
    changed = [
        {"text": row["text"], "seen": row["seen"], "answered": row["state"] == "answered"}
        | {"before": _coded(old), "after": _coded(new)}
        for row, old, new in zip(rows, before.link(texts), after.link(texts), strict=True)
        if old.code != new.code
    ]
    path.touch(mode=0o600)
    path.write_text(json.dumps({"format_version": _CHANGES_VERSION, "compared": len(rows), "wordings": changed}))


def _coded(link: Link) -> dict[str, Any] | None:
    return None if link.code is None else {"code": link.code, "title": link.description}
