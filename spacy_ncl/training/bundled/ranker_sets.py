"""The labelled rows that the workflow fits the ranker on, and those that it measures the model on."""

from collections.abc import Sequence
from pathlib import Path

import srsly

from ...io.labelled import Labelled, labelled_files, read_labelled
from ...link import NIL
from ...model.bundle import Bundle
from ..parts import corpus
from ..parts.augmentation import PreparedAugmenter
from ..parts.ranker import RankerSet
from ..sources.moves import Moves
from .assets import NOTE_WORDINGS, Assets

_VARIED_ROWS = 6000


def workflow_sets(work: Path, asset_folder: Path, bundle: Bundle, seed: int) -> list[RankerSet]:
    prepared, assets = work / "prepared", Assets(asset_folder, bundle.ontology)
    audited = assets.acceptable_errors()
    dev = read_sets([*labelled_files([prepared / corpus.DEV]), *assets.wording_files("dev")], asset_folder, bundle)
    # These have ICD-10-CM codes, so the collect step translates them for ICD-9-CM.
    notes = (work / "corpus" if bundle.meta["system"] == "icd9cm" else asset_folder) / NOTE_WORDINGS
    not_diagnoses = [Labelled(text, (NIL,), 0) for text in srsly.read_json(prepared / corpus.NOT_DIAGNOSES)]
    augmenter = PreparedAugmenter(prepared, bundle, seed)
    varied = augmenter.sample_for_ranker(min(_VARIED_ROWS, len(augmenter.examples)))
    return [
        *(RankerSet(name, rows, acceptable_errors=audited.get(name, 0.0)) for name, rows in dev.items()),
        RankerSet("not diagnoses", not_diagnoses, weight=0.7, calibrates=False),
        RankerSet(notes.stem, read_labelled(notes) if notes.exists() else [], weight=0.7, calibrates=False),
        RankerSet("varied aliases", varied, weight=0.5, calibrates=False),
    ]


def read_sets(files: Sequence[Path], asset_folder: Path, bundle: Bundle) -> dict[str, list[Labelled]]:
    """By name, with labels of the release before the model's carried into it as the aliases are."""
    move = Moves(asset_folder, bundle.ontology)
    sets: dict[str, list[Labelled]] = {}
    for path in files:
        moved = (row._replace(codes=tuple(move(row.text, code) for code in row.codes)) for row in read_labelled(path))
        sets.setdefault(path.stem, []).extend(moved)
    return sets
