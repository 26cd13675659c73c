from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigssm
from sigssm import InputError
from tests.oracles import gaussian


@pytest.fixture(scope="module")
def data():
    return sigssm.simulate(80, 3, [0, 1, 2, 4, 6, 8], missing=0.05)[0]


@pytest.fixture(scope="module")
def model(data):
    return sigssm.fit(data, 3)


def covered(estimate, truth):
    return (estimate.lower <= truth) & (truth <= estimate.upper)


def test_intervals_cover():
    shares = []
    for seed in range(8):
        clean, _ = sigssm.simulate(300, 3, range(10), 4, seed, noise=1e-6)
        rng = np.random.default_rng(seed)
        measured = clean.replace(values=clean.values + 0.5 * rng.normal(size=(300, 40)))
        hidden = rng.random((300, 40)) < 0.1
        data = clean.replace(values=np.where(hidden, np.nan, measured.values))
        model = sigssm.fit(data, 3, restarts=1)
        shares += [[
            covered(model.smooth(data), clean.values).mean(),
            covered(model.impute(data), measured.values)[hidden].mean(),
            covered(model.predict(data), measured.values).mean(),
        ]]  # fmt: skip
    assert_allclose(np.mean(shares, axis=0), 0.95, atol=0.02)


def test_forecasts_follow_F(model, data):
    last = model.smooth(data, [8])
    forecast = model.predict(data, [9, 11], allow_explosive=True)
    assert_allclose(forecast.states[::2], last.states @ model.F.T)
    assert_allclose(forecast.states[1::2], last.states @ np.linalg.matrix_power(model.F, 3).T)
    assert (forecast.sd[:, 1] > forecast.sd[:, 0]).all()
    with pytest.raises(InputError, match="explosive"):
        replace(model, F=2 * np.eye(3)).predict(data, [9])


def test_curves_are_straight_between_samples(model, data):
    curves = model.smooth(data, [2, 3, 4])
    assert_allclose(curves.values[:, 1], curves.values[:, [0, 2]].mean(axis=1))
    assert (curves.state_sd[1] > curves.state_sd[0]).all()
    with pytest.raises(InputError, match="Use predict"):
        model.smooth(data, [9])


def test_impute_changes_only_missing_cells(model, data):
    filled, missing = model.impute(data).values, np.isnan(data.values)
    assert_array_equal(filled[~missing], data.values[~missing])
    assert_array_equal(filled[missing], model.smooth(data).values[missing])


def test_genes_are_matched_by_name(model, data):
    assert model.score(data.take(np.s_[::-1])) == model.score(data)
    with pytest.raises(InputError, match="lacks 1 of the 80 genes needed: gene1"):
        model.score(data.take(np.s_[1:]))


def test_modules_rank_genes_by_weight(model):
    table = model.modules(5).set_index(["module", "sign"])
    weights = np.linalg.pinv(model.H / np.sqrt(model.r)[:, None])[1]
    assert list(table.loc[(2, "+"), "gene"]) == list(model.genes[np.argsort(-weights)[:5]])
    assert_allclose(table.loc[(2, "-"), "weight"], np.sort(weights)[:5])


def test_series_that_wander_apart_are_seldom_taken_for_batches():
    simulated = [sigssm.simulate(40, seed=seed) for seed in range(20)]
    summaries = [truth.module_summary(data) for data, truth in simulated]
    apart = sum((each["replicate"] > 1 / 3).any() for each in summaries)
    assert sum((each["warning"] != "").any() for each in summaries) < apart / 2
    data = sigssm.simulate()[0]  # the README's example
    assert (sigssm.fit(data, 3, restarts=1).module_summary(data)["warning"] == "").all()


def test_a_subset_of_an_estimate_keeps_its_intervals(model, data):
    whole = model.smooth(data)
    part = whole.subset(["gene3", "gene1"]).take(samples=[4, 0])
    assert_allclose(part.upper, whole.upper[np.ix_([2, 0], [4, 0])])
    assert_allclose(part.state_sd, whole.state_sd[[4, 0]])
    assert part.to_frame()["gene"].tolist() == ["gene3", "gene3", "gene1", "gene1"]


def test_a_replicate_without_values_is_estimated_from_the_model_alone(model, data):
    lost = data.replicates == "1"
    gaps = data.replace(values=np.where(lost, np.nan, data.values))
    filled, first = model.impute(gaps), np.flatnonzero(lost)[0]
    assert_allclose(filled.values[:, first], model.mean + model.H @ model.initial_mean)
    assert_allclose(filled.sd[:, lost], model.predict(gaps).sd[:, lost])
    assert_allclose(model.smooth(gaps).values[:, ~lost], model.smooth(data).values[:, ~lost])


@pytest.mark.parametrize("F", ["x", [[1, 2]], [[9]]])
def test_simulate_refuses_an_unusable_F(F):
    with pytest.raises(InputError, match="F "):
        sigssm.simulate(5, 1, range(900), F=F)


def test_summary_tells_cycles_from_batches():
    times, rng = np.tile(np.arange(0, 120, 10), 3), np.random.default_rng(0)
    courses = [3 * np.sin(2 * np.pi * times / 60), np.repeat([-1, 0, 1], 12)]
    values = rng.normal(size=(300, 2)) @ courses + 0.3 * rng.normal(size=(300, 36))
    data = sigssm.TimeCourse(values, times)
    cycle, batch = sigssm.fit(data, 2).module_summary(data).itertuples()
    assert (cycle.period, cycle.warning) == (pytest.approx(60, rel=0.03), "")
    assert min(cycle.time, batch.replicate) > 0.95
    assert "batch" in batch.warning
    assert_allclose([cycle.variance, batch.variance], np.array([4.5, 2 / 3]) / 5.26, atol=0.03)


@pytest.mark.parametrize("options", [{"top": 1}, {"top": 500}, {"threshold": 0.02}])
def test_network_is_the_largest_entries_of_psi(model, options):
    psi, edges = gaussian.psi(model), model.network(**options).edges
    sizes = np.sort(np.abs(psi), axis=None)[::-1]
    assert_allclose(edges["weight"].abs(), sizes[: options.get("top", (sizes >= 0.02).sum())])
    target, source = (model.genes.get_indexer(edges[end]) for end in ("target", "source"))
    assert_allclose(edges["weight"], psi[target, source])


def test_module_network_is_F(model):
    edges = model.module_network().edges
    assert_array_equal(edges.pivot(index="target", columns="source", values="weight"), model.F)
