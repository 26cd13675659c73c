"""What the C core takes and gives: a problem, hypotheses, and a batch of fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

import sigssm._core.mixed as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.errors import one_of
from sigssm.mixed.structures import Structure

METHODS = ("reml", "ml", "mivque0")  # ssm_estimation
DF_METHODS = ("between-within", "satterthwaite", "kenward-roger", "kenward-roger-first-order")
_DF_SPELLINGS = {
    "bw": "between-within",
    "betwithin": "between-within",
    "satterth": "satterthwaite",
    "kr": "kenward-roger",
    "kenwardroger": "kenward-roger",
    "kr1": "kenward-roger-first-order",
    "kr-firstorder": "kenward-roger-first-order",
}
MAX_ITER = 200

CONVERGED, NOT_CONVERGED, SINGULAR, INDEFINITE = range(4)
WITH_ESTIMATES = CONVERGED, NOT_CONVERGED, INDEFINITE
OUTCOMES = (  # ssm_outcome
    "",
    "the search stopped before it converged",
    "the likelihood grows without limit as the covariance becomes singular, so the data are too "
    "few for this structure",
    "the estimated covariance is not positive definite",
    "there are no more values than fixed effects",
    "the fixed effects are all but collinear",
    "the fixed effects fit the values exactly, leaving no variation",
)
FREE, ON_BOUNDARY, NOT_ESTIMABLE = range(3)


def method_name(method: Any, choices: Sequence[str] = METHODS) -> str:
    return one_of("method", method.lower() if isinstance(method, str) else method, choices)


def df_name(df: Any, method: str, choices: Sequence[str] = DF_METHODS) -> str:
    spelled = df.lower().replace("_", "-") if isinstance(df, str) else df
    name = one_of("df", _DF_SPELLINGS.get(str(spelled), spelled), choices)
    return name if method == "reml" else one_of(f"With {method}, df", name, DF_METHODS[:2])


def information_criteria(
    f: Any, parameters: Any, p: Any, values: Any, subjects: Any, method: str
) -> dict[str, Any]:
    """AIC, AICC and BIC, counted as in SAS."""
    d, n = (parameters + p, values) if method == "ml" else (parameters, values - p)
    n = np.maximum(n, d + 2)
    return {"aic": f + 2 * d, "aicc": f + 2 * d * n / (n - d - 1), "bic": f + d * np.log(subjects)}


@dataclass(frozen=True, eq=False)
class Problem:
    """ssm_mixed_problem."""

    columns: int
    first: Integers
    group: Integers
    level: Integers
    time: Floats
    column: Integers
    entry: Floats
    z: Floats
    method: int = 0
    df_method: int = 0
    max_iter: int = MAX_ITER


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """ssm_hypotheses: number i is rows[first[i]:first[i + 1]]."""

    first: Integers
    rows: Floats

    @classmethod
    def of(cls, matrices: Sequence[Floats]) -> "Hypotheses":
        first = np.cumsum([0, *map(len, matrices)]).astype(np.intc)
        return cls(first, np.ascontiguousarray(np.vstack(matrices or [np.zeros(1)])))


@dataclass(frozen=True, eq=False)
class Part:
    """Responses that share a design, and the structures to fit to each."""

    problem: Problem
    responses: Floats
    structures: Sequence[Structure]
    hypotheses: Hypotheses

    def __len__(self) -> int:
        return len(self.responses) * len(self.structures)


@dataclass(frozen=True, eq=False)
class Fits:
    """A job for each structure of each response. Its row is core.SUMMARY, then (F, df) pairs."""

    parts: tuple[Part, ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def run(self, numbers: Integers, threads: int, monitor: jobs.Monitor) -> Floats:
        starts = np.cumsum([0, *map(len, self.parts)])
        owners = np.searchsorted(starts, numbers, "right") - 1
        tests = len(self.parts[0].hypotheses.first) - 1
        rows = np.empty((len(numbers), len(core.SUMMARY) + 2 * tests))
        for owner in np.unique(owners):
            part, own = self.parts[owner], np.flatnonzero(owners == owner)
            summaries, results = core.fit_many(
                part.problem,
                part.responses,
                np.concatenate([structure.packed for structure in part.structures]),
                part.hypotheses,
                (numbers[own] - starts[owner]).astype(np.int64),
                threads,
                monitor,
            )
            rows[own] = np.hstack(
                [structured_to_unstructured(summaries), results.reshape(len(own), -1)]
            )
        return rows


def unpack(rows: Floats) -> dict[str, Any]:
    """The rows of a batch of fits by name: core.SUMMARY's fields, `F` and `df`."""
    named = {name: rows[..., number] for number, name in enumerate(core.SUMMARY.names)}
    return named | {"F": rows[..., len(named) :: 2], "df": rows[..., len(named) + 1 :: 2]}
