"""COM-AID as a Thinc model."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from thinc.api import ArgsKwargs, Model, PyTorchWrapper_v3, get_torch_default_device

from ..arrays import arrays_from_bytes, arrays_to_bytes
from . import weights
from .network import ComAid, Inputs


def wrap(requested: Mapping[str, Any], negatives: int = 0, easy_share: float = 1.0) -> Model:
    """Maps Inputs to losses. `requested` holds the settings that the config states."""
    model = PyTorchWrapper_v3(
        ComAid(), convert_inputs=_convert_inputs, serialize_model=_serialise, deserialize_model=_deserialise
    )
    model.attrs.update(requested=dict(requested), negatives=negatives, easy_share=easy_share, dropout_rate=0.0)
    return model


def network_of(model: Model) -> ComAid:
    return model.shims[0]._model


def _convert_inputs(model: Model, inputs: Inputs, is_train: bool) -> tuple[ArgsKwargs, Callable[[Any], None]]:
    """Thinc's own converter would ask for gradients of the integer tokens."""
    moved = Inputs(*(tensor.to(get_torch_default_device()) for tensor in inputs))
    return ArgsKwargs((moved, model.attrs["dropout_rate"]), {}), _no_gradient


def _no_gradient(gradient: Any) -> None:
    return None


def _serialise(network: ComAid) -> bytes:
    return arrays_to_bytes(weights.export(network)) if network.is_built else b""


def _deserialise(network: ComAid, data: bytes, device: torch.device) -> ComAid:
    return weights.restore(network, arrays_from_bytes(data)).to(device) if data else network
