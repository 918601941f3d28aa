"""Writing a table's own rows, each followed by added cells, in any format."""

import csv
import json
import math
from codecs import getwriter
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import IO, Any

from ..errors import NclError
from .extras import require_extra
from .header import column_key
from .rows import AddedColumns, ExtendedRow, Table, as_text, guard_formula
from .streams import open_destination

# JSON input can hold half of a surrogate pair, which UTF-8 cannot. This writes it as JSON does.
_ON_ERROR = "backslashreplace"


class TableFormat(str, Enum):
    csv = "csv"
    tsv = "tsv"
    jsonl = "jsonl"
    xlsx = "xlsx"
    parquet = "parquet"


_BY_SUFFIX = {f".{each.value}": each for each in TableFormat} | {
    ".tab": TableFormat.tsv,
    ".ndjson": TableFormat.jsonl,
}
_LIKE_INPUT = {"tsv": TableFormat.tsv, "lines": TableFormat.tsv, "jsonl": TableFormat.jsonl}
_EXTRAS = {TableFormat.xlsx: "excel", TableFormat.parquet: "parquet"}


class TableWriter:
    """The constructor validates the format and the header, and writes nothing."""

    def __init__(self, table: Table, added: AddedColumns, output: Path, asked: TableFormat | None) -> None:
        self._table, self._added, self._output = table, added, output
        self._format = _choose_format(asked, output, table)
        if self._format in _EXTRAS:
            require_extra(_EXTRAS[self._format], f"Writing {self._format.value}")
        added_keys = set(map(column_key, added))
        if clash := next((name for name in table.header if column_key(name) in added_keys), None):
            raise NclError(f"{table.name} already has a column {clash.strip()}; rename or remove its ncl_ columns.")
        needs_keys = self._format in (TableFormat.jsonl, TableFormat.parquet) and self._format.value != table.format
        self._header = _distinct_names(table, self._format) if needs_keys else table.header

    def checked(self, rows: Iterable[ExtendedRow]) -> Iterator[ExtendedRow]:
        """The rows, up to the first that the format cannot hold."""
        if self._format is TableFormat.xlsx:
            from .excel import check_fits_sheet

            return check_fits_sheet([*self._header, *self._added], rows, self._table.name)
        return iter(rows)

    def write(self, rows: Iterable[ExtendedRow], *, guard_formulas: bool) -> None:
        table, header, added, rows = self._table, self._header, self._added, self.checked(rows)
        with open_destination(self._output) as stream:
            if self._format is TableFormat.xlsx:
                from .excel import write_excel

                write_excel(stream, [*header, *added], rows, table.format == "xlsx", guard_formulas)
            elif self._format is TableFormat.parquet:
                from .parquet import write_parquet

                write_parquet(stream, header, table.schema, added, rows)
            elif self._format is TableFormat.jsonl:
                write_jsonl(stream, header, list(added), rows, table.format == "jsonl")
            else:
                delimiter = "\t" if self._format is TableFormat.tsv else ","
                write_delimited(stream, [*header, *added], rows, delimiter, guard_formulas)


def _choose_format(asked: TableFormat | None, output: Path, table: Table) -> TableFormat:
    suffix = output.suffix.lower()
    implied = _BY_SUFFIX.get(suffix)
    if asked and implied and asked is not implied:
        raise NclError(f"--format {asked.value} does not fit a {suffix} file; end --output in .{asked.value}.")
    if not asked and not implied and suffix not in ("", ".txt"):
        raise NclError(f"Tables cannot be written as {suffix}; end --output in .csv, .tsv, .xlsx, .jsonl or .parquet.")
    by_input = TableFormat.tsv if suffix == ".txt" else _LIKE_INPUT.get(table.format, TableFormat.csv)
    return asked or implied or by_input


def _distinct_names(table: Table, table_format: TableFormat) -> list[str]:
    names: dict[str, int] = {}
    for place, name in enumerate(table.header, 1):
        first = names.setdefault(name if name.strip() else f"column_{place}", place)
        if first != place:
            raise NclError(
                f"Columns {first} and {place} of {table.name} have one name, which {table_format.value} cannot hold; "
                "rename one, or write CSV."
            )
    return list(names)


def write_delimited(
    stream: IO[bytes], header: list[str], rows: Iterable[ExtendedRow], delimiter: str, guard_formulas: bool
) -> None:
    guard = guard_formula if guard_formulas else str
    writer = csv.writer(getwriter("utf-8")(stream, _ON_ERROR), delimiter=delimiter)
    writer.writerow(map(guard, header))
    writer.writerows([guard(as_text(cell)) for cell in (*row.cells, *added)] for row, added in rows)


def write_jsonl(
    stream: IO[bytes], header: list[str], added_names: list[str], rows: Iterable[ExtendedRow], from_jsonl: bool
) -> None:
    for row, added in rows:
        # A line that is kept as it came keeps its missing keys, and numbers such as 1.10.
        own = row.stored if from_jsonl else _json_object(header, _without_nan(row.cells))
        members = filter(None, (own[1:-1].strip(), _json_object(added_names, added)[1:-1]))
        stream.write(f"{{{', '.join(members)}}}\n".encode("utf-8", _ON_ERROR))


def _json_object(names: list[str], cells: list[Any]) -> str:
    return json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False, default=as_text)


def _without_nan(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
