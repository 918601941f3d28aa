"""Coding batches of cells in other processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.synchronize import Event

from ...errors import NclError
from ...feedback.attached import Feedback
from ...linking.linker import Linker
from .coder import CellCoder, CodedCell, ColumnLayout
from .mentions import Cell

_coder: CellCoder
_stopping: Event


def code_in_processes(
    batches: Iterable[list[Cell]],
    open_linker: Callable[[], Linker],
    layout: ColumnLayout,
    feedback: Feedback | None,
    processes: int,
) -> Iterator[list[CodedCell]]:
    """In order, and reading only as far ahead as keeps the processes busy."""
    # Forking is unsafe once Arrow, the progress bar or a GPU has started threads.
    context = multiprocessing.get_context("spawn")
    stopping = context.Event()
    pool = ProcessPoolExecutor(processes, context, _start, (open_linker, layout, feedback, stopping))
    waiting: deque[Future[list[CodedCell]]] = deque()
    try:
        for batch in batches:
            waiting.append(_submit(pool, batch))
            if len(waiting) > 2 * processes:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise NclError("A worker process ended early, perhaps for lack of memory; use fewer --processes.") from None
    finally:
        # Batches that are already queued cannot be cancelled.
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _submit(pool: ProcessPoolExecutor, batch: list[Cell]) -> Future[list[CodedCell]]:
    """This may start a worker, which must ignore Ctrl-C from the first, and leave it to the parent."""
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return pool.submit(_code, batch)
    finally:
        signal.signal(signal.SIGINT, previous)


def _start(open_linker: Callable[[], Linker], layout: ColumnLayout, feedback: Feedback | None, stopping: Event) -> None:
    global _coder, _stopping
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not pass this on.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _coder, _stopping = CellCoder(open_linker(), layout, feedback), stopping


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _code(batch: list[Cell]) -> list[CodedCell]:
    return [] if _stopping.is_set() else _coder(batch)
