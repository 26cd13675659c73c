"""Changes from a baseline: ratios to it, and the genes that leave it."""

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.batches import batch_effects, crossed
from sigssm.data.linear import indicators, regress, with_batches
from sigssm.data.steps import group_means, keep_genes, noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of
from sigssm.statistics import moderated_variances, q_values


def relative(data: TimeCourse, baseline: str) -> TimeCourse:
    """Subtract the mean at the start, or a control's mean at the same time; the control goes."""
    cells = indicators(data.conditions, data.times)
    base_of = _baseline_cells(data, baseline)[cells.argmax(axis=1)]
    values = data.values - group_means(data.values, cells)[0][:, base_of]
    kept = data.conditions != baseline
    note = f"Took log ratios to {_in_words(data, baseline)}"
    if lost := (np.isnan(values) & ~np.isnan(data.values)).sum():
        note += f"; {lost:,} values that had no baseline are now missing"
    batches = data.batches
    if kept.all() and len(data.condition_names) > 1:
        # All of a condition's values now share the error of its baseline, as a batch's would.
        batches = np.array(crossed(batches, data.conditions), object)
        note += "; later tests compare the conditions' changes, not their levels"
    return noted(data, f"{note}.", values=values, batches=batches).take(samples=kept)


def changing(
    data: TimeCourse, baseline: str, fold: float, level: float, moderated: bool, fdr: bool
) -> TimeCourse:
    """The genes that at some time pass both a fold change and a t-test against the baseline."""
    change, p = change_tests(data, baseline, moderated)
    passed = np.abs(change) > np.log2(fold)
    reason = f"at some time change over {fold:g}-fold from {_in_words(data, baseline)}"
    if level < 1:
        if np.isnan(p).all():
            raise InputError(
                "A t-test needs replicates. Give --p-value 1 (p_value=1) for fold change alone."
            )
        passed &= (q_values(p) if fdr else p) < level
        reason += f" ({'moderated ' * moderated}t-test, {'FDR' if fdr else 'p'} < {level:g})"
    remark = "The choice looked at each condition, so later tests between them are optimistic."
    return keep_genes(data, passed.any(axis=1), reason, remark * (len(data.condition_names) > 1))


def change_tests(data: TimeCourse, baseline: str, moderated: bool) -> tuple[Floats, Floats]:
    """Genes x the times and conditions that are not baselines: log2 changes and p-values.

    A plain test takes its variance from the samples compared. A moderated one, and any with
    batches, takes it from all the samples.
    """
    from scipy import special

    cells = indicators(data.conditions, data.times)
    values = data.values if data.batches is None else data.values - batch_effects(data)[0]
    means, counts = group_means(values, cells)
    scatter = group_means(np.square(values - means[:, cells.argmax(axis=1)]), cells)[0] * counts
    df = np.maximum(counts - 1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        change, weight, tested = means, 1 / counts, np.ones(cells.shape[1], bool)
        if baseline != "zero":
            base = _baseline_cells(data, baseline)
            change, tested = means - means[:, base], base != np.arange(len(base))
            weight, scatter, df = (each + each[:, base] for each in (weight, scatter, df))
        variance = scatter / df
        if moderated or data.batches is not None:
            fit = regress(data.values, with_batches(cells, data.batches))
            pooled = fit.rss / np.maximum(fit.df, 1), fit.df.astype(float)
            pooled = moderated_variances(*pooled) if moderated else pooled
            variance, df = (each[:, None] for each in pooled)
        p = 2 * special.stdtr(df, -np.abs(change) / np.sqrt(variance * weight))
    return change[:, tested], p[:, tested]


def _baseline_cells(data: TimeCourse, baseline: str) -> Integers:
    """For each condition and time, in the order of `indicators`, the number of its baseline."""
    cells = data.samples[["condition", "time"]].drop_duplicates()
    if baseline in data.condition_names and len(data.condition_names) > 1:
        wanted = cells.assign(condition=baseline)
    elif baseline == "start":
        wanted = cells.assign(time=_start(data))
    else:
        raise InputError(
            f"The baseline must be 'start' or one of several conditions, not {baseline!r}. "
            f"The data has {some_of(data.condition_names, 20)}."
        )
    found = pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(wanted))
    if (found < 0).any():
        condition, time = wanted[found < 0].iloc[0]
        raise InputError(f"Condition {condition} has no sample at time {time:g} as its baseline.")
    return found


def _start(data: TimeCourse) -> float:
    return 0 if 0 in data.times else data.times.min()


def _in_words(data: TimeCourse, baseline: str) -> str:
    if baseline in data.condition_names:
        return f"condition {baseline} at the same time"
    return "a ratio of 1" if baseline == "zero" else f"the mean at time {_start(data):g}"
