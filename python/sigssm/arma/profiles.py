"""A time course as equally spaced series: one for each replicate, with gaps allowed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.time_grid import Grid, make_grid
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of


@dataclass(frozen=True, eq=False)
class Profiles:
    """The columns are ordered by series and then by step."""

    values: Floats
    series_of: Integers
    step_of: Integers
    grid: Grid

    @property
    def times(self) -> Floats:
        return self.grid.times[self.grid.steps.searchsorted(self.step_of)]

    @property
    def pairs(self) -> int:
        """The number of columns that are one step after the column before."""
        return int(((np.diff(self.series_of) == 0) & (np.diff(self.step_of) == 1)).sum())

    def by_series(self) -> list[Floats]:
        """The columns of each series."""
        return np.split(self.values, np.flatnonzero(np.diff(self.series_of)) + 1, axis=1)


def lay_out(data: TimeCourse, step: float | str, trajectory: str) -> Profiles:
    """Place the samples on a grid. Those of one series that share a step are averaged."""
    sampled = np.flatnonzero(~np.isnan(data.values).all(axis=0))
    if len(sampled) == 0:
        raise InputError("The data holds no values: every cell is missing.")
    grid = make_grid(data.times[sampled], step)
    if not (np.diff(grid.steps) == 1).any():
        raise too_uneven(grid, "no two")
    series = pd.factorize(data.replicates[sampled], sort=True)[0] * (trajectory == "replicate")
    cells = series * grid.size + grid.steps_of(data.times[sampled])
    values = data.values.take(sampled[cells.argsort(kind="stable")], axis=1)
    cells, firsts = np.unique(np.sort(cells), return_index=True)
    if len(cells) < len(sampled):
        counts = np.add.reduceat(~np.isnan(values), firsts, axis=1)
        sums = np.add.reduceat(np.nan_to_num(values), firsts, axis=1)
        values = sums / np.where(counts > 0, counts, np.nan)
    series_of, step_of = np.divmod(cells, grid.size)
    profiles = Profiles(values, series_of.astype(np.intc), step_of.astype(np.intc), grid)
    if profiles.pairs == 0:
        raise InputError(
            "No replicate was sampled at two neighbouring times, so none shows its dynamics. If "
            "every sample is a different animal or culture, give trajectory='shared' (--trajectory "
            "shared) to average those of each time."
        )
    return profiles


def too_uneven(grid: Grid, how_many: str) -> InputError:
    spacing = np.median(np.diff(grid.times))
    return InputError(
        f"ARMA models need equally spaced times, though some may be skipped. On a grid of step "
        f"{grid.step:g}, {how_many} of the times {some_of((f'{t:g}' for t in grid.times), 8)} are "
        f"neighbours. Give step='index' (--step index) to space them evenly, or a step such as "
        f"{spacing:.3g} to round them to."
    )


def unit_norm(values: Floats) -> Floats:
    """Each row over the root of its sum of squares. Rows must not be all zero."""
    values = values / np.fmax.reduce(np.abs(values), axis=1, keepdims=True)  # against underflow
    return values / np.sqrt(np.nansum(values**2, axis=1, keepdims=True))
