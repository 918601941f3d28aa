"""An xlsx workbook of one sheet, a row at a time."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from .rows import ExtendedRow, as_text
from .safe_text import looks_like_formula

_GENERAL = "General"
# Excel keeps 15 digits of a number.
_LARGEST_EXACT = 10**15 - 1
# What XML cannot hold, and text that would be mistaken for the escape of it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")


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
