import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm


@pytest.fixture
def example(command):
    command("simulate", "-o", "example.tsv", "--genes", 60)
    return sigssm.read("example.tsv")


def test_fit_writes_what_the_api_returns(command, example):
    assert "k = 3, chosen from 1-10" in command(
        "example.tsv", "-o", "results/a", "--seed", 5, "--no-report"
    )
    model = sigssm.fit(example, seed=5)
    assert sigssm.load("results/a.model.npz").loglik == model.loglik
    modules = pd.read_csv("results/a.modules.tsv", sep="\t")
    pd.testing.assert_frame_equal(modules, model.modules(), check_dtype=False)
    log = Path("results/a.log").read_text()
    assert sigssm.__version__ in log
    assert "seed: 5" in log
    for saved in ("results/a.model.npz", "results/a.D003.S000.A.dat"):
        output = command("fit", "example.tsv", "-o", "b", "--ssm", saved, "--no-report")
        assert f"Log-likelihood {model.loglik:.2f}" in output


def test_conditions_are_fitted_one_by_one(command, example):
    example.replace(conditions=["../wt"] * 16 + ["mutant"] * 8).write("two.tsv")
    command("fit", "two.tsv", "-o", "out", "-k", 2, "--no-report")
    expected = sigssm.fit(example.take(samples=np.s_[16:]), 2)
    assert sigssm.load("out.mutant.model.npz").loglik == expected.loglik
    assert Path("out..._wt.model.npz").exists()


def test_dropped_genes_are_named_and_formulas_stay_text(command, example):
    values = np.vstack([np.ones(24), example.values[1:]])
    example.replace(values=values, genes=["flat", "=1+1", *example.genes[2:]]).write("odd.tsv")
    assert "flat (constant)" in command(
        "fit", "odd.tsv", "-o", "out", "-k", 2, "--top", 60, "--no-report"
    )
    assert "\t'=1+1\t" in Path("out.modules.tsv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-k", 30], "largest k is 16"),
        (["-k", "two"], "not like 4, 2-8"),
        (["--condition", "heat"], "no condition heat"),
        (["--ssm", "example.tsv"], "no block SSM::exp"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, example, options, message):
    assert message in command("fit", "example.tsv", "-o", "out", *options, status=2)
    assert os.listdir() == ["example.tsv"]


def test_progress_shows_on_a_terminal_and_ctrl_c_stops_the_fit(example):
    endless = ["fit", "example.tsv", "-o", "out", "--tol", "0", "--max-iter", "10000000"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "sigssm", *endless],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Comparing models" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    assert os.listdir() == ["example.tsv"]


def test_arth800(command, shared):
    output = command("fit", shared / "data/arth800/arth800.tsv", "-o", "out", "--no-report")
    assert "k = 4" in output
    assert "Converged" in output


def test_a_saved_model_finds_the_gene_that_changed(command):
    data = sigssm.simulate(80, 2, replicates=6, seed=1)[0]
    old = data.replicates < "4"
    sigssm.fit(data.take(samples=old), 2).save("old.npz")
    values = data.values.copy()
    values[7] += 4 * values[7].std()
    data.replace(values=values).take(samples=~old).write("new.tsv")
    assert "1 of 80 genes" in command("new.tsv", "-o", "on", "--ssm", "old.npz", "--pvalues", "on")
    table = pd.read_csv("on.prediction.tsv", sep="\t")
    assert table.query("q_prediction < 0.05")["gene"].tolist() == ["gene8"]
    errors = pd.read_csv("on.prediction_errors.tsv", sep="\t", index_col="gene")
    assert errors.mean(axis=1).idxmax() == "gene8"
    assert "own error explains: gene8." in Path("on.report.html").read_text("utf-8")
    command("new.tsv", "-o", "off", "--ssm", "old.npz", "--pvalues", "off", "--no-report")
    assert not Path("off.prediction.tsv").exists()
