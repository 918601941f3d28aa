"""Operations on rows of unequal length, laid end to end."""

import numpy as np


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


def look_up(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of each wanted value among sorted keys, and whether it is there."""
    # In any other type than the keys', searchsorted would copy the keys.
    positions = np.minimum(keys.searchsorted(wanted.astype(keys.dtype)), len(keys) - 1)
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
