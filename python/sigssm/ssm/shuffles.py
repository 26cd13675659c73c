"""Shuffling two conditions' labels among their replicates, with the design kept as it is."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sigssm.arrays import Floats, Integers

LEAST_SHUFFLES = 19  # p can then reach 0.05
LEAST_SCATTER = 0.01  # of the whole, since k components can explain all of a few samples
DRAWS = 8  # for each distinct shuffle wanted


def draw(design: pd.DataFrame, count: int, seed: int) -> Integers | str:
    """Up to `count` distinct shuffles within time and batch, or why there can be none.

    Each row says, for each sample, whose values take its place. A replicate moves whole, since its
    samples share more than their condition.
    """
    if _mixed(design, ["time"]).mean() < 0.5:
        return "the two were sampled at different times"
    if design.groupby(["condition", "time"]).size().groupby("condition").median().min() < 2:
        return "that needs replicates of both"
    strata = ["time", "batch"] if "batch" in design else ["time"]
    if (movable := _mixed(design, strata)).mean() < 0.5:
        return "the two are in different batches"
    first = (design["condition"] == design["condition"].iloc[0]).to_numpy()
    cell = design.groupby(strata).ngroup().to_numpy()
    series = design.groupby(["condition", "replicate"]).ngroup().to_numpy()
    priority = np.random.default_rng(seed).random((DRAWS * count, series.max() + 1))
    orders = np.empty((len(priority), len(design)), int)
    orders[:, np.lexsort((series, cell))] = np.argsort(cell + priority[:, series], kind="stable")

    # Two shuffles are one if they part the replicates alike, whichever part is called which.
    # Where samples are missing, a replicate counts on the side that has most of it.
    in_first = np.zeros(orders.shape, bool)
    np.put_along_axis(in_first, orders, first, axis=1)
    samples = pd.DataFrame(np.vstack([first, in_first]).T[movable])
    sides = samples.groupby(series[movable]).mean().to_numpy().T > 0.5
    distinct = np.sort(np.unique(sides ^ sides[:, :1], axis=0, return_index=True)[1])[1:]
    return orders[distinct[:count] - 1] if len(distinct) > 1 else "that needs more replicates"


def scatter(values: Floats, design: pd.DataFrame, orders: Integers, k: int) -> Floats:
    """What k principal components leave within each shuffle's two groups, over what they leave
    within the conditions. Replicates are centred, so that a gene's baseline does not count."""
    by_sample = pd.DataFrame(values.T, design.index)
    means = by_sample.groupby([design["condition"], design["replicate"]]).transform("mean")
    centred = (by_sample - means).fillna(0).to_numpy()
    centred = centred / np.maximum(centred.std(axis=0), np.finfo(float).tiny)
    gram = np.einsum("ai,bi->ab", centred, centred)  # a threaded product could change the last bits
    size = (design["condition"] == design["condition"].iloc[0]).sum()

    def left(order: Integers) -> float:
        spectra = (np.linalg.eigvalsh(gram[np.ix_(own, own)]) for own in np.split(order, [size]))
        return sum(each[:-k].sum() for each in spectra) + LEAST_SCATTER * max(gram.trace(), 1)

    return np.array(list(map(left, orders))) / left(np.arange(len(design)))


def p_values(observed: Floats, shuffled: Floats, asked: int) -> Floats:
    """The share of labellings whose statistic is as large, down to 1 / (1 + `asked`).

    Few replicates give fewer shuffles than were asked for. Beyond the largest of those, the
    statistic is given an exponential tail: then its lead, over the sum of the n - 1 normalised
    spacings below it, exceeds x with chance (1 + x)^(1 - n), whatever the location and scale.
    """
    n, least, largest = len(shuffled), shuffled.min(), shuffled.max()
    share = (1 + (shuffled[:, None] >= observed).sum(axis=0)) / (1 + n)
    spacings = max((shuffled - least).sum() + largest - least, np.finfo(float).eps)
    tail = (1 + np.maximum(observed - largest, 0) / spacings) ** (1 - n)
    return np.maximum(share * tail, 1 / (1 + asked))


def _mixed(design: pd.DataFrame, keys: list[str]) -> NDArray[np.bool_]:
    """Whether each sample has one of the other condition beside it."""
    return (design.groupby(keys)["condition"].transform("nunique") > 1).to_numpy()
