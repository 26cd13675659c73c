"""How a network thins out as its threshold rises."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, number

POINTS = 50


def spanning(sizes: ArrayLike) -> Floats:
    """Even thresholds from the least of some sizes to the largest."""
    sizes = np.asarray(sizes, float)
    return np.unique(np.linspace(sizes.min(), sizes.max(), POINTS)) if sizes.size else np.zeros(1)


def ascending(thresholds: ArrayLike) -> Floats:
    """A user's thresholds, checked and in order."""
    values = np.unique([number("each threshold", each) for each in np.ravel(thresholds)])
    if not values.size:
        raise InputError("thresholds is empty. Give at least one.")
    return values


def curve(
    blocks: Iterable[tuple[Integers, Floats]], genes: int, thresholds: Floats
) -> pd.DataFrame:
    """A row a threshold, from blocks of edges: their two ends, and their sizes."""
    reaching, strongest = np.zeros(len(thresholds), int), np.full(genes, -np.inf)
    for ends, sizes in blocks:
        reaching += _reaching(sizes, thresholds)
        for end in ends:
            np.maximum.at(strongest, end, sizes)
    linked = _reaching(strongest, thresholds)
    columns = {
        "threshold": thresholds,
        "edges": reaching,
        "genes": linked,
        "density": reaching / max(genes, 1) ** 2,
        "edges_per_gene": reaching / np.maximum(linked, 1),
    }
    return pd.DataFrame(columns)


def _reaching(sizes: Floats, thresholds: Floats) -> Integers:
    return len(sizes) - np.searchsorted(np.sort(sizes), thresholds)
