"""`sigssm report`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sigssm.cli.options import file_prefix
from sigssm.cli.output import file_labels
from sigssm.cli.reporting import Reporter, figures_option
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm.report.fit_results import Findings, Results
    from sigssm.report.page import Page


@click.command("report")
@click.argument("prefix")
@figures_option
def command(prefix: str, figures: str | None) -> None:
    """Write the report of a fit again, from its saved results.

    PREFIX is the -o of `sigssm fit`. PREFIX.results.npz and the model files are read; the input is
    not needed.
    """
    from sigssm.report.fit_results import load_findings

    prefix = file_prefix(prefix)
    for ending in (".results.npz", ".model.npz", ".report.html"):
        prefix = prefix.removesuffix(ending)
    if not os.path.isfile(f"{prefix}.results.npz"):
        raise InputError(f"There is no {prefix}.results.npz. Give the -o of `sigssm fit`.")
    findings = load_findings(prefix)
    write_reports(Reporter(True, figures), findings, _logged_command(prefix, findings.results))
    click.echo(f"Wrote {prefix}.report.html")


def _logged_command(prefix: str, results: "Results") -> str | None:
    """The fit's command. Only its log has it, so that results do not depend on how they ran."""
    if results.condition is not None:
        prefix = prefix.removesuffix(f".{file_labels([results.condition])[results.condition]}")
    log = Path(f"{prefix}.log")
    found = log.is_file() and re.search("^command: (.*)", log.read_text("utf-8", "replace"), re.M)
    return found[1] if found else None


def write_reports(reporter: Reporter, findings: "Findings", command: str | None = None) -> None:
    """The report of each fit and, if there are several conditions, the one that compares them."""

    def page(stem: str) -> "Page":
        from sigssm.report import fit, fit_conditions

        own = findings.fits.get(stem)
        return fit_conditions.page(findings) if own is None else fit.page(*own)

    for stem in dict.fromkeys([*findings.fits, findings.prefix]):
        reporter.write(partial(page, stem), stem, command)
