"""`compare`: the networks and modules of several conditions, side by side."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of, random_seed, some_of, whole_number
from sigssm.network.graph import Network
from sigssm.ssm.contrasts import LEVEL, Pair, contrast, judge
from sigssm.ssm.fitting import fit
from sigssm.ssm.layout import pose
from sigssm.ssm.model import Model
from sigssm.ssm.shuffled_fits import shuffled_contrasts
from sigssm.ssm.shuffles import LEAST_SHUFFLES

ALL_PAIRS_UP_TO = 4  # conditions; more are compared with the first
MOST_EDGES = 100_000
MOST_SHUFFLES = 9_999


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Conditions fitted on the same genes with the same k and g.

    Attributes
    ----------
    models, networks : dict
        Each condition's Model, and the Network of its top edges.
    pairs : DataFrame
        A row a pair, `first` and `second`: the `similarity` of their Psi (a cosine), the
        `shared_genes` and `shared_edges` of their networks, the number of `shuffles`, the medians
        of those (`shuffled_similarity`, `shuffled_shared_edges`), `p` for a difference, and the
        number of edges specific to each. Without shuffles `p` is NaN, and `note` says why.
    edges : DataFrame
        Each `condition`'s top edges, with their weight in the one that it is set `versus`, whether
        they are `shared` with it, and whether they are `specific`: not shared, and with a `p`
        (which allows for all of the pair's edges) of at most 0.05.
    genes : DataFrame
        For each gene, whether each condition could use it. Only those that all could are compared.
    notes : sentences
    """

    models: dict[str, Model]
    networks: dict[str, Network]
    pairs: pd.DataFrame
    edges: pd.DataFrame
    genes: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def k(self) -> int:
        return next(iter(self.models.values())).k

    def hubs(self, top: int | None = 20) -> pd.DataFrame:
        """The degree in each condition of the genes that are among the `top` hubs of any."""
        hubs = [gene for network in self.networks.values() for gene in network.hubs(top).index]
        degrees = {name: network.degrees()["degree"] for name, network in self.networks.items()}
        table = pd.DataFrame(degrees).loc[list(dict.fromkeys(hubs))].fillna(0).astype(int)
        return table.iloc[np.argsort(-table.max(axis=1), kind="stable")]

    def motifs(self) -> pd.DataFrame:
        """The feed-forward loops of each type in each condition."""
        return pd.DataFrame({name: each.motifs(0)["count"] for name, each in self.networks.items()})

    def edge_density(self) -> pd.DataFrame:
        """`Model.edge_density` of each `condition`."""
        curves = {name: model.edge_density() for name, model in self.models.items()}
        return pd.concat(curves, names=["condition"]).reset_index(0).reset_index(drop=True)

    def modules(self) -> pd.DataFrame:
        """Each pair's modules, matched one to one by the `cosine` of their genes' weights.

        A negative cosine means that the one's + genes are the other's - genes.
        """
        from scipy.optimize import linear_sum_assignment

        parts = []
        for first, second in zip(self.pairs["first"], self.pairs["second"], strict=True):
            models = self.models[first], self.models[second]
            a, b = (model.D * np.sqrt(model.strength)[:, None] for model in models)
            cosine = np.einsum("ai,bi->ab", a, b)
            rows, columns = linear_sum_assignment(np.abs(cosine), maximize=True)
            part = {"first_module": rows + 1, "second_module": columns + 1}
            pair = {"first": first, "second": second}
            parts.append(pd.DataFrame(pair | part | {"cosine": cosine[rows, columns]}))
        return pd.concat(parts, ignore_index=True)

    def specific(self, condition: str, versus: str | None = None) -> Network:
        """A condition's edges that are specific against another, or against all that it met."""
        rows = self.edges[self.edges["condition"] == one_of("condition", condition, self.models)]
        if versus is not None:
            rows = rows[rows["versus"] == one_of("versus", versus, list(rows["versus"].unique()))]
        by_edge = rows.groupby(["source", "target", "weight"], sort=False)
        edges = by_edge["p"].max()[by_edge["specific"].all()].reset_index()
        notes = () if len(edges) else ("No edge is specific.", *filter(None, self.pairs["note"]))
        return Network(edges, self.models[condition].genes, notes=notes)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What `sigssm fit` writes, by the files' names."""
        return {
            "pairs": self.pairs,
            "edges": self.edges,
            "hubs": self.hubs(),
            "motifs": self.motifs(),
            "modules": self.modules(),
            "density": self.edge_density(),
            "genes": self.genes,
        }

    def summary(self) -> list[str]:
        """The findings, in sentences."""
        lines = [f"Compared on {self.genes.all(axis=1).sum():,} common genes with k = {self.k}."]
        for pair in self.pairs.itertuples():
            shared = (
                f"{pair.first} and {pair.second} share {pair.shared_edges:,} of their "
                f"{len(self.networks[pair.first]):,} strongest edges"
            )
            if pair.note:
                lines.append(f"{shared}. {pair.note}")
                continue
            verdict = (
                f"The networks differ (p = {pair.p:.2g}), with {pair.first_specific:,} edges "
                f"specific to {pair.first} and {pair.second_specific:,} to {pair.second}."
                if pair.p <= LEVEL
                else f"The networks do not clearly differ (p = {pair.p:.2g})."
            )
            lines.append(
                f"{shared}, against {pair.shuffled_shared_edges:,.0f} with shuffled labels. "
                + verdict
            )
        return [*lines, *self.notes]

    def __repr__(self) -> str:
        return "\n".join([f"Comparison({some_of(self.models)})", *self.summary()])


def compare(
    data: TimeCourse | Mapping[str, TimeCourse],
    k: int | str = "auto",
    *,
    models: Mapping[str, Model] | None = None,
    reference: str | None = None,
    top: int = 1000,
    shuffles: int = 39,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Comparison:
    """Compare the conditions' networks, against what shuffling their labels gives.

    Parameters
    ----------
    data : TimeCourse with several conditions, or a dict of one for each
    k : int or "auto"
        "auto" is the largest k that any condition chooses.
    models : dict, optional
        The conditions to compare, already fitted. A model is fitted again, with its own options,
        only if its genes, k or g are not the common ones.
    reference : str, optional
        The condition to compare the others with. By default up to four conditions are compared
        in all pairs, and more with the first.
    top : int
        The edges of each network.
    shuffles : int
        The most for each pair, at least 19; or 0 for no test. Each costs two fits, and no p is
        below 1 / (1 + shuffles).
    options
        Those of `fit`, if no `models` are given.

    Examples
    --------
    >>> import sigssm
    >>> control, _ = sigssm.simulate(genes=100, k=2, seed=1)
    >>> treated, _ = sigssm.simulate(genes=100, k=2, seed=2)
    >>> compare({"control": control, "treated": treated}).pairs[["first", "second", "p"]]
         first   second      p
    0  control  treated  0.025
    """
    top, seed = whole_number("top", top, 1, MOST_EDGES), random_seed(seed)
    if shuffles != 0:
        whole_number("shuffles, if not 0,", shuffles, LEAST_SHUFFLES, MOST_SHUFFLES)
    models = models and {str(name): model for name, model in models.items()}
    parts = _conditions(data, models)
    pairs = _pairs(list(parts), reference)
    fit_here = partial(fit, threads=threads, executor=executor)
    if not models:
        _common_genes({name: part.genes for name, part in parts.items()})
        models = {name: fit_here(part, k, seed=seed, **options) for name, part in parts.items()}
    elif options:
        raise InputError(f"The models bring their own options, so leave out {some_of(options)}.")

    usable = {name: models[name].genes.intersection(part.genes) for name, part in parts.items()}
    genes = _common_genes(usable)
    parts = {name: _on_genes(part, genes, name) for name, part in parts.items()}
    models = _alike({name: models[name] for name in parts}, parts, k, fit_here)
    networks = {name: model.network(top) for name, model in models.items()}
    nulls = shuffled_contrasts(parts, models, pairs, top, shuffles, seed, threads, executor)
    rows, edges = [], []
    for pair, null in zip(pairs, nulls, strict=True):
        first, second = (models[name].psi_factors() for name in pair)
        row, sides = judge(pair, contrast(first, second, top), null, shuffles, genes)
        shared = np.intersect1d(networks[pair[0]].ends, networks[pair[1]].ends)
        rows.append({"first": pair[0], "second": pair[1], "shared_genes": len(shared)} | row)
        edges += sides

    every = reduce(partial(pd.Index.union, sort=False), usable.values()).rename("gene")
    present = pd.DataFrame({name: every.isin(own) for name, own in usable.items()}, every)
    table, notes = pd.DataFrame(rows), _notes(models, every.difference(genes, sort=False))
    return Comparison(models, networks, table, pd.concat(edges, ignore_index=True), present, notes)


def _conditions(
    data: TimeCourse | Mapping[str, TimeCourse], models: Mapping[str, Model] | None
) -> dict[str, TimeCourse]:
    if isinstance(data, TimeCourse):
        data = {name: data.subset(condition=name) for name in data.condition_names}
    if not isinstance(data, Mapping) or not all(isinstance(d, TimeCourse) for d in data.values()):
        raise InputError("data must be a TimeCourse, or a dict of them by condition.")
    data = {str(name): part for name, part in data.items()}
    parts = {name: data[one_of("A model's condition", name, data)] for name in models or data}
    if len(parts) < 2:
        raise InputError(f"A comparison needs two conditions, but has only {some_of(parts)}.")
    return parts


def _pairs(names: list[str], reference: str | None) -> list[Pair]:
    if reference is None and len(names) <= ALL_PAIRS_UP_TO:
        return list(combinations(names, 2))
    first = names[0] if reference is None else one_of("reference", reference, names)
    return [(first, name) for name in names if name != first]


def _common_genes(genes: Mapping[str, pd.Index]) -> pd.Index:
    common = reduce(partial(pd.Index.intersection, sort=False), genes.values())
    if len(common) < 2:
        examples = "; ".join(f"{name} has {some_of(own, 3)}" for name, own in genes.items())
        raise InputError(f"The conditions have under two genes in common: {examples}.")
    return common


def _on_genes(part: TimeCourse, genes: pd.Index, name: str) -> TimeCourse:
    """A condition's samples that hold a value of the genes."""
    if len(part.condition_names) > 1:
        raise InputError(f"The data of {name} has several conditions. Give each its own entry.")
    rows = part.rows_of(genes)
    return part.take(rows, np.isfinite(part.values[rows]).any(axis=0))


def _alike(
    models: dict[str, Model], parts: dict[str, TimeCourse], k: int | str, fit_here: Any
) -> dict[str, Model]:
    """The models on the parts' genes, with one k and one g."""
    if k == "auto":
        limits = (pose(parts[n], m.settings["step"], "shared").largest_k for n, m in models.items())
        k = max(min(max(model.k for model in models.values()), *limits), 1)
    k = whole_number("k, if not 'auto',", k, 1)
    gs = {model.g for model in models.values()}
    g = gs.pop() if len(gs) == 1 else None
    alike = dict(models)
    for name, model in models.items():
        if (model.k, model.g) != (k, g) or not model.genes.equals(parts[name].genes):
            alike[name] = fit_here(parts[name], k, **model.settings | {"g": g})
    return alike


def _notes(models: dict[str, Model], left_out: pd.Index) -> tuple[str, ...]:
    notes = []
    if len(left_out):
        notes.append(
            f"Left out {len(left_out):,} of the genes, which not every condition could use: "
            f"{some_of(left_out)}."
        )
    if len({f"{model.step:g}" for model in models.values()}) > 1:
        steps = some_of((f"{model.step:g} in {name}" for name, model in models.items()), 12)
        notes.append(f"An edge acts over one step, and the steps differ: {steps}.")
    return tuple(notes)
