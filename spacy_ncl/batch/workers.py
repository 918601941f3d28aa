"""Coding batches of cells or notes in other processes. Results come in order, and little is read ahead."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from itertools import chain, pairwise
from multiprocessing.synchronize import Event
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ..errors import NclError
from ..pipeline.collector import collect_seldom

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Coder = Callable[[list[_Item]], list[_Result]]

# One batch at work and one behind it keep a worker busy.
_QUEUED = 2
_ENDED_EARLY = "A worker process ended early, perhaps for lack of memory"

_coder: Coder[Any, Any]
_stopping: Event


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def code_in_workers(
    batches: Iterable[list[_Item]], open_coder: Callable[[], Coder[_Item, _Result]], count: int
) -> Iterator[list[_Result]]:
    """For work of which reading and writing are much, and keep this process busy."""
    waiting: deque[Future[list[_Result]]] = deque()
    try:
        with closing(_Workers(open_coder, count)) as workers:
            for batch in batches:
                waiting.append(workers.submit(batch))
                if len(waiting) > _QUEUED * count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
    except BrokenProcessPool:
        raise NclError(f"{_ENDED_EARLY}; use fewer --processes.") from None


def code_beside_workers(
    batches: Iterable[list[_Item]],
    coder: Coder[_Item, _Result],
    open_coder: Callable[[], Coder[_Item, _Result]],
    count: int,
) -> Iterator[list[_Result]]:
    """This process codes too: while the workers are busy, and if they fail."""
    try:
        workers = _Workers(open_coder, count)
    except (OSError, NotImplementedError):  # Some sandboxes have no semaphores.
        yield from map(coder, batches)
        return

    def result(batch: list[_Item], future: Future[list[_Result]]) -> list[_Result]:
        with suppress(BrokenProcessPool):
            return future.result()
        warnings.warn(f"{_ENDED_EARLY}; going on in one process.", stacklevel=1)
        return coder(batch)

    waiting: deque[tuple[list[_Item], Future[list[_Result]]]] = deque()
    with closing(workers), threadpool_limits(1, "blas"):
        for batch, following in pairwise(chain(batches, [[]])):
            # The last batch waits behind no other, or this process would have nothing to do meanwhile.
            has_room = sum(not future.done() for _, future in waiting) < (_QUEUED if following else 1) * count
            waiting.append((batch, workers.submit(batch) if has_room else _finished(coder(batch))))
            while waiting and (waiting[0][1].done() or len(waiting) > 4 * _QUEUED * count):
                yield result(*waiting.popleft())
        while waiting:
            yield result(*waiting.popleft())


def _finished(result: _Result) -> Future[_Result]:
    future: Future[_Result] = Future()
    future.set_result(result)
    return future


class _Workers:
    def __init__(self, open_coder: Callable[[], Coder[Any, Any]], count: int) -> None:
        # Forking is unsafe once Arrow, the progress bar or a GPU has started threads.
        context = multiprocessing.get_context("spawn")
        self._stopping = context.Event()
        self._pool = ProcessPoolExecutor(count, context, _start, (open_coder, self._stopping))

    def submit(self, batch: list[Any]) -> Future[list[Any]]:
        """This may start a worker, which must ignore Ctrl-C from the first, and leave it to the parent."""
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            return self._pool.submit(_code, batch)
        except BrokenProcessPool as error:
            failed: Future[list[Any]] = Future()
            failed.set_exception(error)
            return failed
        finally:
            signal.signal(signal.SIGINT, previous)

    def close(self) -> None:
        # Batches that are already queued cannot be cancelled.
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)


def _start(open_coder: Callable[[], Coder[Any, Any]], stopping: Event) -> None:
    global _coder, _stopping
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not pass this on.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_seldom()
    _coder, _stopping = open_coder(), stopping


def _end_with_parent() -> None:
    """A worker whose parent was killed would wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _code(batch: list[Any]) -> list[Any]:
    return [] if _stopping.is_set() else _coder(batch)
