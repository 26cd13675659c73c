"""The entry point: finds the command, and turns errors into one message and an exit status."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from sigssm.cli.terminal import progress_bar
from sigssm.errors import InputError
from sigssm.launch import launched_ranks

# Each is a module here that defines `command`, and imports the API only when it runs.
COMMANDS = (
    "fit",
    "prepare",
    "network",
    "diff",
    "mixed",
    "tfa",
    "arma",
    "report",
    "merge",
    "simulate",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"sigssm.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = tuple(args)
        # `sigssm FILE ...`, as SiGN-SSM's users type it; a lone word is a mistyped command.
        if args and args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            mistyped = args[0].isalpha() and not os.path.exists(args[0])
            args = args if mistyped else ["fit", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings(), progress_bar():
                warnings.showwarning = lambda message, *_, **__: click.echo(
                    f"Warning: {message}", err=True
                )
                _refuse_copies(ctx.meta["arguments"])
                return super().invoke(ctx)
        except InputError as error:
            _stop(f"Error: {error}", 2)
        except BrokenPipeError:
            raise  # click ends quietly
        except (OSError, MemoryError) as error:
            _stop(f"Error: {error}", 1)
        except KeyboardInterrupt:
            _stop("Interrupted.", 130)


def _refuse_copies(arguments: tuple[str, ...]) -> None:
    rank, count = launched_ranks()
    if count > 1 and not {"--mpi", "--task"} & {each.split("=")[0] for each in arguments}:
        if rank > 0:  # a failure here could end rank 0 before it has spoken
            sys.exit(0)
        raise InputError(
            f"{count} copies were launched, and would all write the same files. "
            "Add --mpi to share the work among them, or launch one."
        )


def _stop(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    sys.exit(status)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="sigssm", message="sigssm %(version)s")
def main() -> None:
    """Modules, networks and tested differences from gene-expression time courses.

    \b
    Try it:
      sigssm simulate -o example.tsv
      sigssm fit example.tsv -o example
    """
