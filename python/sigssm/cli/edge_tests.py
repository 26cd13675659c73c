"""The edge test's options and output, for `sigssm network`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import sigssm
from sigssm.cli.output import Output

if TYPE_CHECKING:
    from sigssm import Model, TimeCourse
    from sigssm.ssm.edge_tests import TestedNetwork

MOST_LINKS_SHOWN = 12


@dataclass(frozen=True)
class EdgeTester:
    """Tests a model's edges as the command's options ask."""

    test: str | None
    resamples: int
    fdr: float

    def run(
        self,
        model: "Model",
        data: "TimeCourse",
        output: Output,
        *,
        top: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> "TestedNetwork":
        """Say what the test finds, and write the tables of the modules' own tests."""
        method = self.test or "bootstrap"
        network = sigssm.edge_test(
            model, data, method, self.resamples, self.fdr, seed, top=top, threads=threads
        )
        output.say(f"Tested by {method}, with {self.resamples:,} resamples.")
        if network.module_links is not None:
            tables = {"module_links": network.module_links, "membership": network.membership}
            output.write_tables("network", tables)
            output.say(*_describe_links(network.module_links, self.fdr))
        if network.significant:
            output.say(
                f"{network.significant:,} of the {len(model.genes) ** 2:,} pairs of genes have an "
                f"edge at q <= {self.fdr:g}."
            )
        output.say(*network.notes)
        return network


def _describe_links(links: Any, fdr: float) -> list[str]:
    found = links[links["q"] <= fdr]
    lines = [f"{len(found)} of the {len(links)} links between modules have q <= {fdr:g}."]
    if len(found):
        lines.append("  from  to   effect     se        q")
    return lines + [
        f"  {link.source:>4} {link.target:>3} {link.free:>+8.2f} {link.se:>6.2f} {link.q:>8.2g}"
        for link in found.head(MOST_LINKS_SHOWN).itertuples()
    ]


def edge_test_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them as `tester`, whose `test` is None unless one was asked for."""

    @click.option(
        "--test",
        type=click.Choice(["bootstrap", "permutation"], case_sensitive=False),
        is_flag=False,
        flag_value="bootstrap",
        help="Keep only the edges that the data supports; alone, it is the bootstrap.",
    )
    @click.option("--resamples", default=200, help="Resamples of the test.")
    @click.option("--fdr", default=0.05, help="Its false discovery rate, over all pairs of genes.")
    @wraps(command)
    def with_tester(test: str | None, resamples: int, fdr: float, **others: Any) -> None:
        command(tester=EdgeTester(test, resamples, fdr), **others)

    return with_tester
