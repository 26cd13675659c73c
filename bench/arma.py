"""Per-gene ARMA fits beside statsmodels: CPU time on one thread, and the optimum found."""

import time
import warnings
from functools import partial

import numpy as np

import sigssm
from bench._timing import DATA, best_seconds, show

cpu_seconds = partial(best_seconds, repeats=3, clock=time.process_time)


def beside_statsmodels(data, order, sample):
    """statsmodels takes an evenly spread sample of the genes; sigssm fits them all."""
    from statsmodels.tsa.arima.model import ARIMA

    result = sigssm.arma.fit(data, order, threads=1)
    (ours,) = cpu_seconds(partial(sigssm.arma.fit, data, order, threads=1))
    rows = np.linspace(0, len(result.genes) - 1, sample).astype(int)
    series = np.full((sample, result.profiles.grid.size), np.nan)
    series[:, result.profiles.step_of] = result.profiles.values[rows]
    with warnings.catch_warnings(action="ignore"):  # after the import, which turns them on
        start = time.process_time()
        loglik = [ARIMA(values, order=order).fit().llf for values in series]
        theirs = (time.process_time() - start) / sample
    lead = result.table["loglik"].to_numpy()[rows] - loglik
    return {
        "model": str(result.orders[0]),
        "us a gene": 1e6 * ours / len(result.genes),
        "statsmodels": 1e6 * theirs,
        "ratio": theirs * len(result.genes) / ours,
        "compared": sample,
        "higher by 0.01": (lead > 0.01).sum(),
        "lower by 1e-6": (lead < -1e-6).sum(),
        "least lead": lead.min(),
    }


def scaling(genes):
    rng = np.random.default_rng(0)
    waves = np.sin(
        np.arange(24) * rng.uniform(0.2, 1.5, (genes, 1)) + rng.uniform(0, 7, (genes, 1))
    )
    data = sigssm.TimeCourse(waves + rng.normal(0, 0.5, waves.shape), range(24))
    result = sigssm.arma.fit(data)
    steps = {
        "fit": partial(sigssm.arma.fit, data, threads=1),
        "10 neighbours of each": partial(result.all_neighbors, threads=1),
        "8 clusters": partial(result.cluster, 8, threads=1),
    }
    return {"genes": genes} | dict(zip(steps, cpu_seconds(*steps.values()), strict=True))


def main(sample=500):
    if DATA.is_dir():
        data = sigssm.read(DATA / "spellman/alpha.tsv")
        show([beside_statsmodels(data, order, sample) for order in [(2, 0, 0), (1, 0, 1)]])
    show([scaling(genes) for genes in (2000, 20_000, 200_000)])
