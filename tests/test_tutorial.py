import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import sigssm

TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text("utf-8")


def test_the_tutorial_runs_and_finds_what_it_says(command):
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TEXT, re.S):
        if language == "python":
            exec(block, {})
        else:
            command(*shlex.split(block.removeprefix("sigssm ")))
    plt.close("all")
    for name in re.findall(r"`(study\.\S+)`", TEXT):
        assert Path(name).is_file(), name
    assert [sigssm.load(f"study.{strain}.model.npz").k for strain in ("wt", "ko")] == [3, 3]
    differing = pd.read_csv("study.ko.diff.genes.tsv", sep="\t")["gene"]
    assert set(differing[:5]) == {f"gene{n}" for n in range(1, 6)}
    assert (pd.read_csv("study.wt.network.edges.tsv", sep="\t")["q"] <= 0.05).sum() > 0
