"""Reading and writing Parquet, a batch of rows at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby, islice
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import NclError
from .header import has_columns, missing_columns
from .rows import AddedColumns, ExtendedRow, Row, Table, as_text

_BATCH_ROWS = 2048
_GROUP_ROWS = 16_384
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES = {str: "string", float: "double", int: "long", bool: "boolean"}
_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}


class _Schema(NamedTuple):
    arrow: Any
    uses_int96: bool


def read_parquet(stream: IO[bytes], name: str, columns: Sequence[str]) -> Table:
    """A row's `stored` is its batch and its place there."""
    with _reporting_damage(name):
        file = _open(stream)
    header = file.schema_arrow.names
    if not has_columns(header, columns):
        raise missing_columns(name, columns, header)
    return Table(name, "parquet", header, _rows(file, name), schema=_Schema(file.schema_arrow, _uses_int96(file)))


def _open(stream: IO[bytes]) -> Any:
    """Arrow reads INT96 timestamps as nanoseconds, which silently wrap around outside the years 1677 to 2262."""
    open_in = partial(pq.ParquetFile, stream, buffer_size=1 << 20, pre_buffer=False)
    fine, wide = open_in(), open_in(coerce_int96_timestamp_unit="us")
    columns = [one.name for one, other in zip(fine.schema_arrow, wide.schema_arrow, strict=True) if one != other]
    try:
        for batch in wide.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False) if columns else ():
            for field, column in zip(batch.schema, batch.columns, strict=True):
                column.cast(fine.schema_arrow.field(field.name).type)
    except pa.ArrowInvalid:
        return wide
    return fine


def _uses_int96(file: Any) -> bool:
    """Arrow writes all of a file's timestamps as INT96, or none."""
    columns = [file.schema.column(place) for place in range(len(file.schema))]
    kinds = {
        each.physical_type for each in columns if each.physical_type == "INT96" or each.logical_type.type == "TIMESTAMP"
    }
    return kinds == {"INT96"}


def _rows(file: Any, name: str) -> Iterator[Row]:
    number = 0
    with _reporting_damage(name):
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
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise NclError(f"{name} is not a Parquet file that can be read, or is cut short; export it again.") from None


def write_parquet(
    stream: IO[bytes], header: list[str], own_schema: _Schema | None, added: AddedColumns, rows: Iterable[ExtendedRow]
) -> None:
    """Columns keep the types of `own_schema`. Without one they are text, as any later row might need."""
    own_fields = (
        [pa.field(_encodable(name), pa.string()) for name in header] if own_schema is None else own_schema.arrow
    )
    added_fields = [pa.field(name, _TYPES[kind]) for name, kind in added.items()]
    schema = pa.schema([*own_fields, *added_fields], _metadata(own_schema.arrow, added) if own_schema else None)
    remaining = iter(rows)
    with pq.ParquetWriter(
        stream, schema, use_deprecated_int96_timestamps=bool(own_schema and own_schema.uses_int96)
    ) as writer:
        while group := list(islice(remaining, _GROUP_ROWS)):
            own_rows, added_rows = zip(*group, strict=True)
            own = _text_columns(own_rows) if own_schema is None else _stored_columns(own_rows)
            new = map(_array, zip(*added_rows, strict=True), (field.type for field in added_fields))
            writer.write_table(pa.Table.from_arrays([*own, *new], schema=schema))


def _metadata(schema: Any, added: AddedColumns) -> dict[bytes, bytes]:
    """Spark and Avro readers trust their own copy of the schema, and would not show the added columns."""
    metadata = {key: value for key, value in (schema.metadata or {}).items() if not key.endswith(b"avro.schema")}
    with suppress(KeyError, ValueError, TypeError):
        spark = json.loads(metadata.pop(_SPARK_SCHEMA))
        spark["fields"] += [
            {"name": name, "type": _SPARK_TYPES[kind], "nullable": True, "metadata": {}} for name, kind in added.items()
        ]
        metadata[_SPARK_SCHEMA] = json.dumps(spark).encode()
    return metadata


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
