from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sigssm import InputError, tfa
from sigssm.plot import tfa as plot

MODELS = ["concentration", "gene-specific", "regression"]
ODD = "<b>$x$"
DATA, BINDING, _ = tfa.simulate(50, 2, [0, 5, 10, 20, 30, 45, 60, 90], 2, missing=0.05)
BINDING = BINDING.replace({"TF1": ODD})


@pytest.fixture
def run(command):
    DATA.write("in.tsv")
    BINDING.to_csv("binding.csv", index=False)
    return lambda *options, status=0: command(
        "tfa", "in.tsv", "binding.csv", *options, status=status
    )


def tables(prefix):
    return {path.name[len(prefix) :]: path.read_bytes() for path in Path().glob(f"{prefix}.*.tsv")}


@pytest.mark.parametrize("model", MODELS)
def test_the_files_hold_what_the_api_gives(run, model):
    variances = np.random.default_rng(0).exponential(0.1, DATA.values.shape)
    DATA.replace(values=variances).write("variances.tsv")
    options = "--model", model, "--variances", "variances.tsv", "--fdr", 0.01
    text = run("-o", "x", *options, "--no-report")
    result = getattr(tfa, model.replace("-", "_"))(DATA, BINDING, variances=variances)
    assert_allclose(pd.read_table("x.tfa.activity.tsv", index_col=0), result.activity, atol=1e-4)
    assert len(pd.read_table("x.tfa.links.tsv")) == len(BINDING)
    assert len(pd.read_table("x.tfa.edges.tsv")) == len(result.network(0.01))
    assert f"{len(result.network(0.01))} of {len(BINDING)} links pass" in text
    assert Path("x.tfa.scores.tsv").exists() == (model == "regression")


@pytest.mark.parametrize("model", MODELS[1:])  # each has all of the default's sections, and more
def test_names_stay_text_in_the_report(run, model):
    run("-o", "x", "--model", model)
    assert ODD not in Path("x.tfa.report.html").read_text()


@pytest.mark.parametrize("model", MODELS)
def test_threads_and_array_tasks_give_the_same_files(run, command, model):
    DATA.replace(conditions=["a"] * 8 + ["b"] * 8).write("in.tsv")
    options = "--model", model, "--no-report"
    run("-o", "one", *options, "--threads", 1)
    for task in "1/2", "2/2":
        run("-o", "parts", *options, "--task", task, "--threads", 2)
    command("merge", "parts")
    assert ".b.tfa.links.tsv" in tables("one")
    assert tables("one") == tables("parts")


def test_each_condition_is_analysed_even_if_another_is_too_short(run):
    DATA.replace(conditions=["short"] * 2 + ["long"] * 14).write("in.tsv")
    assert "Condition short: The data has values at 2" in run("-o", "x", "--no-report", status=2)
    assert Path("x.long.tfa.links.tsv").exists()


def test_a_factor_can_be_listed_first(run):
    for factor in ODD, "TF2":
        lines = run("-o", "x", "--show", factor, "--no-report").splitlines()
        assert lines[-3].split()[0] == factor


@pytest.mark.parametrize(
    ("option", "message"), [("--cut=0.01", "needs p-values"), ("--show=ACE2", "no factor ACE2")]
)
def test_a_refusal_leaves_no_file(run, option, message):
    assert message in run("-o", "x", option, status=2)
    assert not list(Path().glob("x.*"))


def test_figures_show_the_results():
    result = tfa.gene_specific(DATA, BINDING)
    ax = plot.activity(result, ODD, ax=Figure().add_subplot())
    assert_allclose(ax.lines[0].get_xydata().T, [result.activity.columns, result.activity.loc[ODD]])
    ax = plot.regulators(result, "gene1", ax=Figure().add_subplot())
    assert_allclose(ax.collections[1].get_offsets()[:, 0], result.regulators("gene1")["strength"])
    with pytest.raises(InputError, match="no factor ACE2"):
        plot.activity(result, "ACE2", ax=Figure().add_subplot())
