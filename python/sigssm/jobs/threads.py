"""How many threads to use."""

import math
import os
from pathlib import Path

from sigssm.errors import whole_number
from sigssm.launch import variable

MOST_THREADS = 1024

_FOR_PROCESS = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")
# Slurm, Grid Engine, PBS Pro, Torque and LSF.
_FOR_HOST = ("SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC")
_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def thread_count(threads: int | None, sharing: int = 1) -> int:
    """The count asked for or, by default, this process's part of the cores that it may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MOST_THREADS)
    cores = min(filter(None, [len(allowed_cores()), _quota(), *map(variable, _FOR_HOST)]))
    return min(filter(None, [max(cores // sharing, 1), *map(variable, _FOR_PROCESS)]))


def _quota() -> int | None:
    try:
        quota, period = _CONTAINER_QUOTA.read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):  # no container, or "max"
        return None
