import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def study():
    """Makes a long table: two arms, uneven times, and errors of a level plus AR(1)."""

    def make(subjects=16, times=(0, 1, 3, 7), seed=0, missing=0.0):
        rng, T = np.random.default_rng(seed), len(times)
        V = 0.5 + 0.6 ** np.abs(np.subtract.outer(range(T), range(T)))
        one = np.arange(subjects).repeat(T)
        frame = pd.DataFrame({"id": one, "t": np.tile(times, subjects)})
        frame["arm"] = np.array(["control", "drug"])[one % 2]
        frame["w"] = rng.uniform(0.5, 2, len(frame))
        frame["y"] = (rng.standard_normal((subjects, T)) @ np.linalg.cholesky(V).T).ravel()
        frame["y"] += one % 2 * frame["t"] / 4
        frame.loc[rng.random(len(frame)) < missing, "y"] = np.nan
        return frame

    return make
