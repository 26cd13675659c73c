"""Every analysis that runs jobs in the C core, at a small size. Each returns a table."""

import numpy as np

import sigssm

data, _ = sigssm.simulate(24, 2, [0, 1, 2, 3, 4, 6, 7, 8], 4, missing=0.03)
model = sigssm.fit(data, 2, restarts=2)
conditions = sigssm.TimeCourse(
    data.values,
    data.times,
    data.replicates,
    np.where(np.isin(data.replicates, np.unique(data.replicates)[:2]), "a", "b"),
    data.genes,
)
control, case = (conditions.subset(condition=name) for name in "ab")
bound, binding, _ = sigssm.tfa.simulate(30, 3, range(8), missing=0.03)

ANALYSES = {
    "select": lambda **on: sigssm.select(data, [1, 2], restarts=2, **on).table,
    "bootstrap": lambda **on: sigssm.edge_test(model, data, "bootstrap", 20, None, **on).edges,
    "permutation": lambda **on: sigssm.edge_test(model, data, "permutation", 10, None, **on).edges,
    "differential": lambda **on: sigssm.differential(model, control, case, resamples=10, **on),
    "compare": lambda **on: sigssm.compare(conditions, 2, top=30, restarts=2, **on).edges,
    "motifs": lambda **on: model.network(top=100).motifs(20, **on),
    "direct": lambda **on: sigssm.direct_network(data, data.genes[:3], None, 0, **on).edges,
    "mixed": lambda **on: sigssm.mixed.fit_genes(conditions, **on),
    "regression": lambda **on: sigssm.tfa.regression(bound, binding, **on).links,
    "gene_specific": lambda **on: sigssm.tfa.gene_specific(bound, binding, **on).links,
    "concentration": lambda **on: sigssm.tfa.concentration(bound, binding, restarts=2, **on).links,
    "arma": lambda **on: sigssm.arma.fit(data, (1, 0, 1), **on).cluster(2, threads=1).to_frame(),
}
