"""The options that say how to read a time course, for every command that takes one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.output import Output

if TYPE_CHECKING:
    from sigssm import TimeCourse

_WIDTH = 100


@dataclass(frozen=True)
class Reader:
    """Reads files as the command's options ask."""

    condition: tuple[str, ...]
    settings: dict[str, Any]  # the arguments of sigssm.read

    def read(self, path: str, output: Output) -> "TimeCourse":
        """Read a file, and say what was understood."""
        data = sigssm.read(path, **self.settings).subset(condition=self.condition or None)
        output.say(f"Read {path}: {data!r}", *data.notes, "", *design_lines(data), "")
        return data


def design_lines(data: "TimeCourse") -> list[str]:
    """The number of samples by condition and time: a table or, if that is too wide, a list."""
    design = data.design.rename(columns="{:g}".format)
    title = "Samples at each time" + f" ({data.time_unit})" * bool(data.time_unit)
    table = design.astype(str).replace("0", "-").rename_axis(index=None, columns=None).to_string()
    if table.index("\n") <= _WIDTH:
        return [title, *table.splitlines()]
    lines = [f"{title}, as time(samples) where there are several"]
    for name, counts in design.iterrows():
        times = " ".join(time + f"({n})" * (n > 1) for time, n in counts.items() if n)
        lines += wrap(f"{name}: {times}", _WIDTH, subsequent_indent="  ", max_lines=4)
    return lines


def _by_role(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for role, equals, name in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter(f"{role!r} is not like time=minute.")
        columns.setdefault(role, []).append(name)
    return columns


_SETTINGS: dict[str, dict[str, Any]] = {
    "samples": {
        "type": options.existing_file,
        "help": "A sample sheet: each sample's name, time, and any condition, replicate or batch.",
    },
    "sheet": {"multiple": True, "metavar": "NAME", "help": "The workbook's sheet; repeatable."},
    "column": {
        "multiple": True,
        "metavar": "ROLE=NAME",
        "callback": _by_role,
        "help": "The column of the gene, value, time, replicate, condition or batch; repeatable.",
    },
    "name_pattern": {
        "metavar": "PATTERN",
        "help": "The form of the samples' names, such as '{condition}_{time}_{replicate}'.",
    },
    "sample_times": {
        "type": options.Parsed("times", lambda text: text.split(","), "0,15,30"),
        "help": "Each sample's time, such as 0,15,30 or 0,30min,2h.",
    },
    "ignore": {
        "multiple": True,
        "metavar": "NAME",
        "help": "Leave out this column; * is a wildcard; repeatable.",
    },
    "average_duplicates": {"is_flag": True, "help": "Average the rows that share a gene name."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark, where it is unclear."},
    "encoding": {"metavar": "NAME", "help": "For text that is not Unicode, such as cp1252."},
}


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
        settings = {name: others.pop(name) for name in _SETTINGS}
        command(reader=Reader(condition, settings), **others)

    for name, details in reversed(_SETTINGS.items()):
        click.option(f"--{name.replace('_', '-')}", **details)(with_reader)
    return with_reader
