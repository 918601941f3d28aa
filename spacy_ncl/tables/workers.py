"""Coding batches of cells in other processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from ..errors import NclError
from ..feedback.attached import Feedback
from ..linker import Linker
from ..mention import Mention
from .coder import CellCoder, CodedCell, Layout

_coder: CellCoder


def code_in_processes(
    batches: Iterable[list[Mention]],
    open_linker: Callable[[], Linker],
    layout: Layout,
    feedback: Feedback | None,
    processes: int,
) -> Iterator[list[CodedCell]]:
    """In order, and reading only as far ahead as keeps the processes busy."""
    # Forking is unsafe once Arrow, the progress bar or a GPU has started threads.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start, (open_linker, layout, feedback))
    waiting: deque[Future[list[CodedCell]]] = deque()
    try:
        for batch in batches:
            waiting.append(pool.submit(_code, batch))
            if len(waiting) > 2 * processes:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise NclError("A worker process ended early, perhaps for lack of memory; use fewer --processes.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(open_linker: Callable[[], Linker], layout: Layout, feedback: Feedback | None) -> None:
    global _coder
    # Ctrl-C reaches every process, and the parent deals with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _coder = CellCoder(open_linker(), layout, feedback)


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _code(batch: list[Mention]) -> list[CodedCell]:
    return _coder(batch)
