"""The smoother against the dense joint Gaussian."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sigssm
from sigssm.ssm.options import Options
from sigssm.ssm.states import States
from tests.oracles import gaussian

pytestmark = pytest.mark.core
CLOSE = {"rtol": 1e-8, "atol": 1e-8}


def assert_states_match(model, data):
    smoothed, (mean, cov) = model.smooth(data), gaussian.states(model, data)
    assert_allclose(smoothed.states, mean, **CLOSE)
    assert_allclose(smoothed.state_cov, cov, **CLOSE)


@st.composite
def ragged_cases(draw):
    times = [0, *draw(st.sets(st.integers(1, 12), min_size=1, max_size=5))]
    k, seed = draw(st.integers(1, 9)), draw(st.integers(0, 1000))
    genes, series = draw(st.integers(2, 40)), draw(st.integers(1, 4))
    missing = draw(st.sampled_from([0, 0.3]))
    data, model = sigssm.simulate(genes, k, times, series, seed, missing=missing)
    rng = np.random.default_rng(seed)
    kept = (rng.random(len(data.times)) < draw(st.sampled_from([0.7, 1]))) | (data.times == 0)
    values = data.values.copy()
    values[0] = rng.normal(size=len(kept))  # no sample is empty
    root = rng.normal(size=(k, k))
    model = replace(
        model,
        r=rng.uniform(0.1, 2, genes),
        mean=rng.normal(size=genes),
        initial_cov=np.eye(k) + root @ root.T,
        options=Options(trajectory=draw(st.sampled_from(["replicate", "shared"]))),
    )
    return model, data.replace(values=values).take(samples=kept)


@given(ragged_cases())
def test_likelihood_and_smoothed_states(case):
    model, data = case
    assert_allclose(model.score(data), gaussian.loglik(model, data), rtol=0, atol=1e-8)
    assert_states_match(model, data)


@given(ragged_cases())
def test_predicted_and_filtered_states(case):
    model, data = case
    states, steps = States(model, data), model.grid.steps_of(data.times)
    for ours, before in ((states.predicted, np.less), (states.filtered, np.less_equal)):
        expected = gaussian.states(model, data, before)
        for got, wanted in zip(ours(states.series, steps), expected, strict=True):
            assert_allclose(got, wanted, **CLOSE)


@pytest.mark.parametrize(
    ("genes", "replicates", "gaps"),
    [
        (3, 1, (np.arange(6) % 3, np.arange(6))),
        (30, 3, np.s_[5:15, 2:7]),
        (30, 3, np.s_[:, 2::6]),
    ],
    ids=["a gene at each time", "a block", "a time in every series"],
)
def test_only_missing_cells_are_ignored(genes, replicates, gaps):
    data, _ = sigssm.simulate(genes, 2, range(6), replicates)
    values = data.values.copy()
    values[gaps] = np.nan
    data = data.replace(values=values)
    model = sigssm.fit(data, 2, restarts=2)
    assert_allclose([model.loglik, model.score(data)], gaussian.loglik(model, data), **CLOSE)


def test_explosive_transition_across_a_long_gap():
    data, model = sigssm.simulate(20, 2, [0, 1, 2, 52, 53], 2)
    model = replace(model, F=np.array([[1.6, 0.4], [-0.3, 1.3]]))
    assert np.isfinite(model.score(data))
    assert_states_match(model, data)


def test_exponential_growth():
    data, _ = sigssm.simulate(30, 2, range(10), 2, F=[[1.8, 0], [0.2, 1.4]])
    model = sigssm.fit(data, 2, g="free", restarts=4)
    assert model.explosive
    assert_allclose(model.loglik, gaussian.loglik(model, data), rtol=1e-8)
    assert_states_match(model, data)
