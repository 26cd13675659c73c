"""Every feature with its defaults, through the API and the command, at four sizes.

`python -m bench.features [FEATURE ...]` runs only some. The command's seconds include starting
Python, reading, writing and the report.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from functools import partial
from types import SimpleNamespace

import numpy as np

import sigssm
from bench._timing import best_seconds, show

TIMES = [0, 1, 2, 3, 4, 5, 6, 8, 10]
# Genes, and replicates in each of two conditions
SIZES = {"small": (170, 3), "usual": (1900, 3), "10x genes": (19000, 3), "10x samples": (1900, 30)}
REGULATORS = 23

# The call, and the command that does the same
FEATURES = {
    "prepare": (
        lambda on: sigssm.prepare(on.counts, counts=True, genes=150),
        "prepare counts.tsv --counts --genes 150",
    ),
    "fit": (lambda on: sigssm.fit(on.control), "fit control.tsv --genes all"),
    "compare": (lambda on: sigssm.compare(on.both, 5), "fit both.tsv -k 5 --genes all"),
    "network": (lambda on: on.model.network().motifs(), "network model.npz"),
    "edge test": (
        lambda on: sigssm.edge_test(on.model, on.control, top=1000),
        "network model.npz control.tsv --top 1000",
    ),
    "differential": (
        lambda on: sigssm.differential(on.model, on.control, on.case),
        "diff both.tsv --ssm model.npz",
    ),
    "direct network": (
        lambda on: sigssm.direct_network(on.control, on.control.genes[:REGULATORS]),
        "network control.tsv --direct --regulators regulators.txt",
    ),
    "mixed": (lambda on: sigssm.mixed.fit_genes(on.both), "mixed both.tsv"),
    "tfa regression": (
        lambda on: sigssm.tfa.regression(on.bound, on.binding),
        "tfa bound.tsv binding.csv --model regression",
    ),
    "tfa gene-specific": (
        lambda on: sigssm.tfa.gene_specific(on.bound, on.binding),
        "tfa bound.tsv binding.csv --model gene-specific",
    ),
    "tfa concentration": (
        lambda on: sigssm.tfa.concentration(on.bound, on.binding),
        "tfa bound.tsv binding.csv",
    ),
    "arma": (lambda on: sigssm.arma.fit(on.control).cluster(8), "arma control.tsv"),
}

# getrusage would count the memory of the process that started this one.
WITH_PEAK_MEMORY = """
import atexit, pathlib, sigssm.cli.main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
sigssm.cli.main.main()
"""


def inputs(genes, replicates):
    """The objects for the calls, which it also writes here for the commands."""
    data, _ = sigssm.simulate(genes, 5, TIMES, 2 * replicates, seed=17, missing=0.01)
    half = np.isin(data.replicates, np.unique(data.replicates)[:replicates])
    both = data.replace(conditions=np.where(half, "control", "case"))
    control, case = both.subset(condition="control"), both.subset(condition="case")
    reads = np.random.default_rng(17).poisson(200 * 2 ** np.nan_to_num(control.values / 4))
    bound, binding, _ = sigssm.tfa.simulate(genes, REGULATORS, TIMES, replicates, seed=17)
    courses = {"both": both, "control": control, "counts": control.replace(values=reads)}
    for name, course in {**courses, "bound": bound}.items():
        course.write(f"{name}.tsv")
    binding.to_csv("binding.csv", index=False)
    np.savetxt("regulators.txt", control.genes[:REGULATORS], "%s")
    model = sigssm.fit(control, 5)
    model.save("model.npz")
    return SimpleNamespace(**courses, case=case, bound=bound, binding=binding, model=model)


def run_command(line):
    """Its seconds and peak MB."""
    start = time.perf_counter()
    arguments = [sys.executable, "-c", WITH_PEAK_MEMORY, *line.split(), "-o", "out"]
    printed = subprocess.check_output(arguments, text=True)
    return time.perf_counter() - start, int(printed.split("VmHWM:")[1].split()[0]) / 1024


def main(features=FEATURES):
    warnings.simplefilter("ignore", sigssm.ConvergenceWarning)
    for size, (genes, replicates) in SIZES.items():
        print(f"{size}: {genes:,} genes x {len(TIMES)} times x {replicates} replicates")
        rows = []
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            objects = inputs(genes, replicates)
            for name in features:
                call, line = FEATURES[name]
                (api,) = best_seconds(partial(call, objects), repeats=1 if "x" in size else 3)
                seconds, peak = run_command(line)
                rows.append({"feature": name, "API s": api, "command s": seconds, "peak MB": peak})
        show(rows)


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)
