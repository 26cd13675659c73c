import numpy as np
import pytest
import sigssm._core.tfa as core
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sigssm import jobs, tfa
from sigssm.tfa.searches import Searches
from tests.oracles import tfa as oracle

pytestmark = pytest.mark.core


def refined(layout, **start):
    (estimate,) = core.estimates(layout, 1)
    for name, value in start.items():
        estimate[name] = value
    return core.refine(layout, "level" in start, estimate, jobs.Monitor())


def test_reference_values():
    Y = [
        [1, 0.6, -0.2, -0.9, -0.5],
        [-0.8, -0.5, np.nan, 0.7, 0.6],
        [1.3, -0.1, -0.9, -0.6, 0.4],
        [0.2, -0.7, -0.8, 0.3, 0.9],
    ]
    layout = oracle.layout(Y, range(5), np.array([[1, 0], [1, 0], [1, 1], [0, 1]]))
    found, _ = refined(layout, noise=0.1, spread=1, gamma=0.5, strength=1)
    assert found["bound"] == pytest.approx(-33.043790, abs=1e-6)
    assert_allclose(found["curve"][0], [0.30776, 0.14156, -0.18076, -0.24920, -0.04698], atol=1e-5)
    assert_allclose(found["strength"][2:4], [1.11605, 0.86378], atol=1e-5)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), known=st.booleans(), has_levels=st.booleans())
def test_a_joint_update_equals_the_dense_one(seed, known, has_levels):
    random = np.random.default_rng(seed)
    Y, times, X, variances = oracle.awkward_problem(random, known)
    b, b_variance, linked = random.normal(size=X.shape), random.random(X.shape), X != 0
    start = {"gamma": random.integers(100, size=X.shape[1]) / 100, "noise": 0.3, "spread": 0.7}
    level = {"level": random.normal(size=len(Y))} if has_levels else {}
    found, variance = refined(
        oracle.layout(Y, times, X, variances),
        strength=b[linked],
        strength_variance=b_variance[linked],
        **start | level,
    )
    noise = 0.3 + (variances if known else np.zeros(Y.shape))
    c, c_variance, b, b_variance, bound = oracle.variational_step(
        Y, times, X, b, b_variance, start["gamma"], noise, 0.7, **level
    )
    assert_allclose([found["curve"], variance], [c, c_variance], atol=1e-9)
    assert_allclose(found["strength"], b[linked], atol=1e-9)
    assert_allclose(found["strength_variance"], b_variance[linked], atol=1e-9)
    assert found["bound"] == pytest.approx(bound)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), known=st.booleans(), has_levels=st.booleans())
def test_the_bound_never_falls(seed, known, has_levels):
    layout = oracle.layout(*oracle.awkward_problem(np.random.default_rng(seed), known))
    batch, history = Searches(layout, has_levels, 1, 0, 200, seed), np.empty((1, 200))
    (last,) = core.search(batch, [seed % 3], [-1], 1, jobs.Monitor(), history)
    assert np.diff(history).min() > -1e-9
    assert core.refine(layout, has_levels, last, jobs.Monitor())[0]["bound"] > last["bound"] - 1e-9


def test_with_one_factor_the_search_and_the_joint_update_have_the_same_bound():
    result = tfa.concentration(*tfa.simulate(50, 1, missing=0.1)[:2], tol=1e-13)
    assert result.bound == pytest.approx(result.restart_table["bound"].max(), abs=1e-6)


def test_noise_and_strengths_are_recovered_without_signs_and_the_bars_cover_the_shape():
    data, binding, truth = tfa.simulate(1200, 24, missing=0.1)
    result = tfa.concentration(data, binding[["source", "target"]], restarts=2)
    assert result.converged
    assert result.noise == pytest.approx(0.16, abs=0.005)
    assert result.activity.corrwith(truth.activity, axis=1).abs().min() > 0.97
    errors = oracle.shape_errors(result, truth.activity)
    assert np.mean(np.abs(errors) < 1.96) == pytest.approx(0.95, abs=0.025)
    links = result.links.merge(truth.links, on=["source", "target"])
    assert links["strength_x"].corr(links["strength_y"]) > 0.9


def test_flipping_a_factors_weights_flips_its_curve():
    data, binding, _ = tfa.simulate(100, 3)
    flipped = binding.assign(weight=binding["weight"] * np.where(binding["source"] == "TF2", -1, 1))
    first, second = (tfa.concentration(data, each).activity for each in (binding, flipped))
    assert_allclose(second, first.mul([1, -1, 1], axis=0), atol=1e-8)
