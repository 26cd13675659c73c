"""An EM iteration against its two matrix products, under two choices of OpenBLAS kernels."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import sigssm
from bench._timing import best_seconds, show

# genes, times, series, k
SHAPES = [(2200, 6, 6, 4), (20000, 12, 6, 8), (800, 11, 2, 4), (4382, 24, 1, 8), (3001, 7, 5, 3),
          (5000, 10, 3, 5), (9000, 9, 5, 7), (1500, 8, 4, 1), (12000, 25, 4, 11)]  # fmt: skip
HASWELL = {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_L2_SIZE": "512"}


def iterations_of(data, k, count, threads=1):
    """Two calls whose times differ by `count` iterations."""
    fit = partial(sigssm.fit, data, k, g="free", restarts=1, tol=0, threads=threads)
    return partial(fit, max_iter=count + 3), partial(fit, max_iter=3)


def products_of(values, k, count):
    """A call that makes both products `count` times, for each of the two memory layouts."""
    genes, samples = values.shape
    W, X, Y = np.ones((k, genes)), np.ones((k, samples)), np.ascontiguousarray(values.T)
    WT, XT, b, C = W.T.copy(), X.T.copy(), np.empty((k, samples)), np.empty((k, genes))

    def genes_fastest():
        for _ in range(count):
            np.dot(W, Y.T, out=b), np.dot(X, Y, out=C)

    def samples_fastest():
        for _ in range(count):
            np.dot(WT.T, values, out=b), np.dot(values, XT, out=C.reshape(genes, k))

    return genes_fastest, samples_fastest


def measure():
    rows = []
    for genes, times, series, k in SHAPES:
        shape = {"genes": genes, "k": k, "times": range(times), "replicates": series}
        data, gappy = (sigssm.simulate(**shape, missing=share)[0] for share in (0, 0.1))
        count = max(150, int(6e8 / (data.values.size * (k + 2))))
        calls = *iterations_of(data, k, count), *iterations_of(gappy, k, count // 2)
        seconds = best_seconds(*calls, *products_of(data.values, k, count // 4))
        ours, products = (seconds[0] - seconds[1]) / count, min(seconds[4:]) / (count // 4)
        missing = (seconds[2] - seconds[3]) / (count // 2)
        rows.append(
            {"genes": genes, "times x series": f"{times} x {series}", "k": k, "us": 1e6 * ours}
            | {"dgemm us": 1e6 * products, "ratio": ours / products, "10% missing": missing / ours}
        )
    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    print("OpenBLAS kernels:", *{pool["architecture"] for pool in blas})
    show(rows)


def main():
    plain = {name: value for name, value in os.environ.items() if name not in HASWELL}
    for environment in (plain, plain | HASWELL):
        subprocess.run([sys.executable, "-m", __name__], env=environment, check=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        measure()
