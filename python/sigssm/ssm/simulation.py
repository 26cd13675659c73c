"""Time courses drawn from a known model."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.arrays import Floats
from sigssm.data.time_grid import make_grid
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, random_seed, whole_number
from sigssm.ssm.estimates import expected_values
from sigssm.ssm.model import Model, in_reported_basis

MOST_CELLS = 500_000_000
MOST_GROWTH = 1e100


def simulate(
    genes: int = 500,
    k: int = 3,
    times: Iterable[float] = range(8),
    replicates: int = 3,
    seed: int = 0,
    *,
    noise: float = 0.5,
    missing: float = 0.0,
    F: ArrayLike | None = None,
) -> tuple[TimeCourse, Model]:
    """Draw a model, and a time course from it. Returns both.

    The loadings are standard normal, and the genes' means are 0.

    Parameters
    ----------
    noise : float
        The standard deviation of the measurement noise.
    missing : float
        The chance that a cell is missing.
    F : k x k, optional
        By default 0.8 on the diagonal plus a random, damped rotation.

    Examples
    --------
    >>> data, truth = simulate(genes=100, k=2, times=[0, 1, 2, 4, 8], replicates=2)
    >>> data
    TimeCourse(100 genes x 10 samples: 5 times from 0 to 8, 2 replicates, 0% missing)
    >>> truth
    Model(100 genes, k=2, g=0.8, step=1)
    """
    genes, k = whole_number("genes", genes, 1), whole_number("k", k, 1, 100)
    replicates = whole_number("replicates", replicates, 1)
    noise, missing = number("noise", noise, 1e-6, 1e6), number("missing", missing, 0, 0.9)
    times = [number("each time", time, -1e15, 1e15) for time in times] if np.iterable(times) else []
    if not 2 <= len(set(times)) == len(times):
        raise InputError("times must list at least two times, all different.")
    grid = make_grid(np.array(times))
    if max(genes * len(times), grid.size * k) * replicates > MOST_CELLS:
        raise InputError(f"That is over {MOST_CELLS:,} values. Ask for fewer genes or samples.")
    rng = np.random.default_rng(random_seed(seed))
    transition = _damped_rotation(k, rng) if F is None else _given_transition(F, k, grid.size)
    truth = Model(
        genes=pd.Index([f"gene{row + 1}" for row in range(genes)], name="gene", dtype=object),
        H=rng.standard_normal((genes, k)),
        r=np.full(genes, noise**2),
        mean=np.zeros(genes),
        F=transition,
        initial_mean=2 * rng.standard_normal(k),
        initial_cov=np.eye(k),
        grid=grid,
        g=0.8 if F is None else None,
    )
    truth = in_reported_basis(truth)

    states = rng.standard_normal((replicates, grid.size, k))
    states[:, 0] += truth.initial_mean
    for step in range(1, grid.size):
        states[:, step] += states[:, step - 1] @ truth.F.T
    values = expected_values(truth, states[:, grid.steps].reshape(-1, k))
    values += noise * rng.standard_normal(values.shape)
    values[rng.random(values.shape) < missing] = np.nan
    labels = np.repeat(np.arange(replicates) + 1, len(times))
    return TimeCourse(values, np.tile(grid.times, replicates), labels, genes=truth.genes), truth


def _given_transition(F: ArrayLike, k: int, steps: int) -> Floats:
    matrix = np.asarray(F)
    if matrix.dtype.kind not in "iuf" or matrix.shape != (k, k) or not np.isfinite(matrix).all():
        raise InputError(f"F must be {k} x {k} finite numbers.")
    growth = np.abs(np.linalg.eigvals(matrix)).max()
    if growth > MOST_GROWTH ** (1 / steps):
        raise InputError(f"F grows {growth:.3g}-fold a step, which overflows in {steps} steps.")
    return matrix.astype(float)


def _damped_rotation(k: int, rng: np.random.Generator) -> Floats:
    """0.8 I plus a skew-symmetric part of norm 0.5: no eigenvalue's modulus is over 0.95."""
    upper = np.triu(rng.standard_normal((k, k)), 1)
    skew = upper - upper.T
    return 0.8 * np.eye(k) + (0.5 * skew / np.linalg.norm(skew, 2) if k > 1 else 0)
