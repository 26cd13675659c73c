"""`sigssm mixed`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.output import Output
from sigssm.cli.preparation import Preparation, preparation_options
from sigssm.cli.reporting import Reporter, report_options
from sigssm.cli.running import job_options
from sigssm.cli.source import Reader, reading_options
from sigssm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from sigssm import TimeCourse
    from sigssm.mixed import Analysis

MOST_JOINT_GENES = 30
_PER_GENE = ("covariance", "df", "threads")


@click.command("mixed")
@click.argument("file", type=options.existing_file)
@options.prefix
@click.option("--formula", help="The mean, such as 'y ~ treatment * C(day)'.")
@click.option(
    "--subject",
    multiple=True,
    metavar="COLUMN",
    help="What tells one series from another, in a table with a row a measurement; repeatable.",
)
@click.option("--time", metavar="COLUMN", help="That table's column of times.")
@click.option(
    "--covariance",
    multiple=True,
    metavar="NAME",
    help="IND, VC, CS, CSH, AR1, ARH1, SPPOW, SPEXP, TOEP, TOEPH, ANTE1 or UN: a structure to "
    "compare; repeatable.  [default: all that suit; gene by gene, IND, CS and SPPOW]",
)
@click.option(
    "--use",
    metavar="NAME",
    help="The structure to test under, such as CSH or 'CSH by condition'.  [default: least BIC]",
)
@click.option("--group", metavar="COLUMN", help="Also try covariance parameters for each level.")
@click.option("--random", metavar="TERMS", help="Each subject's own terms: 1, or '1 + time'.")
@click.option("--weights", metavar="COLUMN", help="Each row's error variance is divided by this.")
@click.option("--method", metavar="reml|ml|mivque0", help="Of the final fit.  [default: reml]")
@click.option(
    "--df",
    metavar="NAME",
    help="satterthwaite, kenward-roger, kenward-roger-first-order or between-within.  "
    "[default: satterthwaite; gene by gene, kenward-roger-first-order]",
)
@click.option("--effect", metavar="FACTOR", help="The factor whose levels are compared.")
@click.option("--control", metavar="LEVEL", help="Its control.  [default: the first level]")
@click.option("--degree", type=int, help="Gene by gene, model time as a polynomial of this degree.")
@click.option("--show", multiple=True, metavar="GENE", help="Draw this gene; repeatable.")
@reading_options
@preparation_options
@report_options
@job_options
def command(
    file: str,
    prefix: str,
    reader: Reader,
    preparation: Preparation,
    reporter: Reporter,
    degree: int | None,
    show: tuple[str, ...],
    **settings: Any,
) -> None:
    """Test effects of condition and time, allowing for correlation within a series.

    FILE is a time course: each gene is tested, and up to 30 genes are also modelled together.
    With --subject and --formula, FILE is any table with a row a measurement.

    \b
    PREFIX.mixed.report.html      the findings, with figures
    PREFIX.mixed.genes.tsv        each gene's tests of condition, time and their interaction
    PREFIX.mixed.structures.tsv   the covariance structures compared
    PREFIX.mixed.tests.tsv        type 3 tests
    PREFIX.mixed.differences.tsv  each level against the control
    PREFIX.mixed.*.tsv            parameters, LS-means, slices, residuals, power and more
    """
    output, given = Output(prefix), {k: v for k, v in settings.items() if v not in (None, ())}
    data = genes = analysis = None
    if "subject" in given:
        of_courses = {"condition": reader.condition, "degree": degree, "show": show}
        _refuse(
            reader.settings | vars(preparation) | of_courses,
            "is for time courses, so leave out --subject",
        )
        if "formula" not in given:
            raise InputError("A table needs --formula, such as 'y ~ treatment * C(day)'.")
        analysis = sigssm.mixed.analyze(file, **given)
    else:
        of_tables = {name: given.get(name) for name in ("time", "weights")}
        if "value" not in given.get("formula", "value").partition("~")[0]:
            of_tables["formula"] = True
        _refuse(of_tables, "names a table's columns, so give --subject too")
        data = preparation.apply(reader.read(file, output), output)
        data.rows_of(show)
        genes, analysis = _course(data, degree, given, output)

    tables = {} if genes is None else {"genes": genes}
    if analysis is not None:
        output.say(analysis.summary(), "")
        tables |= analysis.tables
    output.write_tables("mixed", tables)
    reporter.write(partial(_page, analysis, data, genes, show), f"{prefix}.mixed")
    output.finish()


def _refuse(settings: dict[str, Any], reason: str) -> None:
    for name, value in settings.items():
        if value:
            raise InputError(f"--{name.replace('_', '-')} {reason}.")


def _course(
    data: "TimeCourse", degree: int | None, given: dict[str, Any], output: Output
) -> tuple["pd.DataFrame | None", "Analysis | None"]:
    """The tests of each gene, and the model of all genes if they are few."""
    from sigssm import jobs
    from sigssm.mixed.genes import describe

    joint = len(data.genes) <= MOST_JOINT_GENES
    if not joint:
        _refuse(
            {name: value for name, value in given.items() if name not in _PER_GENE},
            f"is for one model of up to {MOST_JOINT_GENES} genes. Choose them with --genes",
        )
    try:
        own = {name: given[name] for name in _PER_GENE if name in given}
        genes = sigssm.mixed.fit_genes(data, degree=degree, **own)
    except InputError as error:
        if not joint:
            raise
        output.say(f"The genes were not tested one by one. {error}", "")
        return None, sigssm.mixed.analyze_course(data, **given)
    output.say(*describe(genes), "")
    with jobs.unsplit():
        return genes, sigssm.mixed.analyze_course(data, **given) if joint else None


def _page(*arguments: Any) -> Any:
    from sigssm.report.mixed import page

    return page(*arguments)
