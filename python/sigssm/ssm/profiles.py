"""F-tests between two conditions that allow for the variation between series."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sigssm.arrays import Floats
from sigssm.data.linear import Regression, indicators, regress, with_batches
from sigssm.data.timecourse import TimeCourse
from sigssm.statistics import moderated_variances

MOST_TERMS = 4  # of a smooth difference between profiles: a cubic
MOST_ROWS = 2000  # are plenty to estimate the samples' correlation
CAUTION = 4  # see _sphericity; set by simulation (bench/differential.py)


class Profiles(NamedTuple):
    """`p` is NaN for a row that has too few values."""

    p: Floats
    change: Floats  # the case less the control, where that is largest
    time: Floats  # of that change
    smooth: bool  # whether the difference was taken to be smooth, for lack of replicates


def compare_profiles(values: Floats, design: TimeCourse, moderated: bool = True) -> Profiles:
    """Test condition and condition x time in each row. The first condition is the control."""
    is_case = design.conditions != design.conditions[0]
    times, time_of = np.unique(design.times, return_inverse=True)
    sides = [np.unique(time_of[side]) for side in (~is_case, is_case)]
    common, fewest = np.intersect1d(sides[0], sides[1]), min(map(len, sides))
    paired = 2 * len(common) > fewest
    # One curve cannot be compared with another far beyond its ends.
    first, last = max(side[0] for side in sides) - 1, min(side[-1] for side in sides) + 1
    if not paired and not (within := (first <= time_of) & (time_of <= last)).all():
        return compare_profiles(values[:, within], design.take(samples=within), moderated)
    smooth = not paired or len(time_of) - sum(map(len, sides)) < max(len(common) / 2, 2)
    # Polynomials in the times' ranks suit the usual spacing, dense where the response is quick.
    terms = min(max(fewest // 2, 1), MOST_TERMS)
    curves: Any = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(times)), terms - 1)
    basis = curves if smooth else np.eye(len(times))[:, common]
    null = with_batches(indicators(time_of) if paired else curves[time_of], design.batches)
    tested = basis[time_of] * is_case[:, None]
    small, large = regress(values, null), regress(values, np.hstack([null, tested]))
    error = large
    if not paired:  # replicates would all share the curves' misfit
        cells = with_batches(indicators(time_of, is_case), design.batches)
        error = _gain(large, regress(values, cells))
    p = _p_values(small, large, error, _sphericity(values, large, design), moderated)

    # The tested terms' coefficients, from what the null leaves of them (Frisch and Waugh).
    left = tested.T - regress(tested.T, null).fitted
    left[np.abs(left) < 1e-9] = 0
    contrasts = np.einsum("tc,nc->tn", basis, np.linalg.pinv(left, rtol=1e-8))
    change = np.einsum("in,tn->it", large.fitted, contrasts)
    if paired:
        for side in (~is_case, is_case):
            seen = np.isfinite(values[:, side]).astype(np.float32)
            change *= seen @ np.eye(len(times), dtype=np.float32)[time_of[side]] > 0
    peak = np.abs(change).argmax(axis=1)
    return Profiles(p, change[np.arange(len(peak)), peak], times[peak], smooth)


def compare_loadings(data: TimeCourse, states: Floats) -> Floats:
    """Test one regression of each gene on (1, states) against one for each condition.

    Each series may shift a gene by a random constant. The gain must stand out both from the
    residuals and from that of a regression for each series.
    """
    terms = np.column_stack([np.ones(len(states)), states])
    conditions, series = indicators(data.conditions), indicators(data.conditions, data.replicates)

    def for_each(groups: Floats) -> Floats:
        design = np.einsum("ng,nk->ngk", groups, terms).reshape(len(terms), -1)
        return with_batches(design, data.batches)

    plain = regress(data.values, for_each(conditions))
    shifts = series * _shift_size(data.values, plain, for_each(conditions), series)
    # Random shifts are coefficients, each with one more value that pulls it to 0 (Henderson).
    values = np.pad(data.values, ((0, 0), (0, series.shape[1])))
    pulls = np.vstack([shifts, np.eye(series.shape[1])])
    joint, by_condition, by_series = (
        regress(
            values, np.hstack([np.pad(for_each(groups), ((0, series.shape[1]), (0, 0))), pulls])
        )
        for groups in (terms[:, :1], conditions, series)
    )
    between = _gain(by_condition, by_series)
    sphericity = _sphericity(data.values, plain, data)
    return np.fmax(
        *(_p_values(joint, by_condition, error, sphericity) for error in (by_condition, between))
    )


def _gain(small: Regression, large: Regression) -> Regression:
    return small._replace(rss=np.maximum(small.rss - large.rss, 0), df=small.df - large.df)


def _shift_size(values: Floats, fit: Regression, design: Floats, series: Floats) -> float:
    """The sd of a series' shift over that of the noise, from what the shifts add to a fit."""
    shifted = regress(values, np.hstack([design, series]))
    usable, room = (shifted.rss > 0) & (shifted.df > 2), regress(series.T, design).rss.sum()
    if room < 1e-6 or not usable.any():
        return 0
    gain = (fit.rss[usable] / shifted.rss[usable] - 1) * (shifted.df[usable] - 2)
    return float(np.sqrt(max(np.mean(gain - (fit.df - shifted.df)[usable]), 0) / room))


def _p_values(
    small: Regression,
    large: Regression,
    error: Regression,
    sphericity: float,
    moderated: bool = True,
) -> Floats:
    variance, df = error.rss / np.maximum(error.df, 1), error.df.astype(float)
    if moderated:
        variance, df = moderated_variances(variance, df)
    tested, gain = small.df - large.df, np.maximum(small.rss - large.rss, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(gain > 0, gain / tested / variance, 0)
    p = special.fdtrc(np.maximum(tested * sphericity, 1), df * sphericity, statistic)
    return np.where((tested > 0) & (df > 0), p, np.nan)


def _sphericity(values: Floats, fit: Regression, design: TimeCourse) -> float:
    """Box's (1954) epsilon: the share of the degrees of freedom that is left when a series'
    residuals are correlated over time. The rows are scaled alike, and share one estimate.

    Rows that move together make that estimate uncertain, and are all flagged at once when it errs.
    So it is lowered as their correlation exceeds that of independent rows.
    """
    rows = np.argsort(fit.rss)[np.count_nonzero(fit.rss == 0) :]
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    if len(rows) == 0:
        return 1
    scaled = np.nan_to_num(values[rows] - fit.fitted[rows]).T / np.sqrt(fit.rss[rows] * len(rows))
    products = np.einsum("si,ti->st", *[np.ascontiguousarray(scaled)] * 2)  # its trace is 1
    together = np.square(products).sum() - 1 / fit.df[rows].mean() - 1 / len(rows)

    times, time_of = np.unique(design.times, return_inverse=True)
    covariance = np.zeros((len(times), len(times)))
    for own in design.samples.groupby(["condition", "replicate"]).indices.values():
        covariance[np.ix_(time_of[own], time_of[own])] += products[np.ix_(own, own)]
    varying = np.count_nonzero(covariance.diagonal() > 1e-12)
    return 1 / (varying * np.square(covariance).sum() * (1 + CAUTION * max(together, 0)))
