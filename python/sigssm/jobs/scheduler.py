"""`run`: which of a batch's jobs are still to do, and where they go."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Integers
from sigssm.errors import number
from sigssm.files import PathLike
from sigssm.jobs import workers
from sigssm.jobs.batch import Batch
from sigssm.jobs.ledger import Ledger
from sigssm.jobs.tasks import ShareFinished, Task
from sigssm.jobs.watching import report

if TYPE_CHECKING:
    from sigssm.jobs.mpi import Ranks

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Setting:
    """How every batch of a run is treated, unknown to the analyses."""

    ledger: Ledger | None = None
    ranks: "Ranks | None" = None
    task: Task | None = None
    merging: bool = False


_PLAIN = Setting()
_setting = ContextVar("setting", default=_PLAIN)


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    token = _setting.set(replace(_setting.get(), **changes))
    try:
        yield
    finally:
        _setting.reset(token)


@contextmanager
def checkpoints(folder: PathLike, seconds: float = 10, resume: bool = True) -> Iterator[Ledger]:
    """Within the block, save finished jobs in `folder` about every `seconds`.

    With `resume`, the jobs that an interrupted run on the same data and options saved there are
    not run again. The saved jobs are deleted when the block ends without an error.
    """
    ledger = Ledger(Path(folder), number("the seconds between checkpoints", seconds))
    if resume:
        ledger.resume()
    with using(ledger=ledger):
        yield ledger
    ledger.clear()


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
    An array task runs its share of all the jobs instead, and raises ShareFinished.
    """
    setting = _setting.get()
    if setting.task is not None:
        setting.task.run(batch, lambda share: _run(batch, share, label, threads, executor))
        raise ShareFinished
    if setting.merging and setting.ledger is not None:
        setting.ledger.expect(batch)
    return _run(batch, np.arange(len(batch)) if jobs is None else jobs, label, threads, executor)


def independently(analyse: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`analyse` each item. An array task does its share of all of them, not only of the first."""
    results, shared = [], False
    for item in items:
        try:
            results.append(analyse(item))
        except ShareFinished:
            shared = True
    if shared:
        raise ShareFinished
    return results


def unsplit() -> AbstractContextManager[None]:
    """Within the block, array tasks run whole batches: for small steps before the main one."""
    return using(task=None, merging=False)


def _run(
    batch: Batch, jobs: Integers, label: str, threads: int | None, executor: Executor | None
) -> NDArray[Any]:
    setting, rows = _setting.get(), _Rows(jobs)
    ledger = setting.ledger
    for saved in ledger.saved(batch) if ledger else []:
        rows.fill(*saved)
    to_do, seconds = jobs[~rows.filled], ledger.seconds if ledger else None

    def progress(running: int = 0) -> None:
        report(label, min(rows.count + running, len(jobs)), len(jobs))

    if len(jobs) and not len(to_do):
        return rows.array
    if executor is not None and len(to_do):
        source = workers.on_executor(executor, batch, to_do, threads)
    elif setting.ranks is not None and len(to_do) > 1:
        source = setting.ranks.run(batch, to_do, seconds)
    else:
        source = workers.on_threads(batch, to_do, threads, seconds, progress)
    with closing(source):
        for finished in source:
            rows.fill(*finished)
            if ledger:
                ledger.record(batch, finished)
            progress()
    return rows.array


class _Rows:
    """Results in the order asked for, whatever the order in which they arrive."""

    array: NDArray[Any]

    def __init__(self, jobs: Integers) -> None:
        self.jobs, self.filled, self.count = jobs, np.zeros(len(jobs), bool), 0
        self.place = np.full(jobs.max(initial=0) + 1, -1)
        self.place[jobs] = np.arange(len(jobs))

    def fill(self, jobs: Integers, rows: NDArray[Any]) -> None:
        if np.array_equal(jobs, self.jobs):
            self.array, self.filled[:] = rows, True
        else:
            if not self.count:
                self.array = np.empty((len(self.jobs), *rows.shape[1:]), rows.dtype)
            places = np.where(jobs < len(self.place), self.place.take(jobs, mode="clip"), -1)
            wanted = places >= 0
            self.array[places[wanted]], self.filled[places[wanted]] = rows[wanted], True
        self.count = int(self.filled.sum())
