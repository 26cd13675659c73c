"""The progress bar, on standard error and only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show a bar for each batch of jobs that takes long enough to notice."""
    if not sys.stderr.isatty() or {"-h", "--help"} & set(sys.argv):
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    from sigssm import jobs

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("")

    def show(label: str, done: int, total: int) -> None:
        if done == total:
            bar.stop()
            bar.reset(task)
        else:
            bar.update(task, description=label, completed=done, total=total)
            bar.start()

    try:
        with jobs.reporting(show):
            yield
    finally:
        bar.stop()
