"""The direct network's CPU time on one thread, beside dynGENIE3's forests, and as sizes grow."""

import time
import tracemalloc
from functools import partial

import sigssm
from bench._timing import best_seconds, show
from bench.direct_accuracy import transitions
from bench.direct_simulator import WINDOW, kinetic, linear

TREES = 80


def forests(data):
    """The work of dynGENIE3: for each gene a random forest, trying every regulator at a split."""
    from sklearn.ensemble import RandomForestRegressor

    before, after = transitions(data)
    for target in after.T:
        RandomForestRegressor(TREES, max_features=None, random_state=0).fit(before, target)


def seconds(call, *arguments, repeats=1, **options):
    call = partial(call, *arguments, **options)
    return best_seconds(call, repeats=repeats, clock=time.process_time)[0]


def main():
    direct = partial(sigssm.direct_network, threads=1)
    rows = []
    for genes, series in (10, 5), (100, 10):
        data = kinetic(0, genes, series)[0]
        peer = seconds(forests, data)
        for window in WINDOW, None:
            ours = seconds(direct, data, perturbed=window, repeats=2)
            times = {"seconds": ours, "forests": peer, "ratio": peer / ours}
            rows.append({"genes": genes, "series": series, "window": window, **times})
    show(rows)

    rows = []
    for genes, sources, series in (500, 300, 3), (5000, 300, 3), (50, 50, 5), (50, 50, 50):
        data = linear(0, genes, series, 20, sources=sources)[0]
        tracemalloc.start()
        taken = seconds(direct, data, data.genes[:sources])
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        size = {"genes": genes, "regulators": sources, "samples": 20 * series}
        rows.append({**size, "seconds": taken, "MB in Python": peak})
    show(rows)
