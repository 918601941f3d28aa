"""The training examples that the `prepare` step leaves for the later ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import srsly

from ...arrays import replacing

NOT_A_DIAGNOSIS = -1
MODEL = "model"
EXAMPLES = "examples.jsonl"
UNLABELLED = "unlabelled.txt"
VARIATION = "variation.json"
# The dev files, or held-out aliases where there are none.
DEV = "dev"
NOT_DIAGNOSES = "not_diagnoses.json"
# The draft's model folder, its vectors among the parts, and the numbers of the examples that it lacks.
DRAFT = "draft"
DRAFT_VECTORS = "draft_vectors"
HELD_FROM_DRAFT = "held_from_draft.json"


class TrainingExample(NamedTuple):
    """Normalised words, their family, and how often to show them against the others."""

    words: list[str]
    family: int
    source: str
    bundled: bool
    weight: float
    # How many sources give the wording this family, and whether any other source gives it another.
    support: int = 1
    disputed: bool = False


def write_examples(folder: Path, examples: Iterable[TrainingExample]) -> None:
    with replacing(folder / EXAMPLES) as path:
        srsly.write_jsonl(path, ([" ".join(example.words), *example[1:]] for example in examples))


def read_examples(folder: Path) -> list[TrainingExample]:
    return [TrainingExample(words.split(), *rest) for words, *rest in srsly.read_jsonl(folder / EXAMPLES)]


def split_for_draft(
    folder: Path, examples: Sequence[TrainingExample]
) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """The examples that the draft learns from, and those that it does not."""
    held = set(srsly.read_json(folder / HELD_FROM_DRAFT))
    return [each for at, each in enumerate(examples) if at not in held], [examples[at] for at in sorted(held)]


def read_unlabelled(folder: Path) -> list[list[str]]:
    return [line.split() for line in (folder / UNLABELLED).read_text("utf8").splitlines()]
