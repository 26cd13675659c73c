"""`sigssm mixed`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm
from sigssm import mixed
from sigssm.report.mixed import _strongest_first

approx = pytest.approx
TABLE = ["t.csv", "--subject", "id", "--time", "t", "--formula", "y ~ arm * C(t)"]


def table(name, prefix="out"):
    return pd.read_csv(f"{prefix}.mixed.{name}.tsv", sep="\t")


def course(genes, times=5, replicates=3):
    """Each gene has its own curve, and the first is raised by 1 in the condition `<b>`."""
    rng, shape = np.random.default_rng(0), (genes, 2, replicates, times)
    values = rng.normal(size=(genes, 1, 1, times)).cumsum(3) + rng.normal(0, 0.1, shape).cumsum(3)
    values[0, 1] += 1
    conditions = np.repeat(["wt", "<b>"], replicates * times)
    every = np.tile(range(times), 2 * replicates)
    return sigssm.TimeCourse(values.reshape(genes, -1), every, conditions=conditions)


def test_a_table(command, study):
    frame = study(missing=0.1).replace({"arm": {"drug": "=$drug$"}})
    frame.to_csv("t.csv", index=False)
    command("mixed", *TABLE, "-o", "out", "--use", "cs", "--control", "control", "--figures", "svg")
    fit = mixed.fit(frame, "y ~ arm * C(t)", subject="id", time="t", covariance="CS")
    assert table("tests")["p"].to_numpy() == approx(fit.anova()["p"].to_numpy())
    assert table("differences")["arm"][0] == "'=$drug$"
    drawn = {path.stem for path in Path("out.mixed.figures").iterdir()}
    assert drawn >= {"profiles", "structures", "differences", "correlation", "power_times"}


def test_a_panel(command):
    course(3).write("c.tsv")
    said = command("mixed", "c.tsv", "-o", "out", "--covariance", "CS", "--covariance", "sppow")
    assert "condition:gene:C(time)" in said
    changes = table("slice_differences").query("factor == 'gene'")
    assert changes["estimate"].to_numpy() == approx([1, 0, 0], abs=0.3)
    assert table("genes")["p_condition"].idxmin() == 0
    assert "<b>" not in Path("out.mixed.report.html").read_text()


def test_the_report_shows_the_strongest_genes_of_every_effect():
    p = {"p_time": [1e-9, 1e-8, 0.5, np.nan], "p_interaction": [0.5, 0.6, 1e-3, np.nan]}
    assert list(_strongest_first(pd.DataFrame(p)).index) == [0, 2, 1, 3]


def test_genes_with_too_many_times_for_a_curve_each_are_compared_by_their_averages():
    data = course(14, times=30, replicates=2)
    analysis = mixed.analyze_course(data, covariance=["ARH(1)"], group=None)
    averages = data.values.reshape(14, 2, -1).mean(axis=2)
    changes = analysis.tables["slice_differences"].xs("gene")["estimate"]
    assert changes.to_numpy() == approx(averages[:, 1] - averages[:, 0])
    assert "compared under CS" in analysis.notes[0]


def test_three_replicates_get_no_rich_structure_and_a_constant_gene_is_left_out():
    data = course(2)
    analysis = mixed.analyze_course(data.replace(values=data.values * [[1], [0]]))
    assert analysis.fit.structure.count == 2
    assert analysis.notes[0] == "Left out, as constant or empty: gene2."


@pytest.mark.parametrize("genes", [None, 2, 40])
def test_threads_and_tasks_give_the_same_bytes(command, study, genes):
    study().to_csv("t.csv", index=False)
    course(genes or 1).write("c.tsv")
    run = ["mixed", *(["c.tsv"] if genes else TABLE), "--no-report"]
    run += ["--covariance", "CS", "--covariance", "AR1"]
    command(*run, "-o", "one/x", "--threads", 1)
    command(*run, "-o", "two/x", "--threads", 2)
    for task in ("1/2", "2/2"):
        command(*run, "-o", "split/x", "--task", task)
    command("merge", "split/x")
    one, two, split = (
        {path.name: path.read_bytes() for path in Path(folder).glob("*.tsv")}
        for folder in ("one", "two", "split")
    )
    assert one
    assert one == two == split


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*TABLE[:-1], "y ~ open('made', 'w')"], "is not allowed"),
        (TABLE[:-2], "needs --formula"),
        ([*TABLE, "--log"], "--log is for time courses"),
        ([*TABLE, "--control", "none"], "no 'none' among control, drug"),
        (["t.csv", *TABLE[3:]], "give --subject"),
        (["c.tsv", "--use", "CSH"], "up to 30 genes"),
    ],
)
def test_refusals(command, study, arguments, message):
    study().to_csv("t.csv", index=False)
    course(40).write("c.tsv")
    assert message in command("mixed", *arguments, "-o", "out", status=2)
    assert {path.name for path in Path().iterdir()} == {"t.csv", "c.tsv"}


def test_an_input_is_not_overwritten(command):
    command("simulate", "-o", "out.mixed.genes.tsv", "--genes", 100)
    before = Path("out.mixed.genes.tsv").read_bytes()
    assert "overwritten" in command("mixed", "out.mixed.genes.tsv", "-o", "out", status=2)
    assert Path("out.mixed.genes.tsv").read_bytes() == before
