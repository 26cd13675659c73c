"""An array task: one share of every batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Integers
from sigssm.jobs.batch import Batch, Finished, fingerprint


class ShareFinished(BaseException):
    """Ends an array task's analysis, which cannot go on without the other tasks' results."""


@dataclass
class Task:
    """Task `index` of `count`, from 1. It takes every count-th job, so that shares cost alike."""

    index: int
    count: int
    finished: dict[str, Finished] = field(default_factory=dict)  # by the batch's fingerprint

    def run(self, batch: Batch, run: Callable[[Integers], NDArray[Any]]) -> None:
        if len(jobs := np.arange(self.index - 1, len(batch), self.count)):
            self.finished[fingerprint(batch)] = Finished(jobs, run(jobs))
