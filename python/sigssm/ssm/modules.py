"""Describing modules: their genes, and what their activity follows."""

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import whole_number
from sigssm.ssm.layout import series_of
from sigssm.ssm.parameters import Parameters
from sigssm.ssm.states import States

BATCH_SHARE = 1 / 3  # a module with more replicate variance than this may be a batch
LEAST_CYCLE_TIMES = 6  # a sinusoid has four parameters
CYCLE_SHARE = 0.6  # of the variance over time that a sinusoid must explain
ALTERNATING = -0.5  # correlation between neighbouring times


def top_genes(model: Parameters, top: int | None) -> pd.DataFrame:
    top = None if top is None else whole_number("top", top, 1)
    parts = []
    for module, weights in zip(model.module_names, model.D, strict=True):
        for sign in (1, -1):
            rows = np.argsort(-sign * weights, kind="stable")[:top]
            rows = rows[sign * weights[rows] > 0]
            part = {
                "module": module,
                "sign": "+" if sign > 0 else "-",
                "rank": np.arange(len(rows)) + 1,
            }
            parts.append(pd.DataFrame(part | {"gene": model.genes[rows], "weight": weights[rows]}))
    return pd.concat(parts, ignore_index=True)


def activity_table(model: Parameters, data: TimeCourse) -> pd.DataFrame:
    """A row a module and sample with values: the design, the smoothed `activity` and its `sd`."""
    states = States(model, data)
    mean, cov = states.smoothed(states.series[states.held], data.times[states.held])
    table = model.module_names.to_frame(index=False).merge(data.samples[states.held], how="cross")
    return table.assign(activity=mean.T.ravel(), sd=np.sqrt(np.einsum("nkk->kn", cov)).ravel())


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

    distinct, time_of = np.unique(times, return_inverse=True)
    cell_of = data.samples[states.held].groupby(["condition", "time"]).ngroup().to_numpy()
    by_time = _explained(activity, _indicators(cell_of))
    replicate_of = series_of(data, "replicate")[states.held]
    by_both = _explained(activity, np.hstack([_indicators(cell_of), _indicators(replicate_of)]))
    course = np.linalg.lstsq(_indicators(time_of), activity)[0]
    course -= course.mean(axis=0)

    table = pd.DataFrame(index=model.module_names)
    table["variance"] = signal / (signal.sum() + noise)
    table["time"], table["replicate"] = by_time, np.maximum(by_both - by_time, 0).round(12)
    table["period"] = _periods(distinct, course)
    neighbours = (course[1:] * course[:-1]).sum(axis=0)
    alternates = (neighbours < ALTERNATING * np.square(course).sum(axis=0)) & (
        len(distinct) >= LEAST_CYCLE_TIMES
    )
    table["warning"] = np.select(
        [table["replicate"] > BATCH_SHARE, alternates],
        ["differs between replicates, like a batch", "alternates from sample to sample"],
        "",
    )
    return table


def _indicators(group_of: Integers) -> Floats:
    return np.equal.outer(group_of, np.unique(group_of)).astype(float)


def _explained(centred: Floats, design: Floats) -> Floats:
    """The share of each column's sum of squares that a regression explains."""
    fitted = design @ np.linalg.lstsq(design, centred)[0]
    total = np.maximum(np.square(centred).sum(axis=0), np.finfo(float).tiny)
    return np.square(fitted).sum(axis=0) / total


def _periods(times: Floats, course: Floats) -> Floats:
    """The period of each column's best sinusoid; inf unless it fits well and completes a cycle."""
    if len(times) < LEAST_CYCLE_TIMES:
        return np.full(course.shape[1], np.inf)
    span = times[-1] - times[0]
    cycles = np.geomspace(0.5, span / (2 * np.median(np.diff(times))), 200)
    phases = 2 * np.pi * np.outer(cycles, times - times[0]) / span
    waves = np.stack([np.ones_like(phases), np.cos(phases), np.sin(phases)], axis=-1)
    shares = np.array([_explained(course, wave) for wave in waves])
    best = cycles[shares.argmax(axis=0)]
    return np.where((shares.max(axis=0) > CYCLE_SHARE) & (best > 0.8), span / best, np.inf)
