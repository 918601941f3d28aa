"""From the mentions of cells to the `ncl_` cells of their rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...feedback.attached import Feedback
from ...io.rows import AddedColumns
from ...link import Link
from ...linking.linker import Linker
from ...mention import Mention
from .splitting import Splitter

SEVERAL_DIAGNOSES = "several_diagnoses"
SOURCE_ROW = "ncl_source_row"
_SPLIT_COLUMNS: AddedColumns = {SOURCE_ROW: int, "ncl_text": str}
_LINK_COLUMNS: AddedColumns = {
    "ncl_code": str,
    "ncl_description": str,
    "ncl_confidence": float,
    "ncl_assertion": str,
    "ncl_system": str,
    "ncl_release": str,
    "ncl_needs_review": bool,
    "ncl_reason": str,
    "ncl_additional": str,
    "ncl_defaulted": str,
}
_ALTERNATIVE_COLUMNS: AddedColumns = {"code": str, "description": str, "confidence": float}

# The rows that one cell gives, each by column name. A column that is left out is empty.
CodedCell = list[dict[str, Any]]


@dataclass(frozen=True)
class Layout:
    split: bool
    alternatives: int

    @property
    def columns(self) -> AddedColumns:
        alternatives = {
            _alternative_column(place, field): kind
            for place in range(1, self.alternatives + 1)
            for field, kind in _ALTERNATIVE_COLUMNS.items()
        }
        return (_SPLIT_COLUMNS if self.split else {}) | _LINK_COLUMNS | alternatives


class CellCoder:
    def __init__(self, linker: Linker, layout: Layout, feedback: Feedback | None = None) -> None:
        self._splitter, self._layout, self._counts_repeats = Splitter(linker, feedback), layout, feedback is not None

    def __call__(self, mentions: Sequence[Mention]) -> list[CodedCell]:
        asked = mentions if self._counts_repeats else list(dict.fromkeys(mentions))
        if self._layout.split:
            links = self._splitter.link_parts(asked)
        else:
            links = [
                [replace(link, needs_review=True, reason=SEVERAL_DIAGNOSES) if has_several else link]
                for link, has_several in self._splitter.link_whole(asked)
            ]
        coded = {mention: list(map(self._cells, each)) for mention, each in zip(asked, links, strict=True)}
        return [coded[mention] for mention in mentions]

    def _cells(self, link: Link) -> dict[str, Any]:
        cells = {name: getattr(link, name.removeprefix("ncl_")) for name in ("ncl_text", *_LINK_COLUMNS)}
        cells |= {name: "|".join(value) or None for name, value in cells.items() if isinstance(value, tuple)}
        others = [candidate for candidate in link.candidates if candidate.code != link.code]
        for place, candidate in enumerate(others[: self._layout.alternatives], 1):
            cells |= {_alternative_column(place, field): getattr(candidate, field) for field in _ALTERNATIVE_COLUMNS}
        return cells


def _alternative_column(place: int, field: str) -> str:
    return f"ncl_alternative_{place}_{field}"
