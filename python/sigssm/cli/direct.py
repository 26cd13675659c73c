"""The part of `sigssm network` that finds the direct network."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli import options
from sigssm.cli.output import Output
from sigssm.errors import some_of

if TYPE_CHECKING:
    from sigssm import Model, TimeCourse
    from sigssm.direct.result import DirectNetwork


def _window(text: str) -> tuple[float, float]:
    start, end = re.split(r"[,:]|(?<=\d)-", text)
    return float(start), float(end)


_OPTIONS = (
    click.option(
        "--direct", is_flag=True, help="Find which gene regulates which, from a time course."
    ),
    click.option(
        "--regulators",
        type=options.existing_file,
        help="Direct: a list of the genes that may be sources. Needed for over 2,000 genes.",
    ),
    click.option(
        "--perturbed",
        type=options.Parsed("start,end", _window, "0,500"),
        multiple=True,
        help="Direct: when each series had an intervention of its own; repeatable.",
    ),
    click.option(
        "--prior-edges",
        type=options.existing_file,
        help="Direct: a table of source and target that other evidence supports.",
    ),
    click.option(
        "--modules",
        type=options.Parsed(
            "k|auto", lambda text: text if text == "auto" else int(text), "3 or auto"
        ),
        help="Direct: fit this many modules, and take no wave that they explain for an edge.",
    ),
    click.option(
        "--min-probability",
        type=click.FloatRange(0, 1),
        default=0.5,
        help="Direct: list the edges that are at least this probable.",
    ),
    click.option(
        "--effort", type=click.IntRange(1, 1000), default=1, help="Direct: lengthens the chains."
    ),
)


@dataclass(frozen=True)
class Direct:
    """Finds the direct network as the command's options ask."""

    regulators: str | None
    perturbed: tuple[tuple[float, float], ...]
    prior_edges: str | None
    modules: int | str | None
    min_probability: float
    effort: int

    def run(
        self, data: "TimeCourse", output: Output, *, seed: int, threads: int | None
    ) -> "DirectNetwork":
        """Analyse the data, print a summary, and write the tables of targets and regulators."""
        network = sigssm.direct_network(
            data,
            None if self.regulators is None else Path(self.regulators),
            self.perturbed,
            self.min_probability,
            seed,
            prior=self.prior_edges,
            covariates=self._model(data, output, seed, threads),
            effort=self.effort,
            threads=threads,
        )
        tables = {"targets": network.targets, "regulators": network.regulators}
        output.write_tables("network", tables)
        reach = network.regulators["targets"]
        output.say(
            f"Direct network of {len(network.genes):,} genes and {len(reach):,} candidate "
            f"regulators: {len(network):,} edges with a probability of at least "
            f"{self.min_probability:g}",
            "Expected targets: " + some_of(f"{gene} {n:.1f}" for gene, n in reach.head().items()),
        )
        return network

    def _model(
        self, data: "TimeCourse", output: Output, seed: int, threads: int | None
    ) -> "Model | None":
        from sigssm import jobs

        if self.modules is None:
            return None
        with jobs.unsplit():
            model = sigssm.fit(data, self.modules, pool=True, seed=seed, threads=threads)
        output.say(f"Covariates: the modules of {model!r}")
        return model


def direct_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass the command `direct`: a Direct, or None without --direct."""

    @wraps(command)
    def with_direct(direct: bool, **others: Any) -> None:
        chosen = {field.name: others.pop(field.name) for field in fields(Direct)}
        if not direct and (idle := options.typed(chosen)):
            raise click.UsageError(f"{idle[0]} needs --direct.")
        command(direct=Direct(**chosen) if direct else None, **others)

    decorated: Callable[..., None] = with_direct
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
