"""`sigssm arma`."""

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
    import pandas as pd

    from sigssm import TimeCourse
    from sigssm.arma import Dynamics

CLUSTERS = 8


def _orders(text: str) -> Any:
    if text == "auto":
        return text
    return [tuple(map(int, part.strip("() ").split(","))) for part in text.split("/")]


ORDER = options.Parsed("order", _orders, "2,0,0 or 1,0,0/2,0,0 or auto")


@click.command("arma")
@click.argument("file", type=options.existing_file)
@options.prefix
@reading_options
@preparation_options
@click.option(
    "--order",
    type=ORDER,
    default="2,0,0",
    help="p,d,q; several, joined by /, for AICc to choose from; auto is all with p + q <= 2.",
)
@click.option("--normalize/--no-normalize", default=True, help="Scale each gene to unit norm.")
@click.option(
    "--runs-filter",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Fit only the genes whose runs test has at most this p-value.",
)
@click.option(
    "--alternative",
    type=click.Choice(["fewer", "two-sided"]),
    default="fewer",
    help="Of the runs test; two-sided also finds profiles that alternate.",
)
@options.step
@options.trajectory
@click.option(
    "--metric",
    type=click.Choice(["piccolo", "martin"]),
    default="piccolo",
    help="The distance between models.",
)
@click.option(
    "--lags",
    type=click.IntRange(1, 1000),
    help="Where the distance is cut.  [default: the series' length, up to 50]",
)
@click.option("--within-model", is_flag=True, help="Compare only genes of the same order.")
@click.option("--clusters", type=click.IntRange(1, 1000), help=f"How many.  [default: {CLUSTERS}]")
@click.option("--neighbors", type=click.IntRange(1), default=5, help="How many to list a gene.")
@click.option(
    "--show", multiple=True, metavar="GENE", help="Print and draw its neighbours; repeatable."
)
@options.seed
@report_options
@job_options
def command(
    file: str,
    prefix: str,
    reader: Reader,
    preparation: Preparation,
    reporter: Reporter,
    clusters: int | None,
    neighbors: int,
    show: tuple[str, ...],
    seed: int,
    **settings: Any,
) -> None:
    """Group genes by their dynamics, whatever their timing and amplitude.

    Fits an ARIMA model to each gene of FILE, and finds neighbours and clusters among the models.
    Several conditions are analysed one by one, as PREFIX.CONDITION.arma.*

    \b
    PREFIX.arma.report.html    the findings, with figures
    PREFIX.arma.genes.tsv      each gene's cluster, coefficients, period and damping
    PREFIX.arma.clusters.tsv   each cluster's size, dynamics and central genes
    PREFIX.arma.neighbors.tsv  each gene's nearest neighbours
    PREFIX.arma.dropped.tsv    the genes that were not fitted, and why
    """
    output = Output(prefix)
    data = preparation.apply(reader.read(file, output), output)
    data.rows_of(show)
    comparison = {name: settings.pop(name) for name in ("metric", "lags", "within_model")}
    threads = settings["threads"]

    def analyse(part: "TimeCourse", label: str, title: str) -> None:
        result = sigssm.arma.fit(part, **settings)
        count = clusters or min(CLUSTERS, len(result.genes))
        labels = result.cluster(count, **comparison, seed=seed, threads=threads)
        nearest = result.all_neighbors(neighbors, **comparison, threads=threads)
        members = result.members(labels, comparison["metric"], comparison["lags"])
        largest = _write_tables(result, members, nearest, output, label)
        output.say(*result.describe(), "", largest, "")
        output.say(*(_neighbors_of(gene, result, nearest) for gene in show))
        shown = [gene for gene in show if gene in result.genes]
        page = partial(_page, result, labels, shown, title=title, **comparison)
        reporter.write(page, f"{prefix}.{label}")

    analyse_each(data, output, "Gene dynamics", analyse)


def _page(*arguments: Any, **settings: Any) -> Any:
    from sigssm.report.arma import page

    return page(*arguments, **settings)


def _write_tables(
    result: "Dynamics", members: "pd.DataFrame", nearest: "pd.DataFrame", output: Output, label: str
) -> str:
    """Write the tables, and return the largest clusters as text."""
    import pandas as pd

    summary = result.cluster_summary(members)
    dropped = pd.DataFrame(result.dropped.items(), columns=["gene", "reason"])
    tables = {"genes": members, "clusters": summary, "neighbors": nearest, "dropped": dropped}
    output.write_tables(label, tables)
    formats = {
        "oscillating": "{:.0%}".format,
        "period": lambda period: f"{period:.4g}".replace("inf", "-"),
        "damping": "{:.2f}".format,
    }
    return summary.head(30).reset_index().to_string(index=False, formatters=formats)


def _neighbors_of(gene: str, result: "Dynamics", nearest: "pd.DataFrame") -> str:
    if gene in result.dropped:
        return f"{gene} was not fitted ({result.dropped[gene]})."
    rows = nearest[nearest["gene"] == gene].itertuples()
    return f"Nearest to {gene}: " + ", ".join(f"{r.neighbor} ({r.distance:.2g})" for r in rows)
