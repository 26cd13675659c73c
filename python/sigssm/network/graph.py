"""The Network type."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """Signed, weighted, directed edges.

    Attributes
    ----------
    edges : DataFrame
        `source`, `target` and `weight`, strongest first.
    genes : Index
        Every gene that could have had an edge.
    """

    edges: pd.DataFrame
    genes: pd.Index

    def __len__(self) -> int:
        return len(self.edges)

    def __repr__(self) -> str:
        linked = len({*self.edges["source"], *self.edges["target"]})
        return f"Network({len(self):,} edges among {linked:,} of {len(self.genes):,} genes)"
