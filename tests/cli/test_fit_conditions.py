from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm
from sigssm.jobs.storage import read_jobs

FIT = ["fit", "two.tsv", "-k", "1-2", "--restarts", 3, "--shuffles", 19, "--no-report"]


@pytest.fixture
def data(command):
    """The control comes second, and gene8 is upside down in the other condition."""
    data = sigssm.simulate(60, 2, replicates=6, seed=1)[0]
    treated, values = data.replicates < "4", data.values.copy()
    values[7, treated] *= -1
    data = data.replace(values=values, conditions=np.where(treated, "heat/cold", "mock"))
    data.write("two.tsv")
    return data


def written(folder):
    files = Path(folder).glob("out.*")
    return {path.name: path.read_bytes() for path in files if path.suffix != ".log"}


@pytest.mark.parametrize("applied", [[], ["--ssm", "saved.npz"]])
def test_threads_and_array_tasks_write_the_same_bytes(command, data, applied):
    sigssm.fit(data.subset(condition="mock"), 2).save("saved.npz")
    command(*FIT, *applied, "-o", "one/out", "--threads", 1)
    command(*FIT, *applied, "-o", "two/out", "--threads", 2)
    for task in ("2/2", "1/2"):
        command(*FIT, *applied, "-o", "tasks/out", "--task", task)
    batches = read_jobs("tasks/out.shares/task-1-of-2.npz")[1]
    assert len(batches) == (1 if applied else 2)  # equal designs share their resamples
    command("merge", "tasks/out")
    assert written("one") == written("two") == written("tasks")
