"""What `sigssm network` found, and the sentences that say so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sigssm.errors import some_of
from sigssm.network.graph import Network

LEVEL = 0.05

_BY_CONSTRUCTION = (
    " Edges that run through a few modules form loops by construction, so this is no evidence of a "
    "circuit."
)


@dataclass(frozen=True)
class Findings:
    name: str  # of the input file
    network: Network
    tables: dict[str, pd.DataFrame]  # by their files' names
    randomizations: int
    remarks: tuple[str, ...]

    @property
    def kind(self) -> str:
        """Whether the edges are direct, tested or untested."""
        edges = self.network.edges
        return "direct" if "probability" in edges else "tested" if "q" in edges else "untested"

    def summary(self) -> list[str]:
        network = self.network
        lines = [f"The {self.kind} network has {network.extent()}.", *network.notes]
        if len(network):
            lines += [self._edges(), *self._hubs(), self._loops()]
        if "enrichment" in self.tables:
            lines.append(self._sets())
        return [*lines, *self.remarks]

    def _edges(self) -> str:
        weights, own = self.network.weights, len(self.tables["autoregulation"])
        return (
            f"Edges: {(weights > 0).sum():,} activate and {(weights < 0).sum():,} repress"
            + f", {own:,} of them their own gene" * bool(own)
            + f"; the weakest has size {np.abs(weights).min():.3g}."
        )

    def _hubs(self) -> list[str]:
        hubs = self.network.hubs(5)["degree"]
        listed = some_of(f"{gene} ({degree:,})" for gene, degree in hubs.items())
        return [f"Hubs, with their degrees: {listed}."] if len(hubs) else []

    def _loops(self) -> str:
        table = self.tables["motifs"]
        counts = table["count"]
        if not counts.any():
            return "There is no feed-forward loop."
        coherent = counts[counts.index.str.startswith("coherent")].sum()
        text = (
            f"Feed-forward loops: {coherent:,} coherent and {counts.sum() - coherent:,} incoherent."
        )
        if "q" not in table:
            return text
        frequent = some_of(table.index[table["q"] < LEVEL], 8)
        text += f" Commoner than in rewired networks (q < {LEVEL}): {frequent or 'no type'}."
        return text + _BY_CONSTRUCTION * bool(frequent and self.kind != "direct")

    def _sets(self) -> str:
        table = self.tables["enrichment"]
        found = table[table["q"] < LEVEL].sort_values("p", kind="stable")
        listed = some_of((f"{row.set} in {row.list}" for row in found.itertuples()), 4)
        return f"Enriched gene sets (q < {LEVEL}): {listed or 'none'}."
