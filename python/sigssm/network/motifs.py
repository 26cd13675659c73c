"""Feed-forward loops: their types, their counts against rewired networks, and their list."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import sigssm._core.motifs as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, random_seed, whole_number
from sigssm.statistics import q_values

# Mangan and Alon (2003): the signs of x -> y, y -> z and x -> z.
TYPES = {
    "coherent 1": "+++",
    "coherent 2": "-+-",
    "coherent 3": "+--",
    "coherent 4": "--+",
    "incoherent 1": "+-+",
    "incoherent 2": "---",
    "incoherent 3": "++-",
    "incoherent 4": "-++",
}
MOST_LOOPS = 5_000_000
MOST_RANDOMIZATIONS = 1_000_000

_PATTERNS = [int(signs.replace("+", "0").replace("-", "1"), 2) for signs in TYPES.values()]


@dataclass(frozen=True, eq=False)
class SignedGraph:
    """The arrays of ssm_graph in network/graph.h."""

    start: Integers
    target: Integers


@dataclass(frozen=True, eq=False)
class Rewirings:
    """Job 0 counts the graph's loops by type, and each other job those of a rewired copy."""

    graph: SignedGraph
    randomizations: int = 0
    seed: int = 0

    def __len__(self) -> int:
        return 1 + self.randomizations

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> Integers:
        counts = core.count_loops(self.graph, self.seed, numbers.astype("i8"), threads, monitor)
        return counts.take(_PATTERNS, axis=1)


def signed_graph(ends: Integers, weights: Floats) -> tuple[SignedGraph, Integers]:
    """The graph of edges given as (sources, targets), and the position there of each of its own."""
    kept = np.flatnonzero((ends[0] != ends[1]) & (weights != 0))
    nodes, (source, target) = np.unique(ends[:, kept], return_inverse=True)
    # With the commonest targets first, the rows' bit sets need few words.
    rank = np.argsort(np.argsort(-np.bincount(target, minlength=len(nodes)), kind="stable"))
    pairs = np.sort(source * len(nodes) + target)
    if (pairs[1:] == pairs[:-1]).any():
        raise InputError("An edge is listed twice. Keep one row for each source and target.")
    row, target = 2 * rank[source] + (weights[kept] < 0), rank[target]
    order = np.argsort(row * len(nodes) + target)
    start = np.searchsorted(row[order], np.arange(2 * len(nodes) + 1))
    return SignedGraph(start.astype(np.intc), target[order].astype(np.intc)), kept[order]


def count(graph: SignedGraph) -> Integers:
    """The number of loops of each type."""
    return jobs.watched(partial(Rewirings(graph).run, np.zeros(1, int), 1), "Counting loops")[0]


def table(
    graph: SignedGraph,
    randomizations: int,
    seed: int,
    threads: int | None,
    executor: Executor | None,
) -> pd.DataFrame:
    randomizations = whole_number("randomizations", randomizations, 0, MOST_RANDOMIZATIONS)
    result = pd.DataFrame({"signs": TYPES.values()}, pd.Index(TYPES, name="type"))
    if randomizations == 0:
        return result.assign(count=count(graph))
    batch = Rewirings(graph, randomizations, random_seed(seed))
    counts = jobs.run(batch, label="Rewiring", threads=threads, executor=executor)
    observed, random = counts[0], counts[1:]
    p = (counts >= observed).mean(axis=0)
    return result.assign(
        count=observed, expected=random.mean(axis=0), sd=random.std(axis=0), p=p, q=q_values(p)
    )


def listed(ends: Integers, weights: Floats, genes: pd.Index, top: int | None) -> pd.DataFrame:
    most = MOST_LOOPS + 1 if top is None else whole_number("top", top, 1, MOST_LOOPS)
    # The strongest loops lie among the strongest edges, so take only as many as they need.
    by_size, size = np.argsort(-np.abs(weights), kind="stable"), 64
    while True:
        graph, position = signed_graph(ends[:, by_size[:size]], weights[by_size[:size]])
        if (found := int(count(graph).sum())) >= most or size >= len(weights):
            break
        size += size // 2
    if top is None and found > MOST_LOOPS:
        raise InputError(f"There are over {MOST_LOOPS:,} loops. Give top, or use fewer edges.")
    ranks = position[core.list_loops(graph, found)]
    ranks = ranks[np.lexsort((ranks[:, 1], ranks[:, 0], ranks.max(axis=1)))[:most]]
    xy, yz, xz = by_size[ranks].T
    pattern = 4 * (weights[xy] < 0) + 2 * (weights[yz] < 0) + (weights[xz] < 0)
    columns = {
        "type": np.array(list(TYPES), object)[np.argsort(_PATTERNS)[pattern]],
        "x": genes[ends[0, xy]],
        "y": genes[ends[0, yz]],
        "z": genes[ends[1, xz]],
    }
    return pd.DataFrame(columns | {"xy": weights[xy], "yz": weights[yz], "xz": weights[xz]})
