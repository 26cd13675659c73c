"""The concentration model's fits as a batch of jobs: restarts, and fits without some genes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sigssm._core.tfa as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers, frozen
from sigssm.tfa.layout import Layout

FOLDS = 8


class HeldOut(NamedTuple):
    """Curves that were fitted without the genes that they are tested on."""

    curves: Floats  # a row for each fold and factor
    curve_of: Integers  # each link's row
    first_curve: Integers  # each gene's row for the first factor


@dataclass(frozen=True, eq=False)
class Searches:
    """The restarts, and then a fit without each fold of the genes. Results are core.estimates."""

    layout: Layout
    has_levels: bool
    restarts: int
    tol: float
    max_iter: int
    seed: int

    def __len__(self) -> int:
        return self.restarts + min(FOLDS, self.layout.links.genes)

    @property
    def fold_of(self) -> Integers:
        """Genes are dealt out in order of their rarest factor, to spread that one's targets."""
        links = self.layout.links
        rarity = links.by_factor()[links.factor_of] * links.factors + links.factor_of
        order = np.argsort(np.minimum.reduceat(rarity, links.first[:-1]), kind="stable")
        return frozen(np.argsort(order) % FOLDS, np.intc)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        folds = np.maximum(numbers - self.restarts, -1)
        return core.search(self, np.where(folds < 0, numbers, 0), folds, threads, monitor)

    def held_out(self, rows: NDArray[Any]) -> HeldOut:
        """From the results of all jobs."""
        links = self.layout.links
        first = self.fold_of * links.factors
        curves = np.concatenate(rows["curve"][self.restarts :])
        return HeldOut(curves, first[links.gene_of] + links.factor_of, first)
