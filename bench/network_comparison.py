"""How often `compare` calls networks different, where the truth is known."""

import time
from functools import partial

import numpy as np

import sigssm
from bench._timing import DATA, show

GENES, CHANGED, TIMES = 150, 30, 8
KINDS = {
    "same": "one model; each replicate follows its own path",
    "same, offsets": "one path; each gene is shifted in each replicate",
    "same, a sample lost": "the same, with one sample missing",
    "shifted": "one model; each gene has another baseline in the second condition",
    "reversed": "a fifth of the genes respond the other way",
    "unrelated": "two models",
}


def simulated(kind, replicates, seed):
    """Two conditions, as KINDS describes them."""
    rng = np.random.default_rng([seed, 1])
    data, _ = sigssm.simulate(GENES, 3, range(TIMES), 2 * replicates, seed)
    values, conditions = data.values.copy(), np.repeat(["a", "b"], replicates * TIMES)
    if kind.startswith("same, "):
        path = sigssm.simulate(GENES, 3, range(TIMES), 1, seed, noise=1e-3)[0].values
        offsets = np.repeat(rng.normal(0, 0.3, (GENES, 2 * replicates)), TIMES, axis=1)
        values = np.tile(path, 2 * replicates) + offsets + rng.normal(0, 0.5, values.shape)
    elif kind == "reversed":
        values[:CHANGED, conditions == "b"] *= -1
    elif kind == "shifted":
        values[:, conditions == "b"] += rng.standard_normal((GENES, 1))
    elif kind == "unrelated":
        values[:, conditions == "b"] = rng.permutation(values[:, conditions == "b"])
    data = data.replace(values=values, conditions=conditions)
    lost = rng.integers(len(conditions)) if kind.endswith("lost") else -1
    return data.take(samples=np.arange(len(conditions)) != lost)


def split(data, replicates, seed):
    """Real replicates of one condition, dealt at random into two."""
    drawn = np.random.default_rng(seed).permutation(np.unique(data.replicates))
    hands = {"a": drawn[:replicates], "b": drawn[replicates : 2 * replicates]}
    return {name: data.take(samples=np.isin(data.replicates, own)) for name, own in hands.items()}


def rates(data_sets, changed=0, **options):
    """An edge is false if it is called specific and touches none of the first `changed` genes."""
    rows = []
    for seed, data in enumerate(data_sets):
        found = sigssm.compare(data, 3, seed=seed, **options)
        specific = found.edges.query("specific")[["source", "target"]]
        true = specific.isin(list(found.genes.index[:changed])).any(axis=1)
        rows.append((found.pairs["p"].item() <= 0.05, not true.all(), true.sum()))
    columns = "p <= 0.05", "any false edge", "true edges"
    return {"runs": len(rows)} | dict(zip(columns, np.mean(rows, axis=0), strict=True))


def main():
    tcell = sigssm.read(DATA / "tcell/tcell34.tsv") if DATA.is_dir() else None
    for replicates in (3, 2, 4):
        cases = {kind: partial(simulated, kind) for kind in KINDS}
        cases |= {} if tcell is None else {"same, T cells": partial(split, tcell)}
        rows = []
        for kind, make in cases.items():
            changed = {"reversed": CHANGED, "unrelated": GENES}.get(kind, 0)
            runs = 40 if changed or replicates > 3 else 100 if kind in KINDS else 300
            seeds = range(1000, 1000 + runs)
            found = rates((make(replicates, seed) for seed in seeds), changed, threads=1)
            rows.append({"data": kind, "replicates": replicates} | found)
        show(rows)

    data, _ = sigssm.simulate(2200, 4, range(6), 6)
    parts = split(data, 3, 0)
    models = {name: sigssm.fit(part, 4) for name, part in parts.items()}
    start = time.process_time()
    sigssm.compare(parts, models=models, threads=1)
    print(f"2 conditions of 2,200 x 18, once fitted: {time.process_time() - start:.2f} CPU s")
