"""What a fit says subject by subject: residuals, correlation by lag and random effects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from sigssm.arrays import Floats, Integers
from sigssm.mixed.structures import Structure
from sigssm.mixed.study import Study

MOST_LAGS = 60


class Estimates(NamedTuple):
    study: Study
    structure: Structure
    theta: Floats  # groups x parameters
    beta: Floats
    C: Floats

    def patterns(self) -> Iterator[tuple[int, Integers, Floats]]:
        """For the subjects that share a covariance: their group, subjects x visits rows, and V."""
        study, alike = self.study, dict[tuple[int, bytes, bytes], list[Integers]]()
        for start, end, group in zip(
            study.first, study.first[1:], study.subject_groups, strict=False
        ):
            own = int(group) if self.structure.groups > 1 else 0
            key = own, study.level[start:end].tobytes(), study.z[start:end].tobytes()
            alike.setdefault(key, []).append(np.arange(start, end))
        for (own, *_), rows in alike.items():
            V = self.structure.matrix(self.theta[own], study.level[rows[0]], study.z[rows[0]])
            yield own, np.array(rows), V

    def errors(self) -> Floats:
        """Weighted residuals from the fixed effects."""
        return self.study.y - self.study.root_weights * (self.study.design.matrix @ self.beta)

    def weighted_design(self, rows: Integers) -> Floats:
        """Subjects x visits x p."""
        X = self.study.design.matrix[rows.ravel()].toarray().reshape(*rows.shape, -1)
        return X * self.study.root_weights[rows][..., None]


def residuals(estimates: Estimates) -> pd.DataFrame:
    study, errors = estimates.study, estimates.errors()
    whitened = np.empty_like(errors)
    for _, rows, V in estimates.patterns():
        whitened[rows] = linalg.solve_triangular(
            np.linalg.cholesky(V), errors[rows].T, lower=True
        ).T
    residual = errors / study.root_weights
    table = {
        "subject": study.subjects.labels,
        "time": study.times[study.level],
        "observed": study.observed,
        "fitted": study.observed - residual,
        "residual": residual,
        "whitened": whitened,
    }
    return pd.DataFrame(table, study.frame.index[study.rows]).iloc[np.argsort(study.rows)]


def correlation_by_lag(estimates: Estimates) -> pd.DataFrame:
    study, errors, parts = estimates.study, estimates.errors(), []
    for group, rows, V in estimates.patterns():
        X, scale = estimates.weighted_design(rows), V.diagonal() ** -0.5
        # Fitting the mean takes X C X' from the residuals' covariance.
        expected = len(rows) * V - np.tensordot(X @ estimates.C, X, ((0, 2), (0, 2)))
        late, early = np.tril_indices(len(V), -1)
        times = study.times[study.level[rows[0]]]
        part = {"group": group, "lag": times[late] - times[early], "pairs": len(rows)}
        for name, sums in {"observed": errors[rows].T @ errors[rows], "fitted": expected}.items():
            sums = sums * np.outer(scale, scale)
            part |= {
                name: sums[late, early],
                f"{name}_squares": (sums[late, late] + sums[early, early]) / 2,
            }
        parts.append(pd.DataFrame(part))
    pairs = pd.concat(parts)
    lags = (pairs["lag"] / (np.ptp(study.times) or 1)).round(9)
    bins = lags if lags.nunique() <= MOST_LAGS else (lags * (MOST_LAGS // 2)).round()
    pairs["lag"] *= pairs["pairs"]
    sums = pairs.groupby(["group", bins.to_numpy()]).sum()
    table = pd.DataFrame({"lag": sums["lag"] / sums["pairs"], "pairs": sums["pairs"]})
    for name in ("observed", "fitted"):
        table[name] = sums[name] / sums[f"{name}_squares"]
    if estimates.structure.groups > 1:
        table.insert(0, "group", [study.groups.levels[group] for group, _ in table.index])
    return table.dropna().reset_index(drop=True)


def random_effects(estimates: Estimates) -> pd.DataFrame:
    study, errors = estimates.study, estimates.errors()
    effects, variances = np.empty((2, len(study.subjects.levels), study.z.shape[1]))
    for group, rows, V in estimates.patterns():
        D, Z = estimates.structure.random_matrix(estimates.theta[group]), study.z[rows[0]]
        K = np.linalg.solve(V, Z @ D).T
        KX, subjects = K @ estimates.weighted_design(rows), study.subjects.codes[rows[:, 0]]
        effects[subjects] = errors[rows] @ K.T
        variances[subjects] = (D - K @ Z @ D).diagonal() + (KX @ estimates.C * KX).sum(axis=2)
    index = pd.MultiIndex.from_product(
        [study.subjects.levels, study.random_names], names=["subject", "term"]
    )
    return pd.DataFrame(
        {"estimate": effects.ravel(), "se": variances.clip(0).ravel() ** 0.5}, index
    )
