"""Bringing counts and intensities to the log scale, and noticing when they are not on it."""

import numpy as np

from sigssm.arrays import Floats
from sigssm.data.steps import keep_genes, noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of

LARGEST_LOG = 40  # no abundance reaches 2 ** 40
AS_IS = "Kept the values on their own scale, as asked."
LEAST_STEADY_GENES = 10  # for a median of ratios
LOOKED_AT = 5000  # genes, evenly spread over the table


def raw_kind(values: Floats) -> str | None:
    """The word "counts" or "intensities" if the values plainly are those, else None.

    Both are large and hardly ever negative. Counts are whole. Intensities have a long upper tail of
    abundant genes, and differ more between genes than between samples, unlike growth curves.
    """
    values = values[:: 1 + len(values) // LOOKED_AT]
    present = ~np.isnan(values)
    seen = values[present]
    if seen.size == 0 or seen.max() <= LARGEST_LOG:
        return None
    if seen.min() >= 0 and (seen == np.rint(seen)).all():
        return "counts"
    if (seen < 0).mean() > 0.25 or seen.min() < -0.1 * seen.max():
        return None
    genes, samples = (
        np.nansum(np.abs(values), axis)[present.any(axis)] / present.sum(axis)[present.any(axis)]
        for axis in (1, 0)
    )
    low, middle, high = np.quantile(genes, [0.02, 0.5, 0.98])
    long_tail = high - middle > 2 * (middle - low) and high > 3 * low
    return "intensities" if long_tail and high * samples.min() >= low * samples.max() else None


def check_scale(data: TimeCourse) -> None:
    """Refuse plainly raw counts or intensities, unless `prepare` was told to keep them as is."""
    if AS_IS in data.notes or (kind := raw_kind(data.values)) is None:
        return
    options = {
        "counts": "--counts to normalise and log them, or --log if they are normalised already",
        "intensities": "--log to take logs, or --counts if they are estimated read counts",
    }
    raise InputError(
        f"The values look like raw {kind} (up to {np.nanmax(data.values):,.0f}). On that scale a "
        f"few abundant genes decide the result. Give {options[kind]}; --as-is insists on this "
        "scale. In Python, call sigssm.prepare(data) with counts=True, log=True or as_is=True."
    )


def log2(data: TimeCourse, pseudocount: float | None) -> TimeCourse:
    """By default abundances that include zeros get a pseudocount of 1, and other values none."""
    values = data.values
    if (negative := (values < 0).sum() / max(np.isfinite(values).sum(), 1)) > 0.25:
        raise InputError(
            f"{negative:.0%} of the values are negative, so they seem to be logs already. "
            "Leave out --log (log=True)."
        )
    if pseudocount is None:
        pseudocount = float((values == 0).any() and (values > LARGEST_LOG).any())
    shifted = values + pseudocount
    lost = shifted <= 0
    shifted[lost] = np.nan
    note = "Took log2 of the values"
    if pseudocount > 0:
        note += f" plus {pseudocount:g}"
    if lost.any():
        note += f"; {lost.sum():,} that had no logarithm are now missing"
    return noted(data, f"{note}.", values=np.log2(shifted, out=shifted))


def size_factors(counts: Floats) -> Floats:
    """Each sample's depth: the median ratio of its counts to the genes' geometric means.

    Anders and Huber (2010), over the genes with no zero or gap. Where those are too few, each
    gene's mean and each sample's median are over its positive counts.
    """
    positive = counts > 0
    steady = positive.all(axis=1)
    if steady.sum() >= min(LEAST_STEADY_GENES, len(counts)):
        logs = np.log(counts[steady])
        return np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    logs = np.log(np.where(positive, counts, np.nan)[positive.any(axis=1)])
    return np.exp(np.nanmedian(logs - np.nanmean(logs, axis=1, keepdims=True), axis=0))


def from_counts(data: TimeCourse, min_count: float, pseudocount: float | None) -> TimeCourse:
    """Divide by the size factors, drop the genes with few reads, and take logs."""
    counts = data.values
    whole = np.array_equal(counts[:LOOKED_AT], np.rint(counts[:LOOKED_AT]), equal_nan=True)
    if (counts < 0).any() or not (whole or (counts > LARGEST_LOG).any()):
        raise InputError(
            f"The values, from {np.nanmin(counts):.3g} to {np.nanmax(counts):.3g}, are not read "
            "counts; they may be logs already. Leave out --counts (counts=True)."
        )
    held = ~np.isnan(data.values).all(axis=0)
    if (empty := held & ~(data.values > 0).any(axis=0)).any() or not held.any():
        samples = some_of(np.flatnonzero(empty | ~held) + 1)
        raise InputError(f"Sample {samples} has no reads at all. Leave it out.")
    factors = np.ones(len(data.times))
    factors[held] = size_factors(data.values if held.all() else data.values[:, held])
    data = noted(
        data,
        "Divided the counts by size factors (median of ratios) "
        f"from {factors[held].min():.2f} to {factors[held].max():.2f}.",
        values=data.values / factors,
    )
    # As many samples as one time has replicates, whichever they are: blind to the conditions.
    enough = int(data.samples.groupby(["condition", "time"]).size().median())
    expressed = (data.values >= min_count).sum(axis=1) >= enough
    reason = f"have {min_count:g} or more reads in at least {enough} of the samples"
    return log2(keep_genes(data, expressed, reason), 1 if pseudocount is None else pseudocount)
