"""For the commands that analyse each condition by itself."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

import sigssm
from sigssm.cli.output import Output, file_labels
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm import TimeCourse


def analyse_each(
    data: "TimeCourse",
    output: Output,
    title: str,
    analyse: Callable[["TimeCourse", str, str], None],
) -> None:
    """Call `analyse(its data, its files' label, its report's title)`, and write the log.

    The label is COMMAND or CONDITION.COMMAND. A condition that is refused does not stop the others.
    """
    command = str(click.get_current_context().info_name)
    labels, refusals = file_labels(data.condition_names), []

    def analyse_one(name: str) -> None:
        if len(labels) == 1:
            return analyse(data, command, title)
        output.say("", f"Condition {name}")
        try:
            analyse(data.subset(condition=name), f"{labels[name]}.{command}", f"{title}: {name}")
        except InputError as error:
            refusals.append(f"Condition {name}: {error}")
            output.say(f"Not fitted: {error}")

    sigssm.jobs.independently(analyse_one, labels)
    if len(refusals) < len(labels):
        output.finish()
    if refusals:
        raise InputError("\n".join(refusals))
