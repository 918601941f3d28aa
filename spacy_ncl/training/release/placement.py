"""Learns the vectors of a release's changed codes and new words. All others stand still."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from ...arrays import Arrays
from ...candidates.vectors import VectorSpace, quantise_unit
from ...link import PRESENT
from ...model.bundle import Bundle
from ...ontology.families import MISSING
from ...text.cues import History, Side, head_length, mark_negated
from ...text.query import Batch, Query
from ..parts.augmentation import Augmenter
from ..parts.corpus import TrainingExample
from ..parts.indexing import Commonness
from ..parts.nearest import NearestNeighbours
from ..parts.tuning import Tuner, TuningSettings, unit_vectors
from ..parts.vectors import VectorSettings
from .inheritance import Inheritance

_CHUNK = 4096
_TRAINING = VectorSettings()
# The softmax is a soft one, so that a word goes on nearing its code after that has come first.
_NEW_WORDS_ONLY = TuningSettings(
    old_word=0.0, pair=0.0, gram=0.0, concept=0.0, sharpness=10.0, learn_rate=0.4, samples_per_lesson=40
)


@dataclass(frozen=True)
class PlacementSettings:
    # A new code starts between its own wordings and the old codes around it.
    wordings_share: float = 0.5
    # Varied copies of each wording: of a changed code, and of a code that a changed one comes close to.
    copies: int = 8
    rival_copies: int = 2
    close: float = 0.25
    rivals: int = 8
    epochs: int = 4
    batch_size: int = 512
    fewest_steps: int = 100
    learn_rate: float = 0.003
    # The weight of the loss that holds a vector near its start.
    anchor: float = 1.0


def starting_concepts(
    base: Bundle,
    new: Bundle,
    inheritance: Inheritance,
    examples: Sequence[TrainingExample],
    settings: PlacementSettings,
) -> np.ndarray:
    """A row for each new family, and last the one for text that is no diagnosis. `new` has the old concepts yet."""
    old = base["vectors"]["concepts"]
    concepts = old[np.append(inheritance.kept, -1)]
    own = [example for example in examples if example.family >= 0 and inheritance.kept[example.family] == MISSING]
    wordings = np.zeros(concepts.shape, np.float32)
    np.add.at(
        wordings, [example.family for example in own], unit_vectors(_encode(new, [example.words for example in own]))
    )
    tallies = np.exp(Commonness.of(base).log_aliases())
    for family in np.flatnonzero(inheritance.kept == MISSING).tolist():
        predecessors = np.flatnonzero(inheritance.successors == family)
        share = 0.0 if len(predecessors) else settings.wordings_share
        neighbours = predecessors if len(predecessors) else _old_neighbours(base, new, family)
        start = share * unit_vectors(wordings[family]) + (1 - share) * unit_vectors(
            tallies[neighbours] @ old[neighbours]
        )
        concepts[family] = quantise_unit(start)
    return concepts


def fit_words(
    bundle: Bundle, first_new_word: int, new_examples: Sequence[TrainingExample], augmenter: Augmenter, seed: int
) -> Arrays:
    """By its letters alone, a new word reads as no diagnosis."""
    encode, rng = bundle.vocabulary.encode, random.Random(seed)
    lessons = [each for each in new_examples if max(encode(mark_negated(each.words))) >= first_new_word]
    if not lessons:
        return bundle["vectors"]
    tuner, steps = Tuner(bundle, lessons, first_new_word, _NEW_WORDS_ONLY), _NEW_WORDS_ONLY.steps(len(lessons))
    for step in range(steps):
        tuner.step(list(map(augmenter.vary, rng.choices(lessons, k=_NEW_WORDS_ONLY.batch_size))), [], step / steps)
    return tuner.export()


def fit_concepts(
    bundle: Bundle, moving: np.ndarray, augmenter: Augmenter, seed: int, settings: PlacementSettings
) -> np.ndarray:
    """The first training's softmax, over the `moving` families and each wording's nearest fixed ones."""
    concepts = bundle["vectors"]["concepts"].copy()
    if not len(moving):
        return concepts
    samples = _augmented(bundle, moving, augmenter, settings)
    codes = _encode(bundle, [sample.words for sample in samples])
    families = np.array([sample.family for sample in samples]) % len(concepts)
    offsets = _offsets(augmenter.examples, len(concepts))
    fixed = _fixed_logits(concepts, moving, codes, families, offsets, settings.rivals)
    # The first two columns of the logits are the fixed ones.
    columns = np.zeros(len(concepts), np.int64)
    columns[moving] = 2 + np.arange(len(moving))

    queries, start = torch.from_numpy(unit_vectors(codes)), torch.from_numpy(unit_vectors(concepts[moving]))
    targets, weights = torch.from_numpy(columns[families]), torch.tensor([sample.weight for sample in samples])
    fixed_logits, moving_offsets = torch.from_numpy(fixed), torch.from_numpy(offsets[moving])
    vectors = start.clone().requires_grad_()
    optimiser, rng = torch.optim.Adam([vectors]), np.random.default_rng(seed)
    steps = max(settings.fewest_steps, settings.epochs * len(samples) // settings.batch_size)
    for step in range(steps):
        rows, units = rng.integers(len(samples), size=settings.batch_size), functional.normalize(vectors)
        logits = torch.cat([fixed_logits[rows], _TRAINING.sharpness * queries[rows] @ units.T + moving_offsets], 1)
        losses = functional.cross_entropy(logits, targets[rows], reduction="none") * weights[rows]
        optimiser.zero_grad()
        (losses.mean() * len(samples) + settings.anchor * (units - start).square().sum()).backward()
        optimiser.param_groups[0]["lr"] = settings.learn_rate * min(1.0, 2 * (1 - step / steps))
        optimiser.step()
    concepts[moving] = quantise_unit(vectors.detach().numpy())
    return concepts


def _old_neighbours(base: Bundle, new: Bundle, family: int) -> np.ndarray:
    """The old families under the nearest ancestor that both releases have."""
    old = base.ontology
    shared = (old._rows[code] for code in new.ontology._lineage(new.families.rows[family]) if code in old._rows)
    row = next(shared, None)
    return np.unique(base.families.of_row[[] if row is None else old._leaf_rows(row)])


def _augmented(
    bundle: Bundle, moving: np.ndarray, augmenter: Augmenter, settings: PlacementSettings
) -> list[TrainingExample]:
    """Varied wordings of the moving families, and of those that they might take wordings from."""
    space, examples = bundle.stage(VectorSpace), augmenter.examples
    codes, families = _encode(bundle, [each.words for each in examples]), [each.family for each in examples]
    own = np.einsum("ij,ij->i", codes, space.concepts[families], dtype=np.int32)
    nearest = NearestNeighbours(space.concepts[moving], torch.device("cpu")).search(codes, 1)[1][:, 0]
    is_close = own - nearest < settings.close * space.unit
    copies = np.where(np.isin(families, moving), settings.copies, settings.rival_copies * is_close).tolist()
    samples = []
    for example, count in zip(examples, copies, strict=True):
        for words, family in (augmenter.vary(example) for _ in range(count)):
            if mark_negated(words):
                samples.append(example._replace(words=words, family=family, weight=example.weight / count))
    return samples


def _offsets(examples: Sequence[TrainingExample], count: int) -> np.ndarray:
    families = np.array([example.family for example in examples]) % count
    offsets = _TRAINING.prior_offset * np.log1p(np.bincount(families, [each.weight for each in examples], count))
    offsets[-1] = np.median(offsets)
    return offsets.astype(np.float32)


def _fixed_logits(
    concepts: np.ndarray, moving: np.ndarray, codes: np.ndarray, families: np.ndarray, offsets: np.ndarray, rivals: int
) -> np.ndarray:
    """For each sample: its own family's logit unless that moves, and that of its fixed rivals taken together."""
    fixed = np.setdiff1d(np.arange(len(concepts)), moving)
    lengths = np.linalg.norm(codes.astype(np.float32), axis=1) + 1e-9
    scale = _TRAINING.sharpness / lengths / np.linalg.norm(concepts[-1].astype(np.float32))
    rows, products = NearestNeighbours(concepts[fixed], torch.device("cpu")).search(codes, min(rivals, len(fixed)))
    others = np.where(fixed[rows] == families[:, None], -np.inf, scale[:, None] * products + offsets[fixed[rows]])
    own = scale * np.einsum("ij,ij->i", codes, concepts[families], dtype=np.int32) + offsets[families]
    columns = [np.where(np.isin(families, moving), -np.inf, own), np.logaddexp.reduce(others, 1)]
    return np.column_stack(columns).astype(np.float32)


def _encode(bundle: Bundle, texts: Sequence[list[str]]) -> np.ndarray:
    """As the first training read them, with no spelling correction."""
    space, vocabulary = bundle.stage(VectorSpace), bundle.vocabulary

    def query(words: list[str]) -> Query:
        tokens = mark_negated(words)
        ids, head = vocabulary.encode(tokens), head_length(tokens)
        return Query(tokens, ids, ids, head, head, Side.UNSTATED, History.NONE, 0, PRESENT)

    batches = (Batch(list(map(query, texts[at : at + _CHUNK])), vocabulary) for at in range(0, len(texts), _CHUNK))
    return np.concatenate([space.concepts[:0], *(space.encode(batch)[0] for batch in batches)])
