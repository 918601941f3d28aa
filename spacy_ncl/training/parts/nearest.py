"""The exact search for hard negatives, on torch's device. Linking has `candidates.clusters`."""

import warnings
from functools import cache

import numpy as np
import torch

from ...candidates.protocol import EMPTY

_BLOCK = 24
_CHUNK = 64  # Queries at a time: their scores should stay in the processor's cache.


@cache
def _has_fast_int8() -> bool:
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_vnni")) and hasattr(torch, "_int_mm")


class NearestNeighbours:
    """Products of 8-bit integers are exact in float32 too, so every device and batch size gives the same answer."""

    def __init__(self, vectors: np.ndarray, device: torch.device) -> None:
        self._count = len(vectors)
        self._integer = device.type == "cpu" and _has_fast_int8()
        self._blocks = self._count // _BLOCK
        self._members = np.arange(_BLOCK) * self._blocks
        self._leftover = np.arange(self._blocks * _BLOCK, self._count)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self._vectors = torch.from_numpy(vectors).to(device, torch.int8 if self._integer else torch.float32)

    def search(self, queries: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers and products, best first."""
        rows, products = np.full((len(queries), depth), EMPTY), np.zeros((len(queries), depth), np.float32)
        found = min(depth, self._count)
        for start in range(0, len(queries) if found else 0, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            rows[chunk, :found], products[chunk, :found] = self._search(queries[chunk], found)
        return rows, products

    def _search(self, queries: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        products = self._products(torch.from_numpy(queries)).numpy()
        each = np.arange(len(queries))[:, None]
        if self._blocks > depth:
            # The best products lie in the blocks with the best maxima, and a maximum is far cheaper than a selection.
            maxima = products[:, : self._blocks * _BLOCK].reshape(len(queries), _BLOCK, -1).max(1)
            chosen = maxima.argpartition(-depth, 1)[:, -depth:]
            rows = np.empty((len(queries), depth * _BLOCK + len(self._leftover)), np.int64)
            rows[:, : depth * _BLOCK] = (chosen[:, :, None] + self._members).reshape(len(queries), -1)
            rows[:, depth * _BLOCK :] = self._leftover
        else:
            rows = np.arange(self._count)[None]
        # Product and row in one integer, so that ties go to the first row.
        packed = rows - (products[each, rows].astype(np.int64) << 32)
        packed.sort(1)
        return packed[:, :depth] & 0xFFFFFFFF, -(packed[:, :depth] >> 32)

    def _products(self, queries: torch.Tensor) -> torch.Tensor:
        if not self._integer:
            return (queries.to(self._vectors) @ self._vectors.T).cpu()
        if len(queries) == 1:
            return torch._int_mm(self._vectors, queries.view(-1, 1)).view(1, -1)
        return torch._int_mm(queries, self._vectors.T)
