"""Reading 60,000 genes x 200 samples, beside a bare pandas.read_csv of the same file."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sigssm
from bench._timing import best_seconds, show

BLOCK = 1000  # genes that are drawn; writing them all would take longer than the benchmark


def files():
    """Each kind of file: its header, its values, and how pandas is to write them."""
    random = np.random.default_rng(0)
    logs = random.normal(size=(BLOCK, 200))
    gappy = np.where(random.random(logs.shape) < 0.03, np.nan, logs)
    design = [(name, t, r) for name in ("wt", "ko") for t in range(20) for r in range(1, 6)]
    names = ["gene", *(f"{name}_{t}h_r{r}" for name, t, r in design)]
    marked = ["@time", *(str(t) for _, t, _ in design)]
    return {
        "counts, commas": (names, random.negative_binomial(2, 0.01, logs.shape), {"sep": ","}),
        "4 decimals, 3% empty": (names, gappy.round(4), {"sep": "\t"}),
        "7 decimals, 3% NA": (names, gappy.round(7), {"sep": "\t", "na_rep": "NA"}),
        "decimal commas": (names, logs.round(4), {"sep": ";", "decimal": ","}),
        "@time, every digit": (marked, gappy, {"sep": "\t"}),
    }


def main(genes=60_000):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.txt"
        for kind, (header, values, style) in files().items():
            lines = pd.DataFrame(values).to_csv(header=False, **style).splitlines(keepends=True)
            with path.open("w") as file:
                print(*header, sep=style["sep"], file=file)
                for block in range(genes // BLOCK):
                    file.writelines(f"g{block}_{line}" for line in lines)
            marks = {name: style[name] for name in style if name != "na_rep"}
            ours, bare = best_seconds(
                partial(sigssm.read, path),
                partial(pd.read_csv, path, index_col=0, **marks),
                repeats=3,
                clock=time.process_time,
            )
            rows.append({"file": kind, "sigssm s": ours, "pandas s": bare, "ratio": ours / bare})
    show(rows)
