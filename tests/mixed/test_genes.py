"""One model a gene."""

import numpy as np
import pytest

import sigssm
from sigssm import mixed
from sigssm.mixed.panel import long_table

approx = pytest.approx
EFFECTS = ["condition", "time", "interaction"]
LAGS = np.abs(np.subtract.outer(range(6), range(6)))


def course(genes, V=0.6**LAGS, times=range(6), replicates=3):
    noise = np.random.default_rng(0).standard_normal((genes, 2 * replicates, 6))
    return sigssm.TimeCourse(
        (noise @ np.linalg.cholesky(V).T).reshape(genes, -1),
        np.tile(times, 2 * replicates),
        conditions=np.repeat(["wt", "mutant"], 6 * replicates),
    )


def column(table, kind):
    return table[[f"{kind}_{effect}" for effect in EFFECTS]]


@pytest.mark.parametrize(
    "V", [np.eye(6), 0.7 * np.eye(6) + 0.3, 0.3 * np.eye(6) + 0.7, 0.6**LAGS, 0.9**LAGS]
)
def test_the_level_is_kept(V):
    rejected = (column(mixed.fit_genes(course(3000, V)), "p") < 0.05).mean()
    assert rejected.between(0.015, 0.07).all(), rejected


def test_effects_are_found_at_their_false_discovery_rate():
    data = course(1000)
    changed = np.arange(1000) < 100
    values = data.values + np.outer(changed, (data.conditions == "wt") * data.times * 1.5)
    found = mixed.fit_genes(data.replace(values=values))["q_interaction"] <= 0.05
    assert found[changed].mean() > 0.9
    assert (~changed[found]).mean() < 0.1


@pytest.mark.core
@pytest.mark.parametrize("name", ["CS", "SP(POW)", "ARH(1)"])
def test_each_gene_gets_the_tests_of_its_own_fit(name):
    data = course(4, times=[0, 1, 2, 4, 8, 24], replicates=4)
    values = data.values.copy()
    values[1, [3, 20]] = values[2, [0, 6, 12, 18]] = values[3, :6] = np.nan
    data = data.replace(values=values)
    table = mixed.fit_genes(data, covariance=name, threads=2)
    for gene, frame in long_table(data).groupby("gene", observed=True):
        options = {"subject": ["condition", "replicate"], "time": "time", "covariance": name}
        tests = mixed.fit(frame, "value ~ condition * C(time)", **options).anova("kr1")
        assert column(table, "p").loc[gene].to_numpy() == approx(tests["p"].to_numpy(), 1e-3)


@pytest.mark.core
def test_a_gene_that_fails_gets_its_reason():
    values = course(6).values.copy()
    values[0], values[1], values[2, :18], values[3, 1:] = 5, np.nan, np.nan, np.nan
    table = mixed.fit_genes(course(6).replace(values=values))
    assert "no variation" in table["note"].iloc[0]
    assert "no more values" in table["note"].iloc[1]
    assert column(table, "p").iloc[2].notna().tolist() == [False, True, False]
    assert (column(table, "p").isna().any(axis=1) == (table["note"] != "")).all()
    assert table["note"].iloc[4:].tolist() == ["", ""]


def test_designs_without_replicates_need_a_degree():
    data = course(2000, np.eye(6), replicates=1)
    with pytest.raises(sigssm.InputError, match="degree"):
        mixed.fit_genes(data)
    assert ((column(mixed.fit_genes(data, degree=1), "p") < 0.05).mean() < 0.07).all()
