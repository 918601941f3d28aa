"""The CDC's conversion table, which says what each new ICD-10-CM code was coded as before."""

import re
from pathlib import Path

from ..formats.rows import as_text
from ..formats.table_reader import open_table

_COLUMNS = ("Current code assignment", "Previous Code(s) Assignment")
_CODE = r"[A-Z]\d[0-9A-Z][0-9A-Z]*"
_RANGE = re.compile(rf"\b({_CODE})(?:\s*-\s*({_CODE}))?")

# By undotted code, the first and last of each run of earlier codes. A code that had no forerunner has none.
Conversions = dict[str, list[tuple[str, str]]]


def read_conversions(path: Path) -> Conversions:
    conversions: Conversions = {}
    with open_table(path, _COLUMNS) as table:
        places = [table.position(column) for column in _COLUMNS]
        for row in table:
            code, earlier = (as_text(row.cells[place]).replace(".", "").strip().upper() for place in places)
            # Prose, such as "Codes in Categories T15-T19", is too wide to map by.
            if code and "CATEGOR" not in earlier:
                conversions.setdefault(code, []).extend(
                    (first, last or first) for first, last in _RANGE.findall(earlier)
                )
    return conversions
