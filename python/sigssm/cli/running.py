"""The options that say where a command's jobs run: threads, MPI ranks or array tasks."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigssm.errors import InputError
from sigssm.launch import array_task

if TYPE_CHECKING:
    from sigssm.jobs.ledger import Ledger
    from sigssm.jobs.shares import Origin, Shares

_OPTIONS = {
    "threads": click.option("--threads", type=int, help="[default: the cores available]"),
    "mpi": click.option("--mpi", is_flag=True, help="Share the jobs among mpiexec's ranks."),
    "resume": click.option("--resume", is_flag=True, help="Continue a run that was cut short."),
    "checkpoint": click.option(
        "--checkpoint",
        default=10.0,
        metavar="SECONDS",
        help="How often finished jobs are saved for --resume.",
    ),
}
_task_option = click.option(
    "--task",
    metavar="I/N",
    help="Run one share of an array job, for `sigssm merge`; auto asks the scheduler.",
)


def placement_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS.values()):
        command = option(command)
    return command


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, run the command as they ask, and pass it `threads`."""

    @placement_options
    @_task_option
    @wraps(command)
    def placed(task: str | None, **options: Any) -> None:
        from sigssm import jobs

        context = click.get_current_context()
        placement = {name: options.pop(name) for name in _OPTIONS}
        shares: Shares | None = context.meta.get("shares")
        if shares is not None:  # `sigssm merge` is repeating the tasks' command
            task, placement = None, context.meta["placement"]
        index, count = (0, 0) if task is None else array_task(task)
        folder = f"{options['prefix']}.{context.info_name}{f'.{index}' * bool(index)}.checkpoints"
        with _threads(placement["threads"], placement["mpi"]) as threads:

            def run() -> None:
                command(threads=threads, **options)

            with jobs.checkpoints(folder, placement["checkpoint"], placement["resume"]) as ledger:
                if task is not None:
                    _run_task(run, index, count, shares_folder(options["prefix"]))
                elif shares is not None:
                    _merge(run, shares, ledger)
                else:
                    run()
                if placement["resume"] and shares is None and not ledger.reused:
                    click.echo("Nothing was saved for these data and options, so all was run.")

    return placed


def shares_folder(prefix: str) -> Path:
    return Path(f"{prefix}.shares")


@contextmanager
def _threads(threads: int | None, mpi: bool) -> Iterator[int | None]:
    """Under MPI only rank 0 enters the block; the others run its jobs and then exit."""
    if not mpi:
        yield threads
        return
    from sigssm.jobs.mpi import Ranks
    from sigssm.jobs.scheduler import using

    ranks = Ranks(threads)
    if ranks.comm.rank > 0:
        ranks.serve()
        click.get_current_context().exit()
    with ranks.leading(), using(ranks=ranks):
        yield ranks.threads[0]


def _run_task(run: Callable[[], None], index: int, count: int, folder: Path) -> None:
    from sigssm.jobs.scheduler import using
    from sigssm.jobs.shares import write_share
    from sigssm.jobs.tasks import ShareFinished, Task

    task, origin = Task(index, count), _origin()
    try:
        with using(task=task):
            run()
    except ShareFinished:
        click.echo(f"Wrote {write_share(folder, task, origin)}; `sigssm merge` joins the shares.")
    else:
        click.echo("This analysis has no jobs to share out. It is complete, and needs no merge.")


def _merge(run: Callable[[], None], shares: "Shares", ledger: "Ledger") -> None:
    from sigssm.jobs.scheduler import using

    if changed := _origin().differences(shares.origin):
        raise InputError(f"The shares are from other data or options: {changed} has changed.")
    for finished in shares.finished:
        ledger.add(finished)
    with using(merging=True):
        run()


def _origin() -> "Origin":
    from sigssm.jobs.shares import Origin

    context = click.get_current_context()
    options = {"the command": str(context.info_name)}
    for parameter in context.command.params:
        if parameter.name in context.params.keys() - {*_OPTIONS, "task", "prefix"}:
            value = context.params[parameter.name]
            if isinstance(parameter.type, click.Path) and value is not None:
                value = [_hash(path) for path in (value if isinstance(value, tuple) else [value])]
            named = isinstance(parameter, click.Option)
            name = parameter.opts[-1] if named else parameter.human_readable_name.rstrip(".")
            options[name] = repr(value)
    return Origin(list(context.meta["arguments"]), os.getcwd(), options)


def _hash(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
