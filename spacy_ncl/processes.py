"""Where this process runs torch: its threads and its device."""

import multiprocessing
import os

import torch
from thinc.api import require_gpu

from .errors import NclError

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


def use_gpu(gpu_id: int) -> None:
    """A negative id leaves the work on the CPU."""
    if gpu_id >= 0:
        try:
            require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise NclError(f"GPU {gpu_id} cannot be used ({error}); install CuPy and a CUDA build of torch.") from None
