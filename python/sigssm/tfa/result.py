"""What every model of activity returns."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.errors import ConvergenceWarning, InputError, number, some_of
from sigssm.network.graph import Network
from sigssm.statistics import q_values
from sigssm.tfa.problem import Problem

FLAT = 1e-3  # a curve that varies by less than this share of its error bars has no shape


@dataclass(frozen=True, repr=False, eq=False)
class Activity:
    """Transcription factor activities, and the evidence for each link.

    Attributes
    ----------
    activity, activity_sd : DataFrame
        Factors x times: the curves and their standard errors.
    links : DataFrame
        A row a link, most significant first: `source`, `target` and `weight` as given; the signed
        `strength` of its effect on the gene, with `strength_sd`; its `rank` among the gene's
        regulators by size of strength; the model's own `score`; and `p` and `q`.
    correlation, shared_targets : DataFrame
        Factors x factors.
    notes : sentences
        How the binding was understood, and what was left out.
    """

    problem: Problem
    activity: pd.DataFrame
    activity_sd: pd.DataFrame
    make_links: Callable[[], pd.DataFrame]
    notes: tuple[str, ...]

    @cached_property
    def links(self) -> pd.DataFrame:
        return self.make_links()

    @property
    def factors(self) -> pd.Index:
        return self.problem.factors

    @property
    def genes(self) -> pd.Index:
        """The genes that were modelled: those with values and a factor."""
        return self.problem.genes

    @property
    def dropped(self) -> dict[str, str]:
        """Each target in the data that could not be used, and why."""
        return self.problem.dropped

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """Of the curves over time; 0 for a curve that is flat."""
        centred = self.activity.to_numpy() - self.activity.to_numpy().mean(axis=1, keepdims=True)
        centred[centred.std(axis=1) < FLAT * self.activity_sd.to_numpy().min(axis=1)] = 0
        return self._as_correlation(np.einsum("it,jt->ij", centred, centred))

    @cached_property
    def shared_targets(self) -> pd.DataFrame:
        """The number of genes that both factors bind."""
        return pd.DataFrame(self._shared(self.links), self.factors, self.factors.rename(None))

    def significant(self, fdr: float = 0.05) -> pd.DataFrame:
        """The links that pass at a false discovery rate."""
        return self.links[self.links["q"] <= number("fdr", fdr, 0, 1)]

    def network(self, fdr: float = 0.05) -> Network:
        """The binding network pruned to its significant links, weighted by their strengths."""
        edges = self.significant(fdr)[["source", "target", "strength", "p", "q"]]
        edges = edges.sort_values("strength", key=abs, ascending=False, kind="stable")
        nodes = self.factors.append(self.genes).unique().rename("gene")
        return Network(edges.rename(columns={"strength": "weight"}).reset_index(drop=True), nodes)

    def regulators(self, gene: str) -> pd.DataFrame:
        """The links to a gene, strongest first."""
        return self.links[self.links["target"] == _known(gene, self.genes)].sort_values("rank")

    def targets(self, factor: str) -> pd.DataFrame:
        """The links from a factor, highest score first."""
        links = self.links[self.links["source"] == _known(factor, self.factors)]
        return links.sort_values("score", ascending=False, kind="stable")

    def summary(self, fdr: float = 0.05) -> pd.DataFrame:
        """A row a factor, most significant targets first.

        `signal` is the standard deviation of its curve over its typical standard error.
        """
        counts = {"targets": self.links, "significant": self.significant(fdr)}
        table = pd.DataFrame(
            {
                name: links["source"].value_counts().reindex(self.factors, fill_value=0)
                for name, links in counts.items()
            }
        )
        table["signal"] = self.activity.std(axis=1, ddof=0) / self.activity_sd.mean(axis=1)
        table["peak"], table["trough"] = self.activity.idxmax(axis=1), self.activity.idxmin(axis=1)
        return table.sort_values(["significant", "signal"], ascending=False, kind="stable")

    def leading(self, count: int, fdr: float = 0.05, first: Iterable[str] = ()) -> list[str]:
        """The factors in `first`, and then the best of `summary` up to `count` in all."""
        named = dict.fromkeys(_known(name, self.factors) for name in first)
        return list(named | dict.fromkeys(self.summary(fdr).index))[: max(count, len(named))]

    def pairs(self, fdr: float = 0.05) -> pd.DataFrame:
        """Each pair of factors with a target in common, most shared significant targets first."""
        shared = self.shared_targets.to_numpy()
        pair = np.nonzero(np.triu(shared, 1))
        table = pd.DataFrame(
            {
                "factor": self.factors[pair[0]],
                "other": self.factors[pair[1]],
                "correlation": self.correlation.to_numpy()[pair],
                "shared_targets": shared[pair],
                "shared_significant": self._shared(self.significant(fdr))[pair],
            }
        )
        order = ["shared_significant", "shared_targets"]
        return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)

    def _shared(self, links: pd.DataFrame) -> Any:
        from scipy import sparse

        ends = self.genes.get_indexer(links["target"]), self.factors.get_indexer(links["source"])
        shape = len(self.genes), len(self.factors)
        bound = sparse.csr_array((np.ones(len(links), int), ends), shape)
        return (bound.T @ bound).toarray()

    def _as_correlation(self, covariance: Floats) -> pd.DataFrame:
        sd = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
        table = np.clip(covariance / np.outer(sd, sd), -1, 1)
        np.fill_diagonal(table, 1)
        return pd.DataFrame(table, self.factors, self.factors.rename(None))

    def __repr__(self) -> str:
        (factors, times), genes = self.activity.shape, len(self.genes)
        return (
            f"{type(self).__name__}({factors:,} factors x {times} times, {genes:,} genes: "
            f"{len(self.significant()):,} of {len(self.links):,} links pass at FDR 0.05)"
        )


def _known(name: str, names: pd.Index) -> str:
    if str(name) not in names:
        raise InputError(f"There is no {names.name} {name} in the result: {some_of(names)}.")
    return str(name)


def link_table(
    problem: Problem, strength: Floats, strength_sd: Floats, score: Floats, p: Floats
) -> pd.DataFrame:
    """`Activity.links`, from arrays in the order and the scale of the problem's layout."""
    links, gene_of = problem.layout.links, problem.layout.links.gene_of
    rank = np.empty(len(links), int)
    by_gene = np.lexsort((-np.abs(strength), gene_of))
    rank[by_gene] = np.arange(len(links)) - links.first[gene_of] + 1
    columns = {
        "source": problem.factors.to_numpy()[links.factor_of],
        "target": problem.genes.to_numpy()[gene_of],
        "weight": problem.weight,
        "strength": strength * problem.scale,
        "strength_sd": strength_sd * problem.scale,
        "rank": rank,
        "score": score,
        "p": p,
        "q": q_values(p),
    }
    order = np.lexsort((-score, p))
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def warn_unless(converged: bool, max_iter: int) -> None:
    if not converged:
        message = f"The fit did not converge in {max_iter:,} iterations. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
