"""The edge test where the truth is known, and its cost beside a dgemm of the same size."""

import time
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import sigssm
from bench._timing import best_seconds, show
from sigssm.ssm.resampling import Dynamics

GENES, K = 120, 3
DYNAMICS = {
    "chain": 0.8 * np.eye(K) + 0.5 * np.eye(K, k=-1),
    "bare chain": 0.9 * np.eye(K, k=-1),
    "zero": np.zeros((K, K)),
}
DESIGNS = {
    "even": {},
    "uneven": {"times": (0, 1, 2, 4, 8, 12)},
    "2 series": {"series": 2},
    "noisy, with gaps": {"noise": 1.5, "missing": 0.1},
    "nearly one path": {"shared": 0.9},
    "one short path": {"times": range(4), "series": 6, "shared": 0.99},
    "batches, removed": {"batches": 1},
}


def simulated(
    F, seed, times=range(10), series=4, noise=0.5, missing=0, batches=0, shared=0, idle=0
):
    """Data and its loadings. A gene belongs to one module, but the first `idle` ones to none.

    `batches` is the sd of each series' own shift, which is then removed. `shared` is the part of
    the innovations' variance that all series have in common.
    """
    rng = np.random.default_rng([seed, 4])
    sizes = rng.choice([-1, 1], GENES) * rng.uniform(0.7, 1.3, GENES) * (np.arange(GENES) >= idle)
    H = np.eye(K)[np.arange(GENES) % K] * sizes[:, None]
    states = rng.standard_normal((series, times[-1] + 1, K))
    if shared:
        states = np.sqrt(1 - shared) * states + rng.normal(0, np.sqrt(shared), states.shape[1:])
    for step in range(1, times[-1] + 1):
        states[:, step] += states[:, step - 1] @ F.T
    values = np.einsum("ik,stk->ist", H, states[:, times])
    values += rng.normal(0, noise, values.shape) + rng.normal(0, batches, (GENES, series, 1))
    values[rng.random(values.shape) < missing] = np.nan
    data = sigssm.TimeCourse(values.reshape(GENES, -1), np.tile(times, series))
    return sigssm.prepare(data, remove_batches="replicate" if batches else None), H


def rates(F, runs, method="bootstrap", restarts=32, **design):
    """At 0.05: the shares of absent and of real edges with so small a p, and the mean share of
    false ones among those with so small a q."""
    rows = []
    for seed in range(runs):
        data, H = simulated(F, seed, **design)
        model = sigssm.fit(data, K, restarts=restarts, threads=1)
        edges = sigssm.edge_test(model, data, method, fdr=None, seed=seed, threads=1)
        source, target = edges.ends
        real = (H @ F @ H.T != 0)[target, source]
        small, found = (edges.edges[name].to_numpy() <= 0.05 for name in "pq")
        false = (found & ~real).sum() / max(found.sum(), 1)
        rows.append([small[~real].mean(), small[real].sum() / max(real.sum(), 1), false])
    return dict(zip(("false positives", "power", "FDR"), np.mean(rows, axis=0), strict=True))


def module_rates(F, runs, idle=30, **design):
    """How often F's true entries are within two standard errors, and how often genes of no module
    are called members at 0.05."""
    rows = []
    for seed in range(runs):
        data, H = simulated(F, seed, idle=idle, **design)
        model = sigssm.fit(data, K, restarts=2, threads=1)
        network = sigssm.edge_test(model, data, top=1, seed=seed, threads=1)
        links, members = network.module_links, network.membership
        basis = np.linalg.lstsq(model.H, H)[0]
        truth = (basis @ F @ np.linalg.inv(basis))[links["target"] - 1, links["source"] - 1]
        covered = (links["free"] - truth).abs() <= 2 * links["se"]
        called = members.loc[members["gene"].isin(data.genes[:idle]), "p"] <= 0.05
        rows.append([covered.mean(), called.mean()])
    return dict(zip(("F covered", "false members"), np.mean(rows, axis=0), strict=True))


def cost(genes, resamples, top=None, k=4):
    """CPU seconds. The dgemm is the one that gives every pair's variance from the factors."""
    data, _ = sigssm.simulate(genes, k, range(12), 3)
    model = sigssm.fit(data, k, restarts=2)
    refits, run = [], Dynamics.run

    def timed(*arguments):
        start, rows = time.process_time(), run(*arguments)
        refits.append(time.process_time() - start)
        return rows

    with patch.object(Dynamics, "run", timed):
        start = time.process_time()
        network = sigssm.edge_test(model, data, resamples=resamples, top=top, threads=1)
        rest = time.process_time() - start - sum(refits)
    factor = np.ones((genes, k * (k + 1) // 2 + 1))
    blocks, out = np.split(factor, genes // 220), np.empty((220, genes))
    with threadpool_limits(1):
        (dgemm,) = best_seconds(
            lambda: [np.matmul(block, factor.T, out=out) for block in blocks],
            repeats=2,
            clock=time.process_time,
        )
    row = {"genes": genes, "resamples": resamples, "edges listed": len(network)}
    return row | {"refits": sum(refits), "the rest": rest, "dgemm": dgemm, "ratio": rest / dgemm}


def main(runs=100):
    cases = [(name, F, design) for name, F in DYNAMICS.items() for design in DESIGNS]
    show([{"F": n, "design": d} | rates(F, runs, **DESIGNS[d]) for n, F, d in cases])
    show([{"F": n, "permuted": "even"} | rates(F, 20, "permutation") for n, F in DYNAMICS.items()])
    show([{"F": name} | module_rates(F, runs) for name, F in DYNAMICS.items()])
    sizes = [(2200, 1000), (2200, 1000, 1000), (220, 200, 1000), (2200, 200, 1000)]
    show([cost(*size) for size in [*sizes, (22_000, 200, 1000)]])
