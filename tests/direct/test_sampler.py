from dataclasses import replace

import numpy as np
import pytest

from sigssm import jobs
from sigssm.direct.batch import Targets, steps_over
from tests.oracles import direct as oracle

pytestmark = pytest.mark.core


def small_batch(seed):
    """Three uneven series with holes, a covariate, two views of two regulators and a shift."""
    rng = np.random.default_rng(seed)
    starts = np.isin(np.arange(36), [0, 10, 25])
    inputs = rng.normal(size=(7, 36))
    inputs[4:6] = inputs[2:4] + 0.5 * inputs[4:6]
    inputs[6] = np.isin(np.arange(36), range(11, 17))
    values = rng.normal(size=(2, 36)) + 0.35 * inputs[2] + inputs[6]
    values[:, 1:] += 0.5 * values[:, :-1]
    values[1, [0, 4, 5, 24, 30]] = np.nan
    return Targets(
        starts=starts,
        values=values,
        covariates=rng.normal(size=(1, 36)),
        inputs=inputs,
        precision=rng.uniform(0.5, 4, 7),
        odds=rng.uniform(0.3, 1, 7),
        slope=rng.uniform(0.5, 1, 7),
        kind=np.arange(7, dtype=np.intc),
        kinds=7,
        views=2,
        most_inputs=20,
        edge_odds=np.array([[0.5, 2.0], [1.0, 0.0]]),
        steps=steps_over(rng.uniform(0.5, 2, 36))[[1, 4, 8]],
        lingers=np.array([[0], [0.7]]) * ~starts,
        shares=np.array([0, 0.6]),
        setting_prior=np.array([0.3, 0.3, 0.4, 0.5, 0.5, 0.6, 0.4]),
        rounds=(1500, 1500),
        tolerance=0,
        seed=seed,
        stage=0,
    )


def sample(batch):
    return batch.unpack(jobs.run(batch, label="", threads=1))


@pytest.mark.parametrize("seed", [0, 1])
def test_chains_reach_the_exact_posterior(seed):
    batch = small_batch(seed)
    found = sample(batch)
    for target in range(2):
        acting, effect, setting = oracle.posterior(batch, target)
        edges, weights = (each[2:6].reshape(2, 2).sum(0) for each in (acting, effect * batch.slope))
        assert found.acting[target] == pytest.approx(acting, abs=0.02)
        assert found.probability[target] == pytest.approx(edges, abs=0.02)
        assert found.weight[target] == pytest.approx(weights, abs=0.01)
        assert found.setting[target] == pytest.approx(setting, abs=0.06)


def test_without_measurement_noise_levels_are_the_values_and_holes_are_predicted():
    batch = replace(small_batch(0), shares=np.zeros(2), rounds=(3, 3))
    level, seen = sample(batch).level, ~np.isnan(batch.values)
    assert level[seen] == pytest.approx(batch.values[seen])
    assert np.isfinite(level).all()
    assert level[1, 4] != pytest.approx(level[1, 3])
