"""Fitting one model to one table."""

import warnings
from collections.abc import Sequence

from sigssm.data.tables import TableSource
from sigssm.errors import ConvergenceWarning, InputError, one_of, whole_number
from sigssm.mixed import batch
from sigssm.mixed.result import Fit
from sigssm.mixed.structures import Structure, standard_name
from sigssm.mixed.study import Study


def fit(
    frame: TableSource,
    formula: str,
    *,
    subject: str | Sequence[str],
    time: str | None = None,
    covariance: str | None = None,
    group: str | None = None,
    random: str | None = None,
    random_covariance: str = "UN",
    weights: str | None = None,
    method: str = "reml",
    df: str = "satterthwaite",
    max_iter: int = batch.MAX_ITER,
) -> Fit:
    """Fit y = X beta + Z b + e, where one subject's errors e are correlated over time.

    Parameters
    ----------
    frame : DataFrame or file
        A row a measurement. Rows without a response are skipped.
    formula : str
        Such as "y ~ treatment * C(time)". Put odd column names between backticks.
    subject : column, or a list of columns
        What tells one series of measurements from another.
    time : column
        Numbers, or labels such as "day 7". IND, VC and CS can do without.
    covariance : IND, VC, CS, CSH, AR(1), ARH(1), SP(POW), SP(EXP), TOEP, TOEPH, ANTE(1) or UN
        Of the errors. By default AR(1), or SP(POW) if the times are uneven; CS without `time`; and
        IND with random terms.
    group : column, optional
        Each level gets its own copy of every covariance parameter.
    random : str, optional
        Each subject's own terms: "1" for an intercept, "1 + time" for a line.
    random_covariance : "UN" or "VC"
        Whether the random terms may be correlated. With covariance="VC" they are not.
    weights : column, optional
        A value's error variance is divided by its weight.
    method : "reml", "ml" or "mivque0"
    df : "satterthwaite", "kenward-roger", "kenward-roger-first-order" or "between-within"
        The default for the fit's tests.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"mouse": list("aaabbbcccddd"), "day": [0, 2, 7] * 4,
    ...                       "y": [1.0, 1.9, 3.1, 0.2, 1.4, 2.0, 1.5, 2.2, 3.9, 0.8, 1.1, 2.8]})
    >>> result = fit(frame, "y ~ C(day)", subject="mouse", time="day", covariance="CS")
    >>> result.anova()[["num_df", "den_df", "F"]].round(1)  # doctest: +NORMALIZE_WHITESPACE
            num_df  den_df     F
    effect
    C(day)       2     6.0  55.2
    """
    method = batch.method_name(method)
    df = batch.df_name(df, method)
    study = Study(frame, formula, subject, time, group, random, weights)
    name = study.usual_structure if covariance is None else standard_name(covariance)
    structure = study.structure(name, diagonal=is_diagonal(random_covariance))
    return fit_study(study, structure, method, df, whole_number("max_iter", max_iter, 1))


def is_diagonal(random_covariance: str) -> bool:
    return one_of("random_covariance", str(random_covariance).upper(), ("UN", "VC")) == "VC"


def fit_study(
    study: Study, structure: Structure, method: str, df: str, max_iter: int = batch.MAX_ITER
) -> Fit:
    solution = study.solve(structure, method, max_iter)
    outcome = int(solution["outcome"])
    if outcome not in batch.WITH_ESTIMATES:
        raise InputError(f"{structure.name} cannot be fitted: {batch.OUTCOMES[outcome]}.")
    if outcome != batch.CONVERGED:
        warnings.warn(f"{structure.name}: {batch.OUTCOMES[outcome]}.", ConvergenceWarning, 3)
    return Fit(study, structure, method, df, solution)
