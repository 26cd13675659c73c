from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sigssm
from sigssm import InputError, TimeCourse
from tests.oracles import gaussian


def never_falls(history):
    return np.diff(history).min(initial=0) >= -1e-9 * np.abs(history).max()


@pytest.mark.core
@given(
    genes=st.integers(12, 300),
    k=st.integers(1, 6),
    missing=st.sampled_from([0, 0.15]),
    g=st.sampled_from([0.8, 0.3, "free"]),
    trajectory=st.sampled_from(["replicate", "shared"]),
    initial=st.sampled_from(["fit", "zero"]),
    center=st.booleans(),
)
def test_objective_rises_to_a_model_in_the_reported_basis(genes, k, missing, g, **options):
    data, _ = sigssm.simulate(genes, 3, [0, 1, 2, 4, 8], 3, genes, missing=missing)
    model = sigssm.fit(data, k, g=g, restarts=2, tol=0, max_iter=30, **options)
    assert model.iterations == 30
    assert model.monotone
    assert never_falls(model.history)
    assert_allclose(model.score(data), model.loglik, rtol=1e-9)
    strength = model.H.T @ (model.H / model.r[:, None])
    assert_allclose(strength, np.diag(np.sort(model.strength)[::-1]), atol=1e-9 * strength.max())
    assert g == "free" or np.trace(model.F) == pytest.approx(k * g)
    assert options["center"] or not model.mean.any()
    assert options["initial"] == "fit" or not model.initial_mean.any()


def test_plain_maximum_likelihood_is_a_stationary_point():
    data, _ = sigssm.simulate(12, 2, range(15), 4, missing=0.1)
    model = sigssm.fit(data, 2, g="free", prior=False, tol=1e-10, restarts=2)
    rng = np.random.default_rng(0)
    for name in ("H", "r", "F", "initial_mean"):
        value = getattr(model, name)
        nudge = 1e-3 * rng.normal(size=value.shape)
        for moved in (value + nudge, value - nudge):
            assert gaussian.loglik(replace(model, **{name: moved}), data) < model.loglik


@pytest.mark.parametrize("noise", [0.1, 0.5])
@pytest.mark.parametrize("design", [(300, 3, range(12), 1), (400, 2, range(6), 2)])
def test_default_recovers_k(design, noise):
    drawn = (sigssm.simulate(*design, seed, noise=noise)[0] for seed in range(10))
    assert sum(sigssm.fit(data, restarts=1).k == design[1] for data in drawn) >= 8


def test_noise_is_called_noise():
    data = TimeCourse(np.random.default_rng(0).normal(size=(200, 16)), [*range(8)] * 2)
    assert "may be noise" in " ".join(sigssm.fit(data).notes)


def test_selection_tabulates_every_candidate():
    data, _ = sigssm.simulate(60, 2, range(12), 4)
    selection = sigssm.select(data, range(1, 5), "bic", g=[0.8, "free"], restarts=3)
    table, best = selection.table, selection.best
    assert len(table) == 8
    assert table.loc[table["bic"].idxmin(), "chosen"]
    free = 60 * 2 + 60 + 4 + 2 - 1 - (best.g is not None)
    assert (best.k, best.bic) == (2, pytest.approx(-2 * best.loglik + free * np.log(48)))
    assert "largest" in sigssm.select(data, [1, 2]).best.notes[0]


def test_constraint_removes_oscillation_between_samples():
    """Figure 2 of Tamada et al. (2011): short, uneven and in triplicate."""
    steps = np.array([0, 1, 2, 4, 8, 12, 18, 24])
    courses = np.array([np.exp(-steps / 6), steps / 4 * np.exp(-steps / 4), np.sin(steps / 8)])

    def detour(g, seed):
        """How much further the curves travel through every step than through the samples."""
        rng = np.random.default_rng(seed)
        values = np.tile(rng.normal(size=(200, 3)) @ courses, 3) + 0.3 * rng.normal(size=(200, 24))
        data = TimeCourse(values, np.tile(steps, 3))
        model = sigssm.fit(data, 4, g=g, restarts=16)
        curves = model.smooth(data, range(25), between="bridge").values[:, :25]
        return np.abs(np.diff(curves)).sum() / np.abs(np.diff(curves[:, steps])).sum() - 1

    for seed in range(5):
        constrained = detour("auto", seed)
        assert constrained < 0.1
        assert detour("free", seed) > 3 * constrained


@pytest.mark.core
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("options", [{"k": [2, 3], "restarts": 4}, {"k": 3, "restarts": 1}])
def test_same_bits_on_any_number_of_threads(options, missing):
    data, _ = sigssm.simulate(3000, missing=missing)
    first, *others = (sigssm.fit(data, threads=threads, **options) for threads in (1, 2, 7))
    for other in others:
        for name in ("H", "r", "F", "mean", "history", "restart_table"):
            assert_array_equal(getattr(other, name), getattr(first, name))


def test_order_of_the_input_does_not_matter():
    data, _ = sigssm.simulate(40, missing=0.1)
    rng = np.random.default_rng(0)
    genes = rng.permutation(40)
    model, other = sigssm.fit(data), sigssm.fit(data.take(genes, rng.permutation(24)))
    assert other.loglik == model.loglik
    assert_allclose(gaussian.psi(other), gaussian.psi(model)[np.ix_(genes, genes)], atol=1e-12)


@pytest.mark.core
@pytest.mark.parametrize(
    ("genes", "times"),
    [
        (50, [0, 0, 0, 1, 1, 1, 2, 2]),
        (50, [2, 4, 8, 16, 30, 45, 60, 90]),
        (30, range(10)),
        (500, range(10)),
    ],
)
def test_small_designs_are_fitted_as_given(genes, times):
    data = TimeCourse(sigssm.simulate(genes, 2, range(len(times)), 1)[0].values, times)
    model = sigssm.fit(data)
    assert model.converged
    assert_array_equal(model.grid.times, np.unique(times))
    assert_allclose(model.score(data), model.loglik)


def test_long_run_stays_finite():
    data, _ = sigssm.simulate(73)
    model = sigssm.fit(data, 4, restarts=1, tol=0, max_iter=2000)
    cov = model.smooth(data).state_cov
    assert model.iterations == 2000
    assert never_falls(model.history)
    assert_allclose(cov, cov.mT, atol=1e-15)
    assert np.linalg.eigvalsh(cov).min() > 0


def test_unusable_genes_are_named():
    data, _ = sigssm.simulate(30)
    values = data.values.copy()
    values[0], values[1], values[2], values[3, 2:], values[4, 11:] = 7, 0, np.nan, np.nan, np.nan
    model = sigssm.fit(data.replace(values=values), 2)
    reasons = ["constant", "constant", "no values", "under 3 values", "over half missing"]
    assert model.dropped == dict(zip(data.genes, reasons, strict=False))
    assert model.loglik == sigssm.fit(data.take(slice(5, None)), 2).loglik


def test_identical_genes_keep_their_noise():
    data, _ = sigssm.simulate(60)
    model = sigssm.fit(data.replace(values=data.values[[0] * 5 + list(range(5, 60))]), 4)
    assert model.converged
    assert model.r.min() > 0.01


def test_stopping_early_is_reported():
    with pytest.warns(sigssm.ConvergenceWarning):
        assert not sigssm.fit(sigssm.simulate(60)[0], 3, max_iter=4).converged


@pytest.mark.parametrize("time", [0, 7])
def test_an_empty_first_or_last_time_is_as_if_absent(time):
    data, _ = sigssm.simulate(40)
    emptied = data.replace(values=np.where(data.times == time, np.nan, data.values))
    without = data.take(samples=data.times != time)
    assert_array_equal(sigssm.fit(emptied).H, sigssm.fit(without).H)


@pytest.mark.parametrize(
    ("part", "options", "message"),
    [
        ({}, {"k": 20}, "largest k is 16"),
        ({}, {"k": 30}, "largest k is 16"),
        ({"samples": np.s_[::8]}, {}, "one time point"),
        ({"genes": [0]}, {}, "at least two genes"),
        ({}, {"k": 0}, "k must be"),
        ({}, {"g": 1.5}, "from 0 to 1"),
        ({}, {"step": 0.001}, "over 1,000 steps"),
        ({}, {"trajectory": "own"}, "'replicate' or 'shared'"),
        ({}, {"threads": 0}, "threads must be"),
    ],
)
def test_refusals_name_the_cause(part, options, message):
    with pytest.raises(InputError, match=message):
        sigssm.fit(sigssm.simulate(40)[0].take(**part), **options)


def test_several_conditions_need_pool():
    data, _ = sigssm.simulate(40, replicates=4)
    split = data.replace(conditions=np.repeat(["a", "b"], 16), replicates=None)
    with pytest.raises(InputError, match="pool=True"):
        sigssm.fit(split)
    assert sigssm.fit(split, 3, pool=True).loglik == sigssm.fit(data, 3).loglik
