"""Exact nearest neighbours among 8-bit vectors."""

import warnings
from functools import cache

import numpy as np
import torch

from .protocol import EMPTY

_BLOCK = 32
_CHUNK = 128  # Queries at a time: their scores should stay in the processor's cache.
_LOWEST = -(1 << 24)


@cache
def _has_fast_int8() -> bool:
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_vnni")) and hasattr(torch, "_int_mm")


class NearestNeighbours:
    """Products of 8-bit integers are exact in float32 too, so every device and batch size gives the same answer."""

    def __init__(self, vectors: np.ndarray, device: torch.device) -> None:
        self._count = len(vectors)
        self._integer = device.type == "cpu" and _has_fast_int8()
        if self._count % _BLOCK:
            vectors = np.pad(vectors, ((0, -self._count % _BLOCK), (0, 0)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self._vectors = torch.from_numpy(vectors).to(device, torch.int8 if self._integer else torch.float32)

    def search(self, queries: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers and products, best first."""
        rows, products = np.full((len(queries), depth), EMPTY), np.zeros((len(queries), depth), np.float32)
        found = min(depth, self._count)
        for start in range(0, len(queries) if found else 0, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            rows[chunk, :found], products[chunk, :found] = self._search(torch.from_numpy(queries[chunk]), found)
        return rows, products

    def _search(self, queries: torch.Tensor, depth: int) -> tuple[np.ndarray, np.ndarray]:
        if self._integer:
            products = torch._int_mm(queries, self._vectors.T)
        else:
            products = queries.to(self._vectors) @ self._vectors.T
        products[:, self._count :] = _LOWEST
        # The best products lie in the blocks with the best maxima, and a maximum is far cheaper than a selection.
        blocks = products.view(len(queries), _BLOCK, -1)
        block_count = blocks.shape[2]
        chosen = blocks.amax(1).topk(min(depth, block_count), sorted=False).indices
        rows = (chosen[:, :, None] + torch.arange(_BLOCK, device=chosen.device) * block_count).flatten(1)
        best, positions = products.gather(1, rows).topk(depth)
        return rows.gather(1, positions).cpu().numpy(), best.cpu().numpy()
