"""Running a batch of independent jobs: the one way in which analyses use several cores."""

from sigssm.jobs.batch import Batch, Monitor
from sigssm.jobs.scheduler import run
from sigssm.jobs.threads import thread_count
from sigssm.jobs.watching import reporting, watched

__all__ = ["Batch", "Monitor", "reporting", "run", "thread_count", "watched"]
