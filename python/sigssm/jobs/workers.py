"""Running jobs on this process's threads or on an executor, a part at a time."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from functools import partial

import numpy as np

from sigssm.arrays import Integers
from sigssm.errors import InputError
from sigssm.jobs.batch import Batch, Finished
from sigssm.jobs.threads import thread_count
from sigssm.jobs.watching import watch

Parts = Generator[Finished, None, None]

FIRST_JOBS = 8  # for each thread, before anything is known of their cost
PARTS_PER_WORKER = 4
ASSUMED_WORKERS = 64


class Dealer:
    """Cuts jobs into parts that take about `seconds`, so that checkpoints can be that often.

    With several workers the parts also shrink towards the end, so that all finish together.
    """

    def __init__(self, jobs: Integers, workers: int, seconds: float | None) -> None:
        self.left, self.workers, self.seconds = jobs, workers, seconds
        self._last: dict[int, tuple[int, float]] = {}  # a worker's last part: its size and start

    def deal(self, worker: int, threads: int) -> Integers:
        """The next part for a worker that has just come free; empty when none is left."""
        size, now = float(len(self.left)), time.perf_counter()
        if self.workers > 1:
            size /= PARTS_PER_WORKER * self.workers
        if self.seconds is not None and worker in self._last:
            count, start = self._last[worker]
            size = min(size, count * self.seconds / max(now - start, 1e-6))
        elif self.seconds is not None:
            size = min(size, FIRST_JOBS * threads)
        part, self.left = np.split(self.left, [threads * max(1, int(np.ceil(size / threads)))])
        self._last[worker] = len(part), now
        return part


def run_part(
    batch: Batch, jobs: Integers, threads: int, progress: Callable[[int], None] = lambda done: None
) -> Finished:
    return Finished(jobs, watch(partial(batch.run, jobs, threads), progress))


def on_threads(
    batch: Batch,
    jobs: Integers,
    threads: int | None,
    seconds: float | None,
    progress: Callable[[int], None],
) -> Parts:
    count, dealer = thread_count(threads), Dealer(jobs, 1, seconds)
    while True:  # an empty batch runs too, which gives its rows their type
        yield run_part(batch, dealer.deal(0, count), count, progress)
        if not len(dealer.left):
            return


def on_executor(executor: Executor, batch: Batch, jobs: Integers, threads: int | None) -> Parts:
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor, not {executor!r}.")
    count = thread_count(1 if threads is None else threads)
    # Every part carries the data, so there are only as many as balance the load.
    known = getattr(executor, "num_workers", None) or getattr(executor, "_max_workers", None)
    parts = np.array_split(jobs, min(len(jobs), PARTS_PER_WORKER * (known or ASSUMED_WORKERS)))
    futures = [executor.submit(run_part, batch, part, count) for part in parts]
    try:
        while futures:
            yield futures[0].result()
            del futures[0]
    finally:
        for future in futures:
            future.cancel()
