"""What holds for all three models."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sigssm import ConvergenceWarning, InputError, TimeCourse, tfa

DYNAMIC = tfa.gene_specific, tfa.concentration
pytestmark = pytest.mark.parametrize("model", [tfa.regression, *DYNAMIC])
DATA, BINDING, TRUTH = tfa.simulate(60, 3, range(10), missing=0.05)


@pytest.mark.parametrize(
    ("design", "power"),
    [({"missing": 0.1}, 0.85), ({"times": [0, 1, 2, 4, 8, 16], "replicates": 3}, 0.5)],
)
def test_curves_and_true_links_are_found_through_false_links(model, design, power):
    data, binding, truth = tfa.simulate(1500, 30, false_links=0.2, **design)
    result = model(data, binding)
    correlations = result.activity.corrwith(truth.activity, axis=1)
    assert correlations.median() > 0.96
    assert correlations.min() > 0.8
    links = result.links.merge(truth.links, on=["source", "target"])
    false = links["strength_y"] == 0
    assert (links["p"][false] < 0.05).mean() < 0.07
    assert (links["q"][~false] < 0.05).mean() > power
    assert false[links["q"] < 0.05].mean() < 0.05


def test_p_values_are_calibrated_on_noise_of_unequal_levels_and_variances(model):
    random, (data, binding, _) = np.random.default_rng(0), tfa.simulate(1000, 20, range(12))
    level, sd = random.normal(size=(1000, 1)), random.lognormal(0, 0.4, (1000, 1))
    result = model(data.replace(values=random.normal(level, sd, (1000, 12))), binding)
    assert 0.025 < (result.links["p"] < 0.05).mean() < 0.07
    assert len(result.significant()) <= 1


@pytest.mark.core
def test_known_variances_discount_bad_values(model):
    data, binding, truth = tfa.simulate(150, 3, range(12))
    random = np.random.default_rng(0)
    variances = 25.0 * (random.random(data.values.shape) < 0.2)
    data = data.replace(values=random.normal(data.values, variances**0.5))
    named = pd.DataFrame(variances, data.genes).iloc[::-1]
    blind, told = (
        model(data, binding, variances=each).activity.corrwith(truth.activity, axis=1).min()
        for each in (None, named)
    )
    assert told > 0.95 > blind


def test_order_threads_and_executor_change_no_bit(model):
    random, result = np.random.default_rng(0), model(DATA, BINDING, threads=1)
    shuffled = DATA.take(genes=random.permutation(60))
    with ThreadPoolExecutor(2) as pool:
        other = model(shuffled, BINDING.sample(frac=1, random_state=0), threads=2, executor=pool)
    assert_frame_equal(result.links, other.links, check_exact=True)
    assert_frame_equal(result.activity, other.activity, check_exact=True)


def test_units_of_value_weight_and_time_change_no_test(model):
    data = DATA.replace(values=DATA.values / 1024, times=60 * DATA.times + 7)
    plain, scaled = model(DATA, BINDING), model(data, BINDING.eval("weight = 8 * weight"))
    assert_allclose(scaled.links["p"], plain.links["p"], rtol=1e-6)
    assert_allclose(scaled.links["strength"] * 1024, plain.links["strength"], rtol=1e-6)


def test_absolute_log_levels_do_not_hide_the_curves(model):
    levels = np.random.default_rng(0).uniform(4, 14, (60, 1))
    result = model(DATA.replace(values=DATA.values + levels), BINDING)
    assert result.activity.corrwith(TRUTH.activity, axis=1).min() > 0.9


def test_the_views_agree_with_the_links(model):
    result = model(DATA, BINDING)
    bound = pd.crosstab(BINDING["target"], BINDING["source"])
    assert_allclose(result.shared_targets, bound.T @ bound)
    assert len(result.pairs()) == 3
    passed = result.significant(0.01)
    assert len(result.network(0.01)) == len(passed) == result.summary(0.01)["significant"].sum()
    assert len(passed) > 0
    assert passed["q"].max() <= 0.01
    regulators = result.regulators(bound.sum(axis=1).idxmax())
    assert list(regulators["rank"]) == [1, 2, 3]
    assert regulators["strength"].abs().is_monotonic_decreasing
    with pytest.raises(InputError, match="no gene TP53"):
        result.regulators("TP53")


def test_unusable_genes_and_empty_samples_are_left_out(model):
    values = DATA.values.copy()
    values[0], values[1], values[:, 9] = np.nan, 1, np.nan
    result = model(DATA.replace(values=values), BINDING)
    constant = {"gene2": "constant"} if model in DYNAMIC else {}
    assert result.dropped == {"gene1": "no values"} | constant
    assert list(result.activity.columns) == list(range(9))


@pytest.mark.core
@pytest.mark.filterwarnings("ignore::sigssm.ConvergenceWarning")
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_tiny_degenerate_problems_are_refused_or_finite(model, seed):
    random = np.random.default_rng(seed)
    genes, factors, times, replicates = random.integers([2, 1, 3, 1], [9, 6, 7, 3])
    data, binding, _ = tfa.simulate(genes, factors, range(times), replicates, seed=seed)
    values = random.choice([0, 0.5, -0.5, np.nan], data.values.shape, p=random.dirichlet([1] * 4))
    values[:] = values[0] if seed % 4 == 0 else values
    try:
        result = model(data.replace(values=values), binding)
    except InputError:
        return
    for table in result.activity, result.activity_sd, result.correlation, result.summary():
        assert np.isfinite(table).all(axis=None)
    assert np.isfinite(result.links.iloc[:, 2:]).all(axis=None)


def test_refusals(model):
    def refused(message, data=DATA, **options):
        with pytest.raises(InputError, match=message):
            model(data, BINDING, **options)

    refused("must be a TimeCourse", DATA.values)
    refused("several conditions", DATA.replace(conditions=["a", "b"] * 5))
    refused("counts", DATA.replace(values=np.rint(np.exp(6 + DATA.values))))
    refused("data's shape", variances=np.ones(3))
    refused("missing or negative", variances=-np.ones((60, 10)))
    refused("1000 or more targets", min_targets=1000)
    refused("center must be", center="yes")
    if model in DYNAMIC:
        refused("use the regression model", TimeCourse(DATA.values[:, :2], [0, 1]))
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            assert not model(DATA, BINDING, max_iter=2).converged
