"""Named arrays as bytes and files, without pickle, and operations on rows of unequal length laid end to end."""

import json
import mmap
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

Arrays = dict[str, np.ndarray]
Buffer = bytes | mmap.mmap


def pack_lines(lines: Iterable[str]) -> np.ndarray:
    return _pack("".join(line + "\n" for line in lines))


def unpack_lines(array: np.ndarray) -> list[str]:
    return zlib.decompress(array.data).decode().split("\n")[:-1]


def pack_json(value: Any) -> np.ndarray:
    return _pack(json.dumps(value, separators=(",", ":")))


def unpack_json(array: np.ndarray) -> Any:
    return json.loads(zlib.decompress(array.data))


def _pack(text: str) -> np.ndarray:
    return np.frombuffer(zlib.compress(text.encode()), np.uint8)


def narrow(array: np.ndarray) -> np.ndarray:
    """The same integers in the smallest type that holds them."""
    bounds = (np.min_scalar_type(array.min(initial=0)), np.min_scalar_type(array.max(initial=0)))
    return array.astype(np.result_type(*bounds))


def arrays_to_bytes(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def arrays_from_bytes(data: Buffer) -> Arrays:
    """Read-only views into safetensors data. The library's reader copies, so processes could not share a file."""
    start = 8 + int.from_bytes(data[:8], "little")
    arrays = {}
    for name, entry in json.loads(data[8:start]).items():
        kind = np.dtype(f"<{entry['dtype'][0].lower()}{int(entry['dtype'][1:]) // 8}")
        first, last = entry["data_offsets"]
        flat = np.frombuffer(data, kind, (last - first) // kind.itemsize, start + first)
        arrays[name] = flat.reshape(entry["shape"])
    return arrays


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each row begins, and lastly where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=starts[1:])
    return starts


def expand(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges from each start, concatenated."""
    ends = lengths.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + lengths).repeat(lengths)


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def sum_runs(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The sum of each run of rows, which may be empty. For short runs of wide rows `reduceat` is far slower."""
    order = (-lengths).argsort()
    starts, sums = starts[order], np.zeros((len(starts), *values.shape[1:]), values.dtype)
    for offset, count in enumerate(np.bincount(lengths)[:0:-1].cumsum()[::-1].tolist()):
        sums[:count] += values.take(starts[:count] + offset, 0)
    return sums.take(order.argsort(), 0)


def distinct(values: np.ndarray) -> np.ndarray:
    """Sorted. Since NumPy 2.3 `unique` hashes, which takes many times as long."""
    ordered = np.sort(values, None)
    return ordered[run_starts(ordered)]


def look_up(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of each wanted value among sorted keys, and whether it is there."""
    # In any other type than the keys', searchsorted would copy the keys.
    flat = wanted.astype(keys.dtype).ravel()
    if len(flat) < 512:
        positions = keys.searchsorted(flat)
    else:
        # In order, each search finds in the processor's cache what the last one read.
        order = flat.argsort()
        positions = np.empty_like(order)
        positions[order] = keys.searchsorted(flat[order])
    positions = np.minimum(positions, len(keys) - 1).reshape(wanted.shape)
    return positions, keys[positions] == wanted


def pad(rows: list[list[int]], filler: int) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows], np.int64)


def first_occurrence(values: np.ndarray) -> np.ndarray:
    """For each cell, the first column of its row that holds the same value."""
    width = values.shape[1]
    if values.size * width <= 1 << 16:
        return (values[:, :, None] == values[:, None]).argmax(2)
    ordered, columns = np.divmod(np.sort(values * width + np.arange(width), 1), width)
    starts = np.where(np.diff(ordered, axis=1, prepend=ordered[:, :1] - 1) != 0, np.arange(width), 0)
    rows = np.arange(len(values))[:, None]
    first = np.empty_like(columns)
    first[rows, columns] = columns[rows, np.maximum.accumulate(starts, 1)]
    return first
