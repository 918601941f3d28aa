"""A row's mention, with the age, sex, encounter and date of service as people type them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...errors import NclError
from ...io import dates
from ...io.header import column_key, has_columns
from ...io.markup import plain_text
from ...io.rows import MISSING_VALUES, Row, Table, as_text
from ...mention import ENCOUNTERS, OLDEST, SEXES, Mention

_SEXES: dict[str, str | None] = {
    **SEXES,
    **dict.fromkeys(["woman", "girl"], "female"),
    **dict.fromkeys(["man", "boy"], "male"),
    **dict.fromkeys(["o", "x", "other", "nonbinary", "non-binary", "intersex", "indeterminate", "ambiguous"]),
}
_ENCOUNTERS = ENCOUNTERS | {"init": "initial", "subs": "subsequent", "sequelae": "sequela"}
_PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
# De-identified exports give the oldest as ">89" or "90+".
_AGE = re.compile(
    r"(?:[>≥]=? ?(?=[89]\d))?((?:\d{1,5}(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d\d?)?)(?:(?<=[89]\d)\+)?[ -]?"
    r"(y(?:ears?|rs?|/?o|\.o\.)?|mo(?:nths?|s)?|w(?:eeks?|ks?)?|d(?:ays?)?)?(?:[ -]old)?"
)


class MentionColumns(NamedTuple):
    """The columns that the user named. With neither `text` nor `code`, the input is plain lines."""

    text: str | None
    age: str | None
    sex: str | None
    encounter: str | None
    code: str | None = None
    date: str | None = None

    @property
    def named(self) -> list[str]:
        return [name for name in self if name is not None]


class Cell(NamedTuple):
    """What is read of a row. `assigned` holds the codes that someone else gave it, as they were typed."""

    mention: Mention
    assigned: str = ""
    release: str | None = None


class MentionReader:
    def __init__(
        self, table: Table, columns: MentionColumns, choose_release: Callable[[str], str] | None = None
    ) -> None:
        self._table, self._columns, self._choose_release = table, columns, choose_release
        dated = columns.date or dates.DEFAULT_COLUMN
        self._date = table.position(dated) if columns.date or has_columns(table.header, [dated]) else None
        self._code = None if columns.code is None else table.position(columns.code)
        self._text = table.position(columns.text) if columns.text is not None else None if columns.code else 0
        self._details = {
            field: table.position(name) for field in _READERS if (name := getattr(columns, field)) is not None
        }

    def __call__(self, row: Row) -> Cell | None:
        """None for a blank row."""
        if row.is_blank:
            return None
        text = plain_text(_joined(row, self._text, "; "), f"Row {row.number} of {self._table.name}")
        details = {field: self._detail(row, field, place) for field, place in self._details.items()}
        codes, release = _joined(row, self._code, "|"), None
        # A named column's date has been checked, and is None in a row of totals. The default column's is as typed.
        day = details.pop("date", None if self._date is None else row.cells[self._date])
        if self._choose_release:
            release = self._choose_release(as_text(day))
        return Cell(Mention(text, **details), codes, release)

    def check(self, row: Row) -> None:
        for field, place in self._details.items():
            self._detail(row, field, place)

    def _detail(self, row: Row, field: str, place: int) -> Any:
        typed = " ".join(as_text(row.cells[place]).lower().split())
        # With no diagnosis the value is not needed, and the row may be one of totals.
        if typed in MISSING_VALUES or not (_joined(row, self._text, "") + _joined(row, self._code, "")).strip():
            return None
        read, expected = _READERS[field]
        try:
            return read(typed)
        except (LookupError, ValueError):
            column = getattr(self._columns, field)
            # Files that were joined repeat their header.
            if column_key(typed) == column_key(column):
                return None
            # The value is patient data, so the message gives only its place.
            raise NclError(
                f"Row {row.number} of {self._table.name} has no {field} that can be read in the column {column}; "
                f"write {expected}, or leave the cell blank."
            ) from None


def read_or_none(field: str, typed: str) -> Any:
    """An age or a sex as people type it, or None if it cannot be read."""
    try:
        return _READERS[field][0](" ".join(typed.lower().split()))
    except (LookupError, ValueError):
        return None


def _joined(row: Row, place: int | None, separator: str) -> str:
    cell = None if place is None else row.cells[place]
    return separator.join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)


def _read_age(typed: str) -> float:
    if typed.replace(" ", "") in ("<1", "newborn"):
        return 0
    if match := _AGE.fullmatch(typed):
        years = float(match[1].replace(",", ".")) / _PER_YEAR[(match[2] or "y")[0]]
        if years < OLDEST + 1:
            return years
    raise LookupError


def _read_encounter(typed: str) -> str:
    return _ENCOUNTERS[typed.removesuffix(" encounter")]


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "age": (_read_age, f'years from 0 to {OLDEST}, or an age such as "6 months"'),
    "sex": (_SEXES.__getitem__, "female, male, F, M, other or unknown"),
    "encounter": (_read_encounter, "initial, subsequent or sequela, or their letters A, D or S"),
    "date": (dates.read_date, dates.EXPECTED),
}
