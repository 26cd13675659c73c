"""The order and spacing of a long table's times."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.times import read_times
from sigssm.errors import InputError
from sigssm.mixed.columns import Factor


class Timing(NamedTuple):
    labels: Factor
    real_times: Floats | None  # for each level, if the labels hold numbers
    ordered: bool  # whether the levels are known to be in order of time


def timing_of(times: Floats | Factor, subjects: Factor, declared: bool) -> Timing:
    """`declared` says that the user gave the levels their order, as in a Categorical."""
    labels = times.take(slice(None)) if isinstance(times, Factor) else Factor.of(times)
    if (real := _real_times(labels.levels)) is not None:
        return Timing(labels.with_levels(np.argsort(real)), np.sort(real), True)
    return Timing(labels, None, True) if declared else _by_appearance(labels, subjects)


def _real_times(levels: Sequence[Any]) -> Floats | None:
    """Distinct numbers from labels such as `30min` and `2h`, if they all hold one."""
    if all(isinstance(level, int | float) for level in levels):
        return np.array(levels, float)
    labels = [str(level) for level in levels]
    try:
        times = read_times(labels, labels)[0]
    except InputError:
        return None
    return times if len(set(times)) == len(times) else None


def _by_appearance(labels: Factor, subjects: Factor) -> Timing:
    """Words such as pre and post have the order of the rows, if all subjects agree on one."""
    seen = (labels.codes >= 0) & (subjects.codes >= 0)
    order = np.argsort(subjects.codes[seen], kind="stable")
    owner, codes = subjects.codes[seen][order], labels.codes[seen][order]
    fullest = owner == np.bincount(owner).argmax()
    levels = pd.unique(np.concatenate([codes[fullest], codes]))
    steps = np.diff(pd.Index(levels).get_indexer(codes))[np.diff(owner) == 0]
    agreed = bool((steps >= 0).all())
    return Timing(labels.with_levels(levels) if agreed else labels, None, agreed)
