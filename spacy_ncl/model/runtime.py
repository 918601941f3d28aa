"""What this process runs on: its threads, its memory and its device."""

import ctypes
import multiprocessing
import os
import sys

from thinc.api import get_current_ops, require_gpu
from thinc.compat import has_torch

from ..errors import NclError
from ..io.extras import require_extra

# How often a training loop calls `release_freed_memory`.
STEPS_BETWEEN_RELEASES = 20
_IMPORTING_PROCESS = os.getpid()
_limited_process: int | None = None


def limit_worker_threads() -> None:
    """Gives a worker process one thread.

    A forked child inherits torch's thread pool without its threads, and would wait for them for ever. And each
    worker's BLAS would take every core.
    """
    global _limited_process
    process = os.getpid()
    # A spawned worker imports this module itself, and learns only afterwards that it has a parent.
    if process != _limited_process and (process != _IMPORTING_PROCESS or multiprocessing.parent_process()):
        _limited_process = process
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, "blas")
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(1)


def release_freed_memory() -> None:
    """Batches of ever new shapes fragment glibc's heap, which then grows by gigabytes over a training run."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def is_on_gpu() -> bool:
    """Without torch, a pipeline that is on the GPU for its other components still links, on the CPU."""
    return has_torch and get_current_ops().name == "cupy"


def use_gpu(gpu_id: int) -> None:
    """A negative id leaves the work on the CPU."""
    if gpu_id >= 0:
        require_extra("train", "--gpu-id")
        try:
            require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise NclError(f"GPU {gpu_id} cannot be used ({error}); install CuPy and a CUDA build of torch.") from None
