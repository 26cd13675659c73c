"""The direct network's average precision beside ridge VAR(1), and its probabilities' honesty."""

import numpy as np
import pandas as pd

import sigssm
from bench._timing import DATA, show
from bench.direct_simulator import WINDOW, kinetic, linear

KNOWN = {f"dream4/size{n}_{i}": f"dream4/size{n}_{i}_gold" for n in (100, 10) for i in (1, 2)}
KNOWN |= {"irma/switch_on": "irma/gold", "sos/sos_exp3_log": "sos/gold"}
BINS = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]


def known(name):
    """The data, and the true edges as a targets x regulators table."""
    data, edges = sigssm.read(DATA / f"{name}.tsv"), pd.read_table(DATA / f"{KNOWN[name]}.tsv")
    return data, _table(edges.assign(true=1), "true", data.genes)


def _table(edges, column, genes):
    table = edges.pivot(index="target", columns="source", values=column)
    return table.reindex(index=genes, columns=genes).fillna(0).to_numpy()


def pairs(table):
    return table[~np.eye(len(table), dtype=bool)]


def probabilities(data, **options):
    network = sigssm.direct_network(data, min_probability=0, **options)
    return _table(network.edges, "probability", data.genes)


def average_precision(scores, truth):
    hits = pairs(truth != 0)[np.argsort(-pairs(scores), kind="stable")]
    return np.mean((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits])


def transitions(data):
    """Transitions x genes: the standardised values before and after."""
    order = np.lexsort([data.times, data.replicates])
    within = data.replicates[order][1:] == data.replicates[order][:-1]
    values = ((data.values.T - data.values.mean(axis=1)) / data.values.std(axis=1))[order]
    return values[:-1][within], values[1:][within]


def ridge(data):
    """The sizes of a VAR(1)'s coefficients, with the penalty chosen by leaving one out."""
    from sklearn.linear_model import RidgeCV

    return np.abs(RidgeCV(np.geomspace(0.01, 1000, 11)).fit(*transitions(data)).coef_)


def compare(name, cases, window, seeds):
    def direct(**options):
        runs = [(data, truth, seed) for data, truth in cases for seed in range(seeds)]
        return [(probabilities(data, seed=seed, **options), truth) for data, truth, seed in runs]

    results = {"window": direct(perturbed=window)} if window else {}
    results |= {"no window": direct(), "ridge": [(ridge(data), truth) for data, truth in cases]}
    row = {key: np.mean([average_precision(*run) for run in runs]) for key, runs in results.items()}
    right = np.concatenate([truth[found > 0.5] != 0 for found, truth in results["no window"]])
    chance = np.mean([pairs(truth != 0).mean() for _, truth in cases])
    return {"data": name, **row, "chance": chance, "true above 0.5": right.mean()}


def calibration(runs, *design, **options):
    """By bin of probability: its mean, the share of edges that are true, and their number."""
    cases = [linear(seed, *design, **options) for seed in range(runs)]
    found = np.concatenate([pairs(probabilities(data)) for data, _ in cases])
    true = np.concatenate([pairs(weights != 0) for _, weights in cases])
    bins = pd.DataFrame({"stated": found, "true": true}).groupby(pd.cut(found, BINS), observed=True)
    return bins.mean().assign(edges=bins.size())


def false_edges(runs, *design, kept=(0.5, 0.95)):
    """The mean number of edges above 0.5 among independent autocorrelated genes."""
    cases = (linear(seed, *design, parents=0, kept=kept) for seed in range(runs))
    return np.mean([len(sigssm.direct_network(data)) for data, _ in cases])


def wave_edges():
    """Edges among T cell genes whose replicates were shuffled apart, which leaves only waves."""
    data, rng = sigssm.read(DATA / "tcell/tcell34.tsv"), np.random.default_rng(0)
    series = np.lexsort([data.times, data.replicates]).reshape(34, -1)
    values = data.values.copy()
    values[:, series] = [rng.permutation(gene[series]) for gene in values]
    data = data.replace(values=values)
    options = {"none": None, "modules": sigssm.fit(data, 4), "times": pd.get_dummies(data.times)}
    return {name: len(sigssm.direct_network(data, covariates=c)) for name, c in options.items()}


def main():
    rows = [compare("10 kinetic networks", [kinetic(seed) for seed in range(50, 60)], WINDOW, 1)]
    for name in KNOWN if DATA.exists() else ():
        rows.append(compare(name, [known(name)], WINDOW if "dream4" in name else None, 3))
    show(rows)
    for runs, *design in (30, 50, 10, 15), (30, 50, 3, 8), (150, 10, 3, 12):
        print("genes, series, times:", *design)
        print(calibration(runs, *design).round(3), "\n", flush=True)
    show(
        {"genes, series, times": design, "false edges above 0.5": false_edges(10, *design)}
        for design in [(100, 10, 21), (100, 3, 8), (100, 1, 30), (100, 1, 12)]
    )
    if DATA.exists():
        print("False edges from shared waves, by covariates:", wave_edges())
