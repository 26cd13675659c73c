import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import sigssm
from bench.network import random_enrichment, shares
from sigssm import InputError, genesets
from sigssm.genesets.names import by_gene

GENES = [f"g{n}" for n in range(30)]
SETS = {"heat": ["g1", "g2", "g3"], "cold shock": ["g3", "g4"]}
some_genes = st.lists(st.sampled_from(GENES), min_size=1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "\ufeffheat\tna\tg1\tg2\tg3\t\t\r\n\r\ncold shock\t\tg3\tg4\r\n"),
        ("a.gmt.gz", "heat\tna\tg1\tg2\tg3\ncold shock\tna\tg3\tg4"),
        ("a.csv", "gene,set\ng1,heat\nG2,heat\ng3,heat; cold shock\ng4,cold shock\ng5,\nx,heat\n"),
        ("a.tsv", "heat\tg1\nheat\tg2\nheat\tg3\ncold shock\tg3\ncold shock\tg4\n"),
    ],
)
def test_reading(tmp_path, name, text):
    packed = gzip.compress if name.endswith("gz") else bytes
    (tmp_path / name).write_bytes(packed(text.encode()))
    assert genesets.read(tmp_path / name, GENES) == SETS


def test_unusable_sets_are_refused(tmp_path):
    wide = pd.DataFrame({"symbol": ["A"], "process": ["heat"]}, ["g1"])
    assert genesets.read(wide, GENES, "process") == {"heat": ["g1"]}
    (tmp_path / "a.gmt").write_text("g1\theat\ng2\theat\n")
    for sets, message in [
        (wide, "symbol, process"),
        (tmp_path / "a.gmt", "a.gmt: No line"),
        (tmp_path / "absent.gmt", "absent.gmt"),
        ({"heat": ["TP53"]}, "TP53.*g0, g1"),
        ({}, "no genes"),
    ]:
        with pytest.raises(InputError, match=message):
            genesets.enrichment(["g1"], sets, GENES)


@given(some_genes, st.lists(some_genes, min_size=1, max_size=4))
def test_enrichment_is_fishers_exact_test(listed, members):
    sets = {f"set{n}": [*genes, "unmeasured"] for n, genes in enumerate(members)}
    table = genesets.enrichment(listed, sets, GENES, min_size=1).set_index("set")
    drawn = np.isin(GENES, listed)
    p = {}
    for name, genes in sets.items():
        inside = np.isin(GENES, genes)
        cells = [[(a & b).sum() for b in (inside, ~inside)] for a in (drawn, ~drawn)]
        p[name] = stats.fisher_exact(cells, "greater").pvalue
        shared = table["genes"][name].split(", ") if name in table.index else []
        assert set(shared) == set(listed) & set(genes)
    q = pd.Series(stats.false_discovery_control(list(p.values())), list(p))
    assert_allclose(table["p"], pd.Series(p)[table.index])
    assert_allclose(table["q"], q[table.index])


def test_a_module_and_the_hubs_are_rich_in_their_own_genes():
    model = sigssm.simulate(300, 2)[1]
    sets = {
        "leaders": model.genes[np.argsort(-model.D[1])[:20]],
        "hubs": model.network().hubs(10).index,
        "first": model.genes[:40],
    }
    assert list(model.enrichment(sets).nsmallest(1, "p").iloc[0, :3]) == [
        "module 2+",
        "leaders",
        20,
    ]
    assert list(model.network().enrichment(sets).iloc[0, :3]) == ["hubs", "hubs", 10]


def test_listed_genes_outside_the_background_are_reported():
    with pytest.warns(UserWarning, match="1 of the 2 genes listed.*TP53"):
        assert genesets.enrichment(["g1", "TP53"], SETS, GENES)["list_size"][0] == 1


def test_breakdown():
    table = genesets.breakdown({"mine": ["g1", "g3", "g9", "g9", "g8"], "none": []}, SETS)
    assert table.to_numpy().tolist() == [
        ["mine", "heat", 2, 0.5],
        ["mine", "(in no set)", 2, 0.5],
        ["mine", "cold shock", 1, 0.25],
    ]


def test_up_and_down():
    values = [[0, 0, 2, 1, 0, -3], [1, 1, 0, 0, 0, 0], [np.nan, np.nan, 5, 5, 0, 1]]
    data = sigssm.TimeCourse(values, [0, 0, 9, 9, 0, 4], None, [*"aaaabb"], ["g1", "g2", "g3"])
    table = genesets.up_and_down(data, {"heat": SETS["heat"]})
    assert table.to_numpy().tolist() == [["a", "heat", 9, 2, 1, 1], ["b", "heat", 4, 3, 1, 1]]
    ratios = genesets.up_and_down(data, {"heat": SETS["heat"]}, baseline="zero")
    assert list(ratios["up"]) == [1, 2, 0, 1]


def test_random_sets_are_seldom_enriched_in_any_module():
    model = sigssm.simulate(1000, 4)[1]
    found = shares("", [random_enrichment(model, seed) for seed in range(20)])
    assert 0.01 < found["p <= 0.05"] <= 0.05
    assert found["any q <= 0.05"] <= 0.1


def test_q_allows_for_every_list():
    alone = genesets.enrichment(SETS["heat"], SETS, GENES)
    both = genesets.enrichment({"hit": SETS["heat"], "miss": ["g9"]}, SETS, GENES)
    assert_allclose(both["q"], 2 * alone["q"])


def test_a_list_on_one_line_names_every_gene(tmp_path):
    (tmp_path / "list.txt").write_text("HSP12,HSP26,SSA4\n")
    genes = pd.Index(["SSA4", "ACT1", "HSP12", "HSP26"])
    assert list(by_gene(tmp_path / "list.txt", genes).index) == ["HSP12", "HSP26", "SSA4"]
