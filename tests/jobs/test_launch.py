import pytest

from sigssm import InputError
from sigssm.jobs import thread_count, threads
from sigssm.launch import array_task

SLURM, SGE = "SLURM_ARRAY_TASK_", "SGE_TASK_"


@pytest.fixture
def environment(monkeypatch):
    return lambda **variables: monkeypatch.setattr("os.environ", variables)


@pytest.mark.parametrize(
    ("text", "variables", "task"),
    [
        ("3/8", {}, (3, 8)),
        ("auto", {SLURM + "ID": "0", SLURM + "MIN": "0", SLURM + "MAX": "7"}, (1, 8)),
        (
            "auto",
            {SGE + "ID": "6", SGE + "FIRST": "2", SGE + "LAST": "9", SGE + "STEPSIZE": "2"},
            (3, 4),
        ),
        ("auto", {"LSB_JOBINDEX": "2", "LSB_JOBINDEX_END": "5"}, (2, 5)),
        ("auto/4", {"PBS_ARRAY_INDEX": "2"}, (2, 4)),
    ],
)
def test_array_tasks(environment, text, variables, task):
    environment(**variables)
    assert array_task(text) == task


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("0/8", {}, "count from 1"),
        ("3", {}, "like 3/8"),
        ("auto", {SGE + "ID": "undefined"}, "no array job"),
        ("auto", {"PBS_ARRAYID": "2"}, "auto/N"),
        ("auto", {SLURM + "ID": "7", SLURM + "MAX": "7", SLURM + "COUNT": "2"}, "uneven"),
    ],
)
def test_unclear_tasks_are_refused(environment, text, variables, message):
    environment(**variables)
    with pytest.raises(InputError, match=message):
        array_task(text)


@pytest.mark.parametrize(
    ("variables", "sharing", "count"),
    [
        ({}, 1, 32),
        ({}, 4, 8),
        ({"NSLOTS": "6"}, 1, 6),
        ({"SLURM_CPUS_ON_NODE": "16", "SLURM_CPUS_PER_TASK": "4"}, 4, 4),
        ({"LSB_DJOB_NUMPROC": "500"}, 1, 32),
    ],
)
def test_threads_respect_the_allocation(environment, monkeypatch, variables, sharing, count):
    environment(**variables)
    monkeypatch.setattr(threads, "allowed_cores", lambda: set(range(32)))
    monkeypatch.setattr(threads, "_quota", lambda: None)
    assert thread_count(None, sharing) == count
