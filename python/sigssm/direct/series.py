"""From a TimeCourse to what the sampler reads: ordered series, in units of each gene's noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError

LEAST_TRANSITIONS = 10  # beyond one for each covariate
POWERS = (1, 0.5, 0)  # 0 is the logarithm


@dataclass(frozen=True, eq=False)
class Series:
    """The usable genes and samples, in order of condition, replicate and time."""

    genes: pd.Index
    dropped: dict[str, str]
    values: Floats  # genes x samples, less the covariates' part; NaN where missing
    power: float  # to which the data was raised
    unit: Floats  # of each gene's values, on the data's scale
    covariates: Floats  # covariates x samples: orthogonal, and the first is constant
    times: Floats
    series: Integers
    conditions: Integers

    @cached_property
    def starts(self) -> Any:
        """Whether each sample is the first of its series."""
        return np.diff(self.series, prepend=-1) != 0

    @cached_property
    def before(self) -> Integers:
        """The previous sample in the series; a first sample stands for its own."""
        return np.arange(len(self.times)) - ~self.starts

    @cached_property
    def step(self) -> float:
        """The median time between samples."""
        return float(np.median(np.diff(self.times)[~self.starts[1:]]))

    @cached_property
    def gaps(self) -> Floats:
        """The steps since the previous sample; 1 where there is none."""
        return np.where(self.starts, 1, (self.times - self.times[self.before]) / self.step)


def lay_out(data: TimeCourse, covariates: Floats) -> Series:
    """`covariates` has a row for each, and a column for each of the data's samples."""
    design = data.samples[~np.isnan(data.values).all(axis=0)]
    design = design.sort_values(["condition", "replicate", "time"])
    order = design.index.to_numpy()
    series = design.groupby(["condition", "replicate"]).ngroup().to_numpy()
    batches = [design["batch"] == name for name in np.unique(design.get("batch", []))]
    basis = _orthogonal(np.vstack([np.ones(len(order)), *batches, covariates[:, order]]))
    values = data.values[:, order]

    needed = LEAST_TRANSITIONS + len(basis[1:])
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    if (found := len(order) - len(firsts)) < needed:
        raise InputError(
            f"There are too few transitions to learn a direct network from: {found}, where "
            f"{needed} are needed. A transition is a step from one sample of a replicate to its "
            "next. Add times or replicates, or use the network between modules."
        )
    seen = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=int)
    reasons = np.full(len(values), "", object)
    reasons[_flat(values, values)] = "constant"
    reasons[(seen - 1).clip(0).sum(axis=1) < needed] = "too few transitions"
    kept = np.flatnonzero(reasons == "")

    within = np.diff(series) == 0
    power = _steadiest_power(values[kept], within)
    scaled, slope = _raised(values[kept], power)
    rest = _less(scaled, basis)
    explained = _flat(rest, scaled)
    reasons[kept[explained]] = "explained by the batches or covariates"
    rest, slope = rest[~explained], slope[~explained]
    if len(rest) < 2:
        raise InputError(
            f"A network needs two genes that vary and have values for {needed} transitions (steps "
            f"from one sample of a replicate to its next), but the data has {len(rest)}."
        )
    noise = _noise(rest, within)
    return Series(
        genes=data.genes[reasons == ""],
        dropped=dict(zip(data.genes[reasons != ""], reasons[reasons != ""], strict=True)),
        values=frozen(rest / noise[:, None]),
        power=power,
        unit=noise / slope,
        covariates=frozen(basis),
        times=data.times[order],
        series=series,
        conditions=pd.factorize(design["condition"])[0],
    )


def _flat(values: Floats, reference: Floats) -> Any:
    span = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    return span <= 1e-10 * np.fmax.reduce(np.abs(reference), axis=1)


def _orthogonal(rows: Floats) -> Floats:
    """Rows of mean square 1 that span the same space (Gram-Schmidt: LAPACK may use threads)."""
    basis = []
    for row in rows:
        rest = row
        for unit in basis:
            rest = rest - np.mean(rest * unit) * unit
        if np.sum(rest**2) > 1e-12 * np.sum(row**2):
            basis.append(rest / np.sqrt(np.mean(rest**2)))
    return np.reshape(basis, (len(basis), rows.shape[1]))


def _less(values: Floats, basis: Floats) -> Floats:
    """Each row less its regression on the basis, over the samples that it has."""
    seen = (~np.isnan(values)).astype(float)
    gram = np.einsum("gt,at,bt->gab", seen, basis, basis) + 1e-11 * np.eye(len(basis))
    products = np.einsum("gt,at->ga", np.nan_to_num(values), basis)
    return values - np.einsum("ga,at->gt", np.linalg.solve(gram, products[..., None])[..., 0], basis)


def _noise(values: Floats, within: Any) -> Floats:
    """Each gene's noise SD, judged from the changes between neighbouring samples."""
    changes = np.abs(np.diff(values)[:, within])
    mean = np.nansum(changes, axis=1) / np.isfinite(changes).sum(axis=1).clip(1)
    spread = np.nanstd(values, axis=1)
    return np.where(mean > 0, np.maximum(mean * np.sqrt(np.pi) / 2, 1e-3 * spread), spread)


def _raised(values: Floats, power: float) -> tuple[Floats, Floats]:
    """The values to a power, and the geometric mean of that map's slope for each gene."""
    if power == 1:
        return values, np.ones(len(values))
    lifted = values + 0.01 * np.nanmean(values, axis=1, keepdims=True)  # clear of zero
    logs = np.log(lifted)
    slope = np.exp((power - 1) * np.nanmean(logs, axis=1))
    return (lifted**power / power if power else logs), slope


def _steadiest_power(values: Floats, within: Any) -> float:
    """The power under which the noise depends least on the level, by Box and Cox's criterion."""
    if len(values) == 0 or np.nanmin(values) < 0:
        return 1

    def cost(power: float) -> float:
        scaled, slope = _raised(values, power)
        return float(np.log(_noise(scaled, within) / slope).mean()) + 0.005 * (power != 1)

    return min(POWERS, key=cost)
