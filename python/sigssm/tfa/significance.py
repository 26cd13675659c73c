"""P-values for links, from each gene's own regression with a moderated variance."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

import sigssm._core.tfa as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.linear import f_test
from sigssm.data.timecourse import TimeCourse
from sigssm.statistics import moderated_variances
from sigssm.tfa.layout import Layout

DECOY_GENES = 500
DECOY_PRIOR = 5  # imaginary decoys that behave as pure noise would
MOST_WAVES = 20
LEAST_VARIANCE = 1e-12  # of the data's own: less is rounding error


class LinkTests(NamedTuple):
    slope: Floats  # of the gene on the factor's curve; 0 where its other curves span that one
    slope_sd: Floats  # infinite there
    p: Floats


def follow_tests(
    layout: Layout,
    noise: float,
    curves: Floats,
    curve_of: Integers,
    decoy_curves: Integers,
    threads: int | None,
) -> LinkTests:
    """Does a gene follow a factor, beside its other factors, more than unbound genes do?

    Link l is tested with the row curve_of[l] of `curves`, which must not depend on its gene's
    values. Gene n is a decoy for every factor that does not bind it, with a curve for each factor
    from the row decoy_curves[n] on.

    Real genes wander, so they match a smooth curve by chance more often than noise would. Under
    noise a squared partial correlation is Beta(1/2, df/2), with mean 1 / (df + 1). If a factor's
    decoys average `inflation` times that, its links get the df that gives the same mean.
    """
    links, gene_of = layout.links, layout.links.gene_of
    chosen = np.arange(0, links.genes, 1 + (links.genes - 1) // DECOY_GENES)
    decoy_row = np.full(links.genes, -1)
    decoy_row[chosen] = np.arange(len(chosen))
    full, _, (along, length), (decoy_along, decoy_length) = _regress(
        layout, noise, curves, curve_of, (decoy_row, decoy_curves), 0, threads
    )
    variance, df = _moderated(*full)

    is_decoy = (decoy_length > 0) & (df[chosen, None] > 0)
    bound = decoy_row[gene_of] >= 0
    is_decoy[decoy_row[gene_of[bound]], links.factor_of[bound]] = False
    ratios = np.sum(decoy_along**2 / variance[chosen, None], axis=0, where=is_decoy)
    inflation = np.maximum((ratios + DECOY_PRIOR) / (is_decoy.sum(axis=0) + DECOY_PRIOR), 1)

    variance, df = variance[gene_of], df[gene_of]
    fair_df = (df + 1) / inflation[links.factor_of] - 1
    testable = (length > 0) & (fair_df > 0)
    p = np.ones(len(links))
    squared_t = along[testable] ** 2 / (variance * df)[testable] * fair_df[testable]
    p[testable] = 2 * special.stdtr(fair_df[testable], -np.sqrt(squared_t))
    with np.errstate(divide="ignore"):
        return LinkTests(along / np.where(length > 0, length, 1), np.sqrt(variance) / length, p)


def change_tests(
    layout: Layout, noise: float, curves: Floats, curve_of: Integers, threads: int | None
) -> Floats:
    """Does a link's gene change in any way that the gene's other factors do not explain?

    The F test adds the link's own curve and the slowest cosines over the order of the times. The
    cosines take half of the gene's spare degrees of freedom, and the rest measure its noise.
    """
    waves, gene_of = _waves(len(layout.gaps)), layout.links.gene_of
    count = len(waves)
    none = np.full(layout.links.genes, -1)
    own, full, (along, length), _ = _regress(
        layout, noise, np.vstack([waves, curves]), count + curve_of, (none, none), count, threads
    )
    variance, df = (each[gene_of] for each in _moderated(*full))
    explained, terms = np.maximum(own - full, 0)[:, gene_of] + [along**2, length > 0]
    testable = (terms > 0) & (df > 0)
    p = np.ones(len(gene_of))
    ratio = explained[testable] / (terms * variance)[testable]
    p[testable] = special.fdtrc(terms[testable], df[testable], ratio)
    return p


def beyond_unbound(p: Floats, data: TimeCourse, bound: Integers) -> Floats:
    """Raise each p of `change_tests` to the share of unbound genes that change as clearly.

    Real genes change for reasons that no network holds, so noise alone is too weak a null.
    """
    values = np.delete(data.values, bound, axis=0)
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
    if len(values) == 0:
        return p
    times, time_of = np.unique(data.times, return_inverse=True)
    waves = _waves(len(times))[: (len(time_of) - 1) // 2, time_of].T
    null = f_test(values, waves[:, :0], waves, data.batches).p
    null = np.sort(null[~np.isnan(null)])
    return np.maximum(p, null.searchsorted(p, "right") / max(len(null), 1))


def _waves(times: int) -> Floats:
    """The slowest cosines over the order of the times, a row each."""
    halves = np.arange(1, min(times - 1, MOST_WAVES) + 1)
    return np.cos(np.outer(halves, np.arange(times) + 0.5) * np.pi / times)


def _regress(
    layout: Layout,
    noise: float,
    curves: Floats,
    curve_of: Integers,
    decoys: tuple[Integers, Integers],
    waves: int,
    threads: int | None,
) -> Any:
    on_curves = replace(layout, links=replace(layout.links, factor_of=frozen(curve_of, np.intc)))
    arrays = frozen(curves), *(frozen(each, np.intc) for each in decoys)
    work = partial(core.regress_genes, on_curves, noise, *arrays, waves, jobs.thread_count(threads))
    return jobs.watched(work, "Testing links")


def _moderated(squares: Floats, df: Floats) -> tuple[Floats, Floats]:
    variance, df = moderated_variances(squares / np.maximum(df, 1), df)
    return np.maximum(variance, LEAST_VARIANCE), df
