"""What every analysis that tests many genes needs."""

import numpy as np
from numpy.typing import ArrayLike

from sigssm.arrays import Floats

MOST_PRIOR_DF = 1e6  # stands for infinity, which the F distribution does not take


def q_values(p: ArrayLike) -> Floats:
    """Benjamini-Hochberg adjusted p-values. A NaN is no test, and stays NaN."""
    # SciPy has this, but importing scipy.stats takes longer than most fits.
    q = np.array(p, float, order="C")
    flat, tests = q.reshape(-1), np.count_nonzero(~np.isnan(q))
    descending = np.argsort(flat)[:tests][::-1]
    flat[descending] = np.minimum.accumulate(flat[descending] * tests / np.arange(tests, 0, -1))
    return q


def moderated_variances(variances: Floats, df: ArrayLike) -> tuple[Floats, Floats]:
    """Each gene's variance shrunk towards those of all genes, and its new degrees of freedom.

    Smyth (2004), section 6.2: a scaled inverse chi-square prior is fitted to the mean and the
    variance of the log variances.
    """
    from scipy import special

    df = np.broadcast_to(np.asarray(df, float), variances.shape)
    usable = (df > 0) & (variances > 0)
    if usable.sum() < 3:
        return variances, df
    half = df[usable] / 2
    floor = 1e-5 * np.median(variances[usable])  # rounding error must not widen the prior
    logs = np.log(np.maximum(variances[usable], floor)) - special.digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - special.polygamma(1, half).mean()
    halves = np.geomspace(MOST_PRIOR_DF / 2, 1e-2, 4000)
    prior = np.interp(excess, special.polygamma(1, halves), halves)
    scale = np.exp(logs.mean() + special.digamma(prior) - np.log(prior))
    total = 2 * prior + df
    return (2 * prior * scale + df * np.where(usable, variances, 0)) / total, total
