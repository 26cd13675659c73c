from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm
from sigssm.data import filters
from sigssm.jobs.storage import read_jobs
from sigssm.report import fit_conditions
from sigssm.report.fit_results import load_findings

FIT = ["fit", "two.tsv", "-k", "1-2", "--restarts", 3, "--shuffles", 19, "--no-report"]


@pytest.fixture
def data(command):
    """The control comes second, and gene8 is upside down in the other condition."""
    data = sigssm.simulate(60, 2, replicates=6, seed=1)[0]
    treated, values = data.replicates < "4", data.values.copy()
    values[7, treated] *= -1
    data = data.replace(values=values, conditions=np.where(treated, "heat/cold", "mock"))
    data.write("two.tsv")
    return data


def written(folder):
    files = Path(folder).glob("out.*")
    return {path.name: path.read_bytes() for path in files if path.suffix != ".log"}


@pytest.mark.parametrize("applied", [[], ["--ssm", "saved.npz"]])
def test_threads_and_array_tasks_write_the_same_bytes(command, data, applied):
    sigssm.fit(data.subset(condition="mock"), 2).save("saved.npz")
    command(*FIT, *applied, "-o", "one/out", "--threads", 1)
    command(*FIT, *applied, "-o", "two/out", "--threads", 2)
    for task in ("2/2", "1/2"):
        command(*FIT, *applied, "-o", "tasks/out", "--task", task)
    batches = read_jobs("tasks/out.shares/task-1-of-2.npz")[1]
    assert len(batches) == (1 if applied else 2)  # equal designs share their resamples
    command("merge", "tasks/out")
    assert written("one") == written("two") == written("tasks")


def test_a_file_for_each_condition(command, data):
    for name, condition in {"heat": "heat/cold", "mock": "mock"}.items():
        data.subset(condition=condition).replace(conditions=None).write(f"{name}.tsv")
    quick = [*FIT[2:], "-k", 2, "--shuffles", 0]
    assert "heat against mock" in command("fit", "heat.tsv", "mock.tsv", *quick, "-o", "out")
    alone = sigssm.fit(data.subset(condition="mock"), 2, restarts=3)
    assert sigssm.load("out.mock.model.npz").loglik == alone.loglik
    printed = command("fit", "mock.tsv", *quick, "--control", "mock", "-o", "out")
    assert "Ignored --control, --shuffles, since no conditions" in printed
    assert "given twice" in command("fit", "mock.tsv", "./mock.tsv", "-o", "out", status=2)


def test_genes_are_tested_against_the_control_and_saved(command, data):
    assert "heat/cold against mock" in command(*FIT, "-o", "out")
    parts = [data.subset(condition=name) for name in ("mock", "heat/cold")]
    expected = sigssm.compare_regulation(sigssm.load("out.mock.model.npz"), *parts)
    table = pd.read_csv("out.heat_cold.diff.genes.tsv", sep="\t", index_col="gene")
    np.testing.assert_allclose(table, expected.ranked(), rtol=1e-8)
    assert table.index[table["q_rewired"] < 0.01].tolist() == ["gene8"]

    findings = load_findings("out")
    saved = findings.regulations["heat/cold"]
    assert saved.summary() == expected.summary()
    pd.testing.assert_frame_equal(saved.data.to_pandas(), expected.data.to_pandas())
    texts = [block["text"] for block in fit_conditions.page(findings).blocks]
    assert {"heat/cold against mock", "Networks"} < set(texts)


@pytest.mark.parametrize("spread", [1, 0])
def test_a_gene_too_flat_to_fit_is_still_tested(command, data, monkeypatch, spread):
    monkeypatch.setattr(filters, "GENOME_WIDE", 50)
    monkeypatch.setattr(filters, "LEAST_RESPONDING", 2)
    noise = np.random.default_rng(0).normal(0, 0.2, len(data.times))
    values = data.values + np.linspace(-2, 2, 60)[:, None] * data.times
    values[0] = np.where(data.conditions == "mock", noise, spread * noise - 3)
    data.replace(values=values).write("two.tsv")
    command(*FIT, "-o", "out", "--shuffles", 0)
    assert "gene1" not in sigssm.load("out.mock.model.npz").genes
    assert pd.read_csv("out.heat_cold.diff.genes.tsv", sep="\t")["gene"][0] == "gene1"


def test_a_condition_that_cannot_be_fitted_costs_no_other(command, data):
    lone = np.arange(len(data.times)) == len(data.times) - 1
    data.replace(conditions=np.where(lone, "once", data.conditions)).write("two.tsv")
    output = command(*FIT, "-o", "out", "--control", "once", "--shuffles", 0, status=2)
    assert "No gene was tested against once" in output
    assert Path("out.comparison.pairs.tsv").exists()
    assert "--control must be" in command(*FIT, "-o", "x", "--control", "Mok", status=2)
