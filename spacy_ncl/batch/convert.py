"""A column of codes from ICD-9-CM to ICD-10-CM, or back, with all that the GEMs leave open."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from ..io.rows import AddedColumns, ExtendedRow, Row
from ..ontology.codes import bare
from ..ontology.crosswalk import Crosswalk
from ..ontology.tree import Ontology
from .tables.codes import codes_in

# A row has a code only if its status is the first of these.
CONVERTED, SEVERAL_ALTERNATIVES, SEVERAL_CODES = "converted", "several_alternatives", "several_codes"
_FIELDS: AddedColumns = {
    "code": str,
    "description": str,
    "status": str,
    "alternatives": str,
    "approximate": bool,
    "one_to_many": bool,
    "combination": bool,
    "via": str,
    "release": str,
    "mapping": str,
}
_ADVICE = {
    SEVERAL_ALTERNATIVES: "With several alternatives, and so no code: {:,}; choose among those listed.",
    SEVERAL_CODES: "Cells with several codes: {:,}; --split writes a row for each.",
    "no_equivalent": "With no equivalent: {:,}.",
    "not_billable": "Not billable: {:,}; a spreadsheet may have dropped their last zeros, as in 250.00.",
    "ambiguous_number": "Numbers that may have lost a leading zero: {:,}; store the codes as text.",
    "unknown_code": "Not codes of the system that --from names: {:,}.",
}


def converted_columns(system: str, *, split: bool) -> AddedColumns:
    """Named after the system, so that they can stand beside those of `table`."""
    fields = ({"source": str} if split else {}) | _FIELDS
    return {f"ncl_{system}_{field}": kind for field, kind in fields.items()}


class Converter:
    def __init__(self, source: Ontology, target: Ontology, crosswalk: Crosswalk) -> None:
        self._source, self._target, self._crosswalk, self._mapping = source, target, crosswalk, crosswalk.name
        # Old claims hold codes that have since been split, and the GEMs map those best of all.
        self._once_billable = (
            {*crosswalk._backward.rows, *crosswalk.current_codes()} if target.system == "icd9cm" else ()
        )
        self._convert = lru_cache(maxsize=32768)(self._convert_code)
        self._statuses: Counter[str] = Counter()
        self._rows = self._approximate = 0

    def convert(self, rows: Iterable[Row], place: int, *, split: bool) -> Iterator[ExtendedRow]:
        for row in rows:
            self._rows += 1
            for code, fields in self._results(row.cells[place], split):
                self._statuses[fields.get("status", "")] += 1
                self._approximate += fields.get("status") == CONVERTED and fields["approximate"]
                yield row, [code] * split + list(map(fields.get, _FIELDS))

    def report(self) -> str:
        lines = [
            f"Rows: {self._rows:,}. Codes of {self._target.system}, release {self._target.release}, "
            f"by the {self._mapping}.",
            f"Converted: {self._statuses[CONVERTED]:,}, of which {self._approximate:,} approximately.",
        ]
        counts = self._statuses
        return "\n".join(
            lines + [advice.format(counts[status]) for status, advice in _ADVICE.items() if counts[status]]
        )

    def _results(self, cell: Any, split: bool) -> list[tuple[str | None, dict[str, Any]]]:
        codes = codes_in(cell)
        if not codes:
            return [(None, {})]
        if len(codes) > 1 and not split:
            return [(None, {"status": SEVERAL_CODES})]
        # The number 4111 is 411.1 or 041.11.
        if isinstance(cell, int) and any(self._is_billable("0" * zeros + codes[0]) for zeros in (1, 2)):
            return [(codes[0], {"status": "ambiguous_number"})]
        # No code is this long, and the cache must not keep text of any size.
        return [(code, self._convert(code[:20])) for code in codes]

    def _is_billable(self, code: str) -> bool:
        return code in self._source and self._source[code].billable

    def _convert_code(self, code: str) -> dict[str, Any]:
        if not self._is_billable(code) and bare(code) not in self._once_billable:
            return {"status": "not_billable" if code in self._source else "unknown_code"}
        release = self._target.release if self._target.system == "icd10cm" else None
        ways = {way.codes: way for way in self._crosswalk.equivalents(bare(code), self._source.system, release)}
        fields: dict[str, Any] = {"release": self._target.release, "mapping": self._mapping}
        if not ways:
            return fields | {"status": "no_equivalent"}
        fields |= {
            "approximate": any(way.approximate for way in ways.values()),
            "one_to_many": len(ways) > 1,
            "combination": any(way.combination for way in ways.values()),
            "via": "|".join(dict.fromkeys(way.via for way in ways.values())),
        }
        if len(ways) > 1:
            return fields | {"status": SEVERAL_ALTERNATIVES, "alternatives": "|".join(map("+".join, ways))}
        (codes,) = ways
        description = " + ".join(self._target[each].description for each in codes)
        return fields | {"status": CONVERTED, "code": "+".join(codes), "description": description}
