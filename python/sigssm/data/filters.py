"""Choosing genes without looking at the conditions, so that tests between those stay valid."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.linear import f_test, indicators, regress, with_batches
from sigssm.data.matching import positions
from sigssm.data.steps import group_means, keep_genes, noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of, some_of, whole_number
from sigssm.statistics import q_values

GENOME_WIDE = 2000  # genes
LEAST_RESPONDING = 50  # for "auto" to trust the test
LEAST_SERIAL_TIMES = 6  # for a test of autocorrelation
LEVEL = 0.05

GeneChoice = str | int | Iterable[object]


def choose(data: TimeCourse, genes: GeneChoice) -> TimeCourse:
    """See `sigssm.prepare` for the choices."""
    if not isinstance(genes, str):
        if isinstance(genes, Iterable):
            return listed(data, genes)
        return most_variable(data, whole_number("genes", genes, 1))
    one_of("genes, if not a number or a list,", genes, ("all", "auto", "responding"))
    if genes == "responding":
        return keep_genes(data, *responding(data))
    if genes == "all" or len(data.genes) <= GENOME_WIDE:
        return data
    remark = "That is the default for a genome-wide table; --genes all keeps every gene."
    try:
        kept, reason = responding(data)
        if kept.sum() >= LEAST_RESPONDING:
            return keep_genes(data, kept, reason, remark)
        cause = f"Only {kept.sum()} genes {reason}."
    except InputError as error:
        cause = str(error)
    return most_variable(noted(data, cause), GENOME_WIDE, remark)


def listed(data: TimeCourse, genes: Iterable[object]) -> TimeCourse:
    names = pd.Index([str(gene) for gene in genes], dtype=object).unique()
    rows = positions(names, data.genes)
    absent = names[rows < 0]
    if len(absent) == len(names):
        raise InputError(
            f"None of the listed genes ({some_of(names, 3)}) is in the data, whose genes are named "
            f"like {some_of(data.genes[:3])}."
        )
    if len(absent):
        data = noted(data, f"The data lacks {len(absent):,} listed names: {some_of(absent)}.")
    return keep_genes(data, np.isin(np.arange(len(data.genes)), rows), "were listed")


def by_missing(data: TimeCourse, most: float) -> TimeCourse:
    """The share is rounded to a whole percentage where `most` is one: 11% allows 4 of 36."""
    share = np.isnan(data.values).mean(axis=1)
    share = share.round(2) if 0 < most == round(most, 2) else share
    return keep_genes(data, share <= most, f"miss at most {100 * most:g}% of their values")


def most_variable(data: TimeCourse, count: int, remark: str = "") -> TimeCourse:
    fit = regress(data.values, with_batches(np.ones((len(data.times), 1)), data.batches))
    order = np.lexsort((data.genes.to_numpy(str), -fit.rss / np.maximum(fit.df, 1)))
    return keep_genes(data, np.isin(np.arange(len(order)), order[:count]), "vary most", remark)


def responding(data: TimeCourse) -> tuple[np.ndarray, str]:
    """Which genes respond to time, and in words how that was decided.

    The conditions' samples count as replicates. The test then depends only on each time's mean and
    the total scatter around it, of which a test between the conditions is independent.
    """
    by_time = indicators(data.times)
    times, cells = by_time.shape[1], indicators(data.conditions, data.times).shape[1]
    if 1.5 * cells < times * len(data.condition_names):
        raise InputError("The conditions share too few times for one test of response to time.")
    repeats = len(data.times) - cells
    if 2 * repeats >= cells or (repeats > 0 and times < LEAST_SERIAL_TIMES):
        p = f_test(data.values, by_time[:, :0], by_time, data.batches).p
        if np.isnan(p).all():
            raise InputError("Response to time cannot be told apart from the batches.")
        return q_values(p) < LEVEL, f"respond to time (moderated F-test, FDR {LEVEL:.0%})"
    if times < LEAST_SERIAL_TIMES:
        raise InputError(
            f"A test of response to time needs replicates, or at least {LEAST_SERIAL_TIMES} times."
        )
    course = group_means(data.values, by_time)[0][:, np.argsort(pd.unique(data.times))]
    p = serial_p(course)
    chance = LEVEL * np.isfinite(p).sum()
    test = f"autocorrelation, p < {LEVEL:g}; about {chance:,.0f} would by chance"
    return p < LEVEL, f"respond to time ({test})"


def serial_p(course: Floats) -> Floats:
    """For each row, the p-value of its neighbouring values being alike. NaN under 4 values.

    One minus half of von Neumann's (1941) ratio has mean 0 and variance (n - 2) / (n^2 - 1) for
    independent values. It is referred to the correlation coefficient that has that variance.
    """
    from scipy import special

    missing = np.isnan(course)
    packed = np.take_along_axis(course, np.argsort(missing, axis=1, kind="stable"), axis=1)
    flat = regress(course, np.empty((course.shape[1], 0)))
    usable = (flat.df >= 3) & (flat.rss > 0)
    n, p = flat.df[usable] + 1, np.full(len(course), np.nan)
    r = 1 - np.nansum(np.square(np.diff(packed[usable])), axis=1) / (2 * flat.rss[usable])
    shape = ((n * n - 1) / (n - 2) - 1) / 2
    p[usable] = special.betainc(shape, shape, (1 - r) / 2)
    return p
