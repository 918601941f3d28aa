"""The labelled rows that the ranker is fitted on."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import srsly

from ...io.labelled import Labelled, labelled_files, read_labelled
from ...link import NIL
from ...model.bundle import Bundle
from . import corpus
from .augmentation import PreparedAugmenter

_VARIED_ROWS = 6000


class RankerSet(NamedTuple):
    name: str
    rows: Sequence[Labelled]
    weight: float = 1.0
    # False for rows that are easier than real input, which would make the model sure of itself.
    calibrates: bool = True


def dev_sets(paths: Sequence[Path]) -> list[RankerSet]:
    return [RankerSet(path.stem, read_labelled(path)) for path in labelled_files(paths)]


def workflow_sets(prepared: Path, notes: Path, bundle: Bundle, seed: int) -> list[RankerSet]:
    not_diagnoses = [Labelled(text, (NIL,), 0) for text in srsly.read_json(prepared / corpus.NOT_DIAGNOSES)]
    variation = PreparedAugmenter(prepared, bundle, seed)
    varied = variation.sample_for_ranker(min(_VARIED_ROWS, len(variation.examples)))
    return [
        *dev_sets([prepared / corpus.DEV]),
        RankerSet("not diagnoses", not_diagnoses, weight=0.7, calibrates=False),
        RankerSet(notes.stem, read_labelled(notes) if notes.exists() else [], weight=0.7, calibrates=False),
        RankerSet("varied aliases", varied, weight=0.5, calibrates=False),
    ]
