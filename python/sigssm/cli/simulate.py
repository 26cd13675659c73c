"""`sigssm simulate`."""

from typing import Any

import click

import sigssm
from sigssm.cli import options


def _times(text: str) -> list[float]:
    try:
        return list(options.whole_numbers(text))
    except ValueError:
        return [float(time) for time in text.split(",")]


@click.command("simulate")
@click.option(
    "-o",
    "--output",
    "path",
    required=True,
    type=click.Path(dir_okay=False),
    help="The table to write.",
)
@click.option("--genes", default=500, help="The number of genes.")
@click.option("-k", default=3, help="The number of modules.")
@click.option(
    "--times",
    default="0-7",
    type=options.Parsed("times", _times, "0-7 or 0,0.5,2"),
    help="A range, or a list such as 0,0.5,2.",
)
@click.option("--replicates", default=3, help="The number of series.")
@click.option("--noise", default=0.5, help="The measurement noise's standard deviation.")
@click.option("--missing", default=0.0, help="The share of cells left empty.")
@click.option("--truth", type=click.Path(dir_okay=False), help="Also save the true model here.")
@options.seed
def command(path: str, truth: str | None, **settings: Any) -> None:
    """Write a time course drawn from a known model."""
    data, model = sigssm.simulate(**settings)
    data.write(path)
    if truth is not None:
        model.save(truth)
    click.echo(f"Wrote {path}: {data!r}")
