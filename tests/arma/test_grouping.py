import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import sigssm
from sigssm import InputError, TimeCourse, arma
from tests.oracles import arma as oracle

PERIODS = np.repeat([5, 8, 14], [14, 12, 10])


@pytest.fixture(scope="module")
def waves():
    rng = np.random.default_rng(0)
    clean = np.sin(2 * np.pi * (np.arange(24) / PERIODS[:, None] + rng.random((36, 1))))
    values = (clean + rng.normal(0, 0.05, clean.shape)) * rng.lognormal(0, 1, (36, 1))
    return TimeCourse(values, range(24))


@pytest.fixture(scope="module")
def mixed():
    """Of several orders, with many genes at the one point of white noise."""
    return arma.fit(TimeCourse(oracle.simulate([0.3], [], (150, 16)), range(16)), "auto")


@pytest.mark.parametrize(
    ("first", "second", "piccolo", "martin"),
    [
        (([0.5], []), ([-0.3], []), 0.8, 0.813337),
        (([1.2, -0.7], []), ([0.5], []), 0.989949, 1.103310),
        (([0.5], [0.4]), ([1.2, -0.7], []), 0.479881, 0.909015),
        (([], [0.6]), ([0.6], []), 0.45, 0.526882),
        (([0.5], [-0.5]), ([], []), 0, 0),
    ],
)
def test_reference_distances(first, second, piccolo, martin):
    assert arma.distance(first, second) == pytest.approx(piccolo, abs=1e-6)
    assert arma.distance(first, second, "martin") == pytest.approx(martin, abs=1e-6)


@pytest.mark.parametrize("order", [(2, 0, 2), (1, 1, 1), (2, 1, 0), (0, 1, 0)])
def test_features_follow_their_definitions(order):
    result = arma.fit(TimeCourse(oracle.simulate([0.5], [0.2], (3, 30)), range(30)), order)
    piccolo = result.features().reindex(columns=range(1, 31), fill_value=0).to_numpy()
    martin, n = result.features("martin").to_numpy(), np.arange(1, 31)
    for row, (ar, ma) in enumerate(zip(result.ar, result.ma, strict=True)):
        assert piccolo[row] == pytest.approx(oracle.autoregressive_weights(ar, ma, 30, order[1]))
        poles, zeros = (np.roots([1, *each])[:, None] ** n for each in (-ar, ma))
        assert martin[row] == pytest.approx((poles.sum(0) - zeros.sum(0)).real / np.sqrt(n))


@pytest.mark.core
@pytest.mark.parametrize("metric", ["piccolo", "martin"])
def test_sinusoids_group_by_period_whatever_their_phase_and_amplitude(waves, metric):
    result, period = arma.fit(waves), pd.Series(PERIODS, waves.genes)
    for gene in waves.genes:
        assert (period[result.neighbors(gene, 9, metric=metric).index] == period[gene]).all()
    clusters = result.cluster(3, metric=metric)
    assert list(clusters) == [1] * 14 + [2] * 12 + [3] * 10
    summary = result.cluster_summary(result.members(clusters, metric))
    assert list(summary["period"]) == pytest.approx([5, 8, 14], rel=0.03)


@pytest.mark.parametrize("within_model", [False, True])
def test_neighbours_equal_those_of_the_full_matrix(mixed, within_model):
    matrix, models = cdist(*[mixed.features()] * 2), mixed.table["model"].to_numpy()
    np.fill_diagonal(matrix, np.inf)
    matrix[within_model & (models[:, None] != models)] = np.inf
    nearest = np.sort(matrix)[:, :12]
    table = mixed.all_neighbors(12, within_model=within_model)
    assert list(table["distance"]) == pytest.approx(nearest[np.isfinite(nearest)])
    pairs = tuple(mixed.genes.get_indexer(table[end]) for end in ("gene", "neighbor"))
    assert list(table["distance"]) == pytest.approx(matrix[pairs])
    assert not table.duplicated(["gene", "neighbor"]).any()
    for gene, rows in list(table.groupby("gene"))[:20]:
        one = mixed.neighbors(gene, 12, within_model=within_model)["distance"]
        assert list(one) == pytest.approx(list(rows["distance"]))
        assert mixed.distance(gene, one.index[-1]) == pytest.approx(one.iloc[-1])


@pytest.mark.core
def test_clusters_within_each_order(mixed):
    models = mixed.table["model"]
    clusters = mixed.cluster(2, within_model=True)
    assert (models.groupby(clusters).nunique() == 1).all()
    expected = models.value_counts().clip(upper=2).to_dict() | {"white noise": 1}
    assert clusters.groupby(models).nunique().to_dict() == expected
    assert list(clusters.value_counts().sort_index().index) == list(range(1, clusters.max() + 1))


def test_clusters_are_as_tight_as_scipys():
    from scipy.cluster.vq import kmeans, vq

    result = arma.fit(TimeCourse(oracle.simulate([0.4], [], (500, 12)), range(12)))
    points = result.features().to_numpy()
    theirs = vq(points, kmeans(points, 6, seed=0)[0])[1]
    assert (result.members(result.cluster(6))["distance"] ** 2).sum() < 1.01 * (theirs**2).sum()


def test_clusters_depend_on_neither_gene_order_nor_threads(waves):
    backwards = arma.fit(waves.take(slice(None, None, -1))).cluster(9, threads=3)
    assert arma.fit(waves).cluster(9, threads=1).equals(backwards[::-1])


@pytest.mark.core
def test_a_clusters_period_is_that_of_its_oscillating_genes():
    columns = {"cluster": [1] * 5 + [2] * 3, "period": [5, 6, 9, np.inf, np.inf, 5, np.inf, np.inf]}
    members = pd.DataFrame(columns, pd.Index(list("abcdefgh"), name="gene"))
    summary = arma.Dynamics.cluster_summary(members.assign(model="AR(2)", damping=0.5))
    assert list(summary["period"]) == [6, np.inf]


def test_one_gene(waves):
    result = arma.fit(waves.take([0]))
    assert result.neighbors("gene1").empty
    assert result.all_neighbors().empty
    assert list(result.cluster(1)) == [1]


def test_the_histones_of_eisens_data_are_neighbours_of_a_shifted_gene(shared):
    data = sigssm.read(shared / "data/eisen/eisen_2467x79.tsv.gz").subset(condition="alpha")
    hht1, htb2, mnn1 = data.genes[[1273, 1280, 1744]]
    assert {htb2, mnn1} < set(arma.fit(data).neighbors(hht1, 10).index)


def test_refusals(mixed):
    for call, message in [
        (lambda: mixed.neighbors("TP53"), "no gene TP53"),
        (lambda: mixed.neighbors("gene1", 0), "n must be"),
        (lambda: mixed.neighbors("gene1", metric="cosine"), "metric must be"),
        (lambda: mixed.cluster(151), "from 1 to 150"),
        (lambda: mixed.features(lags=0), "lags must be"),
        (lambda: arma.distance([0.5], [0.2]), "is a pair"),
        (lambda: arma.distance(([0.5], [2]), ([], [])), "invertible"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
