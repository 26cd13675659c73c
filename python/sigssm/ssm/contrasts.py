"""How two networks differ, and whether that is more than shuffled labels give."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sigssm.arrays import Floats, Integers
from sigssm.network.lowrank import entries, strongest_entries
from sigssm.ssm.shuffles import p_values

LEVEL = 0.05

Pair = tuple[str, str]
Factors = tuple[Floats, Floats]  # Psi is the first times the transpose of the second


class Edges(NamedTuple):
    """One network's top edges, as the other network sees them."""

    pairs: Integers  # targets and sources
    weight: Floats
    other_weight: Floats
    loss: Floats  # of weight in the other, with both scaled to norm 1: 0 if kept, 2 if reversed
    shared: NDArray[np.bool_]  # whether it is among the other's top edges, with the same sign


class Contrast(NamedTuple):
    similarity: float  # the cosine between the two Psi
    edges: tuple[Edges, Edges]

    def summary(self) -> tuple[float, float, float]:
        """The similarity, the largest loss, and the number of shared edges."""
        loss = max(side.loss.max(initial=0) for side in self.edges)
        return self.similarity, loss, self.edges[0].shared.sum()


def contrast(first: Factors, second: Factors, top: int) -> Contrast:
    networks = first, second
    norms = [max(np.sqrt(_inner(each, each)), np.finfo(float).tiny) for each in networks]
    tops = [strongest_entries(*each, top) for each in networks]
    keys = [2 * (pairs[0] * len(first[0]) + pairs[1]) + (weight < 0) for pairs, weight in tops]

    def side(own: int, other: int) -> Edges:
        pairs, weight = tops[own]
        there = entries(*networks[other], *pairs)
        loss = 1 - (there / norms[other]) / (weight / norms[own])
        shared = np.isin(keys[own], keys[other], assume_unique=True, kind="sort")
        return Edges(pairs, weight, there, loss, shared)

    return Contrast(_inner(first, second) / norms[0] / norms[1], (side(0, 1), side(1, 0)))


def _inner(a: Factors, b: Factors) -> float:
    """The sum over all pairs of the product of two Psi, from k x k matrices."""
    grams = (np.einsum("ik,il->kl", x, y) for x, y in zip(a, b, strict=True))
    return float(np.einsum("kl,kl->", *grams))


def judge(
    pair: Pair, seen: Contrast, shuffled: Floats | str, asked: int, genes: pd.Index
) -> tuple[dict[str, Any], list[pd.DataFrame]]:
    """A pair's row of `Comparison.pairs`, and its rows of `Comparison.edges`."""
    if isinstance(shuffled, str):
        null, note = np.full((1, 3), np.nan), f"Not tested by shuffling labels: {shuffled}."
        p, edge_ps = np.nan, [np.full(len(side.loss), np.nan) for side in seen.edges]
    else:
        null, note = shuffled, ""
        # Distance between the groups over scatter within them. Distance alone would miss unrelated
        # conditions, whose mixtures give unrelated networks too.
        p = p_values(np.array([1 - seen.similarity]), (1 - null[:, 0]) / null[:, 3], asked)[0]
        # An edge must beat the largest loss of a shuffle, in networks that differ as a whole.
        edge_ps = [p_values(e.loss, null[:, 1], asked).clip(p) for e in seen.edges]
    tables = [
        pd.DataFrame(
            {
                "condition": own,
                "versus": other,
                "source": genes[side.pairs[1]],
                "target": genes[side.pairs[0]],
                "weight": side.weight,
                "versus_weight": side.other_weight,
                "shared": side.shared,
                "p": edge_p,
                "specific": (edge_p <= LEVEL) & ~side.shared,
            }
        )
        for (own, other), side, edge_p in zip((pair, pair[::-1]), seen.edges, edge_ps, strict=True)
    ]
    row = {
        "shared_edges": int(tables[0]["shared"].sum()),
        "similarity": seen.similarity,
        "shuffles": 0 if note else len(null),
        "shuffled_shared_edges": np.median(null[:, 2]),
        "shuffled_similarity": np.median(null[:, 0]),
        "p": p,
        "first_specific": int(tables[0]["specific"].sum()),
        "second_specific": int(tables[1]["specific"].sum()),
        "note": note,
    }
    return row, tables
