"""Against the dense model, with gaps, uneven times, weights, groups and random terms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sigssm import mixed
from sigssm.mixed.structures import NAMES
from tests.oracles.mixed import Dense, slopes

pytestmark = pytest.mark.core
approx = pytest.approx
COLUMNS = {"subject": "id", "time": "t"}


def dense(frame, name, method="reml", group=None, random=None, weights=None):
    """The oracle for y ~ arm * t."""
    y, t, one, drug, w = (
        each[frame["y"].notna()].to_numpy(float)
        for each in (frame["y"], frame["t"], frame["id"], frame["arm"] == "drug", frame["w"])
    )
    X = np.column_stack([t**0, drug, t, drug * t])
    Z = X[:, {None: [], "1": [0], "1 + t": [0, 2]}[random]]
    groups = drug.astype(int) * bool(group)
    return Dense(name, y, X, Z, one, t, groups, w ** bool(weights), method == "reml")


@pytest.mark.parametrize("method", ["reml", "ml"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in NAMES),
        *((name, {"group": "arm", "weights": "w"}) for name in ("CS", "ARH(1)", "SP(POW)")),
        ("IND", {"random": "1", "group": "arm"}),
        ("AR(1)", {"random": "1"}),
        ("IND", {"random": "1 + t"}),
    ],
)
def test_the_fit_is_the_dense_optimum(study, name, options, method):
    frame = study(20, missing=0.1, seed=1)
    frame["y"] += np.cos(frame["id"]) * frame["t"] * 0.3 * ("t" in options.get("random", ""))
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, covariance=name, method=method, **options)
    oracle, theta = dense(frame, name, method, **options), fit.covariance_estimates.to_numpy()
    f, beta, C = oracle.solve(theta)
    assert fit.converged
    assert fit.minus2loglik == approx(f, abs=1e-8)
    assert fit.fixed_effects["estimate"].to_numpy() == approx(beta, abs=1e-8)
    assert fit.fixed_effects["se"].to_numpy() == approx(C.diagonal() ** 0.5, rel=1e-8)
    free = (fit.covariance_parameters["note"] == "").to_numpy()
    assert np.abs(slopes(oracle.f, theta)[free]).max() < 5e-3


@pytest.mark.parametrize("name", ["CS", "CSH", "AR(1)", "SP(POW)", "SP(EXP)", "ANTE(1)"])
def test_degrees_of_freedom(study, name):
    frame = study(14, (0, 2, 5), missing=0.1, seed=2)
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, covariance=name)
    oracle, theta = dense(frame, name), fit.covariance_estimates.to_numpy()
    se = oracle.W(theta).diagonal() ** 0.5
    assert fit.covariance_parameters["se"].to_numpy() == approx(se, rel=2e-3)
    assert fit.fixed_effects["df"].iloc[3] == approx(
        oracle.satterthwaite(theta, np.eye(4)[3]), 2e-3
    )
    L = np.eye(4)[[1, 3]]
    test = fit.contrast(L, df="kenward-roger")
    assert (test["F"], test["den_df"]) == approx(oracle.kenward_roger(theta, L), rel=2e-3)


@pytest.mark.parametrize("name", ["CS", "TOEP", "UN"])
def test_mivque0_solves_its_equations(study, name):
    frame = study(20, missing=0.1)
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, covariance=name, method="mivque0")
    oracle, theta = dense(frame, name), fit.covariance_estimates.to_numpy()
    M = np.eye(len(oracle.y)) - oracle.X @ np.linalg.pinv(oracle.X)
    parts = M @ slopes(oracle.V, theta) @ M
    assert np.tensordot(parts, parts, ((1, 2), (1, 2))) @ theta == approx(
        parts @ oracle.y @ oracle.y
    )


def test_random_effects_solve_the_mixed_model_equations(study):
    frame = study(8, missing=0.1)
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, random="1")
    oracle, (D, residual) = dense(frame, "IND"), fit.covariance_estimates
    both = np.hstack([oracle.X, pd.get_dummies(oracle.subject, dtype=float)])
    inverse = np.linalg.inv(both.T @ both / residual + np.diag([0] * 4 + [1 / D] * 8))
    predicted = inverse @ both.T @ oracle.y / residual
    assert fit.random_effects["estimate"].to_numpy() == approx(predicted[4:])
    assert fit.random_effects["se"].to_numpy() == approx(inverse.diagonal()[4:] ** 0.5)


def test_whitened_residuals(study):
    frame = study(missing=0.1)
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, covariance="ARH(1)", weights="w")
    oracle, theta = dense(frame, "ARH(1)", weights="w"), fit.covariance_estimates.to_numpy()
    errors = oracle.y - oracle.X @ oracle.solve(theta)[1]
    whitened = np.linalg.solve(np.linalg.cholesky(oracle.V(theta)), errors)
    assert fit.residuals()["whitened"].to_numpy() == approx(whitened)


@pytest.mark.parametrize("seed", range(2))
def test_no_start_beats_the_fit_when_the_mean_misses_a_trend(study, seed):
    rng, frame = np.random.default_rng(seed), study(6, (0, 1, 2), seed)
    frame["y"] += 4 * (frame["t"] == 1)
    fit = mixed.fit(frame, "y ~ arm * t", **COLUMNS, covariance="CSH", method="ml")
    oracle, bounds = dense(frame, "CSH", "ml"), [(1e-3, None)] * 3 + [(-0.499, 0.999)]
    starts = np.column_stack([rng.uniform(1, 30, (4, 3)), [-0.3, 0.3, 0.9, 0.95]])
    assert fit.minus2loglik < min(oracle.least_f(start, bounds) for start in starts) + 1e-3


@settings(max_examples=15)
@given(st.sampled_from(NAMES), st.integers(0, 999), st.sampled_from([1e-6, 1e6]))
def test_units_and_row_order_change_no_test(study, name, seed, unit):
    frame = study(24, seed=seed, missing=0.1)
    other = frame.assign(y=(frame["y"] + 1000) * unit, t=frame["t"] * 60).sample(
        frac=1, random_state=0
    )
    first, second = (
        mixed.fit(each, "y ~ arm * C(t)", **COLUMNS, covariance=name).anova().to_numpy()
        for each in (frame, other)
    )
    assert first == approx(second, rel=2e-3, abs=1e-9)
