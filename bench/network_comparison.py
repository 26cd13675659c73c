"""How often `compare` calls networks different, where the truth is known."""

import time

import numpy as np

import sigssm
from bench._timing import DATA, show

GENES, TIMES = 150, 8
KINDS = {
    "same": "one model; each replicate follows its own path",
    "same, offsets": "one path; each gene is shifted in each replicate",
    "reversed": "a fifth of the genes respond the other way",
}


def simulated(kind, replicates, seed):
    """Two conditions, as KINDS describes them."""
    rng = np.random.default_rng([seed, 1])
    data, _ = sigssm.simulate(GENES, 3, range(TIMES), 2 * replicates, seed)
    values, conditions = data.values.copy(), np.repeat(["a", "b"], replicates * TIMES)
    if kind == "same, offsets":
        path = sigssm.simulate(GENES, 3, range(TIMES), 1, seed, noise=1e-3)[0].values
        offsets = np.repeat(rng.normal(0, 0.3, (GENES, 2 * replicates)), TIMES, axis=1)
        values = np.tile(path, 2 * replicates) + offsets + rng.normal(0, 0.5, values.shape)
    elif kind == "reversed":
        values[: GENES // 5, conditions == "b"] *= -1
    return data.replace(values=values, conditions=conditions)


def split(data, replicates, seed):
    """Real replicates of one condition, dealt at random into two."""
    drawn = np.random.default_rng(seed).permutation(np.unique(data.replicates))
    hands = {"a": drawn[:replicates], "b": drawn[replicates : 2 * replicates]}
    return {name: data.take(samples=np.isin(data.replicates, own)) for name, own in hands.items()}


def rates(data_sets, **options):
    pairs = [
        sigssm.compare(data, 3, seed=seed, **options).pairs.iloc[0]
        for seed, data in enumerate(data_sets)
    ]
    specific = np.array([pair["first_specific"] + pair["second_specific"] for pair in pairs])
    return {
        "runs": len(pairs),
        "p <= 0.05": np.mean([pair["p"] <= 0.05 for pair in pairs]),
        "any specific edge": np.mean(specific > 0),
        "mean specific edges": specific.mean(),
    }


def main(runs=40):
    rows = []
    tcell = sigssm.read(DATA / "tcell/tcell34.tsv") if DATA.is_dir() else None
    for replicates in (2, 3, 4):
        for kind in KINDS:
            sets = (simulated(kind, replicates, seed) for seed in range(runs))
            rows.append({"data": kind, "replicates": replicates} | rates(sets))
        if tcell is not None:
            sets = (split(tcell, replicates, seed) for seed in range(runs))
            rows.append({"data": "same, T cells", "replicates": replicates} | rates(sets))
    show(rows)

    data, _ = sigssm.simulate(2200, 4, range(6), 6)
    parts = split(data, 3, 0)
    models = {name: sigssm.fit(part, 4) for name, part in parts.items()}
    start = time.process_time()
    sigssm.compare(parts, models=models, threads=1)
    print(f"2 conditions of 2,200 x 18, once fitted: {time.process_time() - start:.2f} CPU s")
