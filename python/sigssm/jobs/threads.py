"""How many threads to use."""

import os

from sigssm.errors import whole_number

MOST_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """The count asked for or, by default, the cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(limit) if limit.isdecimal() else MOST_THREADS))
