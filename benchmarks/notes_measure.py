"""One measurement on whole notes, printed as JSON. `notes.py` calls it, in each system's venv."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .measure import peak_megabytes

_FIRST_NOTE = "ASSESSMENT: Hypertension. No chest pain."
# The long notes are this many of the model-written ones, end to end.
_JOINED = (20, 200)


def load(system: str, folder: Path) -> tuple[Language, Callable[[Doc], list]]:
    """The pipeline, and what its user reads from each Doc."""
    if system == "medspacy":
        return _medspacy(folder), lambda doc: [(ent.label_, ent._.is_negated) for ent in doc.ents]
    nlp = spacy.blank("en")
    nlp.add_pipe("ncl_mentions")
    nlp.add_pipe("ncl_linker")
    if system == "release":
        return nlp, lambda doc: [ent._.ncl.code for ent in doc.ents]
    nlp.add_pipe("ncl_encounter")
    return nlp, lambda doc: [each.code for each in doc._.ncl_encounter.codes]


def _medspacy(folder: Path) -> Language:
    """Its default pipeline: sentences, the target matcher and ConText."""
    import medspacy
    from loguru import logger
    from medspacy.ner import TargetRule

    # Its sentence splitter would log every token.
    logger.remove()
    nlp, codes = medspacy.load(), {}
    for concept in map(json.loads, (folder / "concepts.jsonl").read_text().splitlines()):
        terms = [concept["canonical_name"], *concept["aliases"]]
        codes |= dict.fromkeys(map(str.lower, terms), concept["concept_id"])
    nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, code) for term, code in codes.items()])
    return nlp


def main(task: str, system: str, folder: Path) -> dict[str, float]:
    sets: dict[str, list[str]] = json.loads((folder / "notes.json").read_text())
    nlp, read = load(system, folder)
    read(nlp(_FIRST_NOTE))

    def seconds(notes: list[str], **options: Any) -> float:
        start = perf_counter()
        for doc in nlp.pipe(notes, **options):
            read(doc)
        return perf_counter() - start

    if task == "two":
        # With spaCy's 1,000 to a batch, one process would get nearly all the notes.
        return {"seconds": seconds([note for notes in sets.values() for note in notes], n_process=2, batch_size=100)}
    if task == "long":
        notes = ["\n\n".join(sets["model-written"][:count]) for count in _JOINED]
        # Not counted: else the longer note would gain from the wordings that it repeats.
        seconds(notes)
        return {f"{len(note.split()):,}": seconds([note]) for note in notes}
    sets = {name: notes[::10] if task == "tenth" else notes for name, notes in sets.items()}
    result = {name: len(notes) / seconds(notes) for name, notes in sets.items()}
    return result | {"notes": sum(map(len, sets.values())), "megabytes": peak_megabytes()}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))))
