"""The options that say where a command's jobs run."""

from collections.abc import Callable

import click


def job_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass `threads` to the command."""
    return click.option("--threads", type=int, help="[default: the cores available]")(command)
