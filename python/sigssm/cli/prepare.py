"""`sigssm prepare`."""

from typing import TYPE_CHECKING, Any

import click

from sigssm.cli import options
from sigssm.cli.output import Output
from sigssm.cli.preparation import Preparation, preparation_options
from sigssm.cli.source import Reader, reading_options
from sigssm.errors import InputError

if TYPE_CHECKING:
    from sigssm import TimeCourse


@click.command("prepare")
@click.argument("file", type=options.existing_file)
@options.prefix
@reading_options
@click.option(
    "--two-color",
    "--two-colour",
    is_flag=True,
    help="FILE has the intensities R_X and G_X of each array X, and --samples their Cy3 and Cy5.",
)
@click.option("--reference", metavar="NAME", help="The denominator of two-colour ratios.")
@click.option("--span", default=0.3, help="The share of the spots behind each point of lowess.")
@preparation_options
@click.option("--min-count", default=10.0, help="With --counts, the reads that a gene must reach.")
@click.option(
    "--pseudocount", type=float, help="Added before the log.  [default: 1 for counts or zeros]"
)
@click.option(
    "--spots",
    type=click.Choice(["average", "replicates"]),
    help="What to make of a gene's repeated rows.",
)
@click.option(
    "--max-missing",
    type=options.Parsed("share", options.share, "0.11 or 11%"),
    default=1.0,
    help="Drop the genes that miss more than this share, such as 11%.",
)
@click.option(
    "--fold-change",
    type=float,
    help="Keep the genes that change this much at some time, such as 2.",
)
@click.option(
    "--against",
    metavar="start|zero|CONDITION",
    help="What the fold change is from.  [default: --relative-to, or start]",
)
@click.option("--p-value", default=0.05, help="The level of the fold change's t-test; 1 for none.")
@click.option("--moderated", is_flag=True, help="Share that test's variances between genes.")
@click.option("--fdr", is_flag=True, help="Take its level as a false discovery rate.")
@click.option(
    "--relative-to", metavar="start|CONDITION", help="Take ratios to time zero or to a control."
)
def command(
    file: str,
    prefix: str,
    reader: Reader,
    preparation: Preparation,
    two_color: bool,
    reference: str | None,
    span: float,
    **steps: Any,
) -> None:
    """Normalise a time course, remove batches and choose genes.

    The steps run in this order: scale, repeated spots, missing values, batches, --genes, fold
    change, ratios. With no step, FILE is only converted.

    \b
    PREFIX.prepare.tsv  the prepared table, which every command reads
    PREFIX.prepare.log  what each step removed
    """
    if reference is not None and not two_color:
        raise InputError("--reference goes with --two-color. For a control, give --relative-to.")
    output = Output(prefix)
    table = output.path("prepare.tsv")
    if two_color:
        data = _two_color(file, reader, reference, span)
        output.say(f"Read {file}: {data!r}", *data.notes)
    else:
        data = reader.read(file, output)
    data = preparation.run(data, output, **steps)
    data.write(table)
    output.say(f"{table}: {data!r}")
    output.finish()


def _two_color(file: str, reader: Reader, reference: str | None, span: float) -> "TimeCourse":
    from sigssm.data.two_color import read_two_color

    if (samples := reader.settings["samples"]) is None:
        raise InputError("--two-color needs --samples, a sheet with each array's Cy3 and Cy5.")
    data = read_two_color(file, samples, reference, span=span)
    return data.subset(condition=reader.condition or None)
