"""A command's result files and its log."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

import click

import sigssm
from sigssm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def command_line() -> str:
    """The running command, as it could be typed again."""
    return shlex.join(["sigssm", *click.get_current_context().meta["arguments"]])


class Output:
    """Prints a summary, and keeps it for the log: PREFIX.log, or PREFIX.COMMAND.log."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.lines: list[str] = []

    def say(self, *lines: str) -> None:
        self.lines += lines
        for line in lines:
            click.echo(line)

    def path(self, ending: str) -> str:
        """PREFIX.ENDING, refused if one of the command's inputs is that file."""
        path, context = f"{self.prefix}.{ending}", click.get_current_context()
        for parameter in context.command.params:
            given = context.params.get(parameter.name or "")
            if isinstance(parameter.type, click.Path) and os.path.exists(path) and given:
                for each in given if isinstance(given, tuple) else [given]:
                    if os.path.exists(each) and os.path.samefile(each, path):
                        raise InputError(f"{path} is an input and would be overwritten. Change -o.")
        return path

    def write_tables(self, label: str, tables: Mapping[str, "pd.DataFrame"]) -> None:
        """Write each as PREFIX.LABEL.NAME.tsv; or none, if one would overwrite an input."""
        from sigssm.files import write_table

        paths = [self.path(f"{label}.{name}.tsv") for name in tables]
        for table, path in zip(tables.values(), paths, strict=True):
            write_table(table, path)

    def finish(self) -> None:
        """Write the log: the version, the command, every option's value and the summary."""
        from sigssm._core.runtime import INSTRUCTIONS
        from sigssm.files import replacing

        context = click.get_current_context()
        self.say(f"Wrote {self.prefix}.*")
        suffix = "log" if context.info_name == "fit" else f"{context.info_name}.log"
        with replacing(f"{self.prefix}.{suffix}") as file:
            print(f"sigssm {sigssm.__version__} ({INSTRUCTIONS})", file=file)
            print(f"date: {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %z}", file=file)
            print(f"command: {command_line()}", file=file)
            file.writelines(f"{name}: {value}\n" for name, value in sorted(context.params.items()))
            print("", *self.lines, sep="\n", file=file)


def file_labels(labels: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """For each label, a distinct name that is safe within a file name on any system."""
    names: dict[str, str] = {}
    for label in labels:
        name = re.sub(r"[^\w.+-]+", "_", label)[:80] or "_"
        while name.casefold() in {taken.casefold() for taken in (*reserved, *names.values())}:
            name += "_"
        names[label] = name
    return names
