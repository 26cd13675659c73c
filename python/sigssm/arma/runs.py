"""The exact runs test about the median: is a profile anything more than noise?"""

from functools import cache
from math import comb

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.checks import check_one_condition
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import one_of
from sigssm.statistics import q_values


def runs_test(data: TimeCourse, alternative: str = "fewer") -> pd.DataFrame:
    """Test each gene for a trend or a slow cycle, which leave few runs above and below the median.

    Each replicate, and each batch within it, is counted about its own median. The runs are summed,
    and the sum is compared with its exact distribution over all orders of the values. Missing
    values and those equal to the median are left out; a gene with none left has p = 1.

    Parameters
    ----------
    data : TimeCourse
        Of one condition. The times need not be evenly spaced.
    alternative : "fewer" or "two-sided"
        The two-sided test also finds profiles that alternate.

    Returns
    -------
    DataFrame
        A row a gene: runs, expected, p and q.

    Examples
    --------
    >>> data = TimeCourse([[1, 2, 3, 4, 5, 6, 7, 8], [1, 8, 3, 5, 6, 2, 4, 7]], times=range(8))
    >>> runs_test(data).round(3)  # doctest: +NORMALIZE_WHITESPACE
           runs  expected      p      q
    gene
    gene1     2       5.0  0.029  0.057
    gene2     6       5.0  0.886  0.886
    """
    check_one_condition(data)
    runs, expected, p = count_and_test(data, alternative)
    return pd.DataFrame({"runs": runs, "expected": expected, "p": p, "q": q_values(p)}, data.genes)


def count_and_test(data: TimeCourse, alternative: str) -> tuple[Integers, Floats, Floats]:
    """Each gene's runs, their expected number and the p-value."""
    one_of("alternative", alternative, ("fewer", "two-sided"))
    order = np.argsort(data.times)
    batches = np.zeros(len(order)) if data.batches is None else data.batches[order]
    strata = pd.Series(order).groupby([data.replicates[order], batches]).indices.values()
    counted = [_count(data.values.T[order[stratum]]) for stratum in strata]
    runs, above, below = np.moveaxis(np.array(counted), 0, 2)

    # Genes with the same counts above and below share a null distribution.
    base = len(order) + 1
    sides = np.sort(np.maximum(above, below) * base + np.minimum(above, below), axis=1)
    kinds = np.zeros(len(sides), int)
    for column in sides.T:
        kinds = pd.factorize(kinds * base**2 + column)[0]
    total, expected, p = runs.sum(axis=1), np.empty(len(sides)), np.empty(len(sides))
    for genes in np.split(kinds.argsort(), np.bincount(kinds).cumsum()[:-1]):
        null = np.ones(1)
        for code in sides[genes[0]].tolist():
            null = np.convolve(null, _null(*divmod(code, base)))
        expected[genes] = (null * np.arange(len(null))).sum()
        p[genes] = null.cumsum()[total[genes]]
        if alternative == "two-sided":
            p[genes] = 2 * np.minimum(p[genes], null[::-1].cumsum()[::-1][total[genes]])
    return total, expected, np.minimum(p, 1)


def _count(values: Floats) -> tuple[Integers, Integers, Integers]:
    """For times x genes: the runs, and the numbers of values above and below the median."""
    present = (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(np.sort(values, axis=0), np.array([present - 1, present]) // 2, 0)
    above, below = values > middle[0], values < middle[1]
    runs, side = np.zeros(len(present), int), np.zeros(len(present), np.int8)
    for now in above.view(np.int8) - below.view(np.int8):
        runs += (now != 0) & (now != side)
        side = np.where(now != 0, now, side)
    return runs, above.sum(axis=0), below.sum(axis=0)


@cache
def _null(a: int, b: int) -> Floats:
    """The chance of 0, 1, 2, ... runs among a values on one side and b <= a on the other."""
    if b == 0:
        return np.array([0.0, 1.0] if a else [1.0])
    orders, chances = comb(a + b, a), [0.0, 0.0]
    for k in range(1, b + 1):
        even = 2 * comb(a - 1, k - 1) * comb(b - 1, k - 1)
        chances += [even / orders, even * (a + b - 2 * k) / (2 * k * orders)]
    return np.array(chances)
