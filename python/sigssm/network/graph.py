"""The Network type."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigssm import genesets
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, number, one_of, some_of, whole_number
from sigssm.files import PathLike
from sigssm.genesets import names
from sigssm.network import density, export, filters, motifs

# An annotation may not take these names: ours, and those that Cytoscape's JSON links by.
_RESERVED = ("gene", "degree", "outgoing", "incoming", "activates", "represses", "id", "value")


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """Signed, weighted, directed edges. Methods that narrow or annotate it return a new one.

    Attributes
    ----------
    edges : DataFrame
        `source`, `target` and `weight`, strongest first; and `p`, `q` or `probability` if tested.
    genes : Index
        Every gene that could have had an edge; by default, those that have one.
    notes : sentences
        What a reader should know, such as why there are no edges.
    annotations : DataFrame
        Indexed by gene; see `annotate`.

    Examples
    --------
    >>> edges = pd.DataFrame({"source": [*"aab"], "target": [*"bcc"], "weight": [-3, -2, 1]})
    >>> network = Network(edges, genes=[*"abcd"])
    >>> network.loops()
             type  x  y  z   xy   yz   xz
    0  coherent 2  a  b  c -3.0  1.0 -2.0
    >>> network.filter("weight < 0").subnetwork("b", distance=1)
    Network(1 edge among 2 of 4 genes)
    """

    edges: pd.DataFrame
    genes: pd.Index = field(default_factory=lambda: pd.Index([]))
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)

    def __post_init__(self) -> None:
        edges = self.edges
        if not isinstance(edges, pd.DataFrame) or not {"source", "target", "weight"} <= set(edges):
            raise InputError(
                "edges must be a DataFrame with the columns source, target and weight."
            )
        if not np.isfinite(pd.to_numeric(edges["weight"], "coerce").to_numpy(float)).all():
            raise InputError("Every edge needs a finite weight. Leave out those that have none.")
        genes = self.genes if len(self.genes) else pd.concat([edges["source"], edges["target"]])
        vars(self)["genes"] = pd.Index(genes).unique()

    @cached_property
    def ends(self) -> Integers:
        """2 x edges: the positions in `genes` of the sources and of the targets."""
        ends = np.stack([self.genes.get_indexer(self.edges[end]) for end in ("source", "target")])
        if (ends < 0).any():
            strangers = pd.unique(self.edges[["source", "target"]].to_numpy()[ends.T < 0])
            raise InputError(f"Edges name genes that are not in the network: {some_of(strangers)}.")
        return ends

    @property
    def weights(self) -> Floats:
        return self.edges["weight"].to_numpy(float)

    def degrees(self) -> pd.DataFrame:
        """A row a gene that has an edge, the best linked first, with its annotations.

        `degree` is `outgoing` plus `incoming`, and `activates` and `represses` split the outgoing
        edges by sign. Self-edges do not count.
        """
        (source, target), size = self.ends, len(self.genes)
        other = source != target
        ends = {
            "outgoing": source[other],
            "incoming": target[other],
            "activates": source[other & (self.weights > 0)],
            "represses": source[other & (self.weights < 0)],
        }
        table = pd.DataFrame(
            {name: np.bincount(end, minlength=size) for name, end in ends.items()},
            self.genes.rename(self.genes.name or "gene"),
        )
        table.insert(0, "degree", table["outgoing"] + table["incoming"])
        table = table.iloc[np.unique(self.ends)]
        table = table.join(self.annotations.reindex(table.index, fill_value=""))
        return table.sort_values("degree", ascending=False, kind="stable")

    def hubs(self, top: int | None = 20, min_degree: int = 2) -> pd.DataFrame:
        """The first `top` rows of `degrees` (None for all) that have at least `min_degree`."""
        table = self.degrees()
        table = table[table["degree"] >= whole_number("min_degree", min_degree)]
        return table if top is None else table.head(whole_number("top", top, 1))

    def autoregulation(self) -> pd.DataFrame:
        """The edges from a gene to itself, indexed by gene."""
        loops = self.edges[self.ends[0] == self.ends[1]]
        return loops.drop(columns="target").set_index("source").rename_axis("gene")

    def edge_density(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """A row a `threshold` on |weight|: the `edges` that reach it, the `genes` that they link,
        their `density` among all pairs, and `edges_per_gene`."""
        sizes = np.abs(self.weights)
        steps = density.spanning(sizes) if thresholds is None else density.ascending(thresholds)
        return density.curve([(self.ends, sizes)], len(self.genes), steps)

    def motifs(
        self,
        randomizations: int = 999,
        *,
        seed: int = 0,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> pd.DataFrame:
        """A row a type of feed-forward loop: its `signs` (x to y, y to z, x to z) and `count`.

        Unless `randomizations` is 0, also the count `expected` in random networks where every gene
        keeps its degrees of each sign, its `sd` there, and `p` and `q` for an excess.
        """
        graph = motifs.signed_graph(self.ends, self.weights)[0]
        return motifs.table(graph, randomizations, seed, threads, executor)

    def loops(self, top: int | None = None) -> pd.DataFrame:
        """A row a feed-forward loop, in which `x` acts on `z` both directly and through `y`: its
        `type` and three weights. A loop ranks by its weakest edge."""
        return motifs.listed(self.ends, self.weights, self.genes, top)

    def enrichment(self, sets: genesets.SetSource, top: int | None = 20) -> pd.DataFrame:
        """The gene sets that the `top` hubs are rich in: see `sigssm.genesets.enrichment`."""
        return genesets.enrichment({"hubs": self.hubs(top).index}, sets, self.genes)

    def filter(
        self,
        *rules: str,
        top: int | None = None,
        threshold: float | None = None,
        self_edges: bool = True,
    ) -> Self:
        """The `top` strongest edges that reach `threshold` in size and meet every rule, such as
        "q < 0.01", "weight > 0", "|weight| >= 0.02" or "source == HSP12".

        Edges that have a `probability` rank by it.
        """
        keep = np.abs(self.weights) >= (0 if threshold is None else number("threshold", threshold))
        if not self_edges:
            keep &= self.ends[0] != self.ends[1]
        for rule in rules:
            keep &= filters.passes(self.edges, rule)
        if top is not None:
            strength = np.abs(self.edges.get("probability", self.weights))
            ranked = np.argsort(-np.asarray(strength), kind="stable")
            keep[ranked[keep[ranked]][whole_number("top", top, 1) :]] = False
        return self._keeping(keep)

    def subnetwork(
        self, genes: Iterable[object], distance: int = 0, direction: str = "both"
    ) -> Self:
        """The edges among the named genes and those within `distance` edges of them, going
        "downstream", "upstream" or "both" ways. Names that are not here go in the `notes`."""
        one_of("direction", direction, ("both", "downstream", "upstream"))
        rows, notes = names.locate(genes, self.genes)
        inside = np.zeros(len(self.genes), bool)
        inside[rows] = True
        source, target = self.ends
        for _ in range(whole_number("distance", distance)):
            before = inside.copy()
            inside[target[before[source] & (direction != "upstream")]] = True
            inside[source[before[target] & (direction != "downstream")]] = True
            if (inside == before).all():
                break
        return self._keeping(inside[source] & inside[target], notes)

    def annotate(self, table: names.GeneTable) -> Self:
        """Describe the genes with a table's other columns, for the degrees, figures and exports.

        The column of gene names is found by matching. A plain list becomes a column `listed`, and
        a dict or Series by gene a column `annotation`.
        """
        found = names.by_gene(table, self.genes)
        found = found.assign(listed="yes") if found.columns.empty else found
        taken = {*_RESERVED, *self.annotations}
        found = found.rename(columns=lambda name: f"{name}_annotation" if name in taken else name)
        if not found.index.is_unique:
            found = found.groupby(level=0).agg(lambda texts: "; ".join(texts[texts != ""].unique()))
        merged = found.join(self.annotations, how="outer").fillna("")
        return replace(self, annotations=merged[[*self.annotations, *found]])

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` of the linked genes, with their degrees and annotations."""
        return export.to_networkx(self.degrees(), self.edges)

    def write(self, path: PathLike) -> None:
        """Write as the name's ending says: .tsv, .sif, .graphml, or Cytoscape's .cyjs or .json."""
        export.write(self.degrees(), self.edges, path)

    def extent(self) -> str:
        """The numbers of edges and genes, in words."""
        edges = f"{len(self):,} edge{'s' * (len(self) != 1)}"
        return f"{edges} among {len(np.unique(self.ends)):,} of {len(self.genes):,} genes"

    def _keeping(self, rows: Any, notes: Iterable[str] = ()) -> Self:
        edges = self.edges[rows].reset_index(drop=True)
        return replace(self, edges=edges, notes=(*self.notes, *notes))

    def __len__(self) -> int:
        return len(self.edges)

    def __repr__(self) -> str:
        return "\n".join([f"{type(self).__name__}({self.extent()})", *self.notes])
