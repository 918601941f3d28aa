"""Opening a table of any format."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ..errors import NclError
from .delimited import read_delimited
from .encoding import decode_lines, open_bytes, read_blocks
from .extras import require_extra
from .jsonl import read_jsonl
from .rows import Table
from .streams import input_name, is_standard, open_input

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
ZIP_START = b"PK\x03\x04"
OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*\{\s*"')


@contextmanager
def open_table(
    path: Path | str,
    columns: Sequence[str],
    *,
    sheet: str | None = None,
    headerless: Callable[[list[str]], bool] | None = None,
) -> Iterator[Table]:
    """Stream a table that has the named columns. The content tells the format, and "-" is standard input.

    Standard input or a .txt file is plain lines if no column is named, or only `text` and it has no such header.
    A delimited file may lack its header if `headerless` is given. It tells a row of data from a title or a foreign
    header, and the columns are then taken in the order of `columns`.
    """
    is_piped, name, suffix = is_standard(path), input_name(path), Path(path).suffix.lower()
    with ExitStack() as stack:
        stream = stack.enter_context(open_input(path))
        can_reread = not is_piped and Path(path).is_file()
        start = next(read_blocks(stream), b"")
        blocks = chain([start], read_blocks(stream))
        is_excel = start.startswith(ZIP_START) and (suffix in (".xlsx", ".xlsm") or b".xml" in start)
        if start.startswith(OLD_OFFICE_START):
            raise NclError(f"{name} is an old .xls workbook or has a password; save it as .xlsx or CSV, without one.")
        if sheet is not None and not is_excel:
            raise NclError(f"{name} is not an xlsx workbook, so it has no sheets; leave out --sheet.")
        if is_excel or (start.startswith(b"PAR1") and b"\0" in start):
            if not can_reread:
                # Both formats keep their index at the end.
                stream = stack.enter_context(TemporaryFile())
                stream.writelines(blocks)
            table = _read_excel(stream, name, columns, sheet) if is_excel else _read_parquet(stream, name, columns)
        else:
            lines = decode_lines(blocks, name)
            first = next(lines, None)
            lines = chain([] if first is None else [first], lines)
            if suffix in JSON_SUFFIXES or _JSON_START.match(first or ""):
                preview = decode_lines(read_blocks(stack.enter_context(open_bytes(path))), name) if can_reread else None
                table = read_jsonl(lines, name, columns, preview)
            else:
                may_be_lines = suffix == ".txt" or is_piped or not (suffix or columns)
                table = read_delimited(lines, name, columns, may_be_lines=may_be_lines, headerless=headerless)
        for column in columns:
            table.position(column)
        yield table


def _read_excel(stream: IO[bytes], name: str, columns: Sequence[str], sheet: str | None) -> Table:
    require_extra("excel", name)
    from .excel import read_excel

    return read_excel(stream, name, columns, sheet)


def _read_parquet(stream: IO[bytes], name: str, columns: Sequence[str]) -> Table:
    require_extra("parquet", name)
    from .parquet import read_parquet

    return read_parquet(stream, name, columns)
