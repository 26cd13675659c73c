"""What may drive a target: views of each regulator, and shifts from outside the network."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sigssm.arrays import Floats, Integers
from sigssm.direct.series import Series

MOST_SHIFT_TIMES = 24


class Timing(NamedTuple):
    """How a regulator's samples make up its activity over the gap between two of them."""

    denoised: bool
    late: float  # the share of the sample that ends the gap
    memory: float  # what is left after one step of earlier samples, as in a protein


class View(NamedTuple):
    timing: Timing
    midpoint: float | None  # of a sigmoid response, within the regulator's range; None is linear


TIMINGS = (Timing(False, 0, 0), Timing(True, 0, 0), Timing(True, 0, 0.3), Timing(True, 0.25, 0.3))
MIDPOINTS = (None, 0.25, 0.5, 0.75)
STEEPNESS = 10


def activity(series: Series, levels: Floats, timing: Timing) -> Floats:
    """Regulators x samples, from their levels at the samples."""
    past, fade = levels.copy(), timing.memory**series.gaps
    if timing.memory:
        for t in np.flatnonzero(~series.starts):
            past[:, t] += fade[t] * (past[:, t - 1] - past[:, t])
    return timing.late * levels + (1 - timing.late) * past[:, series.before]


def response(active: Floats, midpoint: float | None) -> tuple[Floats, Floats]:
    """A centred response with the activity's variance, and its slope on the activity."""
    centred = active - active.mean(axis=1, keepdims=True)
    if midpoint is None:
        return centred, np.ones(len(active))
    width = np.ptp(active, axis=1, keepdims=True).clip(1e-9)
    place = (active - active.min(axis=1, keepdims=True)) / width
    curve = np.tanh(STEEPNESS / 2 * (place - midpoint))
    curve -= curve.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1).clip(1e-9)
    curve *= (spread / curve.std(axis=1).clip(1e-9))[:, None]
    return curve, np.mean(curve * centred, axis=1) / spread**2


class Shifts(NamedTuple):
    """Candidate inputs that are on throughout a window, in one series or in a whole condition."""

    inputs: sparse.csr_array  # shifts x samples: the share of each gap that lies in the window
    kind: Integers  # shifts with one window and one reach are of a kind
    windows: Floats  # kinds x 2
    shared: Integers  # kinds: 1 if they reach all of a condition's replicates


def shifts(series: Series, perturbed: Sequence[tuple[float, float]]) -> Shifts:
    """Shifts in the given windows or, without any, up to and from each time; and lasting ones."""
    times = np.unique(series.times)
    inner = times[1 : -1 : max(1, math.ceil((len(times) - 2) / MOST_SHIFT_TIMES))]
    unknown = [(times[0], time) for time in inner] + [(time, times[-1]) for time in inner]
    whole = (times[0], times[-1])
    windows = [*dict.fromkeys([*(perturbed or unknown), whole])]
    reaches = [(series.series, np.arange(len(windows)))]
    if series.series.max() > series.conditions.max():
        reaches.append((series.conditions, len(windows) + np.arange(len(unknown) + 1)))
        windows += [*unknown, whole]

    bounds = np.array(windows, float)
    clipped = series.times.clip(bounds[:, :1], bounds[:, 1:])
    on = (clipped - clipped[:, series.before]) / (series.gaps * series.step)
    inputs, kind = [], []
    for groups, kinds in reaches:
        for group in np.unique(groups):
            samples = np.flatnonzero(groups == group)
            own = on[np.ix_(kinds, samples)]
            # One that is on in every gap of the data is the constant, which is a covariate.
            alone = series.starts[groups != group].all()
            constant = alone & (own == ~series.starts[samples]).all(axis=1)
            useful = own.any(axis=1) & ~constant
            row, column = np.nonzero(own := own[useful])
            cells = own[row, column], (row, samples[column])
            inputs.append(sparse.csr_array(cells, (len(own), len(groups))))
            kind.append(kinds[useful])
    shared = (np.arange(len(bounds)) > reaches[0][1][-1]).astype(int)
    return Shifts(sparse.vstack(inputs, "csr"), np.concatenate(kind), bounds, shared)
