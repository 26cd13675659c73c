from pathlib import Path

import pandas as pd
import pytest

from tests.direct.test_network import chain

DIRECT = ("network", "data.tsv", "--direct", "--randomizations", 0)


@pytest.fixture(autouse=True)
def inputs(command):
    chain().write("data.tsv")
    Path("factors.txt").write_text("A\nB\nD\n")
    Path("bound.csv").write_text("A,B\nD,E\n")


def test_options_files_and_report(command):
    lists = "--regulators", "factors.txt", "--prior-edges", "bound.csv"
    said = command(*DIRECT, "-o", "out", *lists, "--perturbed", "0,10", "--figures", "svg")
    assert "The 2 prior edges" in said
    edges = pd.read_table("out.network.edges.tsv").sort_values("source")
    assert edges[["source", "target"]].to_numpy().tolist() == [["A", "B"], ["B", "C"]]
    assert len(pd.read_table("out.network.targets.tsv")) == 6
    assert len(pd.read_table("out.network.regulators.tsv")) == 3
    assert "expected targets" in Path("out.network.figures/expected_targets.svg").read_text()


def test_threads_and_tasks_give_the_same_bytes(command):
    options = *DIRECT, "--no-report", "--min-probability", 0, "--modules", 1
    for threads in (1, 2):
        command(*options, "-o", f"{threads}/out", "--threads", threads)
    for task in ("1/2", "2/2"):
        command(*options, "-o", "tasks/out", "--task", task)
    command("merge", "tasks/out")
    one, two, tasks = (
        {path.name: path.read_bytes() for path in Path(folder).glob("*.tsv")}
        for folder in ("1", "2", "tasks")
    )
    assert "out.network.targets.tsv" in one
    assert one == two == tasks


def test_refusals(command):
    assert "0,500" in command(*DIRECT, "-o", "out", "--perturbed", "early", status=2)
    assert "needs --direct" in command("network", "data.tsv", "-o", "out", "--effort", 2, status=2)
