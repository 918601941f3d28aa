"""COM-AID's forward pass on torch's device."""

import numpy as np
import torch
from thinc.api import get_torch_default_device

from ..arrays import Arrays
from . import weights
from .inputs import Decoded
from .network import ComAid


class TorchForward:
    """Has the methods of `forward.Forward`, and like it takes and gives NumPy arrays."""

    def __init__(self, arrays: Arrays) -> None:
        self._device = get_torch_default_device()
        self._network = weights.restore(ComAid(), arrays).to(self._device, torch.float64).eval()
        self.settings = self._network.settings

    @torch.inference_mode()
    def encode(self, titles: np.ndarray) -> np.ndarray:
        return self._network.encode(self._tensor(titles)).cpu().numpy()

    @torch.inference_mode()
    def decode(self, states: np.ndarray, titles: np.ndarray, ancestors: np.ndarray, queries: np.ndarray) -> Decoded:
        tensor = self._tensor
        decoded = self._network.decode(tensor(states), tensor(titles), tensor(ancestors), tensor(queries))
        return Decoded(*(None if each is None else each.cpu().numpy() for each in decoded))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, torch.float64 if array.dtype.kind == "f" else None)
