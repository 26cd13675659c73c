"""The options that say how to read a time course, for every command that takes one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli.output import Output

if TYPE_CHECKING:
    from sigssm import TimeCourse


@dataclass(frozen=True)
class Reader:
    """Reads files as the command's options ask."""

    condition: tuple[str, ...]

    def read(self, path: str, output: Output) -> "TimeCourse":
        """Read a file, and say what was understood."""
        data = sigssm.read(path).subset(condition=self.condition or None)
        output.say(f"Read {path}: {data!r}", *data.notes)
        return data


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to the command as `reader`."""

    @click.option(
        "--condition",
        multiple=True,
        metavar="NAME",
        help="Use only this condition; repeatable.",
    )
    @wraps(command)
    def with_reader(condition: tuple[str, ...], **others: Any) -> None:
        command(reader=Reader(condition), **others)

    return with_reader
