"""The parameters of a state space model, and the quantities that follow from them alone."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, frozen
from sigssm.data.time_grid import Grid
from sigssm.ssm.options import Options


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Parameters:
    """What applying a model needs. `Model` documents the fields."""

    genes: pd.Index
    H: Floats
    r: Floats
    mean: Floats
    F: Floats
    initial_mean: Floats
    initial_cov: Floats
    grid: Grid
    options: Options = field(default_factory=Options)
    # With these two, intervals allow for the error in H, r and mean.
    observed: Floats | None = None  # each gene's number of values in the fit
    state_scatter: Floats | None = None  # the mean of E[x x'] over the fit's samples
    batches: int = 0  # of the fit's samples; removing each took a degree of freedom

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            if isinstance(value := getattr(self, name), np.ndarray):
                vars(self)[name] = frozen(value)

    @property
    def k(self) -> int:
        """The number of modules."""
        return len(self.F)

    @property
    def step(self) -> float:
        """The time that one step of F takes, in the data's unit."""
        return self.grid.step

    @property
    def module_names(self) -> pd.Index:
        return pd.RangeIndex(1, self.k + 1, name="module")

    @cached_property
    def strength(self) -> Floats:
        """The diagonal of Lambda = H' R^-1 H: each module's signal, in units of the noise."""
        return frozen(np.einsum("ik,ik,i->k", self.H, self.H, 1 / self.r))

    @cached_property
    def D(self) -> Floats:
        """Lambda^-1 H' R^-1/2, k x genes: each gene's weight in each module."""
        loaded = self.strength > 1e-12 * self.strength.max()  # a state may have no genes at all
        inverse = np.divide(1, self.strength, out=np.zeros(self.k), where=loaded)
        return frozen(inverse[:, None] * self.H.T / np.sqrt(self.r))

    def psi_factors(self) -> tuple[Floats, Floats]:
        """Two genes x k factors: Psi = D' Lambda F D is `targets @ sources.T`.

        Psi[i, j] is the effect of gene j on gene i one step later, in units of their noise.
        """
        return np.einsum("ki,k,kl->il", self.D, self.strength, self.F), self.D.T.copy()

    @property
    def explosive(self) -> bool:
        """Whether F makes some direction grow without bound."""
        return bool(np.abs(np.linalg.eigvals(self.F)).max() > 1)

    @property
    def periods(self) -> Floats:
        """The periods of F's oscillations in the data's unit, the least damped first."""
        roots = np.linalg.eigvals(self.F)
        roots = roots[np.argsort(-np.abs(roots))]
        return 2 * np.pi * self.step / np.angle(roots[roots.imag > 0])
