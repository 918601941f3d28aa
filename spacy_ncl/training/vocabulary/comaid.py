"""Trains COM-AID in memory, as the component's `update` does under `spacy train`."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from thinc.api import Adam, to_numpy
from tqdm import trange

from ...arrays import Arrays
from ...comaid import weights
from ...comaid.objective import Objective, loss_and_gradient
from ...comaid.settings import NetworkSettings
from ...comaid.wrapper import network_of, wrap
from ...model.bundle import Bundle
from ...model.runtime import STEPS_BETWEEN_RELEASES, release_freed_memory
from ..parts.corpus import NOT_A_DIAGNOSIS

# The bundled model's.
NETWORK = NetworkSettings(width=64, vocabulary_size=12_000, subwords=True, copy_gate=True, factored_softmax=True)
_LEARN_RATE = 0.008


def train_comaid(
    bundle: Bundle,
    embeddings: np.ndarray | None,
    stream: Iterator[tuple[list[str], int]],
    steps: int,
    *,
    network: NetworkSettings = NETWORK,
    negatives: int = 3,
    batch_size: int = 64,
) -> Arrays:
    model, objective = wrap({}), Objective(bundle, beta=network.beta, negatives=negatives)
    weights.initialise(network_of(model), network, bundle.vocabulary, embeddings)
    optimiser = Adam(_LEARN_RATE, L2=0.0, grad_clip=5.0, use_averages=False)
    coded = ((" ".join(words), bundle.families.codes(family)) for words, family in stream if family != NOT_A_DIAGNOSIS)
    for step in trange(steps, desc="COM-AID", mininterval=5):
        optimiser.learn_rate = _LEARN_RATE * (1 - step / steps)
        inputs = objective.inputs(list(islice(coded, batch_size)))
        if inputs is not None:
            losses, backprop = model.begin_update(inputs)
            backprop(model.ops.asarray2f(loss_and_gradient(to_numpy(losses))[1].tolist()))
            model.finish_update(optimiser)
        if step % STEPS_BETWEEN_RELEASES == 0:
            release_freed_memory()
    return weights.export(network_of(model))
