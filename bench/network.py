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
    sizes = np.geomspace(10, 500, 5000).astype(int)
    sets = {f"set{n}": list(rng.choice(genes, size, False)) for n, size in enumerate(sizes)}
    lists = {f"list{n}": list(rng.choice(genes, 50, False)) for n in range(8)}
    ours, peer = cpu_seconds(
        partial(genesets.enrichment, lists, sets, genes),
        lambda: [gseapy.enrich(each, sets, list(genes), no_plot=True) for each in lists.values()],
    )
    print("8 lists against 5,000 sets")
    show([{"s": ours, "GSEApy s": peer, "ratio": peer / ours}])


def calibration():
    networks = (graphs.network_of(graphs.random_weights(40, 0.2, seed)) for seed in range(300))
    loops = np.concatenate([network.motifs(99)["p"] for network in networks])
    rng, genes = np.random.default_rng(0), np.arange(2000)
    sets = {f"set{n}": rng.choice(genes, 200, False) for n in range(100)}
    lists = {f"list{n}": rng.choice(genes, 200, False) for n in range(200)}
    table = genesets.enrichment(lists, sets, genes)
    print("With nothing to find")
    show(
        {"test": name, "p-values": len(p), "p <= 0.05": np.mean(p <= 0.05)}
        for name, p in {"loops": loops, "enrichment": table["p"]}.items()
    )


def main():
    top_edges()
    calibration()
    for compared in (motifs, enrichment):
        try:
            compared()
        except ModuleNotFoundError as error:
            print(f"Skipped {compared.__name__}: {error}\n")
