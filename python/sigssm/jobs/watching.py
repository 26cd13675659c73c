"""Progress and Ctrl-C while C code runs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from sigssm.jobs.batch import Monitor

Result = TypeVar("Result")
Reporter = Callable[[str, int, int], None]

POLL_SECONDS = 0.1

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Within the block, call `reporter(label, jobs done, jobs in all)` as work goes on."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def report(label: str, done: int, total: int) -> None:
    if (reporter := _reporter.get()) is not None:
        reporter(label, done, total)


def watched(work: Callable[[Monitor], Result], label: str, total: int = 1) -> Result:
    """`watch` some work that is not a batch, and report its progress."""
    result = watch(work, lambda done: report(label, done, total))
    report(label, total, total)
    return result


def watch(work: Callable[[Monitor], Result], progress: Callable[[int], None]) -> Result:
    """Call `work` on a new thread, while this one passes on the jobs done and answers Ctrl-C.

    OpenMP's team belongs to the thread that starts it, and ends with it. So no team is left
    behind to hang a process that is forked later.
    """
    monitor = Monitor()
    with ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(work, monitor)
            while wait([future], POLL_SECONDS).not_done:
                progress(monitor.done)
        finally:
            monitor.cancel()
    return future.result()
