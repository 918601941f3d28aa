"""The one way out for tables: a table's own rows, each followed by added cells."""

from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path

from ..errors import NclError
from .destination import open_destination
from .excel_limits import check_fits_sheet
from .extras import require_extra
from .header import column_key
from .rows import AddedColumns, ExtendedRow, Table
from .text_writers import write_delimited, write_jsonl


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
    """Making one refuses whatever the header alone rules out, and writes nothing."""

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
            return check_fits_sheet([*self._header, *self._added], rows, self._table.name)
        return iter(rows)

    def write(self, rows: Iterable[ExtendedRow], *, guard_formulas: bool) -> None:
        table, header, added, rows = self._table, self._header, self._added, self.checked(rows)
        with open_destination(self._output) as stream:
            if self._format is TableFormat.xlsx:
                from .excel_writer import write_excel

                write_excel(stream, [*header, *added], rows, table.format == "xlsx", guard_formulas)
            elif self._format is TableFormat.parquet:
                from .parquet_writer import write_parquet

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
