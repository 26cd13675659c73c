"""The power of a planned study, against its numbers of time points and of subjects."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from sigssm.arrays import Floats
from sigssm.errors import InputError, number, one_of, whole_number
from sigssm.mixed.formula import Variable
from sigssm.mixed.genes import EFFECTS
from sigssm.mixed.result import Fit
from sigssm.mixed.structures import Structure, standard_name
from sigssm.mixed.study import MOST_VISITS, Study

_ASSUMABLE = ("IND", "VC", "CS", "CSH", "AR(1)", "ARH(1)", "SP(POW)")


def power(
    means: Fit | ArrayLike,
    *,
    times: int | Iterable[int] | None = None,
    subjects: int | Iterable[int] | None = None,
    effect: str = "condition",
    spacing: str = "first",
    alpha: float = 0.05,
    factor: str | None = None,
    covariance: str | ArrayLike = "CS",
    variance: ArrayLike = 1,
    rho: float = 0,
    grid: ArrayLike | None = None,
) -> pd.DataFrame:
    """The chance that the F test of an effect rejects, in a complete condition x time design.

    Parameters
    ----------
    means : a Fit, a mean for each condition, or conditions x times of them
        A pilot fit gives its fitted means by `factor` and time, and its covariance.
    times, subjects : the numbers of time points, and of subjects in each condition, to try
        By default every number of times, and the pilot's number of subjects.
    effect : "condition", "time" or "interaction"
    spacing : "first" or "spread"
        Whether fewer time points are a shorter series, or a sparser one over the same span.
    factor : str
        The pilot's conditions; by default its first factor that is constant within subjects.
    covariance, variance, rho : assumed values, when there is no pilot
        IND, CS, CSH, AR(1), ARH(1) or SP(POW), with one variance or one for each time; or a matrix.
    grid : the times that the assumed values are for; by default 1, 2, ... max(times)

    Returns
    -------
    A row for each number of times and of subjects, with between-within degrees of freedom.

    Examples
    --------
    >>> power([0, 0.5, 1], times=[2, 8, 48], subjects=15, rho=0.3)["power"].round(4).tolist()
    [0.8434, 0.9744, 0.9919]
    """
    one_of("effect", effect, EFFECTS)
    spread = one_of("spacing", spacing, ("first", "spread")) == "spread"
    alpha = number("alpha", alpha, 1e-12, 0.5)
    least = 1 if effect == "condition" else 2
    counts = None if times is None else _counts("times", times, least, MOST_VISITS)
    if isinstance(means, Fit):
        cell_means, matrices, usual = _from_pilot(means, factor)
        subjects = usual if subjects is None else subjects
        unstructured = means.structure.kind == "UN"
    else:
        longest = max(counts or [1]) if grid is None else np.size(grid)
        cell_means, matrices = _assumed(means, covariance, variance, rho, grid, longest)
        unstructured = not isinstance(covariance, str)
    conditions, levels = cell_means.shape
    if conditions < 2 and effect != "time":
        raise InputError(f"The {effect} effect needs two conditions or more.")
    sizes, rows = _counts("subjects", subjects, 2, 10**7), []
    for count in _counts("times", counts or range(least, levels + 1), least, levels):
        kept = np.linspace(0, levels - 1 if spread else count - 1, count).round().astype(int)
        rank, each = _noncentrality(effect, cell_means[:, kept], matrices[:, kept][:, :, kept])
        within = 1 if effect == "condition" or unstructured else count - 1
        rows += [
            (count, size, rank, conditions * (size - 1) * within, size * each) for size in sizes
        ]
    table = pd.DataFrame(rows, columns=["times", "subjects", "num_df", "den_df", "noncentrality"])
    df, noncentrality = (table["num_df"], table["den_df"]), table["noncentrality"]
    missed = special.ncfdtr(*df, noncentrality.clip(upper=1e6), special.fdtri(*df, 1 - alpha))
    return table.assign(power=1 - missed.fillna(0))  # NaN is an underflow


def _counts(name: str, values: Any, least: int, most: int) -> list[int]:
    return [
        whole_number(name, n, least, most) for n in (values if np.iterable(values) else [values])
    ]


def _noncentrality(effect: str, means: Floats, matrices: Floats) -> tuple[int, float]:
    """The test's rank, and (L beta)'(L C L')^-1 (L beta) with one subject in each condition."""
    conditions, times = means.shape
    over_time = np.ones((1, times)) if effect == "condition" else np.diff(np.eye(times), axis=0)
    values, spreads = means @ over_time.T, over_time @ matrices @ over_time.T
    if effect == "time":
        total = values.sum(axis=0)
        return len(total), float(total @ np.linalg.solve(spreads.sum(axis=0), total))
    # The weighted sum of squares of the conditions about their common mean.
    weights = np.linalg.inv(spreads)
    values = values - np.linalg.solve(weights.sum(axis=0), np.einsum("cjk,ck->j", weights, values))
    return (conditions - 1) * len(over_time), float(np.einsum("cj,cjk,ck", values, weights, values))


def _assumed(
    means: ArrayLike,
    covariance: str | ArrayLike,
    variance: ArrayLike,
    rho: float,
    grid: Any,
    longest: int,
) -> tuple[Floats, Floats]:
    try:
        table, variances = np.asarray(means, float), np.asarray(variance, float)
        table = table[:, None] if table.ndim == 1 else table
        given = 1 if isinstance(covariance, str) else len(np.atleast_2d(covariance))
        levels = max(longest, table.shape[-1], variances.size, given)
        table = np.broadcast_to(table, (len(table), levels))
        variances = np.broadcast_to(variances, levels)
        times = (
            np.arange(levels, dtype=float)
            if grid is None
            else np.array(grid, float).reshape(levels)
        )
        V = None if isinstance(covariance, str) else np.reshape(covariance, (levels, levels))
    except (TypeError, ValueError, IndexError):
        raise InputError(
            "means must be a number for each condition, or conditions x times. means, variance, "
            "covariance and grid must agree on the number of times, which is at least max(times)."
        ) from None
    if not (np.isfinite(table).all() and (variances > 0).all() and (np.diff(times) > 0).all()):
        raise InputError("means must be finite, variance positive and grid increasing.")
    if V is None:
        name = one_of("An assumed covariance", standard_name(covariance), _ASSUMABLE)
        rho = number("rho", rho, 0 if name == "SP(POW)" else -1, 1)
        name = name.replace("H", "")  # the variances are applied below
        theta = np.array([1 - rho if name == "CS" else 1, rho])
        V = Structure(name, times).matrix(theta, np.arange(levels), np.empty((levels, 0)))
        V *= np.sqrt(np.outer(variances, variances))
    if not (np.allclose(V, V.T) and np.linalg.eigvalsh(V)[0] > 1e-12 * V.max()):
        raise InputError(f"The assumed covariance is not positive definite over {levels} times.")
    return table, np.broadcast_to(V, (len(table), levels, levels))


def between_factors(study: Study) -> list[Variable]:
    """The model's factors that are constant within every subject."""
    return [each for each in study.design.factors if not study.varies_within(each.values)]


def _from_pilot(fit: Fit, factor: str | None) -> tuple[Floats, Floats, int]:
    study = fit.study
    names = [each.name for each in between_factors(study)[:1]] if factor is None else [factor]
    chosen: Any = next((each.values for each in study.design.factors_named(names)), None)
    codes = np.zeros(len(study.y), int) if chosen is None else chosen.codes
    if study.time_name is None or (chosen is not None and study.varies_within(chosen)):
        raise InputError(
            "Power needs a pilot with times, and a factor that is constant within subjects."
        )
    # Terms without the factor or time are left out, lest their imbalance count as an effect.
    counted = [
        any(each.values is chosen or study.time_name in each.columns for each in term)
        for term in study.design.terms
    ]
    beta = fit.estimates.beta * np.take(counted, study.design.column_terms)
    fitted = pd.Series(study.design.matrix @ beta)
    means = fitted.groupby([codes, study.level]).mean().unstack().to_numpy()
    groups = study.groups.levels if fit.structure.groups > 1 else [None]
    by_group = np.array([fit.covariance_matrix(group) for group in groups])
    if np.isnan(means).any() or np.isnan(by_group).any():
        raise InputError("Power needs a pilot that has every condition at every time.")
    # A condition's covariance is the mean of its subjects'.
    own = study.subject_groups * (len(groups) > 1)
    conditions = codes[study.first[:-1]]
    matrices = np.array(
        [by_group[own[conditions == each]].mean(axis=0) for each in range(len(means))]
    )
    return means, matrices, max(round(len(conditions) / len(means)), 2)
