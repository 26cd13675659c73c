"""Univariate repeated-measures ANOVA, beside the CS model that generalises it."""

import numpy as np
import pandas as pd
from scipy import special

from sigssm.mixed.columns import Factor
from sigssm.mixed.fitting import fit_study
from sigssm.mixed.study import Study


def split_plot(study: Study) -> pd.DataFrame | None:
    """The F tests by mean squares and by CS, which agree; None unless the data are balanced."""
    between, within = study.strata
    if not _is_balanced(study) or min(between, within) < 1:
        return None
    plain, symmetric = (
        fit_study(study, study.structure(name, grouped=False), "reml", "between-within")
        for name in ("IND", "CS")
    )
    errors = plain.estimates.errors().reshape(len(study.subjects.levels), -1)
    of_subjects = errors.shape[1] * (errors.mean(axis=1) ** 2).sum()
    of_visits = (errors**2).sum() - of_subjects
    table = symmetric.anova()[["num_df", "den_df", "F"]].rename(columns={"F": "F_CS"})
    table["mean_square"] = plain.anova()["F"] * plain.covariance_estimates["Residual"]
    table["error"] = np.where(study.within_effects, of_visits / within, of_subjects / between)
    F = table["mean_square"] / table["error"]
    table = table.assign(F=F, p=special.fdtrc(table["num_df"], table["den_df"], F))
    return table[["num_df", "den_df", "mean_square", "error", "F", "p", "F_CS"]]


def _is_balanced(study: Study) -> bool:
    """Whether the subjects have the same visits, and factors that vary within them vary alike."""
    visits = np.diff(study.first)
    if study.random or np.ptp(study.root_weights) or np.ptp(visits):
        return False
    varying = [
        v.values for term in study.design.terms for v in term if study.varies_within(v.values)
    ]
    return all(
        isinstance(values, Factor)
        and not np.ptp(values.codes.reshape(len(visits), -1), axis=0).any()
        for values in varying
    )
