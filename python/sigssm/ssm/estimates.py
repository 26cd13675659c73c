"""Smoothed, predicted and imputed values of the genes, with intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, one_of
from sigssm.ssm.parameters import Parameters
from sigssm.ssm.states import Gaussians, States

PRIOR_DF = 4


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Estimate(TimeCourse):
    """A time course of estimated `values`, with their uncertainty and the states behind them.

    Attributes
    ----------
    sd, lower, upper : genes x samples
        The standard deviation, and the ends of the interval at `level`.
    states, state_sd : samples x k
        The modules' activity. Its uncertainty takes the model as known.
    state_cov : samples x k x k
    """

    sd: Floats
    lower: Floats
    upper: Floats
    level: float
    states: Floats
    state_cov: Floats

    @property
    def state_sd(self) -> Floats:
        return np.sqrt(np.einsum("nkk->nk", self.state_cov))

    def take(self, genes: Any = slice(None), samples: Any = slice(None)) -> "Estimate":
        """Some rows and columns, with their uncertainty; `subset` keeps it too."""
        cells = {name: getattr(self, name)[genes][:, samples] for name in ("sd", "lower", "upper")}
        states = {name: getattr(self, name)[samples] for name in ("states", "state_cov")}
        return _labelled(super().take(genes, samples), self.level, **cells, **states)

    def to_frame(self) -> pd.DataFrame:
        """A row a gene and sample: the design, `value`, `sd`, `lower` and `upper`."""
        table = self.genes.to_frame(index=False).merge(self.samples, how="cross")
        parts = {"value": self.values, "sd": self.sd, "lower": self.lower, "upper": self.upper}
        return table.assign(**{name: part.ravel() for name, part in parts.items()})


def smooth(
    model: Parameters, data: TimeCourse, times: ArrayLike | None, level: float, between: str
) -> Estimate:
    states = States(model, data)
    design, series = _design(states, times)
    if design.times.min() < data.times.min() or design.times.max() > data.times.max():
        raise InputError(
            f"times must be within the data's, {data.times.min():g} to {data.times.max():g}. "
            "Use predict for forecasts."
        )
    return _estimate(model, design, states.smoothed(series, design.times, _bridge(between)), level)


def predict(
    model: Parameters,
    data: TimeCourse,
    times: ArrayLike | None,
    level: float,
    allow_explosive: bool,
) -> Estimate:
    states = States(model, data)
    design, series = _design(states, times)
    if times is None:  # a sample without values need not be on the grid
        steps = states.nearest_steps(design.times)
    else:
        steps = model.grid.steps_of(design.times)
    if design.times.max() > data.times.max() and model.explosive and not allow_explosive:
        raise InputError(
            "F is explosive, so forecasts grow without bound. "
            "Give allow_explosive=True to see them."
        )
    return _estimate(model, design, states.predicted(series, steps), level, measured=True)


def impute(model: Parameters, data: TimeCourse, level: float, between: str) -> Estimate:
    states = States(model, data)
    smoothed = states.smoothed(states.series, data.times, _bridge(between))
    return _estimate(model, states.data, smoothed, level, measured=True, keep_values=True)


def expected_values(model: Parameters, states: Floats) -> Floats:
    """mean + H x, genes x samples."""
    return model.mean[:, None] + np.einsum("ik,kn->in", model.H, np.ascontiguousarray(states.T))


def signal_variance(model: Parameters, covariances: Floats) -> Floats:
    """The diagonal of H P H' for each sample's P, genes x samples."""
    H = model.H
    return np.stack(
        [np.einsum("ik,ik->i", np.einsum("ik,kl->il", H, P), H) for P in covariances], 1
    )


def unbiased_noise(model: Parameters, observed: Floats) -> tuple[Floats, Floats]:
    """r, allowing for the means and loadings fitted with it; and its degrees of freedom."""
    weight = observed + PRIOR_DF * model.options.prior
    df = np.maximum(weight - model.k - (model.batches or model.options.center), 1)
    return model.r * weight / df, df


def _bridge(between: str) -> bool:
    return one_of("between", between, ("linear", "bridge")) == "bridge"


def _design(states: States, times: ArrayLike | None) -> tuple[TimeCourse, Integers]:
    """The samples to estimate, and the series of each: the data's, or `times` in each replicate."""
    data = states.data
    if times is None:
        return data, states.series
    wanted = np.ravel(times)
    if len(wanted) == 0:
        raise InputError("times is empty. Give at least one time, or None for the data's own.")
    first = np.flatnonzero(~data.samples.duplicated(["condition", "replicate"]))
    like = np.repeat(first, len(wanted))
    design = data.replace(
        values=np.zeros((len(data.genes), len(like))),
        times=np.tile(wanted, len(first)),
        replicates=data.replicates[like],
        conditions=data.conditions[like],
        batches=None,
    )
    return design, states.series[like]


def _estimate(
    model: Parameters,
    design: TimeCourse,
    states: Gaussians,
    level: float,
    measured: bool = False,
    keep_values: bool = False,
) -> Estimate:
    from scipy.special import stdtrit

    level = number("level", level, 0.01, 1 - 1e-9)
    values = expected_values(model, states.mean)
    variance = signal_variance(model, states.cov)
    noise, df = model.r[:, None], np.full((len(values), 1), np.inf)
    if model.observed is not None and model.state_scatter is not None:
        # A gene's mean and loadings are a regression on the states, with that regression's error.
        center, observed = model.options.center, model.observed[:, None]
        noise, df = (part[:, None] for part in unbiased_noise(model, model.observed))
        second = states.cov + np.einsum("nk,nl->nkl", states.mean, states.mean)
        leverage = center + np.einsum("nkl,kl->n", second, np.linalg.inv(model.state_scatter))
        variance += noise * leverage / observed
    sd = np.sqrt(variance + measured * noise)
    if keep_values:
        missing = np.isnan(design.values)
        values, sd = np.where(missing, values, design.values), sd * missing
    distinct, which = np.unique(df, return_inverse=True)
    margin = stdtrit(distinct, (1 + level) / 2)[which] * sd

    cells = {"values": values, "sd": sd, "lower": values - margin, "upper": values + margin}
    return _labelled(design, level, **cells, states=states.mean, state_cov=states.cov)


def _labelled(design: TimeCourse, level: float, **arrays: Floats) -> Estimate:
    """An Estimate with the design's genes and samples, which are not checked again."""
    estimate = Estimate.__new__(Estimate)
    vars(estimate).update(vars(design), level=level)
    vars(estimate).update({name: frozen(array) for name, array in arrays.items()})
    return estimate
