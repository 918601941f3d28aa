"""Coding a table's rows in batches: from their mentions to their `ncl_` cells, with counts of the result."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

from ...feedback.attached import Feedback
from ...io.rows import AddedColumns, ExtendedRow, Row
from ...link import FAMILY, HYPOTHETICAL, NEGATED, UNCERTAIN, Link
from ...linking.check import Checker
from ...linking.linker import Linker
from ...mention import Mention
from ...ontology.releases import by_release
from ..groups import NEWER, GroupCells, group_columns
from .codes import codes_in
from .mentions import Cell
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
_CHECK_COLUMNS = {"ncl_verdict": "verdict", "ncl_message": "message", "ncl_suggested": "suggested"}
_ALTERNATIVE_COLUMNS: AddedColumns = {"code": str, "description": str, "confidence": float}

# The rows that one cell gives, each by column name. A column that is left out is empty.
CodedCell = list[dict[str, Any]]
_BATCH_ROWS = 1024


@dataclass(frozen=True)
class ColumnLayout:
    """`links` is false where the table has only codes to check, and no diagnoses."""

    split: bool
    alternatives: int
    groups: tuple[str, ...] = ()
    checks: bool = False
    links: bool = True

    @property
    def columns(self) -> AddedColumns:
        alternatives = {
            _alternative_column(place, field): kind
            for place in range(1, self.alternatives + 1)
            for field, kind in _ALTERNATIVE_COLUMNS.items()
        }
        linked = (_SPLIT_COLUMNS if self.split else {}) | _LINK_COLUMNS | alternatives
        checks: AddedColumns = dict.fromkeys(_CHECK_COLUMNS if self.checks else (), str)
        return (linked if self.links else {"ncl_release": str}) | checks | group_columns(self.groups)


class CellCoder:
    """Codes each cell in its own release. One that names none is coded in the linker's."""

    def __init__(self, linker: Linker, layout: ColumnLayout, feedback: Feedback | None = None) -> None:
        self._linker = linker
        self._coder_of = cache(lambda each: _ReleaseCoder(each, layout, feedback))
        # A group that does not fit the model is refused before any row is coded.
        self._coder_of(linker)

    def __call__(self, cells: Sequence[Cell]) -> list[CodedCell]:
        return by_release(cells, [cell.release for cell in cells], self._code)

    def _code(self, cells: list[Cell], release: str | None) -> list[CodedCell]:
        return self._coder_of(self._linker.in_release(release))(cells)


class _ReleaseCoder:
    def __init__(self, linker: Linker, layout: ColumnLayout, feedback: Feedback | None = None) -> None:
        self._splitter, self._layout, self._counts_repeats = Splitter(linker, feedback), layout, feedback is not None
        self._ontology, self._groups = linker.bundle.ontology, GroupCells(layout.groups, linker.bundle.ontology)
        # A cell that the store has counted whole must not be counted again by its parts.
        self._checker, self._unpooled = Checker(linker), Splitter(linker)

    def __call__(self, cells: Sequence[Cell]) -> list[CodedCell]:
        mentions = [cell.mention for cell in cells] if self._layout.links else []
        links = self._links(mentions if self._counts_repeats else list(dict.fromkeys(mentions)))
        coded = {
            mention: [self._cells(link) | self._groups(link.code, mention) for link in each]
            for mention, each in links.items()
        }
        if not self._layout.checks:
            return [coded[mention] for mention in mentions]
        several = [mention for mention, each in links.items() if each[0].reason == SEVERAL_DIAGNOSES]
        links |= zip(several, self._unpooled.link_parts(several), strict=True)
        checked = {cell: self._check(cell, links.get(cell.mention, [])) for cell in dict.fromkeys(cells)}
        return [[part | checked[cell] for part in coded.get(cell.mention, [{}])] for cell in cells]

    def _links(self, mentions: list[Mention]) -> dict[Mention, list[Link]]:
        if self._layout.split:
            return dict(zip(mentions, self._splitter.link_parts(mentions), strict=True))
        return {
            mention: [replace(link, needs_review=True, reason=SEVERAL_DIAGNOSES) if has_several else link]
            for mention, (link, has_several) in zip(mentions, self._splitter.link_whole(mentions), strict=True)
        }

    def _check(self, cell: Cell, links: list[Link]) -> dict[str, Any]:
        """Each of several codes gets its own verdict, in their order."""
        codes = codes_in(cell.assigned, is_icd=not self._ontology._is_custom)
        checks = [self._checker.check(code, cell.mention, links) for code in codes]
        cells: dict[str, Any] = {
            name: "|".join(values) if any(values := [getattr(each, field) or "" for each in checks]) else None
            for name, field in _CHECK_COLUMNS.items()
        }
        if self._layout.links:
            return cells
        known = (self._ontology[code].code for code in codes if code in self._ontology)
        return cells | {"ncl_release": self._ontology.release} | self._groups.of_several(known, cell.mention)

    def _cells(self, link: Link) -> dict[str, Any]:
        cells = {name: getattr(link, name.removeprefix("ncl_")) for name in ("ncl_text", *_LINK_COLUMNS)}
        cells |= {name: "|".join(value) or None for name, value in cells.items() if isinstance(value, tuple)}
        others = [candidate for candidate in link.candidates if candidate.code != link.code]
        for place, candidate in enumerate(others[: self._layout.alternatives], 1):
            cells |= {_alternative_column(place, field): getattr(candidate, field) for field in _ALTERNATIVE_COLUMNS}
        return cells


def _alternative_column(place: int, field: str) -> str:
    return f"ncl_alternative_{place}_{field}"


def code_rows(
    rows: Iterable[Row],
    read_mention: Callable[[Row], Cell | None],
    code_batches: Callable[[Iterable[list[Cell]]], Iterable[list[CodedCell]]],
) -> Iterator[tuple[Row, CodedCell]]:
    remaining = iter(rows)
    waiting: deque[list[tuple[Row, Cell | None]]] = deque()

    def batches() -> Iterator[list[Cell]]:
        while batch := [(row, read_mention(row)) for row in islice(remaining, _BATCH_ROWS)]:
            waiting.append(batch)
            yield [mention for _, mention in batch if mention is not None]

    for coded in map(iter, code_batches(batches())):
        for row, mention in waiting.popleft():
            yield row, [{}] if mention is None else next(coded)


def lay_out(coded: Iterable[tuple[Row, CodedCell]], layout: ColumnLayout) -> Iterator[ExtendedRow]:
    names = list(layout.columns)
    for row, cell in coded:
        for part in cell:
            yield row, [row.number if name == SOURCE_ROW else part.get(name) for name in names]


class RowCounts:
    """What a run did, in counts that quote no cell."""

    def __init__(self, layout: ColumnLayout) -> None:
        self._layout = layout
        self._verdicts: Counter[str] = Counter()
        self._newer: Counter[str] = Counter()
        self._read = self._written = self._coded = self._blank = self._to_review = self._several = 0
        self._assertions: Counter[str] = Counter()

    def count(self, coded: Iterable[tuple[Row, CodedCell]]) -> Iterator[tuple[Row, CodedCell]]:
        for row, cell in coded:
            self._add(cell)
            yield row, cell

    def _add(self, cell: CodedCell) -> None:
        self._read += 1
        self._written += len(cell)
        if verdicts := cell[0].get("ncl_verdict"):
            self._verdicts.update(verdicts.split("|"))
        for part in cell:
            for name in self._layout.groups:
                self._newer[name] += NEWER in (part.get(f"ncl_{name}_status") or "")
            self._blank += not part
            self._to_review += part.get("ncl_needs_review", False)
            self._several += part.get("ncl_reason") == SEVERAL_DIAGNOSES
            if part.get("ncl_code"):
                self._coded += 1
                self._assertions[part["ncl_assertion"]] += 1

    def report(self, system: str, releases: str, rows_above_header: int) -> str:
        lines = [f"Rows: {self._read:,} read, {self._written:,} written. Codes of {system}, {releases}."]
        if self._layout.links:
            lines.append(
                f"Coded: {self._coded:,}. No code: {self._written - self._coded - self._blank:,}. "
                f"Blank: {self._blank:,}. To review: {self._to_review:,}."
            )
        if verdicts := ", ".join(f"{count:,} {name}" for name, count in self._verdicts.most_common()):
            lines.append(f"Codes checked: {verdicts}.")
        for name, count in (+self._newer).items():
            lines.append(f"Rows with a code that is newer than the {name} mapping: {count:,}; see ncl_{name}_status.")
        counts = {name: self._assertions[name] for name in (NEGATED, FAMILY, UNCERTAIN, HYPOTHETICAL)}
        if doubted := ", ".join(f"{count:,} {name}" for name, count in counts.items() if count):
            lines.append(f"Coded, but not confirmed diagnoses of the patient: {doubted}; see ncl_assertion.")
        if self._several:
            lines.append(f"Cells with several diagnoses: {self._several:,}; --split writes a row for each.")
        if rows_above_header:
            lines.append(f"Rows above the header, left out: {rows_above_header:,}.")
        return "\n".join(lines)
