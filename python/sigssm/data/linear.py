"""One linear model fitted to every gene at once, and the moderated F-test between two of them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from sigssm.arrays import Floats, Integers
from sigssm.statistics import moderated_variances

NEGLIGIBLE = 1e-9  # a singular value or eigenvalue, relative to the largest
BLOCK_CELLS = 1 << 20

_thread_pools = cache(ThreadpoolController)


class Regression(NamedTuple):
    """`fitted` also fills the missing cells; where the design leaves one open, from the mean."""

    fitted: Floats  # genes x samples
    rss: Floats
    df: Integers  # of the residuals


class FTest(NamedTuple):
    """A gene that has no degrees of freedom for the test has NaN for `statistic` and `p`."""

    statistic: Floats
    df_tested: Integers
    df_error: Floats
    p: Floats


def indicators(*labels: ArrayLike) -> Floats:
    """Samples x groups: a 0/1 column for each combination of the labels, in order of appearance.

    >>> indicators(["wt", "wt", "ko"], [0, 0, 0])
    array([[1., 0.],
           [1., 0.],
           [0., 1.]])
    """
    codes, groups = pd.factorize(pd.MultiIndex.from_arrays(labels))
    return np.eye(len(groups))[codes]


def with_batches(design: Floats, batches: ArrayLike | None) -> Floats:
    """The design, with a column for each batch if there are batches."""
    return design if batches is None else np.hstack([design, indicators(batches)])


def regress(values: Floats, design: Floats) -> Regression:
    """Least squares of each row of `values`, NaN where missing, on the samples x terms `design`.

    The design may have redundant columns, and always gets an intercept. It is factorised once: a
    gene's missing cells are given the values that make their residuals zero (Yates, 1933).
    """
    missing = np.isnan(values)
    gaps, samples = missing.sum(axis=1), values.shape[1]
    centred = np.where(missing, 0, values)
    mean = (centred.sum(axis=1) / np.maximum(samples - gaps, 1))[:, None]
    np.subtract(centred, mean, out=centred, where=~missing)
    with _thread_pools().limit(limits=1, user_api="blas"):  # threads could change the last bits
        basis = _basis(np.column_stack([np.ones(samples), design]))
        fitted = centred @ basis @ basis.T
        df = np.where(gaps < samples, samples - basis.shape[1], 0)
        annihilator = np.eye(samples) - basis @ basis.T
        for rows, cells in _by_number_of_gaps(missing, gaps):
            roots, vectors = np.linalg.eigh(annihilator[cells[:, :, None], cells[:, None, :]])
            inverse = np.divide(1, roots, out=np.zeros_like(roots), where=roots > NEGLIGIBLE)
            rotated = np.einsum("gab,ga->gb", vectors, fitted[rows[:, None], cells])
            centred[rows[:, None], cells] = np.einsum("gab,gb->ga", vectors, inverse * rotated)
            fitted[rows] = centred[rows] @ basis @ basis.T
            df[rows] -= np.count_nonzero(inverse, axis=1)
    total = np.einsum("in,in->i", centred, centred) + samples * np.square(1e-4 * mean[:, 0])
    centred -= fitted
    rss = np.einsum("in,in->i", centred, centred)
    fitted += mean
    return Regression(fitted, np.where((df > 0) & (rss > 1e-22 * total), rss, 0), df)


def f_test(
    values: Floats,
    null: Floats,
    tested: Floats,
    batches: ArrayLike | None = None,
    *,
    moderated: bool = True,
) -> FTest:
    """For each gene, whether the columns `tested` add to the design `null` and the batches.

    The two designs may overlap: only what `tested` adds is counted. `moderated` shrinks each gene's
    error variance towards those of all genes (Smyth, 2004).

    >>> values = np.array([[0.1, -0.1, 2.0, 2.2], [0.3, -0.2, 0.1, 0.0]])
    >>> f_test(values, null=np.ones((4, 1)), tested=indicators([0, 0, 5, 5])).p.round(3)
    array([0.005, 1.   ])
    """
    from scipy import special

    null = with_batches(null, batches)
    small, large = regress(values, null), regress(values, np.hstack([null, tested]))
    variance, df_error = large.rss / np.maximum(large.df, 1), large.df.astype(float)
    if moderated:
        variance, df_error = moderated_variances(variance, df_error)
    df_tested = small.df - large.df
    gain = np.maximum(small.rss - large.rss, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(gain > 0, gain / df_tested / variance, 0)
    statistic[(df_tested == 0) | (df_error == 0)] = np.nan
    return FTest(statistic, df_tested, df_error, special.fdtrc(df_tested, df_error, statistic))


def _basis(design: Floats) -> Floats:
    """Orthonormal columns with the design's span."""
    sizes = np.linalg.norm(design, axis=0)
    vectors, roots, _ = np.linalg.svd(design[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
    return np.ascontiguousarray(vectors[:, roots > NEGLIGIBLE * roots[0]])


def _by_number_of_gaps(missing: np.ndarray, gaps: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Blocks of genes that miss equally many cells, but not all: their rows, and those columns."""
    for count in np.unique(gaps[(gaps > 0) & (gaps < missing.shape[1])]):
        alike, size = np.flatnonzero(gaps == count), max(1, BLOCK_CELLS // count**2)
        for start in range(0, len(alike), size):
            rows = alike[start : start + size]
            yield rows, np.nonzero(missing[rows])[1].reshape(-1, count)
