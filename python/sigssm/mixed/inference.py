"""t and F tests of a fit's fixed effects, under one rule for the degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import sigssm._core.mixed as core
from sigssm.arrays import Floats
from sigssm.mixed.batch import DF_METHODS, Hypotheses
from sigssm.mixed.design import Design

NOT_ESTIMABLE = "not estimable"


@dataclass(frozen=True, eq=False)
class Tester:
    """ssm_estimates, and the (between, within) df that stand in for the core's when asked."""

    df: str
    design: Design
    beta: Floats
    C: Floats
    W: Floats
    P: Floats
    adjusted: Floats
    strata: tuple[int, int]

    def f_tests(self, matrices: Sequence[Floats], within: Any) -> pd.DataFrame:
        """The test that each matrix times beta is zero. One with no rows is not estimable."""
        arrays = self.beta, self.C, self.W, self.P, self.adjusted
        hypotheses = Hypotheses.of([self.design.centred(matrix) for matrix in matrices])
        F, df = core.run_tests(DF_METHODS.index(self.df), *arrays, hypotheses).T
        rank = np.array([len(matrix) for matrix in matrices], int)
        if self.df == "between-within":
            df = np.where(rank > 0, np.where(within, self.strata[1], self.strata[0]), np.nan)
        table = {"num_df": rank, "den_df": df, "F": F, "p": special.fdtrc(rank, df, F)}
        return _explained(table, rank > 0)

    def t_tests(self, rows: Floats, within: Any, estimable: Any = True) -> pd.DataFrame:
        """Each row times beta, with its test and its 95% limits."""
        estimable = np.broadcast_to(estimable, len(rows))
        pairs = zip(rows[:, None], estimable, strict=True)
        tests = self.f_tests([row if good else row[:0] for row, good in pairs], within)
        rows = self.design.centred(rows)
        estimate, df = np.where(estimable, rows @ self.beta, np.nan), tests["den_df"].to_numpy()
        variance = np.einsum("ij,ij->i", rows @ self.adjusted, rows)
        se = np.sqrt(np.where(estimable & (variance > 0), variance, np.nan))
        margin = se * special.stdtrit(df, 0.975)
        table = {"estimate": estimate, "se": se, "df": df, "t": estimate / se, "p": tests["p"]}
        return _explained(
            table | {"lower": estimate - margin, "upper": estimate + margin}, estimable
        )

    def dunnett(self, rows: Floats, tests: pd.DataFrame) -> Floats:
        """The p-values of `t_tests(rows)`, adjusted for looking at all of them.

        Hsu (1992): the rows' correlation is approximated by one factor, which is exact for
        independent means against a control, and leaves a double integral.
        """
        p = tests["p"].to_numpy().copy()
        tested = ~np.isnan(p)
        rows, own = self.design.centred(rows[tested]), p[tested]
        if len(rows) < 2:
            return p
        covariance = rows @ self.adjusted @ rows.T
        loadings = _one_factor(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)))
        pairs = zip(tests["t"][tested].abs(), tests["df"][tested], strict=True)
        family = [_largest_t_tail(t, df, loadings) for t, df in pairs]
        # Far in the tail the quadrature is coarse, and Bonferroni's bound takes over.
        p[tested] = np.where(own > 1e-8, family, 1).clip(own, np.minimum(len(own) * own, 1))
        return p


def _explained(columns: dict[str, Any], estimable: Any) -> pd.DataFrame:
    """A table with a column `note` if some row has no p-value."""
    if (failed := np.isnan(columns["p"])).any():
        reason = np.where(estimable, "no positive variance or df", NOT_ESTIMABLE)
        columns["note"] = np.where(failed, reason, "")
    return pd.DataFrame(columns)


def _one_factor(correlation: Floats) -> Floats:
    """Loadings whose products best match the correlations, by coordinate descent."""
    loadings = np.full(len(correlation), 0.7)
    for _ in range(50):
        for i, row in enumerate(correlation):
            loadings[i] = 0
            loadings[i] = np.clip(row @ loadings / max(loadings @ loadings, 1e-12), -0.99, 0.99)
    return loadings


def _largest_t_tail(t: float, df: float, loadings: Floats) -> float:
    """P(max |T_i| > t), for T_i = (loading_i z + own noise) / s, by trapezoids in z and in s."""
    z, logits = np.linspace(-8, 8, 129), np.linspace(-26, 12, 77)
    share = special.expit(logits)
    limit = t * np.sqrt(special.gammaincinv(df / 2, share) * 2 / df)[:, None]
    inside = np.ones((len(logits), len(z)))
    for loading in loadings:
        own = np.sqrt(1 - loading**2)
        inside *= special.ndtr((limit - loading * z) / own) - special.ndtr(
            (-limit - loading * z) / own
        )
    weights = np.outer(share * (1 - share), np.exp(-(z**2) / 2))
    return float((weights * (1 - inside)).sum() / weights.sum())
