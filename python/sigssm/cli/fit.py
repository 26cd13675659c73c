"""`sigssm fit`."""

from typing import Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.conditions import read_files
from sigssm.cli.output import Output
from sigssm.cli.preparation import Preparation, preparation_options
from sigssm.cli.report import write_reports
from sigssm.cli.reporting import Reporter, report_options
from sigssm.cli.running import job_options
from sigssm.cli.source import Reader, reading_options
from sigssm.errors import InputError


def _g(text: str) -> Any:
    values = [options.word_or_number(part.strip()) for part in text.split(",")]
    return values if len(values) > 1 else values[0]


G = options.Parsed("g", _g, "0.8, free, auto or 0.5,0.8,free")


@click.command("fit")
@click.argument("files", metavar="FILE...", type=options.existing_file, nargs=-1, required=True)
@options.prefix
@reading_options
@preparation_options
@click.option(
    "-k",
    type=options.K,
    default="auto",
    help="The number of modules, or a range such as 2-8 to choose from; auto is 1-10.",
)
@click.option(
    "-g",
    type=G,
    default="auto",
    help="Smoothness, the mean of F's diagonal: 0 to 1, free, or a list to choose from.",
)
@click.option(
    "--criterion",
    type=click.Choice(["cv", "bic"]),
    default="cv",
    help="Choose k by held-out cells or by BIC.",
)
@click.option("--restarts", default=32, help="Starts to try, against local optima.")
@options.step
@options.trajectory
@click.option(
    "--initial",
    type=click.Choice(["fit", "zero"]),
    default="fit",
    help="The mean of the first state.",
)
@click.option("--center/--no-center", default=True, help="Model each gene around its mean.")
@click.option(
    "--prior/--no-prior", default=True, help="Use the weak priors that keep the fit finite."
)
@click.option("--pool", is_flag=True, help="Fit one model to all conditions, not one to each.")
@click.option("--tol", default=1e-4, help="Stop when the objective gains less than this.")
@click.option("--max-iter", default=1000, help="The most iterations of a restart.")
@click.option(
    "--top", type=click.IntRange(1), default=15, help="Genes to list for each sub-module."
)
@click.option(
    "--edges", type=click.IntRange(1, 10**7), default=1000, help="Gene-to-gene edges to list."
)
@options.control
@click.option(
    "--shuffles",
    default=39,
    help="Shuffles of the labels, to test whether the conditions' networks differ; 0 for no test.",
)
@click.option(
    "--ssm",
    type=options.existing_file,
    help="Apply this saved model (.npz or A.dat), without fitting.",
)
@click.option(
    "--pvalues",
    type=click.Choice(["on", "off"], case_sensitive=False),
    default="on",
    help="With --ssm, test how well the model predicts each gene.",
)
@options.gene_sets
@options.set_column
@options.annotations
@report_options
@options.seed
@job_options
def command(
    files: tuple[str, ...],
    prefix: str,
    reader: Reader,
    preparation: Preparation,
    reporter: Reporter,
    **others: Any,
) -> None:
    """Find the modules of a time course and the network between them.

    FILE is a table with a row a gene and a column a sample. Several conditions, in one file or in
    a file each, are fitted one by one, as PREFIX.CONDITION.*, and compared.

    \b
    PREFIX.report.html         the findings, with figures; start here
    PREFIX.modules.tsv         the top genes of each sub-module
    PREFIX.genes.tsv           every gene's main module
    PREFIX.module_summary.tsv  each module's variance, time and replicate shares
    PREFIX.module_edges.tsv    the network between modules (F)
    PREFIX.states.tsv          each module's activity in each sample
    PREFIX.edges.tsv           the strongest gene-to-gene edges, untested
    PREFIX.selection.tsv       held-out error and BIC for each k
    PREFIX.dropped.tsv         the genes left out, and why
    PREFIX.prediction*.tsv     with --ssm, each gene's test, and its errors by time
    PREFIX.model.npz           the model, for sigssm.load and --ssm
    PREFIX.results.npz         the rest of what `sigssm report` needs
    PREFIX.D00k.S000.*.dat     SiGN-SSM's A, B and K files
    PREFIX.comparison.*.tsv    the conditions' networks compared
    PREFIX.CASE.diff.*.tsv     the genes and modules that differ from the control's
    PREFIX.log                 the version, options and seed
    """
    from sigssm.cli.fit_files import write_findings
    from sigssm.cli.fit_run import Run

    output = Output(prefix)
    read = read_files(reader, files, output)
    prepared = data = preparation.apply(read, output)
    if preparation.genes is None and others["ssm"] is None:
        data = sigssm.prepare(prepared, genes="auto")
        output.say(*data.notes[len(prepared.notes) :])
    own = {name: others.pop(name) for name in Run.OPTIONS}
    findings, refusals = Run(files, read, prepared, data, output, others, **own).findings()
    if findings.fits:
        write_findings(findings, output)
        write_reports(reporter, findings)
        output.finish()
    if refusals:
        raise InputError("\n".join(refusals))
