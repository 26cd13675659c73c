"""Where a batch runs: on this process's threads, or through an executor."""

from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Integers
from sigssm.jobs.batch import Batch
from sigssm.jobs.threads import thread_count
from sigssm.jobs.watching import report, watched

MOST_SHARES = 64


def run(
    batch: Batch,
    jobs: Integers | None = None,
    *,
    label: str,
    threads: int | None = None,
    executor: Executor | None = None,
) -> NDArray[Any]:
    """Run the numbered jobs of a batch (by default all), and return a row for each, in order.

    With an executor, `threads` counts the threads of each of its workers, and defaults to 1.
    """
    jobs = np.arange(len(batch)) if jobs is None else jobs
    if executor is None or len(jobs) == 0:
        return _run_here(batch, label, thread_count(threads), jobs)
    shares = np.array_split(jobs, min(len(jobs), MOST_SHARES))
    each = partial(_run_here, batch, label, thread_count(1 if threads is None else threads))
    results = []
    for result in executor.map(each, shares):
        results.append(result)
        report(label, sum(map(len, results)), len(jobs))
    return np.concatenate(results)


def _run_here(batch: Batch, label: str, threads: int, jobs: Integers) -> NDArray[Any]:
    return watched(partial(batch.run, jobs, threads), label, len(jobs))
