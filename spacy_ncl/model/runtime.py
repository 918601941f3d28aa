"""Where this process runs torch: its threads, its memory and its device."""

import ctypes
import multiprocessing
import os
import sys

import torch
from thinc.api import require_gpu

from ..errors import NclError

# How often a training loop calls `release_freed_memory`.
STEPS_BETWEEN_RELEASES = 20
# A spawned worker imports this module itself, so it cannot tell by its id that it is a worker.
_last_process = None if multiprocessing.parent_process() else os.getpid()


def limit_worker_threads() -> None:
    """Gives a worker process one thread.

    A forked child inherits torch's thread pool without its threads, and would wait for them for ever. Spawned
    workers would each take every core.
    """
    global _last_process
    if _last_process != os.getpid():
        _last_process = os.getpid()
        torch.set_num_threads(1)


def release_freed_memory() -> None:
    """Batches of ever new shapes fragment glibc's heap, which then grows by gigabytes over a training run."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def use_gpu(gpu_id: int) -> None:
    """A negative id leaves the work on the CPU."""
    if gpu_id >= 0:
        try:
            require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise NclError(f"GPU {gpu_id} cannot be used ({error}); install CuPy and a CUDA build of torch.") from None
