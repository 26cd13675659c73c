"""Distances between ARMA models. Each is Euclidean between vectors made from the coefficients."""

import numpy as np
from numpy.typing import ArrayLike

from sigssm.arrays import Floats
from sigssm.errors import InputError, one_of, whole_number

METRICS = ("piccolo", "martin")
MOST_LAGS = 1000

Coefficients = tuple[ArrayLike, ArrayLike]


def distance(
    first: Coefficients, second: Coefficients, metric: str = "piccolo", lags: int = MOST_LAGS
) -> float:
    """The distance between two models, each given as (AR coefficients, MA coefficients).

    Piccolo's distance compares the models as autoregressions of `lags` terms. Martin's compares
    their log spectra, through the first `lags` Fourier coefficients.

    Examples
    --------
    >>> distance(([0.5], []), ([-0.25], []))
    0.75
    """
    try:
        models = [[np.array(part, float).reshape(1, -1) for part in m] for m in (first, second)]
        (ar, ma), (other_ar, other_ma) = models
    except (TypeError, ValueError):
        raise InputError("A model is a pair (ar, ma), such as ([1.2, -0.7], []).") from None
    for part in ar, -ma, other_ar, -other_ma:
        if not np.isfinite(part).all() or (np.abs(np.roots([1, *-part[0]])) > 1 + 1e-6).any():
            raise InputError("The distances need stationary, invertible models.")
    one, other = features(ar, ma, metric, lags), features(other_ar, other_ma, metric, lags)
    width = max(one.size, other.size)
    return float(np.sqrt(np.square(_padded(one.T, width) - _padded(other.T, width)).sum()))


def features(ar: Floats, ma: Floats, metric: str, lags: int) -> Floats:
    """For models x coefficients, a row a model. Columns that must be zero are left off."""
    one_of("metric", metric, METRICS)
    lags = whole_number("lags", lags, 1, MOST_LAGS)
    ar, ma = ar.T, ma.T
    if metric == "piccolo":
        # 1 - pi(B) = (1 - ar(B)) / (1 + ma(B))
        lags = lags if len(ma) else min(lags, max(len(ar), 1))
        return np.ascontiguousarray(_filtered(_padded(ar, lags) + _padded(ma, lags), -ma).T)
    # n c_n is the sum of the poles' nth powers less that of the zeros', by Newton's identities.
    n = np.arange(1, lags + 1)[:, None]
    powers = _filtered(n * _padded(ar, lags), ar) - _filtered(n * _padded(-ma, lags), -ma)
    return np.ascontiguousarray((powers / np.sqrt(n)).T)


def _padded(rows: Floats, count: int) -> Floats:
    return np.pad(rows[:count], ((0, max(count - len(rows), 0)), (0, 0)))


def _filtered(x: Floats, feedback: Floats) -> Floats:
    """In place: x_n += feedback_1 x_{n-1} + feedback_2 x_{n-2} + ..."""
    for n in range(len(x)):
        for lag, weight in enumerate(feedback[:n], 1):
            x[n] += weight * x[n - lag]
    return x
