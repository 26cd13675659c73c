"""Expression and binding as the C core takes them (src/ssmcore/tfa/data.h)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sigssm.arrays import Floats, Integers, frozen


@dataclass(frozen=True, eq=False)
class Links:
    """A sparse matrix of genes x factors: gene n has links first[n] to first[n + 1] - 1."""

    factors: int
    first: Integers
    factor_of: Integers
    weight: Floats

    @classmethod
    def of(
        cls, shape: tuple[int, int], gene_of: Integers, factor_of: Integers, weight: Floats
    ) -> "Links":
        """From a list of links in any order."""
        order = np.argsort(gene_of * np.int64(shape[1]) + factor_of, kind="stable")
        first = np.append(0, np.bincount(gene_of, minlength=shape[0]).cumsum())
        factors = frozen(factor_of[order], np.intc)
        return cls(shape[1], frozen(first, np.intc), factors, frozen(weight[order]))

    def __len__(self) -> int:
        return len(self.factor_of)

    @property
    def genes(self) -> int:
        return len(self.first) - 1

    @property
    def gene_of(self) -> Integers:
        return np.repeat(np.arange(self.genes), np.diff(self.first))

    def by_factor(self, values: ArrayLike | None = None) -> Floats:
        """The sum over each factor's links of a value for each link; by default their number."""
        return np.bincount(self.factor_of, values, self.factors).astype(float)

    def sum_targets(self, weight: Floats, table: Floats) -> Floats:
        """For each factor, the weighted sum of its targets' rows."""
        from scipy import sparse

        shape = self.factors, self.genes
        return sparse.csc_array((weight, self.factor_of, self.first), shape) @ table


@dataclass(frozen=True, eq=False)
class Layout:
    """Values and weights are scaled to a mean square of 1, so no result depends on their units."""

    links: Links
    values: Floats  # genes x samples
    variances: Floats | None
    time_of: Integers
    batch_of: Integers
    gaps: Floats  # from the time before, in typical steps

    @property
    def count(self) -> int:
        """The number of values."""
        return int(np.count_nonzero(~np.isnan(self.values)))
