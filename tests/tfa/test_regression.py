import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sigssm
from sigssm import tfa

pytestmark = pytest.mark.core


def design(binding, genes):
    table = binding.pivot(index="target", columns="source", values="weight")
    return table.reindex(genes).fillna(0).to_numpy()


def least_squares(X, y):
    """The slopes and their standard errors, from the values that are present."""
    X, y = X[~np.isnan(y)], y[~np.isnan(y)]
    slopes, (squares,), *_ = np.linalg.lstsq(X, y)
    return slopes, np.sqrt(squares / (len(y) - len(slopes)) * np.linalg.inv(X.T @ X).diagonal())


@pytest.mark.parametrize("factors", [4, 40])
def test_activities_are_least_squares_on_the_genes_seen_at_each_time(factors):
    data, binding, _ = tfa.simulate(300, factors, [0, 1, 5], missing=0.15)
    result = tfa.regression(data, binding)
    for time, y in zip(data.times, data.values.T, strict=True):
        found = result.activity[time], result.activity_sd[time]
        assert_allclose(found, least_squares(design(binding, data.genes), y), rtol=1e-7)


def test_replicates_are_averaged():
    data, binding, _ = tfa.simulate(50, 3, range(4), 3)
    means = sigssm.TimeCourse(data.values.reshape(50, 3, 4).mean(axis=1), range(4))
    assert_allclose(tfa.regression(data, binding).activity, tfa.regression(means, binding).activity)


def test_ulm_and_mlm_are_t_values_over_all_genes():
    data, binding, _ = tfa.simulate(80, 4, range(3), 2, missing=0.1)
    binding = binding[binding["target"].isin(data.genes[:60])]
    result, X = tfa.regression(data, binding), design(binding, data.genes)
    scores = result.scores().groupby(["time", "replicate"])
    for sample, y in zip(result.ulm, data.values.T, strict=True):
        found, seen = scores.get_group(sample), ~np.isnan(y)
        lines = [stats.linregress(x[seen], y[seen]) for x in X.T]
        assert_allclose(found["ulm"], [line.slope / line.stderr for line in lines])
        assert_allclose(found["ulm_p"], [line.pvalue for line in lines])
        assert_allclose(found["ulm_q"], stats.false_discovery_control(found["ulm_p"]))
        t = np.divide(*least_squares(np.c_[X, np.ones(80)], y))[:-1]
        assert_allclose(found["mlm"], t)
        assert_allclose(found["mlm_p"], 2 * stats.t.sf(np.abs(t), seen.sum() - 5), rtol=1e-6)


def test_the_bars_cover_the_activity_if_the_weights_are_right():
    data, _, truth = tfa.simulate(1000, 50, missing=0.1)
    result = tfa.regression(data, truth.links.rename(columns={"strength": "weight"}))
    errors = (result.activity - truth.activity) / result.activity_sd
    assert np.mean(errors.abs() < 1.96) == pytest.approx(0.95, abs=0.02)


def test_factors_with_the_same_targets_are_named_and_leave_the_others_alone():
    data, binding, _ = tfa.simulate(100, 3, range(5))
    twin = binding[binding["source"] == "TF1"].assign(source="twin")
    plain, result = (tfa.regression(data, each) for each in (binding, pd.concat([binding, twin])))
    assert "TF1, twin are not determined" in result.notes[-1]
    assert list(result.determined.all(axis=1)) == [False, True, True, False]
    assert_allclose(result.activity.loc["TF2"], plain.activity.loc["TF2"], atol=1e-6)
    assert_allclose(result.activity.loc["twin"], plain.activity.loc["TF1"] / 2, atol=1e-4)
