"""From a TimeCourse to what the sampler reads: ordered series, in units of each gene's noise."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.linear import indicators, regress
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError

LEAST_TRANSITIONS = 10  # beyond one for each covariate
MANY_GENES, ENOUGH_GENES = 20, 300  # to judge what all genes share
COMMON_NOISE = 3  # times the variance that chance gives the median change
MOST_SAMPLES = 5000
POWERS = (1, 0.5, 0)  # 0 is the logarithm
RELUCTANCE = 0.005  # to leave the data's own scale, in log-likelihood per value


@dataclass(frozen=True, eq=False)
class Series:
    """The usable genes and samples, in order of condition, replicate and time."""

    genes: pd.Index
    dropped: dict[str, str]
    values: Floats  # genes x samples, less the covariates' part and the mean first value; or NaN
    power: float  # to which the data was raised
    common_noise: bool  # whether the mean over genes is a covariate
    unit: Floats  # of each gene's values, on the data's scale
    covariates: Floats  # covariates x samples: a constant, then the standardised others and batches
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

    def shared_variance(self) -> float:
        """The share of the first two principal components; 0 if there are few genes."""
        if len(self.genes) < MANY_GENES:
            return 0
        rows = self.values[:: math.ceil(len(self.genes) / ENOUGH_GENES)]
        scores = (rows - np.nanmean(rows, axis=1)[:, None]) / np.nanstd(rows, axis=1)[:, None]
        variances = np.linalg.svdvals(np.nan_to_num(scores)) ** 2
        return float(variances[:2].sum() / variances.sum())


def lay_out(data: TimeCourse, covariates: Floats) -> Series:
    """`covariates` has a row for each of the data's samples."""
    design = data.samples[~np.isnan(data.values).all(axis=0)]
    design = design.sort_values(["condition", "replicate", "time"])
    order = design.index.to_numpy()
    if len(order) > MOST_SAMPLES:
        raise InputError(
            f"A direct network is limited to {MOST_SAMPLES:,} samples, and there are "
            f"{len(order):,}. Use fewer replicates or times."
        )
    series = design.groupby(["condition", "replicate"]).ngroup().to_numpy()
    terms = covariates[order]
    if data.batches is not None and len(order):
        terms = np.hstack([terms, indicators(design["batch"])[:, 1:]])
    values = data.values[:, order]

    needed = LEAST_TRANSITIONS + terms.shape[1]
    firsts = np.flatnonzero(np.diff(series, prepend=-1))
    if (found := len(order) - len(firsts)) < needed:
        raise InputError(
            f"There are too few transitions to learn a direct network from: {found}, where "
            f"{needed} are needed. A transition is a step from one sample of a replicate to its "
            "next. Add times or replicates, or use the network between modules."
        )
    seen = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=int)
    reasons = np.full(len(values), "", object)
    reasons[regress(values, terms).rss == 0] = "explained by the batches or covariates"
    reasons[regress(values, terms[:, :0]).rss == 0] = "constant"
    reasons[(seen - 1).clip(0).sum(axis=1) < needed] = "too few transitions"
    kept = reasons == ""
    if kept.sum() < 2:
        raise InputError(
            f"A network needs two genes that vary and have values for {needed} transitions (steps "
            f"from one sample of a replicate to its next), but the data has {kept.sum()}."
        )

    within = np.diff(series) == 0
    power = _steadiest_power(values[kept], within)
    scaled, slope = _raised(values[kept], power)
    rest = scaled - regress(scaled, terms).fitted
    common = _common_noise(rest, within)
    if common is not None:
        terms = np.column_stack([terms, common])
        rest = scaled - regress(scaled, terms).fitted
    noise = _noise(rest, within)
    rest -= pd.DataFrame(rest.T).groupby(series).first().mean().to_numpy()[:, None]
    terms = terms[:, np.ptp(terms, axis=0) > 0]
    return Series(
        genes=data.genes[kept],
        dropped=dict(zip(data.genes[~kept], reasons[~kept], strict=True)),
        values=frozen(rest / noise[:, None]),
        power=power,
        common_noise=common is not None,
        unit=noise / slope,
        covariates=frozen([np.ones(len(order)), *((terms - terms.mean(0)) / terms.std(0)).T]),
        times=data.times[order],
        series=series,
        conditions=pd.factorize(design["condition"])[0],
    )


def _noise(values: Floats, within: Any) -> Floats:
    """Each gene's noise SD, judged from the changes between neighbouring samples."""
    changes = np.abs(np.diff(values)[:, within])
    mean = np.nansum(changes, axis=1) / np.isfinite(changes).sum(axis=1).clip(1)
    spread = np.nanstd(values, axis=1)
    return np.where(mean > 0, np.maximum(mean * np.sqrt(np.pi) / 2, 1e-3 * spread), spread)


def _common_noise(values: Floats, within: Any) -> Floats | None:
    """The genes' mean at each sample, if they move as one far more than chance allows."""
    scores = values / _noise(values, within)[:, None]
    if len(scores) < MANY_GENES:
        return None
    changes = pd.DataFrame(np.diff(scores)[:, within]).median().to_numpy()
    if not np.nanmean(changes**2) > COMMON_NOISE * np.pi / len(scores):
        return None
    return np.asarray(pd.DataFrame(scores).mean().fillna(0))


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
    if np.nanmin(values) < 0:
        return 1

    def cost(power: float) -> float:
        scaled, slope = _raised(values, power)
        return float(np.log(_noise(scaled, within) / slope).mean()) + RELUCTANCE * (power != 1)

    return min(POWERS, key=cost)
