"""For the commands that take several conditions."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

import sigssm
from sigssm.cli.output import Output, file_labels
from sigssm.cli.source import Reader
from sigssm.errors import InputError, one_of, some_of

if TYPE_CHECKING:
    from sigssm import TimeCourse

Result = TypeVar("Result")

_CONTROL = re.compile(r"control|ctrl|mock|wt|wild.?type|untreated|vehicle|dmso", re.I)


def read_files(reader: Reader, paths: Sequence[str], output: Output) -> "TimeCourse":
    """One table of the genes that all the files have, so that they are prepared alike."""
    from sigssm.data.joining import side_by_side

    if len(paths) == 1:
        return reader.read(paths[0], output)
    parts = {name: reader.read(path, output) for name, path in _named(paths).items()}
    first, *others = parts.values()
    genes, every = first.genes, first.genes
    for part in others:
        genes, every = genes.intersection(part.genes, sort=False), every.union(part.genes)
    if len(genes) < 2:
        examples = (f"{name} has {some_of(part.genes[:3])}" for name, part in parts.items())
        raise InputError(f"The files share {len(genes)} genes: {'; '.join(examples)}.")
    if len(lost := every.difference(genes)):
        output.say(f"Kept the {len(genes):,} genes that every file has, not {some_of(lost)}.")
    return side_by_side(parts, genes)


def _named(paths: Sequence[str]) -> dict[str, str]:
    """The paths by their files' names without the endings or, if those repeat, in full."""
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("A file is given twice. Give each condition's file once.")
    by_name = {Path(path.removesuffix(".gz")).stem: path for path in paths}
    return by_name if len(by_name) == len(paths) else {path: path for path in paths}


def control_of(names: list[str], asked: str | None) -> str:
    """The condition asked for, or the first with a name like "mock", or the first."""
    if asked is not None:
        return one_of("--control", asked, names)
    return next(filter(_CONTROL.fullmatch, names), names[0])


def try_each(
    analyse: Callable[[str], Result], names: Iterable[str], output: Output
) -> tuple[dict[str, Result], list[str]]:
    """Each named condition's result, and why any was refused. That does not stop the others."""
    results, refusals = {}, []

    def attempt(name: str) -> None:
        output.say("", f"Condition {name}")
        try:
            results[name] = analyse(name)
        except InputError as error:
            refusals.append(f"Condition {name}: {error}")
            output.say(f"Not fitted: {error}")

    sigssm.jobs.independently(attempt, names)
    return results, refusals


def analyse_each(
    data: "TimeCourse",
    output: Output,
    title: str,
    analyse: Callable[["TimeCourse", str, str], None],
) -> None:
    """Call `analyse(its data, its files' label, its report's title)`, and write the log.

    The label is COMMAND or CONDITION.COMMAND.
    """
    command = str(click.get_current_context().info_name)
    labels = file_labels(data.condition_names)
    if len(labels) == 1:
        analyse(data, command, title)
        return output.finish()

    def analyse_one(name: str) -> None:
        analyse(data.subset(condition=name), f"{labels[name]}.{command}", f"{title}: {name}")

    done, refusals = try_each(analyse_one, labels, output)
    if done:
        output.finish()
    if refusals:
        raise InputError("\n".join(refusals))
