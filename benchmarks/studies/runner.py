"""Runs jobs in worker processes, and skips those that an earlier run finished."""

import multiprocessing
import os
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from time import monotonic

from spacy_ncl.arrays import Arrays
from spacy_ncl.errors import NclError
from spacy_ncl.model.runtime import release_freed_memory

from .workspace import Jobs, Workspace

# One thread each, and a fixed hash, since gensim seeds Doc2Vec's inference from the hash of the words.
_WORKER_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


def run_jobs(studies: Iterable[tuple[Workspace, Jobs]], workers: int) -> Arrays:
    """The results of all the jobs. One that fails does not stop the others."""
    jobs = [(workspace, name, job) for workspace, named in studies for name, job in named.items()]
    waiting = [(workspace, name, job) for workspace, name, job in jobs if not workspace.path_of(name).exists()]
    print(f"{len(jobs) - len(waiting)} of {len(jobs)} jobs are already done", flush=True)
    os.environ.update(_WORKER_ENVIRONMENT)
    start, failed = monotonic(), []
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(_run, workspace, name, job): name for workspace, name, job in waiting}
        for count, future in enumerate(as_completed(futures), 1):
            error, name = future.exception(), futures[future]
            failed += [name] if error else []
            outcome = f"failed: {error}" if error else "done"
            print(f"{count}/{len(waiting)}, {(monotonic() - start) / 60:.0f} min: {name} {outcome}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        raise NclError(
            f"{', '.join(failed)} failed; see the logs in {waiting[0][0].results_folder.parent}, and run again."
        )
    results: Arrays = {}
    for workspace, name, job in jobs:
        results |= workspace.once(name, partial(job, workspace))
    return results


def _run(workspace: Workspace, name: str, job: Callable[[Workspace], Arrays]) -> None:
    workspace.results_folder.mkdir(parents=True, exist_ok=True)
    with workspace.path_of(name).with_suffix(".log").open("w", encoding="utf8") as log:
        try:
            with redirect_stdout(log), redirect_stderr(log):
                workspace.once(name, partial(job, workspace))
        except Exception:
            traceback.print_exc(file=log)
            raise
        finally:
            release_freed_memory()
