"""`edge_test`: which of a model's edges the data supports."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, one_of, random_seed, some_of, whole_number
from sigssm.network.graph import Network
from sigssm.ssm.layout import Problem, pose
from sigssm.ssm.model import Model
from sigssm.ssm.pairs import LEVELS, Factors, PairTest, significant_edges
from sigssm.ssm.resampling import (
    Permutations,
    level_batches,
    matched,
    refit_options,
    resample_count,
)
from sigssm.ssm.uncertainty import bootstrap

MOST_EDGES = 5_000_000
MOST_STATES = 30  # the pairs' variances take k^4 numbers
FEW_DF = 20


@dataclass(frozen=True, repr=False, eq=False)
class TestedNetwork(Network):
    """A network whose `edges` have `p` and `q`. Only the bootstrap gives the two tables.

    Attributes
    ----------
    significant : int
        The pairs that passed the test, whether or not all are listed.
    module_links : DataFrame or None
        A row an entry of F, the best supported first: `source`, `target`, the model's `weight`,
        the `free` estimate that is tested, its `se`, `p` and `q`.
    membership : DataFrame or None
        A row a module and gene: its `weight` in the module, `se`, `p` and `q`.
    """

    __test__ = False  # its name alone would make it a suite to pytest

    significant: int = field(kw_only=True)
    module_links: pd.DataFrame | None = field(default=None, kw_only=True)
    membership: pd.DataFrame | None = field(default=None, kw_only=True)


def edge_test(
    model: Model,
    data: TimeCourse,
    method: str = "bootstrap",
    resamples: int = 200,
    fdr: float | None = 0.05,
    seed: int = 0,
    *,
    top: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
) -> TestedNetwork:
    """Test every entry of Psi, and return the significant edges, the strongest first.

    Parameters
    ----------
    data : TimeCourse
        What the model was fitted to. It must have all the model's genes.
    method : "bootstrap" or "permutation"
        The bootstrap frees F, draws data from that fit and refits it. The permutation test is
        SiGN-SSM's: it shuffles each gene's values, and has much less power.
    fdr : float or None
        The false discovery rate, over all pairs of genes. None lists every pair, of up to 2,236
        genes.
    top : int, optional
        List only this many of the significant edges; by default, and at most, 5,000,000.

    Examples
    --------
    >>> import sigssm
    >>> data, _ = sigssm.simulate(genes=100, k=2, times=range(10), replicates=4, seed=1)
    >>> network = edge_test(sigssm.fit(data, k=2), data, top=50)
    >>> len(network), network.significant > 5000
    (50, True)
    >>> network.module_links.columns.tolist()
    ['source', 'target', 'weight', 'free', 'se', 'p', 'q']
    """
    one_of("method", method, ("bootstrap", "permutation"))
    resamples, seed = resample_count(resamples), random_seed(seed)
    level = 1 if fdr is None else number("fdr", fdr, 1e-100, 1)
    data, lacking = matched(model, data)
    if lacking:
        raise InputError(f"{lacking[0]} Give the data that it was fitted to.")
    data = level_batches(model, data)
    if fdr is None and top is None and len(model.genes) ** 2 > MOST_EDGES:
        raise InputError(
            f"fdr=None lists every pair, which is too many for {len(model.genes):,} genes: the "
            f"limit is {math.isqrt(MOST_EDGES):,}. Give an fdr, or top."
        )
    top = MOST_EDGES if top is None else whole_number("top", top, 1, MOST_EDGES)
    problem, notes = _pose(model, data)

    tables, df = {}, math.inf
    if method == "bootstrap":
        refits = bootstrap(model, data, problem, resamples, seed, threads, executor)
        test, df = refits.pair_test(), refits.df
        tables = {"module_links": refits.links(), "membership": refits.membership()}
        if (failed := resamples - len(refits.T)) > 0:
            notes.append(f"{failed} of the {resamples} resamples could not be refitted.")
    else:
        batch = Permutations(
            problem.layout, refit_options(model, seed), model.k, model.g, resamples
        )
        counts = jobs.run(batch, label="Permuting", threads=threads, executor=executor)
        test = _permutation_test(model, counts.sum(axis=0, dtype=np.int64))
    edges, found = significant_edges(test, model.genes, level, top, threads)
    if found == 0:
        notes.append(_why_empty(method, level, len(model.genes), df))
    elif found > top:
        notes.append(
            f"These are the strongest {top:,} of {found:,} edges with q at most {level:g}."
        )
    return TestedNetwork(edges, model.genes, notes=tuple(notes), significant=found, **tables)


def _pose(model: Model, data: TimeCourse) -> tuple[Problem, list[str]]:
    problem = pose(data, model.grid, model.options.trajectory)
    if problem.dropped:
        lost = some_of(f"{gene} ({reason})" for gene, reason in problem.dropped.items())
        raise InputError(
            f"The data cannot test the model's genes {lost}. Give the data that it was fitted to."
        )
    if model.k > (largest := min(problem.largest_k, MOST_STATES)):
        raise InputError(
            f"With {len(model.genes):,} genes and {problem.samples} samples, edges can be tested "
            f"up to k = {largest}, but the model has k = {model.k}."
        )
    if model.observed is None or np.array_equal(model.observed, problem.observed):
        return problem, []
    if len(data.condition_names) > 1:
        raise InputError(
            f"The data has several conditions ({some_of(data.condition_names)}), and the model was "
            "not fitted to them all. Choose its own: data.subset(condition=...), or --condition."
        )
    return problem, ["The model was fitted to other samples: p comes from its refit to these."]


def _permutation_test(model: Model, counts: Integers) -> PairTest:
    """From the null's histograms of Psi squared: between genes, and of a gene on itself."""
    edges = np.log(LEVELS[:: len(LEVELS) // counts.shape[1]])
    beyond = counts[:, ::-1].cumsum(axis=1)[:, ::-1] + 1
    between, own = np.log(beyond / beyond[:, :1])

    def tail(squares: Floats, null: Floats = between) -> Floats:
        return np.exp(np.interp(np.log(np.maximum(squares, LEVELS[0])), edges, null))

    weight, ones = Factors(*model.psi_factors()), np.ones((len(model.genes), 1))
    return PairTest(weight, weight, Factors(ones, ones), tail, tail(weight.diagonal() ** 2, own))


def _why_empty(method: str, level: float, genes: int, df: float) -> str:
    if method == "permutation":
        reason = "The permutation test has little power; the bootstrap has more."
    elif df < FEW_DF:
        reason = (
            f"The design leaves few degrees of freedom for the dynamics (about {df:.0f}); "
            "replicates that follow one course count as one. More times or a smaller k may help."
        )
    else:
        reason = "The modules' activity at one time says too little about the next."
    return (
        f"No edge is significant at a false discovery rate of {level:g} over all {genes**2:,} "
        f"pairs. {reason} The modules themselves may still be real."
    )
