"""A time course as the engine takes it: usable genes, and samples placed on series and steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.time_grid import Grid, make_grid
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of

LEAST_VALUES = 3


@dataclass(frozen=True, eq=False)
class Layout:
    """The fields of ssm_data in ssm/model.h."""

    values: Floats
    series_of: Integers
    step_of: Integers
    series: int
    steps: int

    @property
    def moves(self) -> int:
        """From one sampled step of a series to its next."""
        return len(set(zip(self.series_of, self.step_of, strict=True))) - self.series


def lay_out(values: Floats, series_of: Integers, step_of: Integers, series: int) -> Layout:
    values = np.ascontiguousarray(values)
    steps = int(step_of.max()) + 1
    return Layout(values, series_of.astype(np.intc), step_of.astype(np.intc), series, steps)


def series_of(data: TimeCourse, trajectory: str) -> Integers:
    """Numbers the hidden paths: one for each replicate of a condition, or one for a condition."""
    keys = list(zip(data.conditions, data.replicates, strict=True))
    return pd.factorize(pd.Series(keys if trajectory == "replicate" else data.conditions))[0]


@dataclass(frozen=True, eq=False)
class Problem:
    """Data made ready for fitting.

    The layout's rows, columns and series are sorted by their values. Random starts and folds are
    drawn in that order, so the order of the input does not change a result.
    """

    layout: Layout
    grid: Grid
    genes: pd.Index  # in the input's order
    rows: Integers  # each gene's row in the layout
    columns: Integers  # the input's sample in each of the layout's columns
    observed: Integers  # each gene's number of values
    dropped: dict[str, str]
    batches: int  # 0 if the samples have none

    @property
    def samples(self) -> int:
        return len(self.layout.step_of)

    @property
    def largest_k(self) -> int:
        return min(len(self.genes) - 1, self.samples - 2, 2 * self.samples // 3)


def pose(data: TimeCourse, step: float | str | Grid, trajectory: str) -> Problem:
    """Leave out the genes and samples that cannot be used, and lay out the rest on a grid."""
    present = ~np.isnan(data.values)
    if present.any():  # too few times would otherwise show as every gene being dropped
        make_grid(data.times[present.any(axis=0)], "index")
    observed = present.sum(axis=1)
    low, high = np.fmin.reduce(data.values, axis=1), np.fmax.reduce(data.values, axis=1)
    faults = {
        "no values": observed == 0,
        f"under {LEAST_VALUES} values": observed < LEAST_VALUES,
        "constant": high - low <= np.maximum(1e-12 * np.abs(high), 1e-100),
        "over half missing": 2 * observed < present.any(axis=0).sum(),
    }
    usable = ~np.logical_or.reduce(list(faults.values()))
    reasons = np.select([fault[~usable] for fault in faults.values()], list(faults), "")
    dropped = dict(zip(data.genes[~usable], reasons.tolist(), strict=True))
    if usable.sum() < 2:
        lost = some_of(f"{gene} ({reason})" for gene, reason in dropped.items())
        raise InputError(
            f"The model needs at least two genes, but the data has {usable.sum()} that can be used."
            + f" Left out: {lost}." * bool(dropped)
        )

    bits = np.where(present, data.values, 0).view(np.uint64)
    rows = np.lexsort((bits.sum(axis=1), low, high))
    rows = rows[usable[rows]]
    values = data.values[rows]
    columns = np.flatnonzero(present.any(axis=0, where=usable[:, None]))
    grid = step if isinstance(step, Grid) else make_grid(data.times[columns], step)
    steps = grid.steps_of(data.times[columns])

    rank = np.lexsort((bits.sum(axis=0)[columns], np.fmax.reduce(values, axis=0)[columns], steps))
    columns, steps = columns[rank], steps[rank]
    series = pd.factorize(series_of(data, trajectory)[columns])[0]
    layout = lay_out(values.take(columns, axis=1), series, steps, series.max() + 1)
    genes, observed = data.genes[usable], observed[usable]
    batches = 0 if data.batches is None else len(set(data.batches[columns]))
    return Problem(layout, grid, genes, np.argsort(rows), columns, observed, dropped, batches)
