"""Resamples of a model or of its data, as batches of jobs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import sigssm._core.resampling as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.checks import check_type
from sigssm.data.linear import indicators, regress
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of, whole_number
from sigssm.ssm.estimates import expected_values, signal_variance
from sigssm.ssm.layout import Layout
from sigssm.ssm.model import Model
from sigssm.ssm.options import Options
from sigssm.ssm.states import States

LEAST_RESAMPLES, MOST_RESAMPLES = 10, 100_000
# A refit has moved as far as matters long before a fit would stop.
REFIT_TOL, REFIT_ITERATIONS = 1e-2, 200


@dataclass(frozen=True, eq=False)
class Design:
    """The fields of ssm_design in ssm/bootstrap.h."""

    layout: Layout
    batches: int
    batch_of: Integers


@dataclass(frozen=True, eq=False)
class Source:
    """What resamples are drawn from: the fields of ssm_bootstrap in ssm/bootstrap.h."""

    H: Floats
    r: Floats
    F: Floats
    mu: Floats
    own: Floats
    shared: Floats
    g: float | None
    prior_scale: float
    options: Options
    fitted: Design


@dataclass(frozen=True, eq=False)
class Dynamics:
    """A job refits a draw, and returns three k x k matrices."""

    source: Source
    count: int

    def __len__(self) -> int:
        return self.count

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        return core.dynamics(self.source, numbers.astype(np.int64), threads, monitor)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A job refits a draw, and returns each gene's squared errors on a draw of `case`."""

    source: Source
    case: Design
    count: int

    def __len__(self) -> int:
        return self.count

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        return core.predictions(self.source, self.case, numbers.astype(np.int64), threads, monitor)


@dataclass(frozen=True, eq=False)
class Permutations:
    """A job fits shuffled genes, and returns two histograms of Psi squared."""

    layout: Layout
    options: Options
    k: int
    g: float | None
    count: int

    def __len__(self) -> int:
        return self.count

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        numbers = numbers.astype(np.int64)
        return core.permute(self.layout, self.options, self.k, self.g, numbers, threads, monitor)


def matched(model: Model, data: TimeCourse, name: str = "data") -> tuple[TimeCourse, list[str]]:
    """The data's rows for the model's genes, empty for those that it lacks; and a note of them."""
    if not isinstance(model, Model):
        raise InputError(f"model must be a Model, not {type(model).__name__}: see sigssm.fit.")
    check_type(data, name)
    rows = data.genes.get_indexer(model.genes)
    absent = model.genes[rows < 0]
    lacks = (
        f"The {name} lacks {len(absent):,} of the model's {len(rows):,} genes: {some_of(absent)}."
    )
    if 2 * len(absent) > len(rows):
        raise InputError(
            f"{lacks} Its own are named like {some_of(data.genes[:3])}. "
            "Fit the model to genes that both have."
        )
    values = np.where(rows[:, None] < 0, np.nan, data.values[rows])
    if np.isnan(values).all():
        raise InputError(f"The {name} has no value for any of the model's genes.")
    return data.replace(values=values, genes=model.genes), [lacks] * (len(absent) > 0)


def resample_count(resamples: int) -> int:
    return whole_number("resamples", resamples, LEAST_RESAMPLES, MOST_RESAMPLES)


def refit_options(model: Model, seed: int) -> Options:
    return replace(model.options, tol=REFIT_TOL, max_iter=REFIT_ITERATIONS, seed=seed)


def design_of(layout: Layout, batches: Any = None) -> Design:
    """The layout's samples and gaps, and a label for each sample whose batch is to be centred."""
    gaps = replace(layout, values=layout.values * 0.0 + 0.0)  # adding 0 clears the signs
    batch_of = np.empty(0) if batches is None else pd.factorize(batches)[0]
    return Design(gaps, len(set(batch_of)), batch_of.astype(np.intc))


def source_of(
    model: Model, rows: Any, noise: Floats, fitted: Design, seed: int, shared: Floats | None = None
) -> Source:
    """The model's genes in the order `rows`, with r raised to `noise`. `shared` is the covariance
    of the part of the innovations that all series have in common."""
    shares, axes = np.linalg.eigh(np.zeros((model.k, model.k)) if shared is None else shared)
    shares = shares.clip(0, 1)
    scatter = np.eye(model.k) if model.state_scatter is None else model.state_scatter
    signal = signal_variance(model, scatter[None])[:, 0]
    return Source(
        H=model.H[rows],
        r=noise[rows],
        F=model.F,
        mu=model.initial_mean,
        own=axes * np.sqrt(1 - shares),
        shared=axes * np.sqrt(shares),
        g=model.g,
        prior_scale=max(float(np.median(noise / (signal + model.r))), 1e-6),
        options=refit_options(model, seed),
        fitted=fitted,
    )


def succeeded(rows: NDArray[Any]) -> NDArray[Any]:
    """The rows of the refits that did not fail."""
    finite = np.isfinite(rows).reshape(len(rows), -1).all(axis=1)
    if 2 * finite.sum() < len(rows):
        raise InputError(
            f"Only {finite.sum()} of {len(rows)} resamples could be refitted, so the model cannot "
            "be tested. Try a smaller k, or a coarser step."
        )
    return rows[finite]


def level_batches(model: Model, data: TimeCourse) -> TimeCourse:
    """The data with each batch's means moved to the model's, as resamples have them."""
    if data.batches is None:
        return data
    states = States(model, data)
    filled = np.full(data.values.shape, np.nan)
    smoothed = states.smoothed(states.series[states.held], data.times[states.held])
    filled[:, states.held] = expected_values(model, smoothed.mean)
    filled = np.where(np.isnan(data.values), filled, data.values)
    means = regress(filled, indicators(data.batches)).fitted
    return data.replace(values=data.values - means + model.mean[:, None])
