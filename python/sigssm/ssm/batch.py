"""The fits of one data set as a batch of jobs: restarts and folds, for each candidate k and g."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import sigssm._core.ssm as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.ssm.layout import Layout
from sigssm.ssm.options import Options

FOLDS = 5  # each hides a tenth of the cells
NO_FOLD = -1


class Candidate(NamedTuple):
    k: int
    g: float | None


def single_job(k: int, g: float | None) -> NDArray[Any]:
    """For core.fit_one: the first restart, on all the cells."""
    return np.array([(np.nan if g is None else g, k, NO_FOLD, 0)], core.FIT_JOB)


@dataclass(frozen=True, eq=False)
class Fits:
    """Each candidate has FOLDS folds and then its restarts. Results are core.FIT_RESULT rows."""

    layout: Layout
    options: Options
    candidates: tuple[Candidate, ...]

    def __len__(self) -> int:
        return len(self.candidates) * self._jobs_each

    @property
    def _jobs_each(self) -> int:
        return FOLDS + self.options.restarts

    def folds(self, candidate: Candidate) -> Integers:
        return self.candidates.index(candidate) * self._jobs_each + np.arange(FOLDS)

    def restarts(self, candidate: Candidate) -> Integers:
        return self.folds(candidate)[-1] + 1 + np.arange(self.options.restarts)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        return core.fit_many(self.layout, self.options, self._specify(numbers), threads, monitor)

    def in_full(self, number: int, threads: int | None) -> tuple[Any, dict[str, Floats]]:
        """One job's result with its parameters. Running it again costs less than keeping all."""
        job, count = self._specify(np.array([number])), jobs.thread_count(threads)
        return jobs.watched(
            lambda monitor: core.fit_one(self.layout, self.options, job, count, monitor), "Fitting"
        )

    def _specify(self, numbers: Integers) -> NDArray[Any]:
        candidate, own = np.divmod(numbers, self._jobs_each)
        table = np.zeros(len(numbers), core.FIT_JOB)
        table["k"], table["g"] = np.array(self.candidates, float)[candidate].T  # None is NaN
        table["fold"] = np.where(own < FOLDS, own, NO_FOLD)
        table["restart"] = np.maximum(own - FOLDS, 0)
        return table
