"""Transcription factor activity: recovery, calibration, coverage, and ACE2 in the cell cycle."""

import numpy as np
import pandas as pd

import sigssm
from bench._timing import DATA, show
from sigssm import tfa
from tests.oracles.tfa import shape_errors, simulate_gene_specific

MODELS = tfa.regression, tfa.gene_specific, tfa.concentration
SEEDS = range(10)
DESIGNS = {
    "20 times": {"missing": 0.1},
    "8 times": {"times": range(8)},
    "6 uneven x 3": {"times": [0, 1, 2, 4, 8, 16], "replicates": 3},
    "5 targets each": {"genes": 160, "factors": 60},
}


def recovery(model, design):
    correlations, links = [], []
    for seed in SEEDS:
        data, binding, truth = tfa.simulate(**design, seed=seed)
        result = model(data, binding)
        correlations += list(result.activity.corrwith(truth.activity, axis=1).dropna())
        links.append(result.links.merge(truth.links, on=["source", "target"]))
    links = pd.concat(links)
    false = links["strength_y"] == 0
    return {
        "median r": np.median(correlations),
        "least r": min(correlations),
        "false, p<.05": (links["p"][false] < 0.05).mean(),
        "true, q<.05": (links["q"][~false] < 0.05).mean(),
        "FDR": false[links["q"] < 0.05].mean(),
    }


def on_noise(model):
    """Each gene has its own level and noise variance, and nothing else."""
    p = []
    for seed in SEEDS:
        random, (data, binding, _) = np.random.default_rng(seed), tfa.simulate(seed=seed)
        level, sd = random.normal(size=(300, 1)), random.lognormal(0, 0.4, (300, 1))
        p += list(model(data.replace(values=random.normal(level, sd, (300, 20))), binding).links.p)
    return {f"p<{level}": np.mean(np.array(p) < level) for level in (0.05, 0.01, 0.001)}


def errors(seed):
    """For each kind of error bar, the estimates' errors in standard errors."""
    data, binding, truth = tfa.simulate(missing=0.1, seed=seed)
    result = tfa.regression(data, truth.links.rename(columns={"strength": "weight"}))
    yield "regression, a curve", (result.activity - truth.activity) / result.activity_sd

    result = tfa.concentration(data, binding)
    yield "concentration, a curve's shape", shape_errors(result, truth.activity)
    links = result.targets("TF1").merge(truth.links, on=["source", "target"])
    found, true = links["strength_x"], links["strength_y"]
    matched = true * (found @ true) / (true @ true)
    yield "concentration, a relative strength", (found - matched) / links["strength_sd"]

    data, binding, activity = simulate_gene_specific(300, 6, np.arange(20), seed)
    result = tfa.gene_specific(data, binding)
    mean, sd = result.target_activity("TF1")
    true = activity.loc["TF1"].loc[mean.index].to_numpy()
    yield "gene_specific, a link", (mean - true) / sd
    true = np.average(true, axis=0, weights=1 / (sd**2).mean(axis=1))
    miss = result.activity.loc["TF1"] - true
    yield "gene_specific, a curve", miss / result.activity_sd.loc["TF1"]


def coverage():
    each = [(name, e) for seed in range(30) for name, part in errors(seed) for e in np.ravel(part)]
    table = pd.DataFrame(each, columns=["bars", "cover"])
    return (table["cover"].abs() < 1.96).groupby(table["bars"]).mean().reset_index()


def cell_cycle():
    data = sigssm.read(DATA / "spellman" / "cdc15.tsv")
    results = [model(data, DATA / "lee2002" / "pvalues.tsv.gz") for model in MODELS]
    real, random = results[0].links[["source", "target"]], np.random.default_rng(0)
    rows = []
    for model, result in zip(MODELS, results, strict=True):
        curve, targets, p = result.activity.loc["ACE2"], result.targets("ACE2"), []
        for _ in range(4):
            added = pd.DataFrame({end: random.choice(real[end], 400) for end in real})
            binding = pd.concat([real, added], ignore_index=True).drop_duplicates()
            p += list(model(data, binding).links.merge(binding[len(real) :])["p"])
        rows.append(
            {
                "model": model.__name__,
                "ACE2 peak": curve.idxmax(),
                "r with regression": curve.corr(results[0].activity.loc["ACE2"]),
                "top targets": " ".join(targets["target"][:4]),
                "ACE2 kept": result.summary()["significant"]["ACE2"],
                "all kept": len(result.significant()),
                "random links, p<.05": np.mean(np.array(p) < 0.05),
            }
        )
    mean, _ = results[1].target_activity("ACE2")
    print("Gene-specific peaks:", mean[:4].idxmax(axis=1).to_dict())
    print(results[1].correlation["ACE2"][["FKH1", "FKH2", "MBP1", "SKN7", "SWI5"]].to_dict())
    return rows


def main():
    print("300 genes, 6 factors, 20% false links")
    show(
        {"design": name, "model": model.__name__} | recovery(model, design)
        for name, design in DESIGNS.items()
        for model in MODELS
    )
    print("Pure noise")
    show({"model": model.__name__} | on_noise(model) for model in MODELS)
    show(coverage())
    if DATA.is_dir():
        print("Spellman's cdc15 with Lee's binding")
        show(cell_cycle())
