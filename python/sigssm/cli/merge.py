"""`sigssm merge`."""

import os
from contextlib import chdir, suppress
from typing import Any

import click

from sigssm.cli.options import usable_prefix
from sigssm.cli.running import placement_options, shares_folder
from sigssm.errors import InputError


@click.command("merge")
@click.argument("prefix", callback=usable_prefix)
@placement_options
@click.pass_context
def command(context: click.Context, /, prefix: str, **placement: Any) -> None:
    """Join the shares of an array job, and write the usual files.

    PREFIX is the tasks' -o. Their command is repeated, on the same input files, with the jobs'
    results taken from PREFIX.shares, which is then deleted.
    """
    from sigssm.jobs.shares import read_shares

    folder, root = shares_folder(prefix), context.find_root()
    shares = read_shares(folder)
    origin, name = shares.origin, shares.origin.options["the command"]
    repeated = root.command.get_command(root, name)  # type: ignore[attr-defined]
    if repeated is None or "task" not in [parameter.name for parameter in repeated.params]:
        raise InputError(f"The shares are from `sigssm {name}`, which has no tasks.")
    context.meta.update(shares=shares, placement=placement, arguments=origin.arguments)
    # The tasks' paths are relative to their directory, unless everything was moved here.
    directory = origin.directory if os.path.isdir(origin.directory) else os.getcwd()
    prefix = prefix if os.path.samefile(directory, ".") else os.path.abspath(prefix)
    arguments = origin.arguments[origin.arguments[0] == name :]
    with chdir(directory), repeated.make_context(name, [*arguments, "-o", prefix], root) as inner:
        repeated.invoke(inner)
    for path in shares.paths:
        path.unlink()
    with suppress(OSError):  # it holds other files too
        folder.rmdir()
