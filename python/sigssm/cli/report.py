"""`sigssm report`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import sigssm
from sigssm.cli.output import file_labels
from sigssm.cli.reporting import Reporter, figures_option
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm import Model
    from sigssm.report.fit_results import Results
    from sigssm.report.page import Page


@click.command("report")
@click.argument("prefix")
@figures_option
def command(prefix: str, figures: str | None) -> None:
    """Write the report of a fit again, from its saved results.

    PREFIX is the -o of `sigssm fit`. PREFIX.results.npz and the model files are read; the input is
    not needed.
    """
    from sigssm.report.fit_results import load

    if os.path.basename(prefix) in ("", ".", ".."):
        prefix = os.path.join(prefix, "sigssm")
    for ending in (".results.npz", ".model.npz", ".report.html"):
        prefix = prefix.removesuffix(ending)
    if not os.path.isfile(f"{prefix}.results.npz"):
        raise InputError(f"There is no {prefix}.results.npz. Give the -o of `sigssm fit`.")
    results = load(f"{prefix}.results.npz")
    stems = [f"{prefix}.{label}" for label in results.conditions.values()] or [prefix]
    fits = {stem: (sigssm.load(f"{stem}.model.npz"), load(f"{stem}.results.npz")) for stem in stems}
    write_reports(Reporter(True, figures), prefix, results, fits, _logged_command(prefix, results))
    click.echo(f"Wrote {prefix}.report.html")


def _logged_command(prefix: str, results: "Results") -> str | None:
    """The fit's command. Only its log has it, so that results do not depend on how they ran."""
    if results.condition is not None:
        prefix = prefix.removesuffix(f".{file_labels([results.condition])[results.condition]}")
    log = Path(f"{prefix}.log")
    found = log.is_file() and re.search("^command: (.*)", log.read_text("utf-8", "replace"), re.M)
    return found[1] if found else None


def write_reports(
    reporter: Reporter,
    prefix: str,
    results: "Results",
    fits: dict[str, tuple["Model", "Results"]],
    command: str | None = None,
) -> None:
    """The report of each fit, by its files' stem, and the comparison if there are conditions."""

    def page(stem: str) -> "Page":
        from sigssm.report import fit, fit_conditions

        return fit.page(*fits[stem]) if stem in fits else fit_conditions.page(results, fits)

    for stem in dict.fromkeys([*fits, prefix]):
        reporter.write(partial(page, stem), stem, command)
