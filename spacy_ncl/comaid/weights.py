"""A network's weights: where they start, and how they are stored."""

from dataclasses import asdict

import numpy as np
import torch

from ..arrays import Arrays, pack_json
from ..text.vocabulary import Vocabulary
from .inputs import FIRST_WORD, RARE, STOP, affix_table
from .network import ComAid
from .settings import NetworkSettings, stored_settings

_SPREAD = 0.5


def initialise(
    network: ComAid, settings: NetworkSettings, vocabulary: Vocabulary, embeddings: np.ndarray | None
) -> None:
    network.build(settings, torch.from_numpy(affix_table(vocabulary)))
    with torch.no_grad():
        network.words.normal_(std=_SPREAD)
        if embeddings is not None:
            known = torch.from_numpy(embeddings[: network.size - FIRST_WORD].astype(np.float32))
            network.words[FIRST_WORD:] = torch.nn.functional.normalize(known) * _SPREAD * settings.width**0.5
        network.output_weight[: network.size] = 0.1 * network.words
        # Starting from the words' frequencies spares the network from saturating its layers to learn them.
        counts = torch.full_like(network.output_bias, 0.01)
        counts[FIRST_WORD : network.size] = torch.tensor(vocabulary.counts[: network.size - FIRST_WORD].tolist())
        counts[STOP], counts[RARE] = counts.sum() / 5, counts.sum() / 100
        network.output_bias.copy_(counts.log())
        if network.classes is not None:
            network.classes.bias.copy_(counts.view(len(network.classes.bias), -1).sum(1).log())


def export(network: ComAid) -> Arrays:
    """Weights in half precision. Linking always runs on these, so that saving a model changes none of its results."""
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}
    halves = {name: array.astype(np.float16) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    return halves | {"settings": pack_json(asdict(network.settings))}


def restore(network: ComAid, arrays: Arrays) -> ComAid:
    state = {name: torch.tensor(array) for name, array in arrays.items() if name != "settings"}
    # Building draws random numbers, and loading a model should not disturb the user's seed.
    with torch.random.fork_rng(devices=[]):
        network.build(stored_settings(arrays), state["affixes"])
    network.load_state_dict(state)
    return network
