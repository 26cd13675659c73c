"""What a launcher or a cluster's scheduler says about this process, through its environment."""

import os
import re

from sigssm.errors import InputError

MOST_TASKS = 100_000

# The variables of the rank and the number of ranks: Open MPI, MPICH and Intel MPI, MVAPICH, srun.
_RANKS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
# Of an array task's index, and the array's first, last and step. PBS gives only the index.
_ARRAYS = (
    [f"SLURM_ARRAY_TASK_{name}" for name in ("ID", "MIN", "MAX", "STEP")],
    [f"SGE_TASK_{name}" for name in ("ID", "FIRST", "LAST", "STEPSIZE")],
    ("PBS_ARRAY_INDEX", "", "", ""),
    ("PBS_ARRAYID", "", "", ""),
    ("LSB_JOBINDEX", "", "LSB_JOBINDEX_END", "LSB_JOBINDEX_STEP"),
)


def variable(name: str) -> int | None:
    """An environment variable's whole number, if it has one."""
    text = os.environ.get(name, "").strip()
    return int(text) if text.isdecimal() else None


def launched_ranks() -> tuple[int, int]:
    """This process's rank, and how many copies of it the launcher started."""
    for rank, size in _RANKS:
        if count := variable(size):
            return variable(rank) or 0, count
    return 0, 1


def array_task(text: str) -> tuple[int, int]:
    """I and N, from `I/N`, `auto/N` or `auto`."""
    if text == "auto":
        index, count = _place_in_array()
    elif found := re.fullmatch(r"(\d{1,9}|auto)/(\d{1,9})", text):
        index, count = _array()[0] if found[1] == "auto" else int(found[1]), int(found[2])
    else:
        raise InputError(f"--task must be like 3/8, auto or auto/8, not {text!r}.")
    if not 1 <= index <= count <= MOST_TASKS:
        raise InputError(
            f"There is no task {index} of {count}: tasks count from 1 to N, at most {MOST_TASKS:,}."
        )
    return index, count


def _array() -> tuple[int, int, int | None, int]:
    for names in _ARRAYS:
        index, first, last, step = map(variable, names)
        if index is not None:
            return index, 1 if first is None else first, last, step or 1
    raise InputError(
        "--task auto found no array job of Slurm, Grid Engine, PBS or LSF. Give --task I/N."
    )


def _place_in_array() -> tuple[int, int]:
    index, first, last, step = _array()
    count = None if last is None else (last - first) // step + 1
    if count is None or variable("SLURM_ARRAY_TASK_COUNT") not in (None, count):
        raise InputError(
            "The scheduler does not say how many tasks there are, or their indices are uneven. "
            "Number them from 1 to N, and give --task auto/N."
        )
    return (index - first) // step + 1, count
