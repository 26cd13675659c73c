import numpy as np
import pytest

from sigssm.data.time_grid import make_grid


@pytest.mark.parametrize(
    ("times", "step", "steps"),
    [
        ([0, 15, 30, 60], "auto", [0, 1, 2, 4]),
        ([-10, 0, 5], "auto", [0, 2, 3]),
        ([0, 0.33, 0.67, 1, 2], "auto", [0, 1, 2, 3, 6]),
        ([0.1, 0.2, 0.3, 0.7], "auto", [0, 1, 2, 6]),
        ([0, 7, 100], "index", [0, 1, 2]),
        ([0, 9, 21, 22], 10, [0, 1, 2, 2]),
    ],
)
def test_times_fall_on_steps(times, step, steps):
    assert make_grid(np.array(times, float), step).steps.tolist() == steps
