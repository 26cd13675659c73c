"""The files of a comparison of conditions."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sigssm import Comparison


def write_comparison(comparison: "Comparison", stem: str) -> list[str]:
    """Write STEM.pairs.tsv, .edges, .hubs, .motifs, .modules, .density and .genes.

    Returns the findings as lines of text.
    """
    from sigssm.files import write_table

    tables = {
        "pairs": comparison.pairs,
        "edges": comparison.edges,
        "hubs": comparison.hubs(),
        "motifs": comparison.motifs(),
        "modules": comparison.modules(),
        "density": comparison.edge_density(),
        "genes": comparison.genes,
    }
    for name, table in tables.items():
        write_table(table, f"{stem}.{name}.tsv")
    return comparison.summary()
