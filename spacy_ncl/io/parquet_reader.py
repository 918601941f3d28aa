"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import NclError
from .header import has_columns, missing_columns
from .rows import Row, Table

_BATCH_ROWS = 2048


def read_parquet(stream: IO[bytes], name: str, columns: Sequence[str]) -> Table:
    """A row's `stored` is its batch and its place there."""
    with _explaining_damage(name):
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    header = file.schema_arrow.names
    if not has_columns(header, columns):
        raise missing_columns(name, columns, header)
    return Table(name, "parquet", header, _rows(file, name), schema=file.schema_arrow)


def _rows(file: Any, name: str) -> Iterator[Row]:
    number = 0
    with _explaining_damage(name):
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            for place, cells in enumerate(zip(*map(_values, batch.columns), strict=True)):
                number += 1
                yield Row(number, list(cells), number, (batch, place))


def _values(column: Any) -> list[Any]:
    # Some writers store text as bytes, and a 32-bit 0.1 would come out as 0.10000000149.
    try:
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            column = column.cast(pa.large_string())
        elif pa.types.is_float32(column.type):
            column = column.cast(pa.string()).cast(pa.float64())
    except pa.ArrowInvalid:
        pass
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        # Python's dates have no nanoseconds and no year 10000.
        return column.cast(pa.string()).to_pylist()


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise NclError(f"{name} is not a Parquet file that can be read, or is cut short; export it again.") from None
