"""The strongest entries of a gene x gene matrix that is held as two thin factors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, number, whole_number
from sigssm.network.graph import Network

MOST_EDGES = 10_000_000
BLOCK_CELLS = 1 << 18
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
    scan = _Scan(targets, sources, least)
    pairs, sizes, held = [np.empty((2, 0), int)], [np.empty(0)], 0
    for pair, size in scan.blocks():
        keep = self_edges | (pair[0] != pair[1])
        pairs.append(pair[:, keep])
        sizes.append(size[keep])
        held += len(sizes[-1])
        if top is None and held > MOST_EDGES:
            raise InputError(
                f"Over {MOST_EDGES:,} edges reach threshold {least:g}. Raise it, or give top."
            )
        if held >= 2 * most:
            pair, size = np.hstack(pairs), np.concatenate(sizes)
            best = np.argpartition(-size, most)[:most]
            pairs, sizes, held = [pair[:, best]], [size[best]], most
            scan.least = size[best].min()

    target, source = np.hstack(pairs)
    weight = np.einsum("ek,ek->e", targets[target], sources[source])
    order = np.lexsort((target, source, -np.abs(weight)))[:most]
    order = order[np.abs(weight[order]) >= least]
    edges = {
        "source": genes[source[order]],
        "target": genes[target[order]],
        "weight": weight[order],
    }
    return Network(pd.DataFrame(edges), genes)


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
        start = 0
        while start < len(rows):
            least = max(self.least * SLACK, np.finfo(float).tiny)
            width = int(np.count_nonzero(column_norms * row_norms[rows[start]] >= least))
            if width == 0:
                return
            block = rows[start : start + max(1, BLOCK_CELLS // width)]
            sizes = np.abs(self.targets[block] @ sources[:width].T)
            row, column = np.nonzero(sizes >= least)
            yield np.stack([block[row], columns[column]]), sizes[row, column]
            start += len(block)
