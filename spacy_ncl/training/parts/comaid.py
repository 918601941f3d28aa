"""Pre-trains COM-AID's word embeddings, and trains its network in memory as `spacy train` does."""

import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from thinc.api import Adam, to_numpy
from tqdm import trange

from ...arrays import Arrays, prefixed, section
from ...comaid import weights
from ...comaid.objective import Objective, loss_and_gradient
from ...comaid.pretraining import nearest_concept_words, pretrain, weave
from ...comaid.settings import NetworkSettings
from ...comaid.wrapper import network_of, wrap
from ...model.bundle import Bundle
from ...model.runtime import STEPS_BETWEEN_RELEASES, release_freed_memory
from ...text.cues import mark_negated
from . import corpus
from .corpus import NOT_A_DIAGNOSIS

# The bundled model's sizes.
NETWORK = NetworkSettings(width=64, vocabulary_size=12_000, subwords=True, copy_gate=True, factored_softmax=True)
_LEARN_RATE = 0.008


def pretrain_words(prepared: Path, *, width: int, epochs: int, seed: int) -> dict[str, Arrays]:
    """The embeddings that COM-AID starts from, and the table that queries are rewritten by."""
    bundle = Bundle.read(prepared / corpus.MODEL)
    unlabelled = corpus.read_unlabelled(prepared)
    return pretrain_on(bundle, corpus.read_examples(prepared), unlabelled, width=width, epochs=epochs, seed=seed)


def pretrain_on(
    bundle: Bundle,
    examples: list[corpus.TrainingExample],
    unlabelled: list[list[str]],
    *,
    width: int,
    epochs: int,
    seed: int,
    concept_ids: bool = True,
) -> dict[str, Arrays]:
    sentences = list(map(mark_negated, unlabelled))
    for example in examples:
        tokens = mark_negated(example.words)
        sentences.append(weave(tokens, f"#{example.family}") if concept_ids else tokens)
    random.Random(seed).shuffle(sentences)
    print(f"Pre-training words on {len(sentences):,} snippets", flush=True)
    embeddings = pretrain(sentences, bundle.vocabulary, width=width, epochs=epochs, seed=seed)
    neighbours: Arrays = {}
    for index, mask in section("in", bundle["vocabulary"]).items():
        neighbours |= prefixed(index, nearest_concept_words(embeddings, bundle.vocabulary, mask.astype(bool)))
    return {"embeddings": {"words": embeddings}, "neighbours": neighbours}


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
