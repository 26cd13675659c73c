"""`sigssm network`."""

from typing import Any

import click

from sigssm.cli import options
from sigssm.cli.direct import direct_options
from sigssm.cli.edge_tests import edge_test_options
from sigssm.cli.preparation import preparation_options
from sigssm.cli.reporting import report_options
from sigssm.cli.running import job_options
from sigssm.cli.source import reading_options

FORMATS = ("sif", "graphml", "cyjs")


@click.command("network")
@click.argument("file", type=options.existing_file)
@click.argument("data", type=options.existing_file, required=False)
@options.prefix
@click.option(
    "--top",
    type=click.IntRange(1, 10**7),
    help="Keep this many of the strongest edges.  [default: 1000 of a model's]",
)
@click.option("--threshold", type=click.FloatRange(0), help="Keep the edges of at least this size.")
@click.option("--self-edges/--no-self-edges", default=True, help="Keep genes' edges to themselves.")
@click.option(
    "--filter",
    "rules",
    multiple=True,
    metavar="RULE",
    help="Of those, keep the edges that meet a rule such as 'q<0.01' or 'weight>0'; repeatable.",
)
@click.option(
    "--around",
    multiple=True,
    metavar="GENE|SET|FILE",
    help="Of those, keep the edges around a gene, one of --gene-sets, or a list; repeatable.",
)
@click.option(
    "--distance",
    type=click.IntRange(0),
    default=1,
    help="How many edges --around reaches; 0 keeps only the edges among its genes.",
)
@click.option(
    "--direction",
    type=click.Choice(["both", "downstream", "upstream"]),
    default="both",
    help="Which way --around follows the edges.",
)
@options.annotations
@click.option("--label-by", metavar="COLUMN", help="The annotation that names genes in the figure.")
@click.option("--color-by", metavar="COLUMN", help="The annotation that colours them.")
@options.gene_sets
@options.set_column
@click.option(
    "--change",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    help="How far a gene must move to count as up or down in a set; 1 is two-fold in log2.",
)
@click.option(
    "--baseline",
    type=click.Choice(["first", "zero"]),
    default="first",
    help="What it moves from: the first time, or zero for log ratios.",
)
@click.option(
    "--randomizations",
    type=click.IntRange(0, 10**6),
    default=999,
    help="Rewired networks to compare the feed-forward loops with.",
)
@click.option("--clusters", is_flag=True, help="Cross-check k by clustering the genes' profiles.")
@click.option(
    "--format",
    "formats",
    type=click.Choice([*FORMATS, "tsv"], case_sensitive=False),
    multiple=True,
    default=FORMATS,
    help="What to export besides the TSV; repeatable.",
)
@edge_test_options
@direct_options
@reading_options
@preparation_options
@report_options
@options.seed
@job_options
def command(prefix: str, **settings: Any) -> None:
    """Test, narrow, describe and export a gene network.

    \b
    sigssm network MODEL.npz -o PREFIX          a model's strongest edges, untested
    sigssm network MODEL.npz --test -o PREFIX   those that pass the edge test
    sigssm network MODEL.npz DATA -o PREFIX     the same, with the data in a file
    sigssm network DATA --direct -o PREFIX      which gene regulates which

    Without DATA, a model's data is taken from the results that `sigssm fit` saved beside it.
    The results are PREFIX.network.*:

    \b
    edges.tsv, sif, graphml, cyjs   the network, also for Cytoscape and others
    nodes.tsv                       degrees and annotations, the hubs first
    autoregulation.tsv              the edges from a gene to itself
    motifs.tsv, loops.tsv           feed-forward loops, counted and listed
    density.tsv                     edge density against threshold
    module_links, membership.tsv    the modules' own tests, with the bootstrap
    targets, regulators.tsv         with --direct
    enrichment.tsv, breakdown.tsv   with --gene-sets, for modules and hubs
    up_and_down.tsv                 with --gene-sets, by set and time
    mixtures.tsv, clusters.tsv      with --clusters
    report.html, log
    """
    from sigssm.cli.network_run import Run
    from sigssm.cli.output import Output

    Run(Output(prefix), **settings).carry_out()
