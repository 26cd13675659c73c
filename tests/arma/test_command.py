from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sigssm
from sigssm import TimeCourse, arma
from tests.oracles import arma as oracle

GENES = ["<b>$x$", "_hidden", "flat", *(f"g{i}" for i in range(27))]


@pytest.fixture
def data(command):
    values = oracle.simulate([1, -0.6], [], (30, 16))
    values[2] = 1
    data = TimeCourse(values, 5 * np.arange(16), genes=GENES)
    data.write("in.tsv")
    return data


def test_the_files_hold_what_the_api_gives(command, data):
    shown = "--show", GENES[0], "--show", "flat"
    text = command("arma", "in.tsv", "-o", "x", "--clusters", 2, "--figures", "svg", *shown)
    result = arma.fit(data)
    genes = pd.read_table("x.arma.genes.tsv", index_col="gene").loc[result.genes]
    assert np.allclose(genes[["ar1", "ar2"]], result.ar)
    assert list(genes["cluster"]) == list(result.cluster(2))
    assert len(pd.read_table("x.arma.neighbors.tsv")) == 5 * 29
    assert Path("x.arma.dropped.tsv").read_text() == "gene\treason\nflat\tconstant\n"
    assert f"Nearest to {GENES[0]}: {result.neighbors(GENES[0]).index[0]}" in text
    assert "flat was not fitted (constant)" in text
    assert "<b>$x$" not in Path("x.arma.report.html").read_text()
    assert "&lt;b&gt;$x$" in Path("x.arma.figures/parameters.svg").read_text()


def test_each_condition_is_analysed_even_if_another_is_too_short(command, data):
    data.replace(conditions=["short"] * 3 + ["long"] * 13).write("in.tsv")
    options = "--order", "1,0,0/2,0,0", "--within-model", "--metric", "martin", "--no-report"
    text = command("arma", "in.tsv", "-o", "x", *options, status=2)
    assert "Condition short: No gene can be fitted" in text
    assert set(pd.read_table("x.long.arma.genes.tsv")["model"]) == {"AR(1)", "AR(2)"}


def test_array_tasks_give_the_same_files(command, data):
    data.replace(conditions=["a"] * 8 + ["b"] * 8).write("in.tsv")
    command("arma", "in.tsv", "-o", "whole", "--no-report")
    for task in "1/2", "2/2":
        command("arma", "in.tsv", "-o", "parts", "--no-report", "--task", task)
    command("merge", "parts")
    assert Path("parts.b.arma.genes.tsv").read_text() == Path("whole.b.arma.genes.tsv").read_text()


@pytest.mark.parametrize(
    ("option", "message"),
    [("--order=AR2", "2,0,0"), ("--order=2", "(p, d, q)"), ("--show=TP53", "TP53")],
)
def test_refusals(command, data, option, message):
    assert message in command("arma", "in.tsv", "-o", "x", option, status=2)
    assert not list(Path().glob("x.*"))


@pytest.mark.parametrize("order", [(2, 0, 0), (1, 0, 0), (1, 1, 1), (0, 0, 0), "auto"])
def test_parameter_space_has_a_point_a_gene(data, order):
    result = arma.fit(data, order)
    ax = sigssm.plot.arma.parameters(result, result.cluster(12), ["g1"], ax=Figure().add_subplot())
    points = ax.collections[0].get_offsets()
    assert points.shape == (29, 2)
    if order == (2, 0, 0):
        assert np.array_equal(points, result.ar)


def test_profiles_show_the_fitted_values(data):
    result = arma.fit(data, normalize=False)
    ax = sigssm.plot.arma.neighbors(result, "_hidden", 2, ax=Figure().add_subplot())
    assert np.array_equal(ax.lines[0].get_xydata().T, [data.times, data.values[1]])
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["_hidden", *result.neighbors("_hidden", 2).index]
