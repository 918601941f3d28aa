"""What a run did, in counts that quote no cell."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...io.rows import Row
from ...text.triggers import FAMILY, HYPOTHETICAL, NEGATED, UNCERTAIN
from .coder import SEVERAL_DIAGNOSES, CodedCell


class Summary:
    def __init__(self) -> None:
        self._read = self._written = self._coded = self._blank = self._to_review = self._several = 0
        self._assertions: Counter[str] = Counter()

    def count(self, coded: Iterable[tuple[Row, CodedCell]]) -> Iterator[tuple[Row, CodedCell]]:
        for row, cell in coded:
            self._add(cell)
            yield row, cell

    def _add(self, cell: CodedCell) -> None:
        self._read += 1
        self._written += len(cell)
        for part in cell:
            self._blank += not part
            self._to_review += part.get("ncl_needs_review", False)
            self._several += part.get("ncl_reason") == SEVERAL_DIAGNOSES
            if part.get("ncl_code"):
                self._coded += 1
                self._assertions[part["ncl_assertion"]] += 1

    def report(self, system: str, release: str, rows_above_header: int) -> str:
        lines = [
            f"Rows: {self._read:,} read, {self._written:,} written. Codes of {system}, release {release}.",
            f"Coded: {self._coded:,}. No code: {self._written - self._coded - self._blank:,}. "
            f"Blank: {self._blank:,}. To review: {self._to_review:,}.",
        ]
        counts = {name: self._assertions[name] for name in (NEGATED, FAMILY, UNCERTAIN, HYPOTHETICAL)}
        if doubted := ", ".join(f"{count:,} {name}" for name, count in counts.items() if count):
            lines.append(f"Coded, but not confirmed diagnoses of the patient: {doubted}; see ncl_assertion.")
        if self._several:
            lines.append(f"Cells with several diagnoses: {self._several:,}; --split writes a row for each.")
        if rows_above_header:
            lines.append(f"Rows above the header, left out: {rows_above_header:,}.")
        return "\n".join(lines)
