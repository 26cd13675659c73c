"""Timing and printing, for all benchmarks."""

import time
from pathlib import Path

import pandas as pd

DATA = Path(__file__).parents[2] / "shared" / "data"


def best_seconds(*calls, repeats=5, clock=time.perf_counter):
    """Each call's least time. The calls take turns, so a slow spell hits them all alike."""
    best = [float("inf")] * len(calls)
    for _ in range(repeats):
        for index, call in enumerate(calls):
            start = clock()
            call()
            best[index] = min(best[index], clock() - start)
    return best


def show(rows):
    """Print a list of dicts as a table."""
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format), "\n", flush=True)
