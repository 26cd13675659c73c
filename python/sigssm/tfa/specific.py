"""The gene-specific model (chipDyno): an activity for every link and time."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import sigssm._core.tfa as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import number, random_seed, whole_number
from sigssm.tfa.binding import BindingSource
from sigssm.tfa.layout import Layout, Links
from sigssm.tfa.problem import Center, Problem, Variances, set_up
from sigssm.tfa.result import Activity, link_table, warn_unless
from sigssm.tfa.searches import HeldOut, Searches
from sigssm.tfa.significance import beyond_unbound, change_tests, follow_tests

LEAST_SCORE = 2
FEW_UNBOUND = 100  # genes, to show how much a gene changes without a link


@dataclass(frozen=True, repr=False, eq=False)
class GeneSpecific(Activity):
    """See `Activity`. A factor's curve is the precision-weighted mean over its targets.

    A link's strength is its largest effect on the gene, with the sign of its weight. Its score is
    its largest change between two times, in standard deviations. Its p tests whether the gene,
    beside its other factors, follows this one or changes more than unbound genes do.

    Attributes
    ----------
    mean, covariance : Series, DataFrame
        Of the factors' activities on any one gene.
    gamma : float
        An activity's correlation over the median gap between times.
    noise, loglik : float
        The noise variance, and the exact log-likelihood.
    """

    mean: pd.Series
    covariance: pd.DataFrame
    gamma: float
    noise: float
    loglik: float
    iterations: int
    converged: bool
    posterior: dict[str, Any]  # of core.specific_posterior

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """Of `covariance`. It is learnt from shared targets alone, and is 0 without any."""
        return self._as_correlation(self.covariance.to_numpy())

    def significant(self, fdr: float = 0.05) -> pd.DataFrame:
        """The links that pass at a false discovery rate, and whose own score is over 2.

        The score guards against changes from outside the network where no gene is unbound.
        """
        links = super().significant(fdr)
        return links[links["score"] > LEAST_SCORE]

    def target_activity(self, factor: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A factor's activity on each of its targets, and its standard error: targets x times."""
        order = pd.Index(self.targets(factor)["target"], name="gene")
        problem, links, posterior = self.problem, self.problem.layout.links, self.posterior
        own = links.factor_of == self.factors.get_loc(str(factor))
        rows, slope = links.gene_of[own], posterior["slope"][own, None]
        unit = problem.scale / problem.weight_scale
        mean = self.mean[str(factor)] + unit * slope * posterior["mean"][rows]
        sd = unit * np.sqrt(slope**2 * posterior["variance"][rows] + posterior["rest"][own, None])
        mean, sd = (pd.DataFrame(each, self.genes[rows], problem.times) for each in (mean, sd))
        return mean.loc[order], sd.loc[order]


@dataclass(frozen=True, eq=False)
class Maximisation:
    """The one job of maximising the likelihood. Its threads share the genes."""

    layout: Layout
    sets: Links
    tol: float
    max_iter: int
    seed: int

    def __len__(self) -> int:
        return 1

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        links, times = self.layout.links, len(self.layout.gaps)
        values = self.layout.count
        # The parameters are those of specific.h. Half of the variance starts as noise.
        d = np.sqrt(0.5 * links.genes / len(links))
        w = 0.1 * d * np.random.default_rng(self.seed).standard_normal(len(self.sets))
        start = np.concatenate([[-1, -0.7], np.zeros(links.factors), np.full(links.factors, d), w])
        seen = links.by_factor(links.weight**2) + 1e-6
        curvature = np.concatenate(
            [[values / 8, values / 2], 4 * seen, times * seen, 2 + times * self.sets.weight / 4]
        )
        settings = curvature, self.tol * values, self.max_iter
        return core.fit_specific(self.layout, self.sets, start, *settings, threads, monitor)


def factor_sets(links: Links) -> Links:
    """Each distinct set of two or more factors that binds a gene, weighted by its genes' number."""
    factors = links.factor_of.tolist()
    spans = pairwise(links.first.tolist())
    counts = Counter(tuple(factors[start:end]) for start, end in spans if end - start > 1)
    sizes = np.array([len(members) for members in counts], int)
    return Links(
        links.factors,
        frozen(np.append(0, sizes.cumsum()), np.intc),
        frozen([factor for members in counts for factor in members], np.intc),
        frozen(np.repeat(list(counts.values()), sizes)),
    )


def gene_specific(
    data: TimeCourse,
    binding: BindingSource,
    *,
    cut: float | None = None,
    variances: Variances = None,
    min_targets: int = 1,
    center: Center = "auto",
    tol: float = 1e-6,
    max_iter: int = 5000,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> GeneSpecific:
    """Give every link its own smooth activity, by the exact likelihood.

    The options up to `center` are those of `regression`. The search stops when an iteration gains
    less than `tol` for each value.

    Examples
    --------
    >>> from sigssm.tfa import simulate
    >>> data, binding, _ = simulate(factors=3)
    >>> mean, sd = gene_specific(data, binding).target_activity("TF1")
    >>> len(mean) == (binding["source"] == "TF1").sum()
    np.True_
    """
    stop = number("tol", tol), whole_number("max_iter", max_iter, 1), random_seed(seed)
    problem = set_up(data, binding, cut, variances, min_targets, center, dynamic=True)
    layout, links = problem.layout, problem.layout.links
    # Links are tested with the curves that a factor's targets share.
    centred = frozen(layout.values - np.nanmean(layout.values, axis=1, keepdims=True))
    folds = Searches(replace(layout, values=centred), True, 0, *stop)
    rows = jobs.run(folds, label="Holding out genes", threads=threads, executor=executor)

    search = Maximisation(layout, factor_sets(links), *stop)
    with jobs.unsplit():
        (fit,) = jobs.run(search, label="Fitting", threads=threads, executor=executor)
    warn_unless(fit["converged"], max_iter)
    posterior = core.specific_posterior(layout, search.sets, frozen(fit["parameters"]))
    z, V, slope, rest = (posterior[name] for name in ("mean", "variance", "slope", "rest"))
    mu, gene_of = fit["parameters"][2 : 2 + links.factors], links.gene_of

    share = 1 / (slope**2 * V.mean(axis=1)[gene_of] + rest)
    share /= links.by_factor(share)[links.factor_of]
    mean = mu[:, None] + links.sum_targets(share * slope, z)
    variance = links.sum_targets((share * slope) ** 2, V)
    variance += links.by_factor(share**2 * rest)[:, None]
    # The posterior takes mu as known. Without its error, a flat curve's bars would vanish.
    counts = np.count_nonzero(~np.isnan(layout.values), axis=1)[gene_of]
    variance += posterior["noise"] / links.by_factor(counts * links.weight**2)[:, None]

    peak = gene_of, np.abs(z).argmax(axis=1)[gene_of]
    table = partial(
        link_table,
        problem,
        links.weight * np.abs(slope * z[peak]),
        np.abs(links.weight) * np.sqrt(slope**2 * V[peak] + rest),
        posterior["score"],
        _link_p(problem, posterior["noise"], folds.held_out(rows), threads),
    )
    notes = problem.notes
    if (unbound := len(data.genes) - links.genes - len(problem.dropped)) < FEW_UNBOUND:
        notes += (
            f"With {unbound} unbound genes to compare with, a false link can pass if its gene "
            "changes for a reason outside the network.",
        )
    unit, factors = problem.scale / problem.weight_scale, problem.factors
    return GeneSpecific(
        problem,
        problem.by_time(mean * unit),
        problem.by_time(np.sqrt(variance) * unit),
        table,
        notes,
        mean=pd.Series(mu * unit, factors),
        covariance=pd.DataFrame(posterior["covariance"] * unit**2, factors, factors.rename(None)),
        gamma=posterior["gamma"],
        noise=posterior["noise"] * problem.scale**2,
        loglik=problem.unscaled(posterior["loglik"]),
        iterations=int(fit["iterations"]),
        converged=bool(fit["converged"]),
        posterior=posterior,
    )


def _link_p(problem: Problem, noise: float, held_out: HeldOut, threads: int | None) -> Floats:
    """A gene may follow its factor's other targets or go its own way: Sidak's p of the two."""
    layout, (curves, without_gene, _) = problem.layout, held_out
    follows = follow_tests(layout, noise, *held_out, threads).p
    # Curves fitted without a gene may be too rough to explain it, and those fitted with it favour
    # the link. So a change must pass with both.
    with_gene = (without_gene + layout.links.factors) % len(curves)  # the next fold's
    tests = [change_tests(layout, noise, curves, own, threads) for own in (without_gene, with_gene)]
    changes = beyond_unbound(np.maximum(*tests), problem.data, problem.rows)
    least = np.minimum(follows, changes)
    return least * (2 - least)
