"""Fine-tunes COM-AID on new examples, while rehearsal holds its losses on known ones where they were."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from ...arrays import Arrays
from ...comaid import weights
from ...comaid.network import ComAid, Inputs
from ...comaid.objective import Objective, loss_and_gradient
from ...model.bundle import Bundle
from ...model.runtime import STEPS_BETWEEN_RELEASES, release_freed_memory
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .rehearsal import Rehearsal
from .tuning import LabelledWords


@dataclass(frozen=True)
class FineTuningSettings:
    """Chosen on the dev files of CodiEsp and eICU."""

    # In each step: lessons, known examples, and near misses of the retriever for each of both.
    batch_size: int = 32
    rehearsed: int = 32
    negatives: int = 3
    learn_rate: float = 0.002
    # The weight of the loss that keeps a rehearsed example's losses as they were.
    rehearsal: float = 1.0
    passes: int = 4
    fewest_steps: int = 10
    # Bounds the time, however many answers there are.
    most_steps: int = 300

    def steps(self, lessons: int) -> int:
        return min(max(lessons * self.passes // self.batch_size, self.fewest_steps), self.most_steps)


def fine_tune_comaid(
    bundle: Bundle,
    lessons: Sequence[TrainingExample],
    rehearsal: Rehearsal,
    vary: Callable[[TrainingExample], LabelledWords],
    seed: int,
    settings: FineTuningSettings,
) -> Arrays:
    """`bundle`'s retriever should know the lessons, so that its near misses are those that linking will meet."""
    coded = [lesson for lesson in lessons if lesson.family != NOT_A_DIAGNOSIS]
    if not coded:
        return bundle["comaid"]
    network, original = (weights.restore(ComAid(), bundle["comaid"]) for _ in range(2))
    objective = Objective(bundle, beta=network.settings.beta, negatives=settings.negatives)
    optimiser, rng, steps = torch.optim.Adam(network.parameters()), random.Random(seed), settings.steps(len(coded))

    def inputs(examples: Sequence[TrainingExample]) -> Inputs | None:
        varied = (pair for pair in map(vary, examples) if pair[1] != NOT_A_DIAGNOSIS)
        found = objective.inputs([(" ".join(words), bundle.families.codes(family)) for words, family in varied])
        return found and Inputs(*map(torch.as_tensor, found))

    with _seeded_numpy(seed):
        for step in range(steps):
            optimiser.zero_grad()
            if new := inputs(rng.choices(coded, k=settings.batch_size)):
                losses = network(new)
                losses.backward(torch.from_numpy(loss_and_gradient(losses.detach().numpy())[1]))
            if known := inputs(rehearsal.draw(settings.rehearsed)):
                # The old losses, and not the labels: the ranker was fitted on their scale.
                with torch.no_grad():
                    targets = original(known)
                (settings.rehearsal * functional.smooth_l1_loss(network(known), targets)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.param_groups[0]["lr"] = settings.learn_rate * (1 - step / steps)
            optimiser.step()
            if step % STEPS_BETWEEN_RELEASES == 0:
                release_freed_memory()
    return weights.export(network)


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """The objective draws its negatives from NumPy's global generator, which is the user's."""
    state = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        np.random.set_state(state)
