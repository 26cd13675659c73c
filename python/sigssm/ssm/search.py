"""Choosing k and g: which of a batch's jobs to run, and what their results say."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError
from sigssm.ssm.batch import FOLDS, Candidate, Fits
from sigssm.ssm.layout import Problem
from sigssm.ssm.model import Model, in_reported_basis
from sigssm.ssm.storage import restart_table


@dataclass(eq=False)
class Search:
    """Runs each job when it is first needed, and remembers its result."""

    problem: Problem
    fits: Fits
    compared: tuple[Candidate, ...]  # by held-out cells; BIC decides on the g of the others
    threads: int | None
    executor: Executor | None
    results: dict[int, Any] = field(default_factory=dict)

    def survey(self, criterion: str) -> None:
        """Run what a table of all the candidates needs beyond the choice itself."""
        first = [self.fits.restarts(candidate)[:1] for candidate in self.fits.candidates]
        folds = [self.fits.folds(candidate) for candidate in self.compared if criterion == "cv"]
        self._run("Comparing models", first + folds)

    def best(self, criterion: str) -> Model:
        contenders, notes = list(self.fits.candidates), []
        if criterion == "cv" and len(self.compared) > 1:
            chosen = self._by_held_out_cells()
            others = [c for c in contenders if c.k == chosen.k and c not in self.compared]
            contenders = [*others, chosen]
            gain = self._results(self.fits.folds(chosen))["baseline"] - self._errors(chosen)
            if not gain.mean() > 2 * _standard_error(gain):
                notes.append(
                    "No k predicts held-out cells clearly better than the genes' means (k = 0): "
                    "the modules may be noise."
                )
        if len(contenders) > 1 or self.fits.options.restarts > 1:
            self._run("Restarts", map(self.fits.restarts, contenders))
        winner = min(contenders, key=self.bic) if len(contenders) > 1 else contenders[0]
        if self.fits.candidates[0].k < winner.k == self.fits.candidates[-1].k:
            limit = " that the data allows" if winner.k == self.problem.largest_k else " tried"
            notes.append(
                f"The best k, {winner.k}, is the largest{limit}; there may be more modules."
            )
        return self.model(winner, notes)

    def model(self, candidate: Candidate, notes: Iterable[str] = ()) -> Model:
        """The best of the candidate's restarts so far."""
        problem, number = self.problem, self._best_restart(candidate)
        result, arrays = self.fits.in_full(number, self.threads)
        self.results[number] = result
        if not np.isfinite(result["objective"]):
            raise InputError(
                f"No restart with k = {candidate.k} gave a finite fit. Try a smaller k."
            )
        model = Model(
            genes=problem.genes,
            H=arrays["H"][problem.rows],
            r=arrays["r"][problem.rows],
            mean=arrays["mean"][problem.rows],
            F=arrays["F"],
            initial_mean=arrays["mu"],
            initial_cov=np.eye(candidate.k),
            grid=problem.grid,
            g=candidate.g,
            options=self.fits.options,
            dropped=problem.dropped,
            notes=tuple(notes),
            loglik=float(result["loglik"]),
            bic=self.bic(candidate),
            converged=bool(result["converged"]),
            monotone=bool(result["monotone"]),
            history=arrays["history"][: int(result["iterations"])],
            restart_table=restart_table(self._results(self._finished(candidate))),
            observed=problem.observed.astype(float),
            batches=problem.batches,
            state_scatter=arrays["scatter"] / problem.samples,
        )
        return in_reported_basis(model)

    def bic(self, candidate: Candidate) -> float:
        (k, g), genes = candidate, len(self.problem.genes)
        parameters = genes * (k + 1) + k * k - k * (k - 1) // 2 - (g is not None)
        parameters += k * (self.fits.options.initial == "fit")
        loglik = float(self.results[self._best_restart(candidate)]["loglik"])
        return -2 * loglik + parameters * math.log(self.problem.samples)

    def baseline(self) -> float | None:
        folds = self.fits.folds(self.compared[0])
        if folds[0] not in self.results:
            return None
        return float(np.nanmean(self._results(folds)["baseline"]))

    def table(self, chosen: Candidate) -> pd.DataFrame:
        rows = []
        for candidate in self.fits.candidates:
            row: dict[str, Any] = {
                "k": candidate.k,
                "g": "free" if candidate.g is None else candidate.g,
            }
            if self.baseline() is not None:
                same_k = next(other for other in self.compared if other.k == candidate.k)
                errors = self._errors(candidate if candidate in self.compared else same_k)
                row |= {"cv_error": errors.mean(), "cv_se": _standard_error(errors)}
            best = self.results[self._best_restart(candidate)]
            row |= {
                "loglik": best["loglik"],
                "objective": best["objective"],
                "bic": self.bic(candidate),
                "converged": bool(best["converged"]),
                "restarts": len(self._finished(candidate)),
                "chosen": candidate == chosen,
            }
            rows.append(row)
        return pd.DataFrame(rows)

    def _by_held_out_cells(self) -> Candidate:
        self._run("Comparing models", map(self.fits.folds, self.compared))
        error = {candidate: self._errors(candidate).mean() for candidate in self.compared}
        least = min(error, key=error.__getitem__)
        bound = error[least] + _standard_error(self._errors(least))
        close = [candidate for candidate in error if not error[candidate] > bound]
        return min(close, key=lambda candidate: (candidate.k, error[candidate]))

    def _errors(self, candidate: Candidate) -> Floats:
        results = self._results(self.fits.folds(candidate))
        if np.isnan(results["baseline"]).any():
            raise InputError(
                "There are too few values to hold some out. Give k, or choose it by BIC."
            )
        return np.where(np.isfinite(results["objective"]), results["error"], np.inf)

    def _finished(self, candidate: Candidate) -> list[int]:
        return [
            number for number in self.fits.restarts(candidate).tolist() if number in self.results
        ]

    def _best_restart(self, candidate: Candidate) -> int:
        first = int(self.fits.restarts(candidate)[0])
        return max(
            self._finished(candidate), key=lambda n: self.results[n]["objective"], default=first
        )

    def _results(self, numbers: Iterable[int]) -> NDArray[Any]:
        return np.array([self.results[number] for number in numbers])

    def _run(self, label: str, groups: Iterable[Integers]) -> None:
        # The largest k goes first, so that no long job is left for the end.
        numbers = np.setdiff1d(np.concatenate(list(groups)), np.fromiter(self.results, int))[::-1]
        results = jobs.run(
            self.fits, numbers, label=label, threads=self.threads, executor=self.executor
        )
        self.results.update(zip(numbers.tolist(), results, strict=True))


def _standard_error(by_fold: Floats) -> float:
    return float(by_fold.std(ddof=1)) / math.sqrt(FOLDS) if np.isfinite(by_fold).all() else math.inf
