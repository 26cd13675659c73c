"""Fitting a model to every gene."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import sigssm._core.arma as core
from sigssm import jobs
from sigssm.arma.orders import Order, candidates
from sigssm.arma.profiles import Profiles, lay_out, too_uneven, unit_norm
from sigssm.arma.result import Dynamics, tally
from sigssm.arma.runs import count_and_test
from sigssm.arrays import Floats, Integers, frozen
from sigssm.data.checks import check_one_condition
from sigssm.data.scales import check_scale
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, number, one_of

Mask = NDArray[np.bool_]


def fit(
    data: TimeCourse,
    order: Any = (2, 0, 0),
    normalize: bool = True,
    *,
    runs_filter: float | None = None,
    alternative: str = "fewer",
    step: float | str = "auto",
    trajectory: str = "replicate",
    threads: int | None = None,
    executor: Executor | None = None,
) -> Dynamics:
    """Fit an ARIMA model to each gene by exact maximum likelihood.

    Parameters
    ----------
    data : TimeCourse
        Log ratios or log expression of one condition. Missing values leave the likelihood.
    order : (p, d, q), a list of those, or "auto"
        From a list, AICc chooses for each gene. "auto" lists every model with p + q <= 2 and d = 0.
    normalize : bool
        Scale each gene to a sum of squares of 1. The coefficients do not depend on this.
    runs_filter : float, optional
        Fit only the genes whose runs test has a p-value of at most this.
    alternative : "fewer" or "two-sided"
        Of the runs test.
    step : "auto", "index" or a length of time
        The model's time step. "auto" is the largest that holds every time; a length rounds the
        times to it, and "index" spaces them evenly.
    trajectory : "replicate" or "shared"
        Whether replicates are independent series with the same parameters, or are averaged.
    threads, executor : optional
        Where the fits run. The result is the same.

    Examples
    --------
    >>> hours = np.arange(0, 48, 2)
    >>> waves = [np.sin(2 * np.pi * (hours + shift) / period)
    ...          for period, shift in [(24, 0), (12, 0), (24, 6)]]
    >>> result = fit(TimeCourse(waves, hours, genes=["dawn", "tide", "noon"]))
    >>> result.table["period"].round(1).to_dict()
    {'dawn': 24.0, 'tide': 12.0, 'noon': 24.0}
    >>> list(result.neighbors("dawn", n=1).index)
    ['noon']
    """
    check_one_condition(data)
    check_scale(data)
    orders = candidates(order)
    level = 1 if runs_filter is None else number("runs_filter", runs_filter, 0, 1)
    profiles = lay_out(data, step, one_of("trajectory", trajectory, ("replicate", "shared")))
    runs_p = count_and_test(data, alternative)[2]

    n, eligible, faults = _screen(profiles, orders)
    faults[f"runs test p > {level:g}"] = runs_p > level
    kept, dropped = _leave_out(data.genes, faults)
    if step == "auto" and profiles.pairs <= orders[0].p + orders[0].q:
        raise too_uneven(profiles.grid, "too few")  # the fits would oscillate through the gaps
    values = unit_norm(profiles.values[kept]) if normalize else profiles.values[kept]
    n, eligible = n[kept], eligible[kept]

    # The core takes values of size 1 near 0, where its sums of squares cancel least.
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    centre, scale = (high + low) / 2, (high - low) / 2
    scaled = (values - centre[:, None]) / scale[:, None]
    batch = Fits(scaled, profiles.series_of, profiles.step_of, orders, *np.nonzero(eligible))
    fits = jobs.run(batch, label="Fitting genes", threads=threads, executor=executor)

    loglik = np.full(eligible.shape, -np.inf)
    loglik[eligible] = fits["loglik"]
    loglik -= (n * np.log(scale))[:, None]
    k = np.array([each.parameters for each in orders])
    aicc = -2 * loglik + 2 * k * n[:, None] / np.maximum(n[:, None] - k - 1, 1)
    chosen = aicc.argmin(axis=1)
    best = fits[batch.order_of == chosen[batch.gene_of]]
    (ar, ma, mean), (ar_se, ma_se, mean_se) = (
        _split(best[field], orders, chosen) for field in ("estimates", "errors")
    )
    period, damping = _cycles(ar)
    names = np.array([str(each) for each in orders], object)
    columns = {
        "model": names[chosen],
        "n": n,
        "loglik": loglik[np.arange(len(n)), chosen],
        "aicc": aicc.min(axis=1),
        **_numbered("ar{}", ar),
        **_numbered("ma{}", ma),
        "mean": centre + scale * mean,
        "sigma2": scale**2 * best["variance"],
        **_numbered("ar{}_se", ar_se),
        **_numbered("ma{}_se", ma_se),
        "mean_se": scale * mean_se,
        "period": period * profiles.grid.step,
        "damping": damping,
        "runs_p": runs_p[kept],
        "boundary": best["boundary"] > 0,
        "converged": best["converged"] > 0,
    }
    if orders[0].d:
        del columns["mean"], columns["mean_se"]
    genes = data.genes[kept]
    return Dynamics(
        table=pd.DataFrame(columns, genes),
        aicc=pd.DataFrame(aicc, genes, names),
        dropped=dropped,
        orders=orders,
        ar=frozen(ar),
        ma=frozen(ma),
        profiles=Profiles(frozen(values), profiles.series_of, profiles.step_of, profiles.grid),
        time_unit=data.time_unit,
    )


@dataclass(frozen=True, eq=False)
class Fits:
    """A job fits one order to one gene. Results are core.FIT rows."""

    values: Floats
    series_of: Integers
    step_of: Integers
    orders: tuple[Order, ...]
    gene_of: Integers
    order_of: Integers

    def __len__(self) -> int:
        return len(self.gene_of)

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> NDArray[Any]:
        table = np.empty(len(numbers), core.JOB)
        table["gene"] = self.gene_of[numbers]
        table["order"] = np.array(self.orders)[self.order_of[numbers]]
        values = np.ascontiguousarray(self.values)
        return core.fit_many(values, self.series_of, self.step_of, table, threads, monitor)


def _screen(
    profiles: Profiles, orders: tuple[Order, ...]
) -> tuple[Integers, Mask, dict[str, Mask]]:
    """Each gene's count of terms in the likelihood, the orders that it can bear, and its faults."""
    smallest, present = orders[0], ~np.isnan(profiles.values)
    series = profiles.by_series()
    low = np.array([np.fmin.reduce(each, axis=1) for each in series])
    high = np.array([np.fmax.reduce(each, axis=1) for each in series])
    n = present.sum(axis=1) - smallest.d * (~np.isnan(low)).sum(axis=0)
    seen = np.zeros((profiles.grid.size, len(n)), bool)
    for step, column in zip(profiles.step_of, present.T, strict=True):
        seen[step] |= column

    # AICc needs n > parameters + 1; and p + q coefficients need as many lags, whatever n is.
    enough_values = n[:, None] > [each.parameters + 1 for each in orders]
    enough_times = seen.sum(axis=0)[:, None] > [sum(each) for each in orders]
    what = "differences" if smallest.d else "values"
    faults = {
        "no values": ~present.any(axis=1),
        f"too short: {smallest} needs {smallest.parameters + 2} {what}": ~enough_values[:, 0],
        f"too short: {smallest} needs {sum(smallest) + 1} times": ~enough_times[:, 0],
        "constant": ~(high - low > np.maximum(1e-12 * np.abs(high), 1e-100)).any(axis=0),
    }
    return n, enough_values & enough_times, faults


def _leave_out(genes: pd.Index, faults: dict[str, Mask]) -> tuple[Mask, dict[str, str]]:
    """Which genes have no fault, and the first fault of each of the others."""
    kept = ~np.logical_or.reduce(list(faults.values()))
    reasons = np.select([fault[~kept] for fault in faults.values()], list(faults), "").tolist()
    if not kept.any():
        raise InputError(f"No gene can be fitted. Left out {tally(reasons)}.")
    return kept, dict(zip(genes[~kept], reasons, strict=True))


def _split(
    rows: Floats, orders: tuple[Order, ...], chosen: Integers
) -> tuple[Floats, Floats, Floats]:
    """The AR part, the MA part and the mean, with zeros for the terms that a gene's order lacks."""
    most_p, _, most_q = np.max(orders, axis=0)
    ar, ma, mean = np.zeros((len(rows), most_p)), np.zeros((len(rows), most_q)), np.empty(len(rows))
    for index, (p, _, q) in enumerate(orders):
        genes = np.flatnonzero(chosen == index)
        ar[genes, :p], ma[genes, :q] = rows[genes, :p], rows[genes, p : p + q]
        mean[genes] = rows[genes, p + q]
    return ar, ma, mean


def _numbered(name: str, columns: Floats) -> dict[str, Floats]:
    return {name.format(lag): column for lag, column in enumerate(columns.T, 1)}


def _cycles(ar: Floats) -> tuple[Floats, Floats]:
    """The period in steps and the modulus of the largest complex pole.

    Without one the period is infinite, and the modulus is that of the largest real pole.
    """
    genes, p = ar.shape
    if p > 2:
        companion = np.tile(np.eye(p, k=-1), (genes, 1, 1))
        companion[:, 0] = ar
        poles = np.linalg.eigvals(companion)
        pole = poles[np.arange(genes), (np.abs(poles) + 2 * (poles.imag != 0)).argmax(axis=1)]
    else:
        first, second = np.pad(ar, ((0, 0), (0, 2 - p))).T
        pole = (first + np.copysign(1, first) * np.sqrt(first**2 + 4 * second + 0j)) / 2
    period = np.full(genes, np.inf)
    np.divide(2 * np.pi, np.abs(np.angle(pole)), out=period, where=pole.imag != 0)
    return period, np.abs(pole)
