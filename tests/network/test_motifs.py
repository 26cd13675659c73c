from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from bench.network import with_hubs
from sigssm import InputError, Network
from sigssm.network import motifs
from tests.oracles import graphs


@pytest.mark.core
@given(st.integers(1, 12), st.floats(0, 1), st.integers(0, 99))
def test_counts_and_list_equal_brute_force(nodes, density, seed):
    weights = graphs.random_weights(nodes, density, seed)
    network, expected = graphs.network_of(weights), graphs.loops(weights)
    assert Counter(network.motifs(2)["count"].to_dict()) == Counter(loop[0] for loop in expected)
    listed = network.loops()[["type", "x", "y", "z"]].itertuples(index=False, name=None)
    assert sorted(listed) == sorted((name, *(f"g{n}" for n in xyz)) for name, *xyz in expected)


@pytest.mark.core
@pytest.mark.parametrize(("nodes", "density"), [(64, 0.9), (65, 0.5), (300, 0.05)])
def test_counts_across_the_words_of_a_bit_set(nodes, density):
    weights = graphs.random_weights(nodes, density, 0)
    assert graphs.network_of(weights).motifs(0)["count"].to_dict() == graphs.counts(weights)


def test_top_loops_rank_by_their_weakest_edge():
    network = graphs.network_of(graphs.random_weights(40, 0.4, 1))
    every = network.loops()
    assert every[["xy", "yz", "xz"]].abs().min(axis=1).is_monotonic_decreasing
    assert_frame_equal(network.loops(30), every.head(30))


@pytest.mark.core
@pytest.mark.parametrize("padding", [0, 1100])
def test_rewiring_is_uniform_over_the_graphs_with_the_same_degrees(padding):
    """Every such graph is enumerated. Negative edges elsewhere make the graph too large for a
    table of all pairs, and close no positive loop."""
    rows = [(1, 2, 3), (2, 3), (3, 4), (0,), (1,)]
    weights = np.zeros((5 + padding, 5 + padding))
    for source, targets in enumerate(rows):
        weights[source, list(targets)] = 1
    weights[5:, 5:] = -np.roll(np.eye(padding), 1, axis=0)
    small = weights[:5, :5]
    choices = [
        [r for r in product((0, 1), repeat=5) if sum(r) == len(targets) and not r[source]]
        for source, targets in enumerate(rows)
    ]
    every = np.array(list(product(*choices)))
    every = every[(every.sum(axis=1) == small.sum(axis=0)).all(axis=1)]
    exact = (every @ every * every).sum(axis=(1, 2))

    draws = 400 if padding else 20_000
    found = graphs.network_of(weights).motifs(draws).loc["coherent 1"]
    error = 4 / np.sqrt(draws)
    assert_allclose(found[["expected", "sd"]].tolist(), [exact.mean(), exact.std()], 0, error)
    assert_allclose(found["p"], (exact >= found["count"]).mean(), 0, error / 2)


@pytest.mark.parametrize("draw", [partial(graphs.random_weights, 30, 0.25), partial(with_hubs, 40)])
def test_p_values_are_calibrated_on_random_graphs(draw):
    networks = (graphs.network_of(draw(seed)) for seed in range(60))
    p = np.concatenate([network.motifs(39)["p"] for network in networks])
    assert 0.02 < (p <= 0.05).mean() < 0.07


def test_planted_loops_are_found():
    weights = graphs.random_weights(150, 0.02, 0)
    for x in range(0, 90, 3):
        weights[[x, x + 1, x], [x + 1, x + 2, x + 2]] = -1, 1, -1
    table = graphs.network_of(weights).motifs(199)
    assert list(table.index[table["q"] < 0.05]) == ["coherent 2"]


@pytest.mark.core
def test_threads_and_executors_give_the_same_table():
    network = graphs.network_of(graphs.random_weights(30, 0.3, 2))
    alone = network.motifs(50, seed=3, threads=1)
    assert_frame_equal(network.motifs(50, seed=3, threads=3), alone)
    with ThreadPoolExecutor(2) as executor:
        assert_frame_equal(network.motifs(50, seed=3, executor=executor), alone)
    assert not network.motifs(50, seed=4).equals(alone)


def test_repeated_edges_and_endless_lists_are_refused(monkeypatch):
    network = graphs.network_of(graphs.random_weights(20, 0.5, 0))
    with pytest.raises(InputError, match="listed twice"):
        Network(pd.concat([network.edges] * 2), network.genes).motifs()
    monkeypatch.setattr(motifs, "MOST_LOOPS", 10)
    with pytest.raises(InputError, match="Give top"):
        network.loops()
