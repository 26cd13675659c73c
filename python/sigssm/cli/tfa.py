"""`sigssm tfa`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.conditions import analyse_each
from sigssm.cli.output import Output
from sigssm.cli.preparation import Preparation, preparation_options
from sigssm.cli.reporting import Reporter, report_options
from sigssm.cli.running import job_options
from sigssm.cli.source import Reader, reading_options

if TYPE_CHECKING:
    from sigssm import TimeCourse
    from sigssm.report.page import Page
    from sigssm.tfa import Activity

# Each model's own options.
MODELS = {
    "concentration": ("restarts", "max_iter", "seed"),
    "gene-specific": ("max_iter", "seed"),
    "regression": (),
}
LISTED = 10  # factors in the summary


@click.command("tfa")
@click.argument("file", type=options.existing_file)
@click.argument("binding", type=options.existing_file)
@options.prefix
@click.option(
    "--model",
    type=click.Choice(list(MODELS), case_sensitive=False),
    default="concentration",
    help="A curve for each factor and a strength for each link; a curve for each link; or a "
    "regression at each time, with ULM and MLM.",
)
@click.option("--cut", type=float, help="A factor binds where p is below this.  [default: 0.001]")
@click.option("--min-targets", default=1, help="Leave out the factors with fewer targets.")
@click.option(
    "--variances",
    type=options.existing_file,
    help="Known measurement variances of the log values, laid out like FILE.",
)
@click.option(
    "--center/--no-center",
    default=None,
    help="Remove each gene's level.  [default: for concentration, and for all but log ratios]",
)
@click.option(
    "--fdr", type=click.FloatRange(0, 1), default=0.05, help="For the links of the pruned network."
)
@click.option("--restarts", default=8, help="Starts of the concentration model to try.")
@click.option("--max-iter", default=5000, help="The most iterations of a fit.")
@click.option("--show", multiple=True, metavar="FACTOR", help="List and draw it first; repeatable.")
@reading_options
@preparation_options
@report_options
@options.seed
@job_options
def command(
    file: str,
    binding: str,
    prefix: str,
    model: str,
    variances: str | None,
    center: bool | None,
    fdr: float,
    show: tuple[str, ...],
    reader: Reader,
    preparation: Preparation,
    reporter: Reporter,
    **settings: Any,
) -> None:
    """Infer transcription factors' activities from their targets.

    FILE is a time course. BINDING is a list of links (source, target and perhaps a signed weight)
    or a matrix of genes x factors with ChIP p-values. Several conditions are analysed one by one,
    as PREFIX.CONDITION.tfa.*

    \b
    PREFIX.tfa.activity.tsv     each factor's curve
    PREFIX.tfa.activity_sd.tsv  its standard errors
    PREFIX.tfa.factors.tsv      each factor's targets, signal and peak
    PREFIX.tfa.links.tsv        each gene's ranked regulators, with p and q
    PREFIX.tfa.edges.tsv        the network pruned to its significant links
    PREFIX.tfa.pairs.tsv        correlations of factors that share targets
    PREFIX.tfa.correlation.tsv  correlations of all factors
    PREFIX.tfa.scores.tsv       ULM and MLM, from the regression model
    PREFIX.tfa.report.html      figures, tables and methods
    """
    output = Output(prefix)
    data = preparation.apply(reader.read(file, output), output)
    wanted = {name: settings[name] for name in ("cut", "min_targets", "threads", *MODELS[model])}
    wanted |= {} if center is None else {"center": center}
    wanted["variances"] = None if variances is None else reader.read(variances, output)
    fit = getattr(sigssm.tfa, model.replace("-", "_"))

    def analyse(part: "TimeCourse", label: str, title: str) -> None:
        result = fit(part, binding, **wanted)
        listed = _describe(result, fdr, show)
        _write_tables(result, fdr, output, label)
        output.say(*listed)
        reporter.write(partial(_page, result, fdr, show, title), f"{prefix}.{label}")

    analyse_each(data, output, "Transcription factor activity", analyse)


def _write_tables(result: "Activity", fdr: float, output: Output, label: str) -> None:
    tables = {
        "activity": result.activity.rename(columns="{:.10g}".format),
        "activity_sd": result.activity_sd.rename(columns="{:.10g}".format),
        "factors": result.summary(fdr),
        "links": result.links.sort_values(["target", "rank"]),
        "edges": result.network(fdr).edges,
        "pairs": result.pairs(fdr),
        "correlation": result.correlation,
    }
    if isinstance(result, sigssm.tfa.Regression):
        tables["scores"] = result.scores()
    output.write_tables(label, tables)


def _describe(result: "Activity", fdr: float, show: tuple[str, ...]) -> list[str]:
    summary = result.summary(fdr).loc[result.leading(LISTED, fdr, show)]
    best = [" ".join(result.targets(factor)["target"][:3]) for factor in summary.index]
    table = summary.assign(signal=summary["signal"].round(1), **{"top targets": best})
    passed = len(result.significant(fdr))
    verdict = f"{passed:,} of {len(result.links):,} links pass at FDR {fdr:g}."
    if passed == 0:
        verdict += " That is usual with few times or one common response; the curves use all links."
    return [
        *result.notes,
        verdict,
        "",
        *table.reset_index().to_string(index=False, float_format="{:g}".format).splitlines(),
    ]


def _page(*arguments: Any) -> "Page":
    from sigssm.report.tfa import page

    return page(*arguments)
