import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigssm
from bench import direct_accuracy as accuracy
from bench.direct_simulator import WINDOW, kinetic, linear
from sigssm import TimeCourse, direct_network


def named(network):
    return set(zip(network.edges["source"], network.edges["target"], strict=True))


def chain(seed=0):
    """A activates B, and B represses C, in six series."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(6, 6, 25))
    for t in range(1, 25):
        values[:, :, t] += 0.5 * values[:, :, t - 1]
        values[1:3, :, t] += [[0.8], [-0.6]] * values[:2, :, t - 1]
    times, series = np.tile(np.arange(25), 6), np.repeat(np.arange(6), 25)
    return TimeCourse(values.reshape(6, -1), times, series, genes=[*"ABCDEF"])


def test_weights_are_signed_and_on_the_scale_of_the_data():
    data = chain()
    data = data.replace(values=data.values * np.c_[[1, 3, 0.5, 1, 1, 1]] + 7)
    weights = direct_network(data).edges.set_index(["source", "target"])["weight"].to_dict()
    assert weights == pytest.approx({("A", "B"): 0.8 * 3, ("B", "C"): -0.6 / 6}, rel=0.25)


def test_holes_and_uneven_times():
    data = chain()
    holes = np.random.default_rng(1).random(data.values.shape) < 0.1
    data = data.replace(values=np.where(holes, np.nan, data.values))
    network = direct_network(data.take(samples=~np.isin(data.times, [5, 11, 12, 20])))
    assert named(network) == {("A", "B"), ("B", "C")}


def test_sample_order_time_unit_empty_samples_and_threads_change_nothing():
    data = chain()
    rest = data.take(samples=data.times > 0)
    expected = direct_network(rest, min_probability=0, threads=1).edges
    blank = data.replace(values=np.where(data.times > 0, data.values, np.nan))
    shuffled = rest.take(samples=np.random.default_rng(0).permutation(len(rest.times)))
    for same in blank, shuffled, rest.replace(times=rest.times * 64):
        found = direct_network(same, min_probability=0, threads=2).edges
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_probabilities_are_calibrated():
    table = accuracy.calibration(12, 40, 6, 15)
    error = np.sqrt(table["stated"] * (1 - table["stated"]) / table["edges"])
    assert len(table) == 6
    assert (abs(table["stated"] - table["true"]) < 3 * error + 0.01).all()


@pytest.mark.parametrize("design", [(50, 6, 15), (50, 3, 8), (50, 1, 30), (50, 1, 12)])
def test_independent_genes_have_almost_no_edge(design):
    assert accuracy.false_edges(4, *design) <= 1


def test_noise_that_all_genes_share_is_no_edge():
    data = linear(0, 40, 6, 15, parents=0)[0]
    shaken = data.replace(values=data.values + np.random.default_rng(1).normal(size=90))
    assert len(direct_network(shaken)) <= 1


def test_modules_keep_a_shared_wave_from_being_edges():
    data = linear(0, 40, 4, 15, parents=0)[0]
    by_chance = len(direct_network(data))
    waves = [np.sin(data.times / 2), np.cos(data.times / 2)]
    data = data.replace(values=data.values + np.random.default_rng(1).normal(0, 2, (40, 2)) @ waves)
    plain = direct_network(data)
    assert len(plain) > by_chance + 15
    assert "--modules" in repr(plain)
    assert len(direct_network(data, covariates=sigssm.fit(data, 2, restarts=2))) <= by_chance + 1


def test_batches_are_allowed_for():
    data = chain()
    late = data.times >= 12
    values = data.values + late * np.c_[[9, -9, 6, 12, -7, 8]]
    network = direct_network(data.replace(values=values, batches=late.astype(int)))
    assert named(network) == {("A", "B"), ("B", "C")}


def test_prior_edges_are_trusted_as_far_as_they_deserve():
    data, weights = linear(0, 40, 3, 10)

    def precision(listed):
        target, source = np.nonzero(listed)
        prior = [*zip(data.genes[source], data.genes[target], strict=True)] or None
        return accuracy.average_precision(accuracy.probabilities(data, prior=prior), weights)

    plain, arbitrary = precision(0 * weights), np.random.default_rng(1).random((40, 40)) < 0.04
    assert precision((weights != 0) | arbitrary) > plain + 0.15
    assert precision(arbitrary) > plain - 0.07


def test_only_listed_regulators_are_sources():
    network = direct_network(chain(), ["B", "D", "unknown"], min_probability=0)
    assert named(network) == {(a, b) for a in "BD" for b in "ABCDEF" if a != b}
    assert "unknown" in repr(network)


def test_unusable_genes_are_named_and_twins_share_an_edge():
    data = chain()
    values = data.values.copy()
    values[3], values[4, 5:], values[5] = 2, np.nan, values[0]
    network = direct_network(data.replace(values=values), min_probability=0)
    assert network.dropped == {"D": "constant", "E": "too few transitions"}
    chance = network.edges.set_index(["source", "target"])["probability"]
    assert chance["A", "B"] + chance["F", "B"] > 0.99
    assert 0.2 < chance["A", "B"] < 0.8


def test_chains_that_disagree_say_so(monkeypatch):
    monkeypatch.setattr("sigssm.direct.fitting.ROUNDS", (1, 1))
    with pytest.warns(sigssm.ConvergenceWarning, match="effort"):
        network = direct_network(kinetic(0, 30, 4)[0])
    assert network.unsettled[0] in repr(network)


@pytest.mark.parametrize(("window", "least"), [(WINDOW, 0.43), (None, 0.25)])
def test_dream4(shared, window, least):
    data, truth = accuracy.known("dream4/size100_2")
    assert accuracy.average_precision(accuracy.probabilities(data, perturbed=window), truth) > least


@pytest.mark.core
@pytest.mark.filterwarnings("ignore::sigssm.errors.ConvergenceWarning")
@settings(max_examples=15)
@given(
    seed=st.integers(0, 99),
    genes=st.integers(2, 24),
    series=st.integers(1, 4),
    scale=st.sampled_from([1e-12, 1, 1e9]),
    shape=st.sampled_from([np.cumsum, np.sort, np.positive, np.sign, np.exp]),
    longest_gap=st.sampled_from([1, 1e6]),
    covariates=st.integers(0, 2),
)
def test_awkward_data_give_finite_results(
    seed, genes, series, scale, shape, longest_gap, covariates
):
    rng = np.random.default_rng(seed)
    times = np.tile(np.cumsum(longest_gap ** rng.random(18)), series)
    values = np.apply_along_axis(shape, 1, rng.normal(size=(genes, len(times))))
    values[:, 0] = -1
    values[rng.integers(genes), rng.integers(len(times), size=4)] = np.nan
    data = TimeCourse(scale * values, times, np.repeat(np.arange(series), 18))
    network = direct_network(data, None, None, 0, covariates=rng.random((len(times), covariates)))
    assert len(network) == genes * (genes - 1)
    assert network.edges["probability"].between(0, 1).all()
    assert np.isfinite(network.weights).all()
    assert np.isfinite(network.targets).all(axis=None)


def noise(genes, samples):
    return TimeCourse(np.random.default_rng(0).normal(size=(genes, samples)), range(samples))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (noise(5, 8), {}, "too few transitions.*7, where 10"),
        (noise(1, 20), {}, "two genes"),
        (noise(2001, 12), {}, "2,000 genes"),
        (noise(6400, 12), {"regulators": noise(6400, 12).genes}, "40,000,000 pairs"),
        (noise(2, 5001), {}, "5,000 samples"),
        (np.ones((3, 20)), {}, "TimeCourse"),
        (chain(), {"regulators": []}, "empty"),
        (chain(), {"regulators": ["x"]}, "x"),
        (chain(), {"perturbed": (5, 2)}, "later end"),
        (chain(), {"perturbed": (100, 500)}, "same unit"),
        (chain(), {"prior": [("x", "y")]}, "x -> y"),
        (chain(), {"covariates": np.ones(3)}, "150 samples"),
        (chain(), {"min_probability": 2}, "min_probability"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(sigssm.InputError, match=message):
        direct_network(data, **options)
