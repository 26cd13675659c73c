"""Per-gene ARMA models: what neighbours share, and the calibration of tests and errors."""

import numpy as np
import pandas as pd
from scipy import signal

import sigssm
from bench._timing import DATA, show

# The rows of Eisen's table in Figure 1 of "Dynamic Modelling of Microarray Time Course Data".
FIGURE_PAIRS = [(1274, 1281), (1274, 1745), (1281, 1745), (1613, 1384)]


def spaces(data):
    """For each way of comparing genes, vectors whose Euclidean distance ranks them as it does."""
    result = sigssm.arma.fit(data)
    values = data.subset(result.genes).values
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    return {
        "AR(2), Piccolo": result.features().to_numpy(),
        "AR(2), Martin": result.features("martin").to_numpy(),
        "auto, Piccolo": sigssm.arma.fit(data, "auto").features().to_numpy(),
        "correlation": centred / np.linalg.norm(centred, axis=1, keepdims=True),
    }


def ranked(points, row):
    """The other rows, nearest first."""
    order = np.square(points - points[row]).sum(axis=1).argsort(kind="stable")
    return order[order != row]


def eisen():
    data = sigssm.read(DATA / "eisen/eisen_2467x79.tsv.gz").subset(condition="alpha")
    notes = pd.read_table(DATA / "eisen/annotation.tsv", index_col=0).loc[data.genes]
    phase = pd.read_table(DATA / "spellman/phases800.tsv", index_col=0)["phase"].reindex(data.genes)
    points, symbol = spaces(data), notes["symbol"].to_numpy()
    print("The rank of the second gene among the neighbours of the first, of 2,466:")
    show(
        [
            {"genes": f"{symbol[a - 1]}, {symbol[b - 1]}"}
            | {name: list(ranked(each, a - 1)).index(b - 1) + 1 for name, each in points.items()}
            for a, b in FIGURE_PAIRS
        ]
    )

    cycling, phase = phase.notna().to_numpy(), pd.factorize(phase)[0]
    process, rows = pd.factorize(notes["process"])[0], []
    rng = np.random.default_rng(0)
    for name, each in (points | {"chance": rng.random((len(phase), 2))}).items():
        near = np.array([ranked(each, row)[:10] for row in range(len(each))])
        found = cycling[near[cycling]]
        other_phase = found & (phase[near[cycling]] != phase[cycling, None])
        rows.append(
            {
                "10 neighbours by": name,
                "of cycling genes: cycling": found.mean(),
                "cycling in another phase": other_phase.mean(),
                "of all genes: same process": (process[near] == process[:, None]).mean(),
            }
        )
    show(rows)

    result = sigssm.arma.fit(data, runs_filter=0.05)
    members = result.members(result.cluster(4))
    summary = result.cluster_summary(members).drop(columns=["model", "central"])
    summary["cycling"] = pd.Series(cycling, data.genes).groupby(members["cluster"]).mean()
    print(f"After the runs filter. Of all genes, {cycling.mean():.0%} cycle.")
    show(summary.reset_index())


def sinusoids(noise, seed):
    """11 genes for each of three periods; any phase and amplitude, with noise in proportion."""
    rng, period = np.random.default_rng(seed), np.repeat([5, 8, 14], 11)
    waves = np.sin(2 * np.pi * (np.arange(18) / period[:, None] + rng.random((33, 1))))
    values = (waves + rng.normal(0, noise, waves.shape)) * rng.uniform(0.2, 4, (33, 1))
    return {"noise": noise} | {
        name: np.mean([period[ranked(each, row)[:10]] == period[row] for row in range(33)])
        for name, each in spaces(sigssm.TimeCourse(values, range(18))).items()
    }


def calibration(times, replicates, genes=20_000):
    """The runs test on noise, and 95% intervals for AR(2). A twentieth of the cells are missing."""
    rng, truth = np.random.default_rng(0), np.array([1.0, -0.5])
    noise = rng.normal(size=(genes, replicates, times + 50))
    gaps = np.where(rng.random((genes, replicates * times)) < 0.05, np.nan, 0)
    null, series = (
        sigssm.TimeCourse(x[..., 50:].reshape(genes, -1) + gaps, np.tile(range(times), replicates))
        for x in (noise, signal.lfilter([1], [1, *-truth], noise))
    )
    p, table = sigssm.arma.runs_test(null)["p"], sigssm.arma.fit(series).table
    misses = np.abs(table[["ar1", "ar2"]].to_numpy() - truth)
    return {
        "times": times,
        "replicates": replicates,
        "runs p <= 0.05": (p <= 0.05).mean(),
        "<= 0.01": (p <= 0.01).mean(),
        "intervals covering": (misses < 1.96 * table[["ar1_se", "ar2_se"]].to_numpy()).mean(),
    }


def main():
    if DATA.is_dir():
        eisen()
    print("The share of a sinusoid's 10 neighbours that have its period:")
    trials = pd.DataFrame(sinusoids(noise, seed) for noise in (0.1, 0.3, 0.5) for seed in range(20))
    show(trials.groupby("noise").mean().reset_index())
    show([calibration(*design) for design in [(10, 1), (18, 1), (18, 3), (48, 1)]])
