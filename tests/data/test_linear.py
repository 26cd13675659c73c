import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sigssm.data.linear import f_test, indicators, regress

TIMES, REPLICATES = np.tile(np.arange(5), 3), np.repeat(np.arange(3), 5)


@given(st.integers(0, 10**6), st.floats(0, 0.8))
def test_regression_equals_least_squares_on_each_genes_own_samples(seed, missing):
    rng = np.random.default_rng(seed)
    design = np.hstack([indicators(TIMES), indicators(rng.integers(0, 4, 15))])
    values = np.where(rng.random((8, 15)) < missing, np.nan, rng.normal(9, 1, (8, 15)))
    for row, fitted, rss, df in zip(values, *regress(values, design), strict=True):
        seen = ~np.isnan(row)
        solution, _, rank, _ = np.linalg.lstsq(design[seen], row[seen], 1e-9)
        assert fitted[seen] == pytest.approx(design[seen] @ solution)
        assert rss == pytest.approx(np.square(row - fitted)[seen].sum(), abs=1e-9)
        assert df == seen.sum() - rank


def test_the_plain_test_is_one_way_anova():
    values = np.random.default_rng(0).normal(size=(20, 15))
    expected = stats.f_oneway(*(values[:, time == TIMES] for time in range(5)), axis=1)
    test = f_test(values, np.ones((15, 1)), indicators(TIMES), moderated=False)
    assert test.p == pytest.approx(expected.pvalue)


def test_p_values_are_uniform_with_batches_gaps_and_unequal_variances():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(6000, 15)) / np.sqrt(rng.chisquare(5, (6000, 1)))
    values += 3 * rng.normal(size=(6000, 3))[:, REPLICATES]
    values[rng.random(values.shape) < 0.15] = np.nan
    p = f_test(values, np.ones((15, 1)), indicators(TIMES), REPLICATES).p
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_constant_empty_and_confounded_genes():
    values = np.vstack([np.full(15, 0.1), np.full(15, np.nan), TIMES])
    p = f_test(values, np.ones((15, 1)), indicators(TIMES)).p
    np.testing.assert_array_equal(p, [1, np.nan, 0])
    assert np.isnan(f_test(values, np.ones((15, 1)), indicators(TIMES), TIMES).p).all()
