"""Shuffling two conditions' labels among their samples, with the design kept as it is.

Whole replicates trade places where there are enough ways to do that, which is exact. With fewer,
each replicate is cut into a few stretches of time, and those trade places.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers

LEAST_SHUFFLES = 19  # p can then reach 0.05
STRETCHES = 4  # fewer miss a difference that is brief, and more blur the replicates' dynamics
DRAWS = 8  # for each distinct shuffle wanted


class Shuffles(NamedTuple):
    """Each row says, for each sample, whose values take its place."""

    null: Integers  # what p is counted from
    whole: Integers  # if those cut replicates: the few ways of trading whole ones


def draw(design: pd.DataFrame, count: int, seed: int) -> Shuffles | str:
    """Up to `count` distinct shuffles within time and batch, or why there can be none."""
    if not _mostly_mixed(design, ["time"]):
        return "the two were sampled at different times"
    if design.groupby(["condition", "time"]).size().groupby("condition").median().min() < 2:
        return "that needs replicates of both"
    if not _mostly_mixed(design, _strata(design)):
        return "the two are in different batches"
    rng = np.random.default_rng(seed)
    first = (design["condition"] == design["condition"].iloc[0]).to_numpy()
    cell = design.groupby(_strata(design)).ngroup().to_numpy()
    series = design.groupby(["condition", "replicate"]).ngroup().to_numpy()
    times, moment = np.unique(design["time"], return_inverse=True)

    def cut_in(stretches: int) -> Integers:
        priority = rng.random((DRAWS * count, stretches, series.max() + 1))
        keys = cell + priority[:, moment * stretches // len(times), series]
        orders = np.empty(keys.shape, int)
        orders[:, np.lexsort((series, cell))] = np.argsort(keys, axis=1, kind="stable")
        # Two shuffles are one if they part the samples alike, whichever part is called which.
        sides = np.zeros(keys.shape, bool)
        np.put_along_axis(sides, orders, first, axis=1)
        sides = np.vstack([first, sides])
        distinct = np.unique(sides ^ sides[:, :1], axis=0, return_index=True)[1]
        return orders[np.sort(distinct)[1 : count + 1] - 1]

    whole = cut_in(1)
    if len(whole) >= LEAST_SHUFFLES:
        return Shuffles(whole, whole[:0])
    for stretches in range(min(STRETCHES, len(times)), len(times) + 1):
        if len(null := cut_in(stretches)) >= LEAST_SHUFFLES:
            return Shuffles(null, whole)
    return "there are too few samples"


def p_values(observed: Floats, null: Floats, whole: Floats) -> Floats:
    """The share of labellings whose statistic is as large.

    Cutting averages away what sets one replicate apart, so a result that some trade of whole
    replicates matches gets no smaller a p than those trades give.
    """

    def share(shuffled: Floats) -> tuple[Floats, Integers]:
        matched = (shuffled[:, None] >= observed).sum(axis=0)
        return (1 + matched) / (1 + len(shuffled)), matched

    p, matched = share(whole)
    return np.maximum(share(null)[0], np.where(matched, p, 0))


def _strata(design: pd.DataFrame) -> list[str]:
    return ["time", "batch"] if "batch" in design else ["time"]


def _mostly_mixed(design: pd.DataFrame, keys: list[str]) -> bool:
    return (design.groupby(keys)["condition"].transform("nunique") > 1).mean() >= 0.5
