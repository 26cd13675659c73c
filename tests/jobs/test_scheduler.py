from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sigssm import jobs
from sigssm.jobs.batch import fingerprint
from sigssm.jobs.storage import read_jobs
from sigssm.jobs.workers import Dealer

RAN = []


@dataclass(frozen=True)
class Multiples:
    factor: np.ndarray = field(default_factory=lambda: np.array([1.0, 2.0]))

    def __len__(self):
        return 100

    def run(self, numbers, threads, monitor):
        RAN.extend(numbers)
        return np.outer(numbers, self.factor)


@given(st.lists(st.integers(0, 99), unique=True), st.booleans())
def test_rows_come_back_in_the_order_asked(tmp_path, numbers, pooled):
    with jobs.checkpoints(tmp_path, 0), ThreadPoolExecutor(2) as pool:
        asked, executor = np.array(numbers, int), pool if pooled else None
        rows = jobs.run(Multiples(), asked, label="", executor=executor)
    assert_array_equal(rows, np.outer(numbers, [1, 2]))


@given(st.integers(1, 5000), st.integers(1, 20), st.integers(1, 16), st.sampled_from([None, 0, 9]))
def test_every_job_is_dealt_once(count, workers, threads, seconds):
    dealer, parts = Dealer(np.arange(count), workers, seconds), []
    while len(part := dealer.deal(len(parts) % workers, threads)):
        parts.append(part)
    assert_array_equal(np.concatenate(parts), np.arange(count))


def interrupt(folder):
    with jobs.checkpoints(folder, 0):
        jobs.run(Multiples(), np.arange(0, 100, 2), label="")
        raise KeyboardInterrupt


@pytest.mark.parametrize(("factor", "again"), [(2, 50), (3, 100)])
def test_only_the_same_batch_is_resumed(tmp_path, factor, again):
    with pytest.raises(KeyboardInterrupt):
        interrupt(tmp_path / "saved")
    (tmp_path / "saved/checkpoint-cut.npz").write_bytes(b"PK")
    RAN.clear()
    with pytest.warns(UserWarning, match="damaged"), jobs.checkpoints(tmp_path / "saved"):
        rows = jobs.run(Multiples(np.array([1.0, factor])), label="")
    assert_array_equal(rows, np.outer(range(100), [1, factor]))
    assert len(RAN) == again
    assert not (tmp_path / "saved").exists()


def test_format_version_1_opens():
    _, finished = read_jobs(Path(__file__).parents[1] / "samples/jobs_v1.npz")
    numbers, rows = finished[fingerprint(Multiples())]
    assert (numbers.tolist(), rows.tolist()) == ([3, 5], [[3, 6], [5, 10]])
