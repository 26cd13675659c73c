from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sigssm
from bench.differential import CHANGED, simulated
from sigssm.data.joining import side_by_side

QUICK = ["-k", 3, "--resamples", 10, "--no-report"]


@pytest.fixture(autouse=True)
def parts(command):
    mock, case = (part.take(slice(60)) for part in simulated(0, range(6), 3, "one"))
    mock, case = mock.replace(conditions=["mock"] * 18), case.replace(conditions=["=flu"] * 18)
    mock.write("mock.tsv")
    case.write("case.tsv")
    side_by_side({"case": case, "mock": mock}).write("both.tsv")
    return mock, case


def genes(stem):
    return pd.read_csv(f"{stem}.diff.genes.tsv", sep="\t", index_col="gene")


def test_files_hold_what_the_api_gives(command, parts):
    printed = command("diff", "both.tsv", "-o", "out", "-k", 3)
    assert "=flu against mock" in printed
    expected = sigssm.differential(sigssm.fit(parts[0], 3), *parts)
    np.testing.assert_allclose(genes("out").loc[expected.index], expected, 1e-8)
    assert set(genes("out").index[:CHANGED]) == set(expected.index[:CHANGED])
    errors = pd.read_csv("out.diff.errors.tsv", sep="\t")
    assert errors.columns.tolist() == ["gene", *"012345"]
    assert "'=flu" in Path("out.diff.activity.tsv").read_text()
    assert "Prediction errors" in Path("out.diff.report.html").read_text()


def test_two_files_and_a_saved_model(command, parts):
    command("diff", "both.tsv", "-o", "one", *QUICK)
    sigssm.fit(parts[0], 3).save("model.npz")
    command("diff", "mock.tsv", "case.tsv", "-o", "two", "--ssm", "model.npz", *QUICK[2:])
    pd.testing.assert_frame_equal(genes("one"), genes("two"))
    parts[1].take(slice(1, None)).write("case.tsv")
    printed = command("diff", "mock.tsv", "case.tsv", "-o", "two", *QUICK)
    assert "Kept the 59 genes that every file has, not gene1." in printed


def test_threads_and_tasks_write_the_same_bytes(command, parts):
    both, other = sigssm.read("both.tsv"), parts[1].replace(conditions=["other"] * 18)
    side_by_side({"both": both, "other": other}).write("three.tsv")
    for threads in (1, 2):
        command("diff", "three.tsv", "-o", f"{threads}/out", "--threads", threads, *QUICK)
    for task in ("1/2", "2/2"):
        command("diff", "three.tsv", "-o", "tasks/out", "--task", task, *QUICK)
    command("merge", "tasks/out")
    one, two, tasks = (
        {path.name: path.read_bytes() for path in Path(folder).glob("*.tsv")}
        for folder in ("1", "2", "tasks")
    )
    assert len(one) == 8
    assert one == two == tasks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mock.tsv"], "diff needs two"),
        (["both.tsv", "--control", "wt"], "'=flu' or 'mock'"),
        (["both.tsv", "-k", 30], "The control, mock: k = 30"),
        (["both.tsv", "case.tsv"], "Choose one with --condition"),
        (["both.tsv", "--ssm", "mock.tsv"], "mock.tsv"),
    ],
)
def test_refusals(command, arguments, message):
    assert message in command("diff", *arguments, "-o", "out", status=2)
    assert not list(Path().glob("out*"))
