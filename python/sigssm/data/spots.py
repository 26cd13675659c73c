"""Genes that are on several rows, which the readers name TP53, TP53#2 and so on."""

import numpy as np
import pandas as pd

from sigssm.data.steps import noted
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import one_of


def combine(data: TimeCourse, how: str) -> TimeCourse:
    """Average each gene's rows, or make them replicates: as many as most repeated genes have."""
    one_of("spots", how, ("average", "replicates"))
    stems = data.genes.str.replace(r"#\d+$", "", regex=True)
    gene_of, genes = pd.factorize(stems.where(stems.isin(data.genes), data.genes))
    copies = np.bincount(gene_of)
    if copies.max() == 1:
        return noted(data, "No gene is on several rows.")
    # Control spots are repeated far more often than the rest, and share the usual slots.
    count = 1 if how == "average" else int(np.bincount(copies).argmax())
    slot = gene_of * count + pd.Series(gene_of).groupby(gene_of).cumcount().to_numpy() % count
    means = pd.DataFrame(data.values).groupby(slot).mean().reindex(range(len(genes) * count))
    if count == 1:
        repeated = int((copies > 1).sum())
        note = f"Averaged the repeated spots of {repeated:,} gene{'s' * (repeated > 1)}"
        note += ", since most genes have only one" * (how != "average")
        return noted(data, f"{note}; {len(genes):,} genes remain.", values=means, genes=genes)
    return noted(
        data,
        f"Kept {count} spots of each of {len(genes):,} genes as replicates. They share an array, "
        "so tests that count them as independent are optimistic.",
        values=means.to_numpy().reshape(len(genes), -1),
        genes=genes,
        times=np.tile(data.times, count),
        replicates=[f"{label}.{spot + 1}" for spot in range(count) for label in data.replicates],
        conditions=np.tile(data.conditions, count),
        batches=None if data.batches is None else np.tile(data.batches, count),
    )
