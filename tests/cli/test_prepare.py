import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm


@pytest.fixture
def counts(command):
    data = sigssm.simulate(80, 2)[0]
    levels = np.linspace(1, 12, 80)[:, None]
    data.replace(values=np.rint(2 ** (levels + data.values / 4))).write("counts.tsv")
    return sigssm.read("counts.tsv")


def test_prepare_writes_what_the_api_returns(command, counts):
    options = "--counts --remove-batches replicate --genes 40 --max-missing 11% --relative-to start"
    output = command("prepare", "counts.tsv", "-o", "out", *options.split(), "--time-unit", "h")
    steps = {"remove_batches": "replicate", "genes": 40, "relative_to": "start"}
    expected, written = sigssm.prepare(counts, counts=True, **steps), sigssm.read("out.prepare.tsv")
    np.testing.assert_allclose(written.values, expected.values, atol=1e-12)
    assert list(written.batches) == list(counts.replicates)
    assert "are in h" in command("out.prepare.tsv", "-o", "x", "--time-unit", "min", status=2)
    assert all(note in output for note in expected.notes)
    assert expected.notes[-1] in Path("out.prepare.log").read_text()


def test_an_input_is_never_overwritten(command, counts):
    os.rename("counts.tsv", "out.prepare.tsv")
    assert "is an input" in command("prepare", "out.prepare.tsv", "-o", "out", "--log", status=2)
    np.testing.assert_array_equal(sigssm.read("out.prepare.tsv").values, counts.values)


def test_fit_refuses_counts_until_told_what_to_do(command, counts):
    fit = "fit", "counts.tsv", "-o", "out", "-k", 2, "--no-report"
    assert "Give --counts" in command(*fit, status=2)
    assert os.listdir() == ["counts.tsv"]
    command(*fit, "--as-is")
    assert sigssm.load("out.model.npz").mean.max() > 1000
    Path("names.txt").write_text("gene\ngene70\ngene75\ngene80\n")
    command(*fit, "--counts", "--genes", "names.txt")
    assert list(sigssm.load("out.model.npz").genes) == ["gene70", "gene75", "gene80"]
    assert len(pd.read_csv("out.dropped.tsv", sep="\t")) == 77


def test_spellmans_cell_cycle_with_no_options(command, shared):
    output = command("fit", shared / "data/spellman/alpha.tsv", "-o", "out", "--no-report")
    assert "--genes all keeps every gene" in output
    model = sigssm.load("out.model.npz")
    assert 55 < model.periods[0] < 70
    known = pd.read_csv(shared / "data/spellman/phases800.tsv", sep="\t").iloc[:, 0]
    assert model.modules()["gene"].isin(known).mean() > 0.5


def test_one_command_fits_each_fission_strain(command, shared):
    quick = "-k", 3, "--restarts", 2, "--shuffles", 0, "--no-report"
    command("fit", shared / "data/fission/counts.tsv.gz", "-o", "out", "--counts", *quick)
    assert all(sigssm.load(f"out.{strain}.model.npz").converged for strain in ("wt", "mut"))
    assert "SPBC2F12.09c" in set(
        pd.read_csv("out.mut.diff.genes.tsv", sep="\t")["gene"][:30]
    )  # atf21
