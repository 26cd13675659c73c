"""The hidden states of data under a model: smoothed, filtered and predicted."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

import sigssm._core.ssm as core
from sigssm.arrays import Floats, Integers
from sigssm.data.checks import check_type
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError
from sigssm.ssm.layout import lay_out, series_of
from sigssm.ssm.parameters import Parameters

_OVERFLOW = "The model overflows on this data. Are their scales alike?"


class Gaussians(NamedTuple):
    mean: Floats  # ... x k
    cov: Floats  # ... x k x k


class States:
    """Runs the smoother once. Its methods take a series and a time for each estimate wanted."""

    def __init__(self, model: Parameters, data: TimeCourse) -> None:
        check_type(data)
        self.model = model
        self.data = data if data.genes.equals(model.genes) else data.subset(model.genes)
        self.series = series_of(data, model.options.trajectory)
        self.held = ~np.isnan(self.data.values).all(axis=0)
        if not self.held.any():
            raise InputError("The data has no value for any of the model's genes.")
        self._layout = lay_out(
            self.data.values[:, self.held],
            self.series[self.held],
            model.grid.steps_of(data.times[self.held]),
            self.series.max() + 1,
        )
        precision = np.linalg.inv(model.initial_cov)
        try:
            loglik, paths = core.apply(self._layout, model, precision)
        except FloatingPointError:
            raise InputError(_OVERFLOW) from None
        used = len(np.unique(self._layout.series_of))
        self.loglik = float(loglik + used * np.linalg.slogdet(precision)[1] / 2)
        self._smoothed, self._partial = Gaussians(*paths[:2]), Gaussians(*paths[2:])

    @cached_property
    def _sampled(self) -> np.ndarray:
        """Series x steps: whether a sample sits there."""
        sampled = np.zeros((self._layout.series, self._layout.steps), bool)
        sampled[self._layout.series_of, self._layout.step_of] = True
        return sampled

    def nearest_steps(self, times: Floats) -> Integers:
        return np.rint(self.model.grid.position(times)).clip(0).astype(int)

    def smoothed(self, series: Integers, times: Floats, bridge: bool = False) -> Gaussians:
        """Given the whole series. Away from its samples the states are taken to be a random walk
        through their estimates: at the samples or, with `bridge`, at every step up to the last.
        A series without values has only the model's prediction."""
        k, grid = self.model.k, self.model.grid
        mean, cov = np.empty((len(times), k)), np.empty((len(times), k, k))
        position = grid.position(times)
        at_sample = np.isin(times, self.data.times[self.held])
        position[at_sample] = np.rint(position[at_sample])
        for each in np.unique(series):
            knots, own = np.flatnonzero(self._sampled[each]), series == each
            if len(knots) == 0:
                mean[own], cov[own] = self.predicted(series[own], self.nearest_steps(times[own]))
                continue
            knots = np.arange(knots[-1] + 1) if bridge else knots
            index = np.interp(position[own], knots, np.arange(len(knots)))
            before, after = knots[np.floor(index).astype(int)], knots[np.ceil(index).astype(int)]
            share = index % 1
            outside = np.abs(position[own] - np.clip(position[own], knots[0], knots[-1]))
            wander = share * (1 - share) * (after - before) + outside
            for out, path in zip((mean, cov), self._smoothed, strict=True):
                change = path[each, after] - path[each, before]
                out[own] = path[each, before] + np.einsum("n,n...->n...", share, change)
            cov[own] += wander[:, None, None] * np.eye(k)
        return Gaussians(mean, cov)

    def predicted(self, series: Integers, steps: Integers) -> Gaussians:
        """Given the series' samples on earlier steps."""
        return self._filter(series, steps)[0]

    def filtered(self, series: Integers, steps: Integers) -> Gaussians:
        """Given the series' samples up to and on the step."""
        return self._filter(series, steps)[1]

    def innovations(self) -> Floats:
        """Series x steps x k: the expected v_t that leads to each step after the first, and 0
        beyond a series' last sample."""
        path = self._smoothed.mean
        reached = np.logical_or.accumulate(self._sampled[:, :0:-1], axis=1)[:, ::-1, None]
        return reached * (path[:, 1:] - np.einsum("kl,stl->stk", self.model.F, path[:, :-1]))

    def _filter(self, series: Integers, steps: Integers) -> tuple[Gaussians, Gaussians]:
        paths, size = (*self._smoothed, *self._partial), max(steps.max() + 1, self._layout.steps)
        try:
            moments = [
                part[series, steps] for part in core.filter(self._layout, self.model, paths, size)
            ]
        except FloatingPointError:
            raise InputError(_OVERFLOW) from None
        return Gaussians(*moments[:2]), Gaussians(*moments[2:])
