"""The regression model: one activity for each factor and time, and the ULM and MLM scores."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

import sigssm._core.tfa as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of, whole_number
from sigssm.statistics import q_values
from sigssm.tfa.binding import BindingSource
from sigssm.tfa.layout import Layout, Links
from sigssm.tfa.problem import Center, Problem, Variances, set_up
from sigssm.tfa.result import Activity, link_table
from sigssm.tfa.significance import LEAST_VARIANCE, follow_tests

UNKNOWN = 1e-4  # an activity is not determined if the genes leave more than this share open

Run = Callable[["Regressions"], NDArray[Any]]


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Activity):
    """See `Activity`. A link's strength is the gene's response to one sd of the factor's curve.

    Attributes
    ----------
    determined : DataFrame
        Factors x times. False where no target was measured, or other factors have the same ones.
        There the activity is the smallest that fits, with an error bar as wide as the data.
    ulm, mlm : DataFrame
        Factors x samples: the t values of decoupler's univariate and multivariate linear models.
    """

    determined: pd.DataFrame
    ulm: pd.DataFrame
    mlm: pd.DataFrame
    score_df: tuple[Floats, Floats]  # of each sample, for ULM and MLM

    def scores(self) -> pd.DataFrame:
        """A row for each sample and factor: ULM and MLM, each with p, and q within the sample."""
        samples, factors = self.ulm.columns, self.ulm.index
        table = samples.repeat(len(factors)).to_frame(index=False)
        table.insert(0, "factor", np.tile(factors, len(samples)))
        for name, df in zip(("ulm", "mlm"), self.score_df, strict=True):
            t = getattr(self, name).to_numpy().T
            p = 2 * special.stdtr(df[:, None], -np.abs(t))
            table[name], table[f"{name}_p"] = t.ravel(), p.ravel()
            table[f"{name}_q"] = np.concatenate([q_values(sample) for sample in p])
        return table


@dataclass(frozen=True, eq=False)
class Regressions:
    """A job for each row of values, which has a weight of 0 where it is missing."""

    links: Links
    values: Floats
    weights: Floats
    hold_out: bool

    def __len__(self) -> int:
        return len(self.values)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        rows = (np.ascontiguousarray(each[numbers]) for each in (self.values, self.weights))
        return core.regress(self.links, *rows, self.hold_out, threads, monitor)


class Solved(NamedTuple):
    rows: NDArray[Any]
    determined: NDArray[np.bool_]
    df: Floats


def regression(
    data: TimeCourse,
    binding: BindingSource,
    *,
    cut: float | None = None,
    variances: Variances = None,
    min_targets: int = 1,
    min_score_targets: int = 5,
    center: Center = "auto",
    threads: int | None = None,
    executor: Executor | None = None,
) -> Regression:
    """Regress the bound genes' expression on the binding weights, at each time alone.

    It takes every link and its weight as true, so it suits signed, curated networks.

    Parameters
    ----------
    data : TimeCourse
        Log expression in one condition.
    binding : path, DataFrame, Network, list or dict
        A list of links (source, target and perhaps a signed weight), a matrix of genes x factors
        that holds ChIP p-values or weights, or a dict of each factor's targets.
    cut : float, optional
        A factor binds a gene where p is below this. By default 0.001.
    variances : TimeCourse, or genes x samples, optional
        Known measurement variances. They add to a noise variance that is estimated.
    min_targets, min_score_targets : int
        Factors with fewer targets in the data are left out: of everything, or of ULM and MLM.
    center : bool or "auto"
        Subtract each gene's mean. "auto" does so unless the values are log ratios. ULM and MLM
        always take the values as given.

    Examples
    --------
    >>> from sigssm.tfa import simulate
    >>> data, binding, _ = simulate(factors=3, times=[0, 1, 2, 4])
    >>> regression(data, binding).activity.shape
    (3, 4)
    """
    least = whole_number("min_score_targets", min_score_targets, 1)
    problem = set_up(data, binding, cut, variances, min_targets, center, dynamic=False)
    layout, links = problem.layout, problem.layout.links
    run: Run = partial(jobs.run, label="Regressing", threads=threads, executor=executor)
    with jobs.unsplit():
        noise = 1.0 if layout.variances is None else _noise_beside_known(layout, run)
    rows, determined, df = _solve(_at_each_time(layout, noise), run)
    if df.sum() == 0:
        raise InputError(
            f"{links.factors:,} factors fit their {links.genes:,} targets exactly, which leaves "
            "nothing to measure the noise by. Raise min_targets (--min-targets)."
        )
    pooled = rows["squares"].sum() / df.sum()
    variance = np.where(df > 0, rows["squares"] / np.maximum(df, 1), pooled)
    sd = np.sqrt(np.maximum(variance, LEAST_VARIANCE)[:, None] * rows["inverse"])
    wide = np.sqrt(links.by_factor() / links.by_factor(links.weight**2))
    sd = np.where(determined, sd, np.maximum(np.abs(rows["activity"]), wide))

    notes = problem.notes
    if not determined.all():
        names = some_of(problem.factors[~determined.all(axis=0)], 20)
        notes += (
            f"The activities of {names} are not determined at some times: their targets are "
            "missing there, or are the same as other factors'. Their error bars are wide.",
        )
    with jobs.unsplit():
        scores = _scores(problem, least, run)
    unit = problem.scale / problem.weight_scale
    return Regression(
        problem,
        problem.by_time(rows["activity"].T * unit),
        problem.by_time(sd.T * unit),
        partial(_test_links, problem, rows, noise, threads),
        notes,
        problem.by_time(determined.T),
        *scores,
    )


def _solve(batch: Regressions, run: Run) -> Solved:
    rows = run(batch)
    rank = np.rint(batch.links.factors - rows["unknown"].sum(axis=1))
    return Solved(rows, rows["unknown"] < UNKNOWN, np.count_nonzero(batch.weights, axis=1) - rank)


def _at_each_time(layout: Layout, noise: float) -> Regressions:
    """Replicates are averaged, not stacked: a gene's misfit to the network is common to them."""
    seen = ~np.isnan(layout.values.T)
    weights = seen / (1 if layout.variances is None else 1 + layout.variances.T / noise)
    weighted = weights * np.where(seen, layout.values.T, 0)
    count, total, sums = (
        np.array([each[layout.time_of == time].sum(axis=0) for time in range(len(layout.gaps))])
        for each in (seen, weights, weighted)
    )
    means = sums / np.where(count > 0, total, 1)
    return Regressions(layout.links, means, total / np.maximum(count, 1), True)


def _noise_beside_known(layout: Layout, run: Run) -> float:
    """The variance to add to the known ones, so that the weighted residuals have variance 1."""
    noise = 1.0
    for _ in range(4):  # it only sets weights, so it need not be exact
        rows, _, df = _solve(_at_each_time(layout, noise), run)
        noise = max(rows["squares"].sum() / max(df.sum(), 1), LEAST_VARIANCE)
    return noise


def _test_links(
    problem: Problem, rows: NDArray[Any], noise: float, threads: int | None
) -> pd.DataFrame:
    layout, links = problem.layout, problem.layout.links
    curves = np.concatenate([rows["activity"], rows["held_out"]], axis=1).T
    own = links.factors + np.arange(len(links))
    slope, sd, p = follow_tests(layout, noise, curves, own, np.zeros(links.genes, int), threads)
    size = curves[own].std(axis=1)
    known = np.isfinite(sd)
    strength_sd = np.multiply(sd, size, out=np.ones(len(links)), where=known)
    return link_table(problem, slope * size, strength_sd, np.abs(slope) / sd, p)


def _scores(
    problem: Problem, least: int, run: Run
) -> tuple[pd.DataFrame, pd.DataFrame, tuple[Floats, Floats]]:
    """ULM and MLM: regressions with an intercept, over all genes that are not zero throughout.

    A score is 0 where the sample's genes do not determine it.
    """
    data, bound = problem.data, problem.layout.links
    seen = ~np.isnan(data.values)
    y = np.where(seen, data.values, 0)
    counted = np.count_nonzero(y, axis=1) > 0
    seen &= counted[:, None]
    count = np.maximum(seen.sum(axis=0), 1)
    y = (y - y.sum(axis=0) / count) * seen / problem.scale

    gene_of = problem.rows[bound.gene_of]
    scored = bound.by_factor(counted[gene_of]) >= least
    kept, genes, factors = scored[bound.factor_of], len(y), int(scored.sum())
    links = Links.of(
        (genes, factors + 1),  # the last binds every gene: it is the intercept
        np.append(gene_of[kept], np.arange(genes)),
        np.append((scored.cumsum() - 1)[bound.factor_of[kept]], np.full(genes, factors)),
        np.append(bound.weight[kept], np.ones(genes)),
    )
    weights = seen.astype(float)
    x, xx = (links.sum_targets(links.weight**power, weights)[:-1] for power in (1, 2))
    xy, yy = links.sum_targets(links.weight, y)[:-1], np.einsum("ns,ns->s", y, y)
    xx_centred, floor = xx - x**2 / count, LEAST_VARIANCE * count
    xx_centred[xx_centred <= 1e-10 * xx] = np.inf
    ulm_df = np.maximum(count - 2.0, 1)
    rest = np.maximum(yy - xy**2 / xx_centred, floor)
    ulm = np.where(count > 2, xy / np.sqrt(xx_centred * rest / ulm_df), 0)

    rows, determined, df = _solve(Regressions(links, y.T, weights.T, False), run)
    mlm_df = np.maximum(df, 1)
    sd = np.sqrt((np.maximum(rows["squares"], floor) / mlm_df)[:, None] * rows["inverse"])
    mlm = np.where(determined & (df > 0)[:, None], rows["activity"] / sd, 0).T[:-1]

    # MultiIndex.from_arrays takes longer than the scores of a small network.
    levels, codes = zip(
        *(np.unique(each, return_inverse=True) for each in (data.times, data.replicates)),
        strict=True,
    )
    samples = pd.MultiIndex(levels, codes, names=["time", "replicate"], verify_integrity=False)
    table = partial(pd.DataFrame, index=problem.factors[scored], columns=samples)
    return table(ulm), table(mlm), (ulm_df, mlm_df)
