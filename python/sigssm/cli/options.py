"""Options that several commands share, so that they are spelled and explained once."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """An option's value as some function parses it."""

    def __init__(self, name: str, parse: Callable[[str], Any], example: str) -> None:
        self.name, self.parse, self.example = name, parse, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value) if isinstance(value, str) else value
        except ValueError:
            self.fail(f"{value!r} is not like {self.example}.", param, ctx)


def whole_numbers(text: str) -> list[int]:
    """`4`, `2-8` or `2,4,6`."""
    numbers: list[int] = []
    for part in text.split(","):
        if (ends := re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)) is None:
            raise ValueError(part)
        numbers += range(int(ends[1]), int(ends[2] or ends[1]) + 1)
    if not numbers:
        raise ValueError(text)
    return numbers


def word_or_number(text: str) -> str | float:
    """`auto` or `0.5`."""
    return text if text.isalpha() else float(text)


def share(text: str) -> float:
    """`0.11` or `11%`."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def file_prefix(prefix: str) -> str:
    """A folder gets files named `sigssm.*`."""
    return os.path.join(prefix, "sigssm") if os.path.basename(prefix) in ("", ".", "..") else prefix


def usable_prefix(ctx: click.Context, param: click.Parameter, prefix: str) -> str:
    """Fails before the work is done, not after."""
    prefix = file_prefix(prefix)
    folder = next(parent for parent in Path(prefix).absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise click.BadParameter(f"cannot write in {folder}.")
    return prefix


def typed(names: Iterable[str]) -> list[str]:
    """Those of the running command's options that the user gave, as `--name`."""
    context = click.get_current_context()
    wanted, command_line = set(names), click.core.ParameterSource.COMMANDLINE
    return [
        option.opts[-1]
        for option in context.command.params
        if option.name in wanted and context.get_parameter_source(option.name) is command_line
    ]


existing_file = click.Path(exists=True, dir_okay=False)
K = Parsed("k", lambda text: text if text == "auto" else whole_numbers(text), "4, 2-8 or auto")

prefix = click.option(
    "-o",
    "--output",
    "prefix",
    metavar="PREFIX",
    required=True,
    callback=usable_prefix,
    help="The start of the result files' names; it may include folders.",
)
seed = click.option("--seed", default=0, help="Fixes the result, on any number of threads.")
step = click.option(
    "--step",
    type=Parsed("step", word_or_number, "auto, index or 5"),
    default="auto",
    help="The time grid's step; index spaces the times evenly.",
)
trajectory = click.option(
    "--trajectory",
    type=click.Choice(["replicate", "shared"]),
    default="replicate",
    help="shared takes the replicates as one series, for when every sample is a different animal.",
)
control = click.option(
    "--control",
    metavar="NAME",
    help="The condition to test the others against.  [default: one named like control, mock or wt; "
    "else the first]",
)
gene_sets = click.option(
    "--gene-sets",
    type=existing_file,
    help="Pathways or other sets to test modules and hubs against: GMT, or genes and their sets.",
)
set_column = click.option(
    "--set-column", metavar="NAME", help="The column of --gene-sets that has the sets."
)
annotations = click.option(
    "--annotations",
    type=existing_file,
    help="A table that describes genes, or a list of genes to highlight.",
)
