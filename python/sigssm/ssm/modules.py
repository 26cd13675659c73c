"""Describing modules: their genes, and what their activity follows."""

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.linear import indicators
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import whole_number
from sigssm.ssm.estimates import expected_values
from sigssm.ssm.parameters import Parameters
from sigssm.ssm.states import States

BATCH_SHARE = 1 / 3  # a module with more replicate variance than this may be a batch
# Series that wander apart get different means by chance, so a batch must also be this many times
# the modules' share of wandering: the variance that neither time nor replicate explains.
BEYOND_WANDERING = 2
LEAST_CYCLE_TIMES = 8  # twice a sinusoid's parameters
LEAST_ALTERNATING_TIMES = 6
CYCLE_SHARE = 0.6  # of the variance over time that a sinusoid must explain
ALTERNATING = -0.5  # correlation between neighbouring times


def top_genes(model: Parameters, top: int | None) -> pd.DataFrame:
    top = None if top is None else whole_number("top", top, 1)
    signed = np.stack([model.D, -model.D], axis=1)  # modules x signs x genes
    order = np.argsort(-signed, axis=2, kind="stable")[:, :, :top]
    module, side, rank = np.nonzero(np.take_along_axis(signed, order, axis=2) > 0)
    rows = order[module, side, rank]
    columns = {"module": module + 1, "sign": np.where(side, "-", "+"), "rank": rank + 1}
    return pd.DataFrame(columns | {"gene": model.genes[rows], "weight": model.D[module, rows]})


def activity_table(model: Parameters, data: TimeCourse) -> pd.DataFrame:
    """A row a module and sample with values: the design, the smoothed `activity` and its `sd`."""
    states = States(model, data)
    mean, cov = states.smoothed(states.series[states.held], data.times[states.held])
    table = model.module_names.to_frame(index=False).merge(data.samples[states.held], how="cross")
    return table.assign(activity=mean.T.ravel(), sd=np.sqrt(np.einsum("nkk->kn", cov)).ravel())


def residuals(model: Parameters, data: TimeCourse) -> Floats:
    """The model's genes x samples: the values less their smoothed estimates; NaN where missing."""
    states = States(model, data)
    held, activity = states.held, np.zeros((len(data.times), model.k))
    activity[held] = states.smoothed(states.series[held], data.times[held]).mean
    return states.data.values - expected_values(model, activity)


def sample_noise(model: Parameters, data: TimeCourse) -> Floats:
    """Each sample's root mean square residual, in noise SDs; NaN if it has no values."""
    squares = np.square(residuals(model, data)) / model.r[:, None]
    return np.sqrt(pd.DataFrame(squares).mean().to_numpy())


def gene_table(model: Parameters, data: TimeCourse) -> pd.DataFrame:
    """A row a gene: the `module` that moves it most, its `sign`, `rank` and `weight` there, and the
    share of its variance that the model has `explained`."""
    spread = activity_table(model, data).groupby("module")["activity"].std(ddof=0).to_numpy()
    module, rows = (np.abs(model.H) * spread).argmax(axis=1), np.arange(len(model.genes))
    weight = model.D[module, rows]
    below = model.D.argsort(axis=1, kind="stable").argsort(axis=1)[module, rows]
    errors = pd.DataFrame(np.square(residuals(model, data))).mean(axis=1)
    variances = pd.DataFrame(data.values[data.rows_of(model.genes)]).var(axis=1, ddof=0)
    columns = {
        "module": module + 1,
        "sign": np.where(weight > 0, "+", "-"),
        "rank": np.where(weight > 0, len(rows) - below, below + 1),
        "weight": weight,
        "explained": (1 - errors / variances).clip(lower=0).fillna(0).to_numpy(),
    }
    return pd.DataFrame(columns, model.genes)


def summary(model: Parameters, data: TimeCourse) -> pd.DataFrame:
    states = States(model, data)
    times, values = data.times[states.held], states.data.values[:, states.held]
    activity = states.smoothed(states.series[states.held], times).mean
    activity = activity - activity.mean(axis=0)

    # With genes weighted by 1 / r the modules are orthogonal, so their shares add up.
    present = ~np.isnan(values)
    filled = np.where(present, values, model.mean[:, None])
    residual = np.where(
        present,
        filled - filled.mean(axis=1, keepdims=True) - np.einsum("ik,nk->in", model.H, activity),
        0,
    )
    signal = model.strength * np.square(activity).sum(axis=0)
    noise = np.einsum("in,in,i->", residual, residual, 1 / model.r) / present.mean()

    conditions, distinct = data.conditions[states.held], np.unique(times)
    cells = indicators(conditions, times)
    series = indicators(conditions, data.replicates[states.held])
    by_time, by_both = _explained(activity, cells), _explained(activity, np.hstack([cells, series]))
    course = pd.DataFrame(activity).groupby(times).mean().to_numpy(copy=True)
    course -= course.mean(axis=0)

    table = pd.DataFrame(index=model.module_names)
    table["variance"] = signal / (signal.sum() + noise)
    table["time"], table["replicate"] = by_time, np.maximum(by_both - by_time, 0).round(12)
    table["period"] = np.where(by_time > 0.5, _periods(distinct, course), np.inf)
    neighbours = (course[1:] * course[:-1]).sum(axis=0)
    alternates = (neighbours < ALTERNATING * np.square(course).sum(axis=0)) & (
        len(distinct) >= LEAST_ALTERNATING_TIMES
    )
    wandering = (signal * (1 - by_both)).sum() / max(signal.sum(), np.finfo(float).tiny)
    table["warning"] = np.select(
        [table["replicate"] > max(BATCH_SHARE, BEYOND_WANDERING * wandering), alternates],
        ["differs between replicates, like a batch", "alternates from sample to sample"],
        "",
    )
    return table


def _explained(centred: Floats, design: Floats) -> Floats:
    """The share of each column's sum of squares that a regression explains."""
    fitted = design @ np.linalg.lstsq(design, centred)[0]
    total = np.maximum(np.square(centred).sum(axis=0), np.finfo(float).tiny)
    return np.square(fitted).sum(axis=0) / total


def _periods(times: Floats, course: Floats) -> Floats:
    """The period of each column's best sinusoid; inf unless it fits well and completes a cycle.

    Among uneven times some quick wave always fits, so a period must span two of the widest gap.
    """
    if len(times) < LEAST_CYCLE_TIMES:
        return np.full(course.shape[1], np.inf)
    span = times[-1] - times[0]
    cycles = np.geomspace(0.5, span / np.diff(times).max() / 2, 200)
    phases = 2 * np.pi * np.outer(cycles, times - times[0]) / span
    waves = np.stack([np.ones_like(phases), np.cos(phases), np.sin(phases)], axis=-1)
    shares = np.array([_explained(course, wave) for wave in waves])
    best = cycles[shares.argmax(axis=0)]
    # Noise gives a wave a share over s with chance (1 - s) ** ((n - 3) / 2); the search is worth
    # under 3n independent tries.
    beyond_chance = 1 - (0.05 / (3 * len(times))) ** (2 / (len(times) - 3))
    return np.where(
        (shares.max(axis=0) > max(CYCLE_SHARE, beyond_chance)) & (best > 0.9), span / best, np.inf
    )
