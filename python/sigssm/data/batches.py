"""Removing known batches."""

from collections.abc import Iterable

import numpy as np

from sigssm.arrays import Floats
from sigssm.data.linear import NEGLIGIBLE, indicators, regress
from sigssm.data.steps import noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of

SOURCES = ("batch", "replicate")


def remove(data: TimeCourse, batches: str | Iterable[object]) -> TimeCourse:
    """Subtract the batches' effects, and keep their labels so that later tests allow for them."""
    if isinstance(batches, str):
        kind = one_of("remove_batches", batches, SOURCES)
        if kind == "batch" and data.batches is None:
            raise InputError(
                "The samples have no batches to remove. Add a batch column to the sample sheet, or "
                "give --remove-batches replicate if each replicate was a batch."
            )
        labelled = data if kind == "batch" else data.replace(batches=data.replicates)
    else:
        labelled = data.replace(batches=batches)
    assert labelled.batches is not None
    effects, removed = batch_effects(labelled)
    count = len(set(labelled.batches))
    if removed == 0:
        note = "Removed no batch effect: no time and condition was measured in two batches."
    else:
        note = f"Removed the effects of {count} batches; later tests allow for them."
    if 0 < removed < count - 1:
        note += " Differences between batches that coincide with time or condition were left in."
    return noted(
        data, note, values=data.values - effects, batches=crossed(data.batches, labelled.batches)
    )


def batch_effects(data: TimeCourse) -> tuple[Floats, int]:
    """The batches' part of each value, and how many contrasts between batches could be estimated.

    Only samples of one time and condition are compared, so no effect of either is taken away.
    """
    assert data.batches is not None
    cells, batches = indicators(data.conditions, data.times), indicators(data.batches)
    within_cells = batches - regress(batches.T, cells).fitted.T
    left, roots, right = np.linalg.svd(within_cells, full_matrices=False)
    estimable = roots > NEGLIGIBLE
    # The solution of least norm leaves the other contrasts at zero.
    estimator = np.einsum("cb,nc->bn", right[estimable], left[:, estimable] / roots[estimable])
    fitted = regress(data.values, np.hstack([cells, batches])).fitted
    effects = np.einsum("in,bn->ib", fitted, estimator)[:, batches.argmax(axis=1)]
    return effects - effects.mean(axis=1, keepdims=True), int(estimable.sum())


def crossed(first: Iterable[object] | None, second: Iterable[object]) -> list[str]:
    """Labels that tell apart whatever either set of labels does."""
    second = [str(label) for label in second]
    if first is None:
        return second
    return [b if a == b else f"{a}/{b}" for a, b in zip(first, second, strict=True)]
