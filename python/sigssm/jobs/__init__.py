"""Running a batch of independent jobs: the one way in which analyses use cores and clusters."""

from sigssm.jobs.batch import Batch, Monitor
from sigssm.jobs.scheduler import checkpoints, independently, run, unsplit
from sigssm.jobs.threads import thread_count
from sigssm.jobs.watching import reporting, watched

__all__ = [
    "Batch",
    "Monitor",
    "checkpoints",
    "independently",
    "reporting",
    "run",
    "thread_count",
    "unsplit",
    "watched",
]
