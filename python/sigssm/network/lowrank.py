"""The strongest entries of a gene x gene matrix that is held as two thin factors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, number, whole_number
from sigssm.network import density
from sigssm.network.graph import Network

DEFAULT_TOP, MOST_EDGES = 1000, 10_000_000
CURVE_EDGES = 20_000
BLOCK_CELLS = 1 << 18
FIRST_CELLS = 1 << 12  # small, as nothing can be pruned until a block has been seen
SLACK = 1 - 1e-12  # keeps rounding from pruning an edge that sits on the threshold


def strongest_edges(
    targets: Floats,
    sources: Floats,
    genes: pd.Index,
    top: int | None = None,
    threshold: float | None = None,
    self_edges: bool = True,
) -> Network:
    """The `top` edges by size, among those of at least `threshold`.

    The weight of the edge from gene j to gene i is `targets[i] @ sources[j]`.
    """
    least = 0.0 if threshold is None else number("threshold", threshold)
    most = MOST_EDGES + 1 if top is None else whole_number("top", top, 1, MOST_EDGES)
    (target, source), weight = strongest_entries(targets, sources, most, least, self_edges)
    edges = {"source": genes[source], "target": genes[target], "weight": weight}
    return Network(pd.DataFrame(edges), genes, notes=() if len(weight) else (_why_empty(least),))


def _why_empty(least: float) -> str:
    return f"No edge reaches the threshold, {least:g}." if least else "Every weight is zero."


def strongest_entries(
    targets: Floats, sources: Floats, most: int, least: float = 0, self_edges: bool = True
) -> tuple[Integers, Floats]:
    """Up to `most` (target, source) pairs of size `least` or more, and their weights."""
    scan = _Scan(targets, sources, least)
    pairs, sizes, held = [np.empty((2, 0), int)], [np.empty(0)], 0
    for pair, size in scan.blocks():
        keep = self_edges | (pair[0] != pair[1])
        pairs.append(pair[:, keep])
        sizes.append(size[keep])
        held += len(sizes[-1])
        if most > MOST_EDGES and held > MOST_EDGES:
            raise InputError(
                f"Over {MOST_EDGES:,} edges reach threshold {least:g}. Raise it, or give top."
            )
        if held >= 2 * most:
            pair, size = np.hstack(pairs), np.concatenate(sizes)
            best = np.argpartition(-size, most)[:most]
            pairs, sizes, held = [pair[:, best]], [size[best]], most
            scan.least = size[best].min()

    target, source = np.hstack(pairs)
    weight = entries(targets, sources, target, source)
    order = np.lexsort((target, source, -np.abs(weight)))[:most]
    order = order[np.abs(weight[order]) >= least]
    return np.stack([target[order], source[order]]), weight[order]


def entries(targets: Floats, sources: Floats, target: Integers, source: Integers) -> Floats:
    """The weights of the given pairs."""
    return np.einsum("ek,ek->e", targets[target], sources[source])


def edge_density(targets: Floats, sources: Floats, thresholds: ArrayLike | None) -> pd.DataFrame:
    """`Network.edge_density` over all pairs; by default across the strongest CURVE_EDGES."""
    if thresholds is None:
        pairs, weights = strongest_entries(targets, sources, CURVE_EDGES)
        sizes = np.abs(weights)
        return density.curve([(pairs, sizes)], len(targets), density.spanning(sizes))
    steps = density.ascending(thresholds)
    return density.curve(_Scan(targets, sources, steps[0]).blocks(), len(targets), steps)


class _Scan:
    """Visits the entries of size `least` or more; the caller may raise `least` on the way."""

    def __init__(self, targets: Floats, sources: Floats, least: float) -> None:
        self.targets, self.sources, self.least = targets, sources, least

    def blocks(self) -> Iterator[tuple[Integers, Floats]]:
        """(target, source) pairs and their sizes. An entry is at most the product of its rows'
        norms, so with the rows in descending order each block needs fewer columns than the last.
        """
        row_norms = np.linalg.norm(self.targets, axis=1)
        column_norms = np.linalg.norm(self.sources, axis=1)
        rows, columns = np.argsort(-row_norms), np.argsort(-column_norms)
        sources, column_norms = self.sources[columns], column_norms[columns]
        start, cells = 0, FIRST_CELLS
        while start < len(rows):
            least = max(self.least * SLACK, np.finfo(float).tiny)
            width = int(np.count_nonzero(column_norms * row_norms[rows[start]] >= least))
            if width == 0:
                return
            block = rows[start : start + max(1, cells // width)]
            sizes = np.abs(self.targets[block] @ sources[:width].T)
            row, column = np.nonzero(sizes >= least)
            yield np.stack([block[row], columns[column]]), sizes[row, column]
            start, cells = start + len(block), min(2 * cells, BLOCK_CELLS)
