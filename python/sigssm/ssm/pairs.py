"""False discovery rates over all pairs of genes, in memory that does not grow with their number.

A pair's evidence is rounded down to one of 262,144 levels, so counting the pairs at each level
ranks them all. Benjamini and Hochberg's q-values are then exact for the p-values reported.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import sigssm._core.resampling as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers

LEVELS: Floats = core.LEVELS  # the least square of each
MOST_THREADS = 16  # each counts into 4 MB of its own


class Factors(NamedTuple):
    """A genes x genes matrix, as `targets @ sources.T`."""

    targets: Floats
    sources: Floats

    def diagonal(self) -> Floats:
        return np.einsum("ik,ik->i", *self)


@dataclass(frozen=True, eq=False)
class PairTest:
    """A pair's evidence is estimate^2 / variance, or 0 if weight and estimate differ in sign."""

    weight: Factors
    estimate: Factors
    variance: Factors
    tail: Callable[[Floats], Floats]  # the p-value of some evidence
    self_p: Floats  # of each gene's effect on itself, whose null is not that of other pairs


def significant_edges(
    test: PairTest, genes: pd.Index, fdr: float, top: int, threads: int | None
) -> tuple[pd.DataFrame, int]:
    """The `top` edges by size among those with q at most `fdr`, and how many those are."""

    def scan(least_evidence: int, least_size: int = 0, room: int = 0) -> Any:
        matrices = test.weight, test.estimate, test.variance
        count = min(jobs.thread_count(threads), MOST_THREADS, 1 + len(genes) // 500)
        return jobs.watched(
            lambda monitor: core.scan(matrices, least_evidence, least_size, room, count, monitor),
            "Testing all pairs",
        )

    # Only the p-values up to `fdr` bear on the q-values up to it.
    coarse = np.append(test.tail(LEVELS[::1024]) <= fdr, True)
    by_evidence, by_size = scan(max(int(coarse.argmax()) - 1, 0) * 1024)[0]
    p, q = np.ones((2, len(LEVELS)))
    held = np.flatnonzero(by_evidence)
    p[held] = np.where(held > 0, test.tail(LEVELS[held]), 1)
    counts = np.concatenate([by_evidence[held], np.ones(len(genes), int)])
    adjusted = _q_values(np.concatenate([p[held], test.self_p]), counts, len(genes) ** 2)
    q[held], self_q = adjusted[: len(held)], adjusted[len(held) :]

    least_evidence = int(held[q[held] <= fdr].min(initial=len(LEVELS)))
    found, edges = int(by_evidence[least_evidence:].sum()), np.empty(0, core.EDGE)
    # The first scan's largest pairs are mostly significant. If too few are, its counts by size
    # give way to those of the significant pairs alone.
    for wanted in (top + top // 8, top) if found else ():
        larger = by_size[::-1].cumsum()[::-1]
        least_size = int(np.flatnonzero(larger >= wanted).max(initial=0)) if found > top else 0
        edges = scan(least_evidence, least_size, min(found, larger[least_size]))[1]
        if len(edges) >= min(top, found):
            break
        by_size = scan(least_evidence)[0][1]

    # Self-edges join as pairs with levels of their own, after the others'.
    selves = np.flatnonzero(self_q <= fdr)
    own = [selves * (len(genes) + 1), selves + len(LEVELS), test.weight.diagonal()[selves]]
    edges = _by_size(np.concatenate([edges, np.rec.fromarrays(own, core.EDGE)]))[:top]
    source, target = np.divmod(edges["pair"], len(genes))
    table = {"source": genes[source], "target": genes[target], "weight": edges["weight"].copy()}
    level = edges["level"].copy()
    table |= {"p": np.append(p, test.self_p)[level], "q": np.append(q, self_q)[level]}
    return pd.DataFrame(table, copy=False), found + len(selves)


def _q_values(p: Floats, counts: Integers, tests: int) -> Floats:
    """Of the smallest p-values among `tests`, each of which stands for a count of equal ones."""
    order = np.argsort(p)
    q = np.empty(len(p))
    q[order[::-1]] = np.minimum.accumulate((p[order] * tests / counts[order].cumsum())[::-1])
    return np.minimum(q, 1)


def _by_size(edges: NDArray[Any]) -> NDArray[Any]:
    """The largest first; equal ones by pair, since threads find them in no fixed order."""
    # Sorting numbers is far quicker than argsort, so each one's last bits give way to its row.
    last_bits = (1 << len(edges).bit_length()) - 1
    descending = ~np.abs(edges["weight"]).view(np.int64)
    keys = np.sort((descending & ~last_bits) | np.arange(len(edges)))
    edges = edges.take(keys & last_bits)
    same = np.flatnonzero((keys[1:] ^ keys[:-1]) <= last_bits)
    tied = np.union1d(same, same + 1)
    edges[tied] = edges[tied[np.lexsort((edges["pair"][tied], -np.abs(edges["weight"][tied])))]]
    return edges
