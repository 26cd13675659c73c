"""ARIMA likelihoods from the dense covariance matrix, and distances from their definitions."""

import numpy as np
from scipy import linalg, signal


def autocovariances(ar, ma, lags):
    """For shocks of variance 1, from the Lyapunov equation of the companion form."""
    r = max(len(ar), len(ma) + 1)
    A, g = np.eye(r, k=1), np.zeros(r)
    A[: len(ar), 0], g[: len(ma) + 1] = ar, [1, *ma]
    P = linalg.solve_discrete_lyapunov(A, np.outer(g, g))
    return np.array([(np.linalg.matrix_power(A, lag) @ P)[0, 0] for lag in range(lags)])


def loglik(series, ar, ma, d=0, mean=None, variance=None):
    """For replicates x steps, with NaN in the gaps. The mean and variance default to the best."""
    series = np.atleast_2d(series)
    steps = series.shape[1]
    full = linalg.toeplitz(autocovariances(ar, ma, steps))
    values, blocks = [], []
    for row in series:
        (seen,) = np.nonzero(~np.isnan(row))
        # A change across a gap is the sum of the differences within it.
        pick = np.diff(np.tri(steps)[seen], axis=0) if d else np.eye(steps)[seen]
        values += list(np.diff(row[seen], d))
        blocks.append(pick @ full @ pick.T)
    y, covariance = np.array(values), linalg.block_diag(*blocks)
    weights = np.linalg.solve(covariance, np.ones(len(y)))
    y = y - (0 if d else weights @ y / weights.sum() if mean is None else mean)
    squares = y @ np.linalg.solve(covariance, y)
    variance = squares / len(y) if variance is None else variance
    log_det = np.linalg.slogdet(2 * np.pi * variance * covariance)[1]
    return -(log_det + squares / variance) / 2


def autoregressive_weights(ar, ma, lags, d=0):
    polynomial = np.convolve([1, *-np.array(ar)], [1, -1] if d else [1])
    return -signal.lfilter(polynomial, [1, *ma], signal.unit_impulse(lags + 1))[1:]


def simulate(ar, ma, shape, seed=0):
    shocks = np.random.default_rng(seed).normal(size=(*shape[:-1], shape[-1] + 100))
    return signal.lfilter([1, *ma], [1, *-np.array(ar)], shocks)[..., 100:]
