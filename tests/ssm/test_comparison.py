from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import sigssm
from bench.network_comparison import rates, simulated
from sigssm import InputError
from sigssm.plot import comparison as plot
from sigssm.report.page import Page
from sigssm.ssm import shuffles
from tests.oracles import gaussian

QUICK = {"restarts": 1, "top": 200, "shuffles": 19}


@pytest.fixture(scope="module")
def data():
    return simulated("reversed", 3, 0)


@pytest.fixture(scope="module")
def found(data):
    return sigssm.compare(data, 3, threads=1, **QUICK)


def test_tables_agree_with_the_dense_matrices(found):
    a, b = (gaussian.psi(found.models[name]) for name in "ab")
    pair = found.pairs.iloc[0]
    assert_allclose(pair["similarity"], (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))
    tops = [np.sign(m) * (np.abs(m) >= np.sort(np.abs(m), axis=None)[-200]) for m in (a, b)]
    assert pair["shared_edges"] == (tops[0] * tops[1] > 0).sum() > 0
    linked = [top.any(axis=0) | top.any(axis=1) for top in tops]
    assert pair["shared_genes"] == (linked[0] & linked[1]).sum()
    edges = found.edges[found.edges["condition"] == "b"]
    at = tuple(found.genes.index.get_indexer(edges[end]) for end in ("target", "source"))
    assert_allclose(edges[["weight", "versus_weight"]], np.column_stack([b[at], a[at]]))


def test_specific_edges_touch_the_changed_genes(found):
    edges = found.specific("a").edges
    assert len(edges) == found.pairs["first_specific"].item() > 10
    changed = edges[["source", "target"]].isin(list(found.genes.index[:30])).any(axis=1)
    assert changed.mean() > 0.95
    assert "The networks differ (p = 0.05)" in repr(found)


@pytest.mark.parametrize("kind", ["same", "same, offsets"])
def test_like_conditions_are_seldom_called_different(kind):
    called = rates((simulated(kind, 3, seed) for seed in range(12)), g=0.8, **QUICK)
    assert called["any false edge"] <= called["p <= 0.05"] <= 2 / 12


def test_unrelated_conditions_differ_and_other_baselines_do_not():
    sets = {
        kind: [simulated(kind, 3, seed) for seed in range(4)] for kind in ("unrelated", "shifted")
    }
    called = {kind: rates(sets[kind], g=0.8, **QUICK)["p <= 0.05"] for kind in sets}
    assert called == {"unrelated": 1, "shifted": 0}


def test_threads_executors_and_given_models_change_nothing(data, found):
    again = partial(sigssm.compare, data, models=found.models, top=200, shuffles=19)
    with ThreadPoolExecutor(2) as executor:
        for other in (again(threads=3), again(executor=executor)):
            assert other.models["a"] is found.models["a"]
            assert_frame_equal(other.pairs, found.pairs, check_exact=True)
            assert_frame_equal(other.edges, found.edges, check_exact=True)


def test_models_are_brought_to_common_genes_and_k(data):
    parts = {"a": data.subset(data.genes[:100], "a"), "b": data.subset(data.genes[:19:-1], "b")}
    models = {"a": sigssm.fit(parts["a"], 2), "b": sigssm.fit(parts["b"], 3)}
    found = sigssm.compare(parts, models=models, shuffles=0)
    assert all(m.k == 3 and m.genes.equals(data.genes[20:100]) for m in found.models.values())
    assert found.genes.sum().tolist() == [100, 130]
    assert "Left out 70 of the genes" in found.notes[0]


def test_a_condition_matches_its_mirror_image_module_for_module(data):
    part = data.subset(condition="a")
    found = sigssm.compare({"a": part, "b": part.replace(values=-part.values)}, 3, shuffles=0)
    assert_array_equal(found.modules()["second_module"], [1, 2, 3])
    assert_allclose(found.modules()["cosine"], 1, atol=1e-4)
    assert found.hubs().diff(axis=1)["b"].abs().max() <= 2


def two_batches_of_one_pair(data):
    data = data.take(samples=np.isin(data.replicates, [*"1245"]))
    return data.replace(batches=np.isin(data.replicates, [*"14"]).astype(int))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda d: d.take(samples=np.isin(d.replicates, ["1", "4"])), "needs replicates"),
        (lambda d: d.replace(times=d.times + 0.5 * (d.conditions == "b")), "different times"),
        (lambda d: d.replace(batches=d.conditions), "different batches"),
        (two_batches_of_one_pair, "more replicates"),
    ],
)
def test_labels_that_cannot_be_shuffled_get_a_note(data, change, reason):
    found = sigssm.compare(change(data), 2, **QUICK)
    assert reason in found.pairs["note"].item()
    assert reason in repr(found.specific("b"))
    assert not found.edges["specific"].any()


@given(st.integers(2, 5), st.integers(2, 5), st.integers(3, 9), st.booleans(), st.integers(0, 9))
def test_shuffles_are_distinct_and_stay_within_time_and_batch(first, second, times, batched, seed):
    rows = [
        (condition, replicate, time, replicate % 2 * batched)
        for condition, count in [("a", first), ("b", second)]
        for replicate in range(count)
        for time in range(times)
    ]
    design = pd.DataFrame(rows, columns=["condition", "replicate", "time", "batch"])
    design = design.sample(len(design) - 1, random_state=seed)
    orders = shuffles.draw(design, 39, seed)
    if isinstance(orders, str):
        assert min(first, second) == 2
        return
    cells, in_first = design[["time", "batch"]].to_numpy(), design["condition"] == "a"
    assert (np.sort(orders) == np.arange(len(design))).all()
    assert (cells[orders] == cells).all()
    sides = {frozenset(order[in_first]) for order in orders}
    assert len(sides - {frozenset(np.flatnonzero(in_first))}) == len(orders) >= 2


@pytest.mark.parametrize(
    ("first", "second", "ways"), [(2, 2, 3), (3, 2, 10), (3, 3, 10), (4, 4, 35)]
)
@pytest.mark.parametrize("lost", [0, 1])
def test_each_split_of_the_replicates_is_drawn_once(first, second, ways, lost):
    series = [("a", n) for n in range(first)] + [("b", n) for n in range(second)]
    rows = [(*each, time) for each in series for time in range(6)]
    design = pd.DataFrame(rows[lost:], columns=["condition", "replicate", "time"])
    assert len(shuffles.draw(design, 99, 0)) == ways - 1


@pytest.mark.parametrize("count", [2, 9, 39])
def test_p_is_exact_for_an_exponential_statistic_and_safe_for_a_normal_one(count):
    rng = np.random.default_rng(count)
    exponential, normal = (
        np.mean([shuffles.p_values(row[:1], row[1:], 39) <= 0.05 for row in rows])
        for rows in (3 + rng.exponential(7, (4000, count + 1)), rng.normal(size=(4000, count + 1)))
    )
    assert abs(exponential - 0.05) < 0.011  # three standard errors
    assert normal < 0.061


def test_gaps_and_many_conditions():
    data = sigssm.simulate(40, 2, range(5), 10, missing=0.2)[0]
    data = data.replace(conditions=np.repeat([*"abcde"], 10))
    found = sigssm.compare(data, 2, reference="c", **QUICK)
    assert list(found.pairs["first"] + found.pairs["second"]) == ["ca", "cb", "cd", "ce"]
    assert not found.pairs.isna().any(axis=None)
    assert list(found.tables()["hubs"]) == [*"abcde"]


def test_figures(found):
    page = Page("")
    for draw in (plot.edges, plot.density, plot.motifs):
        page.figure(draw.__name__, partial(draw, found))
    dots = sum(len(line.get_xdata()) for line in page.drawings["edges"].axes[0].lines[:-1])
    assert dots == 400 - found.pairs["shared_edges"].item()


def test_what_cannot_be_compared_is_refused(data):
    part = data.subset(condition="a")
    with pytest.raises(InputError, match="two conditions"):
        sigssm.compare(part)
    with pytest.raises(InputError, match=r"in common: a has gene1.*b has GENE1"):
        sigssm.compare({"a": part, "b": part.replace(genes=part.genes.str.upper())})
    with pytest.raises(InputError, match="reference must be 'a' or 'b'"):
        sigssm.compare(data, reference="c")
