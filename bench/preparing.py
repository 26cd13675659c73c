"""Preparing data and writing the report: calibration, and time beside a gene-by-gene peer."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sigssm
from bench._timing import best_seconds, show
from sigssm.data.filters import serial_p
from sigssm.data.linear import f_test, indicators


def noise(genes, times=6, replicates=3, conditions=1, missing=0.0, seed=0):
    """Genes that do nothing, with variances as unequal as real ones."""
    rng = np.random.default_rng(seed)
    condition, replicate, when = np.indices((conditions, replicates, times)).reshape(3, -1)
    values = rng.normal(size=(genes, len(when))) * np.sqrt(4 / rng.chisquare(6, (genes, 1)))
    values[rng.random(values.shape) < missing] = np.nan
    return sigssm.TimeCourse(values, when, replicate + 1, [f"c{each}" for each in condition])


def rate_after_filter(count, **steps):
    """How often alike conditions differ at p < 0.05, among prepared genes that respond weakly."""
    data = noise(count, conditions=2)
    data = sigssm.prepare(data.replace(values=data.values + 0.25 * data.times), **steps)
    cells = indicators(data.conditions, data.times)
    return (f_test(data.values, indicators(data.times), cells, data.batches).p < 0.05).mean()


def calibration(genes=100_000):
    data = sigssm.prepare(noise(genes, missing=0.1), remove_batches="replicate")
    by_time = indicators(data.times)
    p = {
        "F-test, batches removed": f_test(data.values, by_time[:, :0], by_time, data.batches).p,
        "the same, forgetting the batches": f_test(data.values, by_time[:, :0], by_time).p,
        "autocorrelation, 6 times": serial_p(noise(genes, 6, 1).values),
        "autocorrelation, 18 times": serial_p(noise(genes, 18, 1).values),
    }
    rates = {name: (each < 0.05).mean() for name, each in p.items()}
    for steps in ({"genes": "responding"}, {"genes": genes // 5}, {"relative_to": "start"}):
        rates[f"between conditions, after {steps}"] = rate_after_filter(genes, **steps)
    show([{"test": name, "share at p < 0.05": rate} for name, rate in rates.items()])


def speed(genes, times, replicates, missing):
    from statsmodels.api import OLS

    data = noise(genes, times, replicates, missing=missing)
    logs = 8 + data.values + np.outer(np.linspace(-4, 4, genes), data.times / times)
    raw = data.replace(values=np.rint(2 ** logs.clip(0, 30)))
    null, full = indicators(data.replicates), indicators(data.times)[:, 1:]

    def gene_by_gene(count=100):
        for row in data.values[:count]:
            fits = (OLS(row, x, missing="drop").fit() for x in (np.hstack([null, full]), null))
            next(fits).compare_f_test(next(fits))

    whole, test, peer = best_seconds(
        lambda: sigssm.prepare(raw, counts=True, remove_batches="replicate", genes="responding"),
        lambda: f_test(data.values, null, full),
        gene_by_gene,
        repeats=2,
        clock=time.process_time,
    )
    size = {"genes": genes, "samples": len(data.times), "missing": missing}
    return size | {"prepare s": whole, "F-test s": test, "x statsmodels": peer * genes / 100 / test}


def children_seconds():
    return sum(os.times()[2:4])


def report_cost(genes, conditions=1):
    """In CPU seconds. The fit is cut short, so that its own time does not blur the difference."""
    with tempfile.TemporaryDirectory() as folder:
        data = sigssm.simulate(genes, 4, replicates=3 * conditions)[0]
        data.replace(conditions=data.replicates.astype(int) % conditions).write(f"{folder}/in.tsv")
        options = "--genes all --threads 1 --restarts 1 --shuffles 0 --tol 100"
        fit = [sys.executable, "-m", "sigssm", "fit", "in.tsv", "-o", "out", *options.split()]

        def run(*more):
            subprocess.run([*fit, *more], cwd=folder, check=True, capture_output=True)

        without, with_report = best_seconds(
            lambda: run("--no-report"), run, repeats=2, clock=children_seconds
        )
        sizes = [page.stat().st_size / 1e6 for page in Path(folder).glob("*.html")]
    return {
        "genes": genes,
        "pages": len(sizes),
        "they add s": with_report - without,
        "most MB": max(sizes),
    }


def main():
    calibration()
    show([speed(6000, 6, 6, 0), speed(60_000, 20, 10, 0), speed(60_000, 20, 10, 0.05)])
    show([report_cost(800), report_cost(20_000), report_cost(5000, 2)])
