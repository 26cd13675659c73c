"""Fitting pairs of conditions again with their labels shuffled, as one batch of jobs."""

from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import sigssm._core.ssm as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.ssm import shuffles
from sigssm.ssm.batch import single_job
from sigssm.ssm.contrasts import Factors, Pair, contrast
from sigssm.ssm.layout import LEAST_VALUES, lay_out, series_of
from sigssm.ssm.model import Model
from sigssm.ssm.options import Options

SHUFFLE_TOL = 1e-2  # a network settles long before its objective does


@dataclass(frozen=True, eq=False)
class Design:
    """Where a condition's samples sit, and how it is fitted."""

    series_of: Integers
    step_of: Integers
    options: Options


@dataclass(frozen=True, eq=False)
class ShuffledFits:
    """A job fits two conditions' designs to shuffled samples. Its row is `Contrast.summary`."""

    values: Floats  # genes x the samples of all conditions
    designs: tuple[Design, ...]
    conditions: Integers  # jobs x 2
    columns: tuple[Integers, ...]  # for each job, the samples that fill its two designs in turn
    k: int
    g: float | None
    top: int

    def __len__(self) -> int:
        return len(self.columns)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> Floats:
        def job(number: int) -> tuple[float, float, float]:
            if monitor.counters[1]:
                raise KeyboardInterrupt
            designs = [self.designs[each] for each in self.conditions[number]]
            columns = np.split(self.columns[number], [len(designs[0].step_of)])
            first, second = map(self._fit, designs, columns)
            monitor.counters[0] += 1
            return contrast(first, second, self.top).summary()

        # The fits, which take most of the time, release the GIL.
        with ThreadPoolExecutor(threads) as pool:
            return np.array(list(pool.map(job, numbers)), float).reshape(-1, 3)

    def _fit(self, design: Design, columns: Integers) -> Factors:
        values = self.values.take(columns, axis=1)
        varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
        usable = varies & (np.isfinite(values).sum(axis=1) >= LEAST_VALUES)
        whitened, F = np.zeros((len(values), self.k)), np.zeros((self.k, self.k))
        if usable.sum() > self.k:
            series = int(design.series_of.max()) + 1
            layout = lay_out(values[usable], design.series_of, design.step_of, series)
            job = single_job(self.k, self.g)
            result, fitted = core.fit_one(layout, design.options, job, 1, jobs.Monitor())
            if np.isfinite(result["objective"]):
                whitened[usable], F = fitted["H"] / np.sqrt(fitted["r"])[:, None], fitted["F"]
        return _psi_factors(whitened, F)


def _psi_factors(whitened: Floats, F: Floats) -> Factors:
    """In any basis of the states, Psi = W F (W'W)^-1 W' with W = R^-1/2 H.

    The second factor is made orthonormal, which lets the search for edges prune by norms.
    """
    strength, axes = np.linalg.eigh(np.einsum("ik,il->kl", whitened, whitened))
    loaded = strength > 1e-12 * strength[-1]
    root = axes[:, loaded] / np.sqrt(strength[loaded])
    return np.einsum("ik,kl->il", whitened, F @ root), np.einsum("ik,kl->il", whitened, root)


def shuffled_contrasts(
    parts: dict[str, TimeCourse],
    models: dict[str, Model],
    pairs: list[Pair],
    top: int,
    count: int,
    seed: int,
    threads: int | None,
    executor: Executor | None,
) -> list[Floats | str]:
    """For each pair, why there are no shuffles or else a row for each: `Contrast.summary`, and the
    scatter within its two groups as a multiple of that within the two conditions."""
    names = list(parts)
    samples = pd.concat([part.samples.assign(condition=name) for name, part in parts.items()])
    samples = samples.reset_index(drop=True).dropna(axis=1)  # batches count if all have them
    values, model = np.hstack([part.values for part in parts.values()]), models[names[0]]
    scatters: list[Floats | str] = []  # for each pair: one a shuffle, or why there is none
    conditions, columns = [], []
    for pair in pairs:
        design = pd.concat([samples[samples["condition"] == name] for name in pair])
        orders = shuffles.draw(design, count, seed) if count else "none were asked for"
        if isinstance(orders, str):
            scatters.append(orders)
            continue
        scatters.append(shuffles.scatter(values[:, design.index], design, orders, model.k))
        columns += list(design.index.to_numpy()[orders])
        conditions += [[names.index(name) for name in pair]] * len(orders)

    designs = tuple(
        Design(
            series_of(parts[name], model.options.trajectory),
            model.grid.steps_of(parts[name].times),
            replace(model.options, tol=max(model.options.tol, SHUFFLE_TOL)),
        )
        for name, model in models.items()
    )
    batch = ShuffledFits(
        values, designs, np.array(conditions), tuple(columns), model.k, model.g, top
    )
    rows = iter(jobs.run(batch, label="Shuffling labels", threads=threads, executor=executor))
    return [
        pair if isinstance(pair, str) else np.array([[*next(rows), scatter] for scatter in pair])
        for pair in scatters
    ]
