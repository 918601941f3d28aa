"""Reading and writing one sheet of an xlsx workbook, a row at a time."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from ..errors import NclError
from .header import ROWS_SEARCHED, column_key, find_header, no_header
from .rows import ExtendedRow, Row, Table, as_text, looks_like_formula

LARGEST_UNPACKED = 1_000_000_000
# Colours, locales and padding.
_FORMAT_DECORATION = re.compile(r"\[[^]<>=]*\]|[_*].")
_FORMAT_PREFIX = re.compile(r'(?:"[A-Za-z0-9-]*"|\\[A-Za-z-])*')
_DECIMAL_FORMAT = re.compile(r"[#,]*(0*)(?:\.(0*)(#*))?")
_GROUPED_FORMAT = re.compile(r"0[0 ./-]*")
# How a workbook holds the characters that XML cannot.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][\dA-F]|005F|FFF[EF])_")
_GENERAL = "General"
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15 - 1
# What XML cannot hold, and text that would be mistaken for the escape of it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_LONGEST_TEXT = 32_767


def read_excel(stream: IO[bytes], name: str, columns: Sequence[str], sheet: str | None) -> Table:
    """A row's `stored` is the value and number format of each cell. A formula gives the value that was saved."""
    with _reporting_damage(name):
        if sum(member.file_size for member in ZipFile(stream).infolist()) > LARGEST_UNPACKED:
            raise NclError(f"{name} unpacks to over {LARGEST_UNPACKED // 10**6:,} MB; save the sheet as CSV.")
        rows = _read_rows(partial(_open_sheet, stream, name, sheet), name)
    top = list(islice(rows, ROWS_SEARCHED))
    texts = [[as_text(cell) for cell in row.cells] or [""] for row in top]
    place = find_header(texts, columns)
    if place is None:
        raise no_header(name, columns, texts)
    header = texts[place] + [""] * (max(map(len, texts[place:])) - len(texts[place]))
    named = [at for at, title in enumerate(header) if column_key(title) in map(column_key, columns)]
    rows = _pad_rows(chain(top[place + 1 :], rows), name, len(header))
    return Table(name, "xlsx", header, (_with_text_in(named, row) for row in rows), place)


def _with_text_in(places: list[int], row: Row) -> Row:
    """A column that is read holds codes or ids, so JSON must not drop its zeros. Others stay numbers there."""
    for place in places:
        if isinstance(row.cells[place], _ShownNumber):
            row.cells[place] = str(row.cells[place])
    return row


def _open_sheet(stream: IO[bytes], name: str, wanted: str | None, *, formulas: bool) -> Iterator[Sequence[Any]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sheets = openpyxl.load_workbook(stream, read_only=True, data_only=not formulas, keep_links=False).worksheets
    chosen = [each for each in sheets if each.title == wanted]
    chosen = chosen or [each for each in sheets if wanted is None or column_key(each.title) == column_key(wanted)]
    if len(chosen) != 1:
        problem = "several sheets" if wanted is None else f"no sheet named {wanted}"
        titles = ", ".join(each.title for each in sheets)
        raise NclError(f"{name} has {problem} (its sheets are {titles}); choose one with --sheet.")
    if (chosen[0].max_row or 0) > MAX_ROWS:
        raise _too_many_rows(name)
    # Many programs state a sheet's size wrongly, and openpyxl would stop there.
    chosen[0].reset_dimensions()
    return chosen[0].iter_rows()


def _read_rows(open_sheet: Callable[..., Iterator[Sequence[Any]]], name: str) -> Iterator[Row]:
    formula_rows = cache(lambda: enumerate(open_sheet(formulas=True), 1))
    with _reporting_damage(name):
        for number, cells in enumerate(open_sheet(formulas=False), 1):
            if number > MAX_ROWS:
                raise _too_many_rows(name)
            values = [_value(cell) for cell in cells]
            # A formula that was never calculated looks empty. Its text is better than nothing.
            if any(cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n" for cell in cells):
                written = next(row for at, row in formula_rows() if at == number)
                values = [_formula(cell) if each is None else each for each, cell in zip(values, written, strict=True)]
            while values and values[-1] in (None, ""):
                values.pop()
            stored = [(value, cell.number_format or "General") for value, cell in zip(values, cells, strict=False)]
            yield Row(number, [_as_shown(*each) for each in stored], number, stored)


def _too_many_rows(name: str) -> NclError:
    return NclError(f"{name} has over {MAX_ROWS:,} rows, which no sheet can hold; export it as CSV.")


def _value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), cell.value)
    return cell.value


def _formula(cell: Any) -> str | None:
    return getattr(cell.value, "text", cell.value) if cell.data_type == "f" else None


class _ShownNumber(float):
    """A number whose text keeps its trailing zeros: 250.00 and 250.0 are two codes of ICD-9-CM."""

    text: str

    def __str__(self) -> str:
        return self.text


def _as_shown(value: Any, number_format: str) -> Any:
    """A day without its midnight, and a number with the zeros and prefix that its format gives it."""
    if isinstance(value, datetime):
        return value.date() if value.time() == time() and "h" not in number_format.lower() else value
    if number_format == _GENERAL or type(value) not in (int, float) or value < 0:
        return value
    prefix, pattern = _split_format(number_format)
    digits = _format_digits(value, pattern)
    if digits is None or (not prefix and digits == str(value)):
        return value
    if prefix or not re.fullmatch(r"(?:0|[1-9]\d*)(?:\.\d+)?", digits):
        return prefix + digits
    number = _ShownNumber(value)
    number.text = digits
    return number


@lru_cache(maxsize=256)
def _split_format(number_format: str) -> tuple[str, str]:
    """The literal prefix and the digit pattern of the format for positive numbers."""
    positive = _FORMAT_DECORATION.sub("", number_format.partition(";")[0])
    prefix = _FORMAT_PREFIX.findall(positive)[0]
    return re.sub(r'["\\]', "", prefix), re.sub(r'["\\]', "", positive[len(prefix) :]).strip()


def _format_digits(value: float, pattern: str) -> str | None:
    """None for other formats, such as money, and wherever the format would round digits away."""
    if pattern and (decimal := _DECIMAL_FORMAT.fullmatch(pattern)):
        whole, fixed, optional = (len(part or "") for part in decimal.groups())
        for places in range(fixed, fixed + optional + 1):
            if round(value, places) == value:
                return f"{Decimal(str(value)):0{whole + places + bool(places) or 1}.{places}f}"
    elif _GROUPED_FORMAT.fullmatch(pattern) and value % 1 == 0 and value < 10 ** pattern.count("0"):
        return pattern.replace("0", "{}").format(*f"{int(value):0{pattern.count('0')}}")
    return None


def _pad_rows(rows: Iterator[Row], name: str, width: int) -> Iterator[Row]:
    """Rows as wide as the header. Empty rows at the very end are only formatting."""
    empty_rows = 0
    for row in rows:
        if not row.cells:
            empty_rows += 1
            continue
        for number in range(row.number - empty_rows, row.number):
            yield Row(number, [None] * width, number, [(None, "General")] * width)
        empty_rows, missing = 0, width - len(row.cells)
        if missing < 0:
            raise NclError(f"Row {row.number} of {name} has a cell beyond the last column; give that column a name.")
        yield Row(row.number, row.cells + [None] * missing, row.line, row.stored + [(None, "General")] * missing)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except NclError:
        raise
    except Exception:  # openpyxl raises all kinds, and its messages can quote a cell.
        raise NclError(f"{name} is not an xlsx workbook, or is damaged; save it again as .xlsx or CSV.") from None


def write_excel(
    stream: IO[bytes], header: list[str], rows: Iterable[ExtendedRow], from_excel: bool, guard_formulas: bool
) -> None:
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Coded")
    sheet.freeze_panes = "A2"
    titles = [_cell(sheet, name, _GENERAL, guard_formulas) for name in header]
    for place, (name, title) in enumerate(zip(header, titles, strict=True), 1):
        title.font = Font(name="Calibri", size=11, bold=True)
        # A column that is too narrow shows a date as ###.
        sheet.column_dimensions[get_column_letter(place)].width = 50 if name.endswith("description") else 20
    try:
        sheet.append(titles)
        for row, added in rows:
            own = row.stored if from_excel else [(value, _GENERAL) for value in row.cells]
            sheet.append(
                None if value in (None, "") else _cell(sheet, value, number_format, guard_formulas)
                for value, number_format in (*own, *((each, _GENERAL) for each in added))
            )
        sheet.close()
    except BaseException:
        # An open sheet prints a traceback when it is collected.
        with suppress(Exception):
            sheet.close()
        raise
    # `workbook.save` would leave the archive open on a full disk.
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        ExcelWriter(workbook, archive).write_data()


def _cell(sheet: Any, value: Any, number_format: str, guard_formulas: bool) -> Any:
    if _has_excel_type(value):
        cell = WriteOnlyCell(sheet, value)
    else:
        text = as_text(value)
        cell = WriteOnlyCell(sheet)
        # Setting `value` would cut escaped text short, and take "#N/A" for an error.
        cell._value = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        cell.data_type = "f" if not guard_formulas and text.startswith("=") and len(text) > 1 else "s"
        if guard_formulas and looks_like_formula(text):
            # So that it stays text when someone edits the cell.
            cell.quotePrefix = True
    if number_format != _GENERAL:
        cell.number_format = number_format
    return cell


def _has_excel_type(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= _LARGEST_EXACT
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, timedelta)


def check_fits_sheet(header: list[str], rows: Iterable[ExtendedRow], name: str) -> Iterator[ExtendedRow]:
    if len(header) > _MAX_COLUMNS:
        raise _over_limit(f"{name} gives over {_MAX_COLUMNS:,} columns")
    if any(map(_is_too_long, header)):
        raise _over_limit(f"{name} has a column name of over {_LONGEST_TEXT:,} characters")
    for count, (row, added) in enumerate(rows, 2):
        if count > MAX_ROWS:
            raise _over_limit(f"{name} gives over {MAX_ROWS:,} rows")
        if any(map(_is_too_long, row.cells)):
            raise _over_limit(f"Row {row.number} of {name} has a cell of over {_LONGEST_TEXT:,} characters")
        yield row, added


def _is_too_long(cell: Any) -> bool:
    text = as_text(cell)
    # Excel counts an emoji as two.
    return len(text) * 2 > _LONGEST_TEXT and len(text.encode("utf-16-le", "surrogatepass")) > _LONGEST_TEXT * 2


def _over_limit(what: str) -> NclError:
    return NclError(f"{what}, which xlsx cannot hold; write CSV or Parquet.")
