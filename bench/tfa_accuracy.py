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


def coverage():
    errors = {"regression": [], "gene_specific, a link": [], "concentration, shape": []}
    of_regression, of_links, of_shape = errors.values()
    for seed in SEEDS:
        data, binding, truth = tfa.simulate(missing=0.1, seed=seed)
        of_shape += list(shape_errors(tfa.concentration(data, binding), truth.activity))
        result = tfa.regression(data, truth.links.rename(columns={"strength": "weight"}))
        of_regression += list(np.ravel((result.activity - truth.activity) / result.activity_sd))
        data, binding, activity = simulate_gene_specific(300, 6, np.arange(20), seed)
        mean, sd = tfa.gene_specific(data, binding).target_activity("TF1")
        of_links += list(np.ravel((mean - activity.loc["TF1"].loc[mean.index].to_numpy()) / sd))
    return [{"bars": name, "cover": np.mean(np.abs(e) < 1.96)} for name, e in errors.items()]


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
