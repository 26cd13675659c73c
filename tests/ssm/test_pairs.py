"""The scan of all pairs, against dense matrices and SciPy's false discovery rates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sigssm.ssm.pairs import Factors, PairTest, significant_edges

pytestmark = pytest.mark.core


def random_test(genes, seed):
    """Sizes have little to do with evidence, so the largest pairs need not be significant."""
    rng = np.random.default_rng(seed)
    targets, sources = rng.standard_normal((2, genes, 3))
    weight = Factors(targets * rng.lognormal(0, 2, (genes, 1)), sources)
    estimate = Factors(targets + rng.normal(0, 0.3, targets.shape), sources)
    variance = Factors(*rng.uniform(0.1, 0.7, (2, genes, 2)))
    return PairTest(weight, estimate, variance, stats.chi2(1).sf, rng.random(genes) ** 4)


@settings(max_examples=20)
@given(
    st.integers(2, 70),
    st.sampled_from([1e-30, 0.01, 0.2, 1]),
    st.sampled_from([1, 30, 10_000]),
    st.integers(0, 100),
)
def test_equals_the_dense_answer(genes, fdr, top, seed):
    test, names = random_test(genes, seed), pd.RangeIndex(genes)
    weight, estimate, variance = (a @ b.T for a, b in (test.weight, test.estimate, test.variance))
    every, count = significant_edges(test, names, 1, genes**2, 1)
    cells = every["target"], every["source"]
    p = np.where(weight * estimate > 0, test.tail(estimate**2 / variance), 1)
    np.fill_diagonal(p, test.self_p)
    assert count == len(set(zip(*cells, strict=True))) == genes**2
    np.testing.assert_allclose(every["weight"], weight[cells], atol=1e-10)
    assert every["weight"].abs().is_monotonic_decreasing
    # Evidence is rounded down by at most one part in 4,096.
    assert (every["p"] >= p[cells] * (1 - 1e-9)).all()
    np.testing.assert_allclose(np.log(every["p"]), np.log(p[cells]), 3e-4, 1e-6)
    np.testing.assert_allclose(every["q"], stats.false_discovery_control(every["p"]), 1e-12)

    edges, count = significant_edges(test, names, fdr, top, 1)
    expected = every[every["q"] <= fdr].reset_index(drop=True)
    assert count == len(expected)
    pd.testing.assert_frame_equal(edges, expected.head(top))


def test_threads_agree_on_tied_edges():
    test = random_test(300, 0)
    twice = [
        Factors(*np.tile(each, (2, 1))) for each in (test.weight, test.estimate, test.variance)
    ]
    test = PairTest(*twice, test.tail, np.tile(test.self_p, 2))
    one, two = (significant_edges(test, pd.RangeIndex(600), 0.05, 999, n)[0] for n in (1, 2))
    assert len(one) == 999
    pd.testing.assert_frame_equal(one, two, check_exact=True)
