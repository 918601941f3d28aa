"""COM-AID as a Thinc model. Torch's network is put in it only for training, so torch is imported where it is used."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from thinc.api import ArgsKwargs, Model, PyTorchShim, get_torch_default_device
from thinc.layers.pytorchwrapper import convert_pytorch_default_outputs, forward

from ..arrays import arrays_from_bytes, arrays_to_bytes
from .inputs import Inputs

if TYPE_CHECKING:
    from .network import ComAid


def wrap(requested: Mapping[str, Any], negatives: int = 0, easy_share: float = 1.0) -> Model:
    """Maps Inputs to losses. `requested` holds the settings that the config states."""
    converters = {"convert_inputs": _convert_inputs, "convert_outputs": convert_pytorch_default_outputs}
    model: Model = Model("pytorch", forward, attrs=converters, dims={"nI": None, "nO": None})
    model.attrs.update(requested=dict(requested), negatives=negatives, easy_share=easy_share, dropout_rate=0.0)
    return model


def network_of(model: Model) -> "ComAid":
    from .network import ComAid

    if not model.shims:
        model.shims.append(PyTorchShim(ComAid(), serialize_model=_serialise, deserialize_model=_deserialise))
    return model.shims[0]._model


def _convert_inputs(model: Model, inputs: Inputs, is_train: bool) -> tuple[ArgsKwargs, Callable[[Any], None]]:
    """Thinc's own converter would ask for gradients of the integer tokens."""
    import torch

    moved = Inputs(*(torch.as_tensor(each, device=get_torch_default_device()) for each in inputs))
    return ArgsKwargs((moved, model.attrs["dropout_rate"]), {}), _no_gradient


def _no_gradient(gradient: Any) -> None:
    return None


def _serialise(network: "ComAid") -> bytes:
    from . import weights

    return arrays_to_bytes(weights.export(network)) if network.is_built else b""


def _deserialise(network: "ComAid", data: bytes, device: Any) -> "ComAid":
    from . import weights

    return weights.restore(network, arrays_from_bytes(data)).to(device) if data else network
