"""Networks and gene sets: speed beside their peers, and the calibration of their p-values."""

import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

import sigssm
from bench._timing import best_seconds, show
from sigssm import genesets
from tests.oracles import graphs

cpu_seconds = partial(best_seconds, repeats=2, clock=time.process_time)


def top_edges():
    rows = []
    for genes, k in [(2200, 4), (50_000, 4), (50_000, 10), (500_000, 4)]:
        model = sigssm.simulate(genes, k, range(2), 1)[1]
        tracemalloc.start()
        model.network(1000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds = cpu_seconds(partial(model.network, 1000))[0]
        rows.append({"genes": genes, "k": k, "s": seconds, "MB": peak / 1e6})
    print("The top 1,000 edges")
    show(rows)


def with_igraph(network, randomizations):
    """The same number of swaps, and a census of triads that ignores the signs."""
    import igraph

    graph = igraph.Graph(edges=network.ends.T.tolist(), directed=True).simplify()
    graph.delete_vertices(graph.vs(_degree=0))
    for _ in range(randomizations):
        copy = graph.copy()
        copy.rewire(10 * copy.ecount())
        copy.motifs_randesu(3)


def motifs():
    rng, genes = np.random.default_rng(0), pd.RangeIndex(20_000)
    sparse = {"source": rng.zipf(1.3, 100_000) % 2000, "target": rng.choice(genes, 100_000)}
    sparse = pd.DataFrame(sparse).drop_duplicates()
    sparse["weight"] = rng.standard_normal(len(sparse))
    model, rows = sigssm.simulate(2200, 4)[1], []
    for network, count in [
        (model.network(1000), 100),
        (model.network(30_000), 4),
        (sigssm.Network(sparse, genes), 0),
    ]:
        ours = cpu_seconds(partial(network.motifs, 20 + count, threads=1))[0] / (20 + count)
        row = {"network": network.extent(), "ms": 1e3 * ours}
        if count:
            peer = cpu_seconds(partial(with_igraph, network, count))[0] / count
            row |= {"igraph ms": 1e3 * peer, "ratio": peer / ours}
        rows.append(row)
    print("Rewiring a network and counting its loops")
    show(rows)


def enrichment():
    import gseapy

    rng, genes = np.random.default_rng(0), np.array([f"G{n}" for n in range(15_000)], object)
    sizes = np.geomspace(10, 500, 1000).astype(int)
    sets = {f"set{n}": list(rng.choice(genes, size, False)) for n, size in enumerate(sizes)}
    lists = {f"list{n}": list(rng.choice(genes, 50, False)) for n in range(8)}
    enrich = partial(gseapy.enrich, background=list(genes), no_plot=True)
    ours, peer = cpu_seconds(
        partial(genesets.enrichment, lists, sets, genes),
        lambda: [enrich(each, sets) for each in lists.values()],
    )
    print("8 lists against 1,000 sets")
    show([{"s": ours, "GSEApy s": peer, "ratio": peer / ours}])


def with_hubs(nodes, seed):
    """An edge's odds are a source's factor times a target's, for each sign. So all graphs with the
    same degrees are equally likely, which is the null of the loops' test."""
    rng = np.random.default_rng(seed)
    odds = 0.03 * rng.lognormal(0, 1.2, (2, nodes, 1)) * rng.lognormal(0, 1.2, (2, 1, nodes))
    drawn = rng.random((nodes, nodes)) * (1 + odds.sum(axis=0))
    return np.select([drawn < odds[0], drawn < odds.sum(axis=0)], [1.0, -1.0])


def shares(name, tables):
    p = np.concatenate([table["p"] for table in tables])
    row = {"test": name, "runs": len(tables), "p-values": len(p)}
    row |= {f"p <= {level}": np.mean(p <= level) for level in (0.01, 0.05)}
    return row | {"any q <= 0.05": np.mean([(table["q"] <= 0.05).any() for table in tables])}


def random_enrichment(model, seed):
    """A model's modules against 100 random sets; those that share no gene with one have p = 1."""
    rng, lists = np.random.default_rng(seed), model.module_genes()
    sizes = np.geomspace(10, 500, 100).astype(int)
    sets = {f"set{n}": rng.choice(model.genes, size, False) for n, size in enumerate(sizes)}
    table = genesets.enrichment(lists, sets, model.genes)
    return table[["p", "q"]].reindex(range(len(lists) * len(sets)), fill_value=1)


def calibration(runs=300):
    kinds = {"even": partial(graphs.random_weights, 40, 0.2), "with hubs": partial(with_hubs, 60)}
    rows = [
        shares(f"loops, {name}", [graphs.network_of(draw(s)).motifs(199) for s in range(runs)])
        for name, draw in kinds.items()
    ]
    model = sigssm.fit(sigssm.simulate(2000, 4)[0], 4)
    rows.append(shares("enrichment", [random_enrichment(model, seed) for seed in range(runs)]))
    print("With nothing to find")
    show(rows)


def main():
    top_edges()
    calibration()
    for compared in (motifs, enrichment):
        try:
            compared()
        except ModuleNotFoundError as error:
            print(f"Skipped {compared.__name__}: {error}\n")
