"""A table's rows through the coder, in batches and in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ...io.rows import ExtendedRow, Row
from ...mention import Mention
from .coder import SOURCE_ROW, CodedCell, Layout

_BATCH_ROWS = 1024


def code_rows(
    rows: Iterable[Row],
    read_mention: Callable[[Row], Mention | None],
    code_batches: Callable[[Iterable[list[Mention]]], Iterable[list[CodedCell]]],
) -> Iterator[tuple[Row, CodedCell]]:
    remaining = iter(rows)
    waiting: deque[list[tuple[Row, Mention | None]]] = deque()

    def batches() -> Iterator[list[Mention]]:
        while batch := [(row, read_mention(row)) for row in islice(remaining, _BATCH_ROWS)]:
            waiting.append(batch)
            yield [mention for _, mention in batch if mention is not None]

    for coded in map(iter, code_batches(batches())):
        for row, mention in waiting.popleft():
            yield row, [{}] if mention is None else next(coded)


def lay_out(coded: Iterable[tuple[Row, CodedCell]], layout: Layout) -> Iterator[ExtendedRow]:
    names = list(layout.columns)
    for row, cell in coded:
        for part in cell:
            yield row, [row.number if name == SOURCE_ROW else part.get(name) for name in names]
