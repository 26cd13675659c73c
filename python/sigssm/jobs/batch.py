"""What an analysis hands to the scheduler."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sigssm.arrays import Integers


class Monitor:
    """Two counters shared with running C code (ssm_monitor in base/jobs.h)."""

    def __init__(self) -> None:
        self.counters = np.zeros(2, np.int64)

    @property
    def done(self) -> int:
        return int(self.counters[0])

    def cancel(self) -> None:
        self.counters[1] = 1


class Batch(Protocol):
    """Numbered, independent jobs, with all that they need. It can be sent to another process.

    A job's result depends only on the batch and the job's number, so the same bits come back
    however the jobs are split, ordered or placed.
    """

    def __len__(self) -> int: ...

    def run(self, jobs: Integers, threads: int, monitor: Monitor) -> NDArray[Any]:
        """Run the given jobs here, and return an array of plain numbers with a row for each."""
        ...
