"""A table's rows through the coder, in batches and in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ..formats.rows import ExtendedRow, Row
from ..mention import Mention
from .coder import SOURCE_ROW, CodedCell, Layout
from .summary import Summary

_BATCH_ROWS = 1024


def code_rows(
    rows: Iterable[Row],
    read_mention: Callable[[Row], Mention | None],
    code_batches: Callable[[Iterable[list[Mention]]], Iterable[list[CodedCell]]],
    layout: Layout,
    summary: Summary,
) -> Iterator[ExtendedRow]:
    names, remaining = list(layout.columns), iter(rows)
    waiting: deque[list[tuple[Row, Mention | None]]] = deque()

    def batches() -> Iterator[list[Mention]]:
        while batch := [(row, read_mention(row)) for row in islice(remaining, _BATCH_ROWS)]:
            waiting.append(batch)
            yield [mention for _, mention in batch if mention is not None]

    for coded in map(iter, code_batches(batches())):
        for row, mention in waiting.popleft():
            cell = [{}] if mention is None else next(coded)
            summary.count(cell)
            for part in cell:
                yield row, [row.number if name == SOURCE_ROW else part.get(name) for name in names]
