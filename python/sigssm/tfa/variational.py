"""The concentration model (ChipVar): a curve for each factor, times a strength for each link."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import sigssm._core.tfa as core
from sigssm import jobs
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, random_seed, whole_number
from sigssm.tfa.binding import BindingSource
from sigssm.tfa.problem import Variances, set_up
from sigssm.tfa.result import Activity, link_table, warn_unless
from sigssm.tfa.searches import Searches
from sigssm.tfa.significance import follow_tests

MOST_COVARIANCES = 500_000_000  # times x factors^2, or 4 GB


@dataclass(frozen=True, repr=False, eq=False)
class Concentration(Activity):
    """See `Activity`. The curves have no unit, and their error bars describe their shape only.

    A factor's curve and strengths could all change sign, so the sign is chosen that agrees best
    with the weights. A link's score is its strength over its standard error.

    Attributes
    ----------
    gamma : Series
        Each curve's correlation over the median gap between times.
    noise, bound : float
        The noise variance, and the variational lower bound on the log evidence.
    restart_table : DataFrame
        A row a restart: its bound before the joint refinement, iterations and convergence.
    """

    gamma: pd.Series
    noise: float
    bound: float
    iterations: int
    converged: bool
    restart_table: pd.DataFrame


def concentration(
    data: TimeCourse,
    binding: BindingSource,
    *,
    cut: float | None = None,
    variances: Variances = None,
    min_targets: int = 1,
    center: bool = True,
    restarts: int = 8,
    tol: float = 1e-7,
    max_iter: int = 5000,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Concentration:
    """Learn a smooth curve for each factor and a signed strength for each link.

    It needs no signs in the network, and finds false links. The options up to `min_targets` are
    those of `regression`. `center` gives each gene its own level. A restart stops when a round
    gains less than `tol` for each value.

    Examples
    --------
    >>> from sigssm.tfa import simulate
    >>> data, binding, truth = simulate(factors=3)
    >>> result = concentration(data, binding)
    >>> bool(result.activity.corrwith(truth.activity, axis=1).min() > 0.95)
    True
    """
    options = (
        whole_number("restarts", restarts, 1, 1000),
        number("tol", tol),
        whole_number("max_iter", max_iter, 1),
        random_seed(seed),
    )
    problem = set_up(data, binding, cut, variances, min_targets, center, dynamic=True)
    layout, links = problem.layout, problem.layout.links
    if len(problem.times) * links.factors**2 > MOST_COVARIANCES:
        raise InputError(
            f"{links.factors:,} factors at {len(problem.times):,} times need over 4 GB. Raise "
            "min_targets (--min-targets)."
        )
    searches = Searches(layout, bool(center), *options)
    rows = jobs.run(searches, label="Fitting", threads=threads, executor=executor)
    tried = rows[:restarts]
    best = tried[tried["bound"].argmax()]
    warn_unless(best["converged"] or tol == 0, max_iter)
    fit, variance = jobs.watched(partial(core.refine, layout, bool(center), best), "Refining")

    tests = follow_tests(layout, fit["noise"], *searches.held_out(rows), threads)

    sign = np.where(links.by_factor(links.weight**2 * fit["strength"]) < 0, -1, 1)
    strength = links.weight * fit["strength"] * sign[links.factor_of]
    sd = np.abs(links.weight) * np.sqrt(fit["strength_variance"])
    restart_table = {
        "bound": [problem.unscaled(bound) for bound in tried["bound"]],
        "iterations": tried["iterations"].astype(int),
        "converged": tried["converged"] > 0,
    }
    return Concentration(
        problem,
        problem.by_time(fit["curve"] * sign[:, None]),
        problem.by_time(np.sqrt(variance)),
        partial(link_table, problem, strength, sd, np.abs(strength) / sd, tests.p),
        problem.notes,
        gamma=pd.Series(fit["gamma"], problem.factors),
        noise=float(fit["noise"]) * problem.scale**2,
        bound=problem.unscaled(fit["bound"]),
        iterations=int(fit["iterations"]),
        converged=bool(fit["converged"]),
        restart_table=pd.DataFrame(restart_table).rename_axis("restart"),
    )
