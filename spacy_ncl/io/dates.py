"""A date of service, as databases, claims and US spreadsheets write it."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from .rows import MISSING_VALUES

DEFAULT_COLUMN = "date_of_service"
EXPECTED = "year-month-day or month/day/year, such as 2026-10-31 or 10/31/2026"
# Day/month/year with numbers alone is left out, as it cannot be told from the US order.
_FORMATS = ("%Y %m %d", "%m %d %Y", "%m %d %y", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_BETWEEN_FIELDS = re.compile(r"[-/, ]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)")
_MONTH_FIRST = re.compile(r"\s*\d\d?[-/]\d\d?[-/]")
_TIME = re.compile(r"(?:(?<=\d)t|,? )\d\d?:\d\d.*")
# What a spreadsheet shows of a date that has lost its format: from 1982 to 2064.
_SPREADSHEET_SERIAL, _SPREADSHEET_EPOCH = re.compile(r"([345]\d{4})(?:\.\d+)?"), date(1899, 12, 30)
# With HL7's time, or as a float.
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\d{4}(?:\d\d)?(?:[+-]\d{4})?|\.0)?")


@lru_cache(maxsize=4096)
def read_date(typed: str) -> date | None:
    """None for a missing one, and ValueError for what is no date. A time, and its zone, are passed over."""
    text = " ".join(typed.lower().split())
    if text in MISSING_VALUES:
        return None
    if serial := _SPREADSHEET_SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(int(serial[1]))
    compact = _COMPACT.fullmatch(text)
    return _read_fields(" ".join(compact.groups() if compact else _BETWEEN_FIELDS.split(_TIME.sub("", text))))


def is_month_first(typed: str) -> bool:
    """Whether a date that can be read is in the US order, which other countries' files may only seem to be in."""
    return bool(_MONTH_FIRST.match(typed))


# Timestamps seldom repeat, but their days do.
@lru_cache(maxsize=4096)
def _read_fields(fields: str) -> date:
    for each in _FORMATS:
        try:
            return datetime.strptime(fields, each).date()
        except ValueError:
            continue
    raise ValueError
