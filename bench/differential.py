"""The tests between conditions: where the truth is known, on real replicates, and their cost."""

import time

import numpy as np

import sigssm
from bench._timing import DATA, best_seconds, show
from sigssm.ssm.regulation import compare_regulation

GENES, K, CHANGED = 200, 3, 10
TESTS = ("", "_prediction", "_rewired")
DESIGNS = {
    "10 times, 4 series": {},
    "shifted series": {"shifts": 0.5},
    "one path": {"paths": "one"},
    "one path, shifted series": {"paths": "one", "shifts": 0.3},
    "one path, drifting series": {"paths": "one", "drift": 0.15},
    "6 uneven times, 3 series": {"times": (0, 1, 2, 4, 8, 12), "series": 3},
    "2 series": {"series": 2},
    "1 series": {"series": 1},
    "1 series, one path": {"series": 1, "paths": "one"},
    "10% missing": {"missing": 0.1},
    "batches, removed": {"paths": "one", "batches": 1},
}


def simulated(
    seed, times=range(10), series=4, paths="own", shifts=0, drift=0, missing=0, batches=0
):
    """A control and a case, in which the first few genes have new loadings.

    `shifts` and `drift` are the sd of a constant and of a random walk's step, for each gene and
    series. `batches` is the sd of an effect that the nth series of both conditions share.
    """
    rng = np.random.default_rng([seed, 8])
    data, truth = sigssm.simulate(GENES, K, times, 2 * series, seed, noise=1e-3)
    states = np.linalg.lstsq(truth.H, data.values)[0].reshape(K, 2, series, -1)
    if paths == "one":
        states[:] = states[:, :1, :1]
    values = np.einsum("ik,kcst->icst", truth.H, states)
    values[:CHANGED, 1] = np.einsum("ik,kst->ist", rng.standard_normal((CHANGED, K)), states[:, 1])
    values += rng.normal(0, 0.5, values.shape) + rng.normal(0, drift, values.shape).cumsum(axis=3)
    values += rng.normal(0, shifts, (GENES, 2, series, 1))
    values += rng.normal(0, batches, (GENES, 1, series, 1))
    values[rng.random(values.shape) < missing] = np.nan
    case, replicate, _ = np.indices(values.shape[1:]).reshape(3, -1)
    data = sigssm.TimeCourse(values.reshape(GENES, -1), data.times, replicate, case)
    if batches:
        data = sigssm.prepare(data, remove_batches="replicate")
    return data.subset(condition=0), data.subset(condition=1)


def rates(runs, **design):
    """At 0.05: the shares of unchanged genes that each test flags, and of changed ones."""
    rows = []
    for seed in range(runs):
        control, case = simulated(seed, **design)
        model = sigssm.fit(control, K, restarts=2, threads=1)
        result = compare_regulation(model, control, case, seed=seed, threads=1)
        flagged = result.table[[f"p{test}" for test in TESTS]].to_numpy() <= 0.05
        modules = (result.modules["p"] <= 0.05).mean()
        rows.append([*flagged[CHANGED:].mean(axis=0), modules, *flagged[:CHANGED].mean(axis=0)])
    names = [f"p{test}" for test in TESTS]
    names += ["modules", *(f"power of {name}" for name in names)]
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def counts(control, case):
    """The genes at q < 0.05 by each test, under default settings."""
    table = sigssm.differential(sigssm.fit(control), control, case)
    return {"genes": len(table)} | {f"q{test}": (table[f"q{test}"] < 0.05).sum() for test in TESTS}


def real_counts():
    """Conditions against their control, and each replicate of the control against the others."""
    lungs = sigssm.read(DATA / "shoemaker/influenza_lung.tsv")
    fission = sigssm.prepare(sigssm.read(DATA / "fission/counts.tsv.gz"), counts=True)
    for name, data, baseline in (("lungs", lungs, "M"), ("fission", fission, "wt")):
        control = data.subset(condition=baseline)
        for case in data.condition_names:
            if case != baseline:
                yield {"data": name, "case": case} | counts(control, data.subset(condition=case))
        for replicate in np.unique(control.replicates):
            one = control.replicates == replicate
            found = counts(control.take(samples=~one), control.take(samples=one))
            yield {"data": name, "case": f"{baseline}, replicate {replicate}"} | found


def cost(genes):
    data, _ = sigssm.simulate(genes, 4, range(12), 6)
    control, case = (data.take(samples=(data.replicates > "3") == side) for side in (False, True))
    model = sigssm.fit(control, 4, restarts=2)
    (seconds,) = best_seconds(
        lambda: sigssm.differential(model, control, case, threads=1),
        repeats=2,
        clock=time.process_time,
    )
    return {"genes": genes, "samples": "36 + 36", "CPU seconds": seconds}


def main(runs=100):
    show([{"design": name} | rates(runs, **design) for name, design in DESIGNS.items()])
    if DATA.is_dir():
        show(list(real_counts()))
    show([cost(genes) for genes in (220, 2200, 22_000)])
