"""Parquet, a group of rows at a time."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from .rows import AddedColumns, ExtendedRow, Row, as_text

_GROUP_ROWS = 16_384
_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


def write_parquet(
    stream: IO[bytes], header: list[str], own_schema: Any, added: AddedColumns, rows: Iterable[ExtendedRow]
) -> None:
    """Columns keep the types of `own_schema`. Without one they are text, as any later row might need."""
    own_fields = [pa.field(_encodable(name), pa.string()) for name in header] if own_schema is None else own_schema
    added_fields = [pa.field(name, _TYPES[kind]) for name, kind in added.items()]
    schema = pa.schema([*own_fields, *added_fields], None if own_schema is None else own_schema.metadata)
    remaining = iter(rows)
    with pq.ParquetWriter(stream, schema) as writer:
        while group := list(islice(remaining, _GROUP_ROWS)):
            own_rows, added_rows = zip(*group, strict=True)
            own = _text_columns(own_rows) if own_schema is None else _stored_columns(own_rows)
            new = map(_array, zip(*added_rows, strict=True), (field.type for field in added_fields))
            writer.write_table(pa.Table.from_arrays([*own, *new], schema=schema))


def _text_columns(rows: Iterable[Row]) -> list[Any]:
    texts = ([None if cell is None else as_text(cell) for cell in row.cells] for row in rows)
    return [_array(column, pa.string()) for column in zip(*texts, strict=True)]


def _stored_columns(rows: Iterable[Row]) -> list[Any]:
    """Slices, since Arrow cannot `take` from every type."""
    slices = []
    for _, run in groupby(enumerate(rows), lambda each: (id(each[1].stored[0]), each[1].stored[1] - each[0])):
        places = [row.stored for _, row in run]
        batch, first = places[0]
        slices.append(batch.slice(first, len(places)))
    return pa.Table.from_batches(slices).columns


def _array(values: Iterable[Any], kind: Any) -> Any:
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array([value and _encodable(value) for value in values], kind)


def _encodable(text: str) -> str:
    """JSON input can hold half of a surrogate pair."""
    return text.encode("utf-8", "backslashreplace").decode()
