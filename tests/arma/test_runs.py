from itertools import permutations, product

import numpy as np
import pytest

from sigssm import TimeCourse, arma

SERIES = [-0.15, 0.42, 0.91, 0.63, 0.30, -0.38, -0.52, -0.81, -0.12, 0.08, 0.66, 0.49, 0.55, -0.10,
          -0.29, -0.64, -0.18, 0.21]  # fmt: skip


def test_reference_values():
    five, seven = (
        np.repeat([1, 0, 1, 0, 1], [3, 4, 3, 5, 3]),
        np.repeat([1, 0] * 3 + [1], [2, 3] * 3 + [3]),
    )
    table = arma.runs_test(TimeCourse([five, SERIES, seven], range(18)))
    assert list(table["runs"]) == [5, 6, 7]
    assert list(table["expected"]) == pytest.approx([10] * 3)
    assert list(table["p"]) == pytest.approx([0.012217, 0.044467, 0.108968], abs=1e-6)


@pytest.mark.parametrize(
    "parts",
    [[(1, 2, 3, 4, 5, 6)], [(1, 2, 2, 2, 3, 4, np.nan)], [(1, 2, 3, 4), (7, 8, 8, 9, 10)]],
)
def test_p_is_the_share_of_all_orders_with_as_few_runs(parts):
    values = [sum(each, ()) for each in product(*map(permutations, parts))]
    labels = np.repeat(range(len(parts)), list(map(len, parts)))
    data = TimeCourse(values, range(len(labels)), replicates=labels)
    table = arma.runs_test(data)
    fewer, more = (table["runs"].rank(method="max", pct=True, ascending=up) for up in (True, False))
    assert np.allclose(table["p"], fewer)
    assert np.allclose(table["expected"], table["runs"].mean())
    both = np.minimum(2 * np.minimum(fewer, more), 1)
    assert np.allclose(arma.runs_test(data, "two-sided")["p"], both)


def test_a_batch_effect_is_not_a_trend():
    batches = np.arange(24) // 12
    values = np.random.default_rng(0).normal(size=(4000, 24)) + 5 * batches
    data = TimeCourse(values, range(24))
    assert (arma.runs_test(data)["p"] <= 0.05).mean() > 0.9
    assert 0.02 < (arma.runs_test(data.replace(batches=batches))["p"] <= 0.05).mean() <= 0.05


def test_genes_with_nothing_to_count_have_p_of_one():
    table = arma.runs_test(TimeCourse([[2] * 4, [np.nan] * 4, [0, 0, 0, 1]], range(4)))
    assert list(table["p"]) == [1, 1, 1]


def test_a_long_series_does_not_overflow():
    table = arma.runs_test(TimeCourse([np.random.default_rng(0).random(1500)], range(1500)))
    assert table["expected"].item() == pytest.approx(751)
