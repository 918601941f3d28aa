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
# By source, the weight of the aliases that the draft has not seen.
_DRAFTED_WEIGHTS = {"labelled": 1.0, "inclusion": 0.5, "lexicon": 0.3, "index": 0.3}
# The labelled aliases are other rows of this dev file's source, so their labels are as loose as its own.
_LIKE_LABELLED = "va_forms"


def workflow_sets(work: Path, asset_folder: Path, bundle: Bundle, draft: Bundle, seed: int) -> list[RankerSet]:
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
        RankerSet("not diagnoses", not_diagnoses, weight=1.5, calibrates=False),
        RankerSet(notes.stem, read_labelled(notes) if notes.exists() else [], weight=0.7, calibrates=False),
        RankerSet("varied aliases", varied, weight=0.3, calibrates=False),
        *_drafted_sets(corpus.split_for_draft(prepared, augmenter.examples)[1], draft, audited.get(_LIKE_LABELLED, 0)),
    ]


def _drafted_sets(held: Sequence[corpus.TrainingExample], draft: Bundle, acceptable_errors: float) -> list[RankerSet]:
    """Only the labelled rows are worded as input is, so only they calibrate."""
    sets = []
    for source, weight in _DRAFTED_WEIGHTS.items():
        # A lone word would teach that any word which is only part of an alias, such as "sleep", is a diagnosis.
        own = (each for each in held if each.source == source and len(each.words) > 1)
        rows = [Labelled(" ".join(each.words), tuple(draft.families.codes(each.family)), 0) for each in own]
        sets.append(RankerSet(f"unseen {source} aliases", rows, weight, source == "labelled", acceptable_errors, draft))
    return sets


def read_sets(files: Sequence[Path], asset_folder: Path, bundle: Bundle) -> dict[str, list[Labelled]]:
    """By name, with labels of the release before the model's carried into it as the aliases are."""
    move = Moves(asset_folder, bundle.ontology)
    sets: dict[str, list[Labelled]] = {}
    for path in files:
        moved = (row._replace(codes=tuple(move(row.text, code) for code in row.codes)) for row in read_labelled(path))
        sets.setdefault(path.stem, []).extend(moved)
    return sets
