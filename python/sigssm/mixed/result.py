"""A fitted mixed model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

import sigssm._core.mixed as core
from sigssm import jobs
from sigssm.arrays import Floats
from sigssm.errors import InputError, some_of
from sigssm.mixed import batch, diagnostics, means
from sigssm.mixed.columns import position
from sigssm.mixed.design import term_name
from sigssm.mixed.inference import Tester
from sigssm.mixed.structures import Structure
from sigssm.mixed.study import MOST_VISITS, Study

Effect = str | Sequence[str]
_STATES = ("", "on its boundary", "not estimable")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The estimates of a mixed model, and its tests. `print(fit.summary())` shows them all.

    Tables are computed when first asked for. Every test takes `df=`, in place of the fit's own.
    """

    study: Study
    structure: Structure
    method: str
    df: str
    _solution: Mapping[str, Any]
    _testers: dict[str, Tester] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Such as "AR(1) by treatment"."""
        return self.structure.name + f" by {self.study.group_name}" * (self.structure.groups > 1)

    @property
    def outcome(self) -> int:
        """How the search ended: a position in batch.OUTCOMES."""
        return int(self._solution["outcome"])

    @property
    def converged(self) -> bool:
        return self.outcome == batch.CONVERGED

    @property
    def iterations(self) -> int:
        """Summed over the starts."""
        return int(self._solution["iterations"])

    @property
    def n_obs(self) -> int:
        return len(self.study.y)

    @property
    def n_subjects(self) -> int:
        """Including those whose responses are all missing, as in SAS."""
        return self.study.all_subjects

    @property
    def minus2loglik(self) -> float:
        return self._solution["f"] + self.study.weight_term

    @property
    def aic(self) -> float:
        return self._criterion("aic")

    @property
    def aicc(self) -> float:
        return self._criterion("aicc")

    @property
    def bic(self) -> float:
        return self._criterion("bic")

    def _criterion(self, name: str) -> float:
        counts = self._solution["free"], self.study.design.p, self.n_obs, self.n_subjects
        return float(batch.information_criteria(self.minus2loglik, *counts, self.method)[name])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Whatever a reader of the results should know."""
        notes = self.study.notes + self.study.structure_notes(self.structure)
        if not self.converged:
            notes.append(f"Not to be relied on: {batch.OUTCOMES[self.outcome]}.")
        table = self._parameter_values
        names = table.index.map(
            lambda key: " in ".join(map(str, key[::-1])) if isinstance(key, tuple) else key
        )
        for state in filter(None, table["note"].unique()):
            notes.append(f"{state.capitalize()}: {some_of(names[table['note'] == state])}.")
        return tuple(notes)

    @property
    def _theta(self) -> Floats:
        return self._solution["theta"].reshape(self.structure.groups, -1)

    def _in_sas_order(self, values: Any) -> Any:
        places = [place for place, _ in self.structure.parameters.values()]
        return values.reshape(self.structure.groups, -1)[:, places].ravel()

    @property
    def _is_variance(self) -> Any:
        return np.tile(
            [each for _, each in self.structure.parameters.values()], self.structure.groups
        )

    @cached_property
    def _parameter_values(self) -> pd.DataFrame:
        index = pd.Index(self.structure.parameters, name="parameter")
        if self.structure.groups > 1:
            levels = [self.study.groups.levels, index]
            index = pd.MultiIndex.from_product(levels, names=["group", "parameter"])
        state = self._in_sas_order(self._solution["state"])
        values = self._in_sas_order(
            np.array([self.structure.reported(own)[0] for own in self._theta])
        )
        estimate = np.where(state == batch.NOT_ESTIMABLE, np.nan, values)
        note = np.where(
            self._is_variance & (estimate < 0), "a negative variance", np.take(_STATES, state)
        )
        return pd.DataFrame({"estimate": estimate, "note": note}, index)

    @property
    def covariance_estimates(self) -> pd.Series:
        """The estimates of `covariance_parameters` alone, which cost nothing more."""
        return self._parameter_values["estimate"].copy()

    @cached_property
    def covariance_parameters(self) -> pd.DataFrame:
        """Under SAS's names, with standard errors and 95% limits; `note` says why one has none."""
        table = self._parameter_values.copy()
        if self.outcome == batch.INDEFINITE:
            return table
        J = linalg.block_diag(*(self.structure.reported(own)[1] for own in self._theta))
        variances = (J @ self._tester("satterthwaite").W * J).sum(axis=1)
        se = self._in_sas_order(np.sqrt(variances.clip(0)))
        se, estimate = np.where(table["note"] == "", se, np.nan), table["estimate"].to_numpy()
        table.insert(1, "se", se)
        with np.errstate(all="ignore"):
            df = 2 * (estimate / se) ** 2
            for place, (name, tail) in enumerate({"lower": 0.025, "upper": 0.975}.items(), 2):
                scaled = df * estimate / special.chdtri(df, tail)
                plain = estimate + se * special.ndtri(tail)
                table.insert(place, name, np.where(self._is_variance, scaled, plain))
        return table

    def covariance_matrix(self, group: Any = None) -> pd.DataFrame:
        """The covariance between times of a subject of weight 1, random terms included."""
        study, structure = self.study, self.structure
        if structure.groups > 1 and group is None:
            raise InputError(f"Name a group: {some_of(study.groups.levels, 12)}.")
        own = position(study.groups.levels, group) if structure.groups > 1 else 0
        z = pd.DataFrame(study.z / study.root_weights[:, None]).groupby(study.level)
        if len(study.times) > MOST_VISITS or (structure.random and (z.std() > 1e-9).any(axis=None)):
            raise InputError("The subjects do not share one covariance matrix.")
        levels = np.unique(study.level)
        V = structure.matrix(self._theta[own], levels, z.first().to_numpy())
        labels = pd.Index([study.time_levels[level] for level in levels], name=study.time_name)
        # An entry is unknown if it moves with a parameter that the data do not fix.
        if structure.kind == "UN" or structure.kind.startswith("TOEP"):
            held = self._solution["state"].reshape(self._theta.shape)[own] == batch.NOT_ESTIMABLE
            held[len(held) - len(structure.random_entries) :] = False
            moved = structure.matrix(np.where(held, np.nan, 1), levels, z.first().to_numpy())
            V[np.isnan(moved)] = np.nan
        return pd.DataFrame(V, labels, labels)

    @cached_property
    def null_test(self) -> pd.Series:
        """The likelihood-ratio test against independent errors of one variance."""
        plain = self.study.solve(Structure("IND", self.study.times), self.method)
        independent = plain["f"] + self.study.weight_term
        chi2, df = max(independent - self.minus2loglik, 0), self._solution["estimable"] - 1
        p = special.chdtrc(df, chi2) if df else 1
        return pd.Series({"minus2loglik": independent, "chi2": chi2, "df": df, "p": p})

    @property
    def estimates(self) -> diagnostics.Estimates:
        """The arrays behind the tables: `theta`, `beta` and its covariance `C`, as in the core."""
        if self.outcome == batch.INDEFINITE:
            raise InputError(
                f"There are no fixed effects: {batch.OUTCOMES[batch.INDEFINITE]}. Use reml."
            )
        solution = self._solution
        return diagnostics.Estimates(
            self.study, self.structure, self._theta, solution["beta"], solution["C"]
        )

    def _tester(self, df: str | None) -> Tester:
        name = batch.df_name(df or self.df, self.method)
        if name not in self._testers:
            study, (*_, beta, C) = self.study, self.estimates
            parts = np.empty((0, 0)), np.empty(0), C
            if name != "between-within":
                problem = replace(
                    study.problem(self.structure, self.method),
                    df_method=batch.DF_METHODS.index(name),
                )
                at = self.structure.packed, self._solution["point"], self._solution["state"]
                try:
                    parts = jobs.watched(
                        lambda _: core.uncertainty(problem, study.y, *at), "Testing"
                    )
                except FloatingPointError:
                    raise InputError(
                        f"The data say too little about {self.name} for {name} degrees of freedom. "
                        "Choose a simpler structure, or between-within."
                    ) from None
            between, within = study.strata
            unstructured = self.structure.kind == "UN" or within <= 0
            self._testers[name] = Tester(
                name, study.design, beta, C, *parts, (between, between if unstructured else within)
            )
        return self._testers[name]

    @cached_property
    def fixed_effects(self) -> pd.DataFrame:
        """A row a coefficient. Each factor's first level is its reference."""
        return self.coefficients()

    def coefficients(self, df: str | None = None) -> pd.DataFrame:
        """`fixed_effects` under other degrees of freedom."""
        names = pd.Index(self.study.design.names, name="coefficient")
        return (
            self._tester(df).t_tests(np.eye(len(names)), self.study.within_columns).set_axis(names)
        )

    def anova(self, df: str | None = None) -> pd.DataFrame:
        """The type 3 F test of each term."""
        design = self.study.design
        tested = [number for number, term in enumerate(design.terms) if term]
        hypotheses = [design.type3(number) for number in tested]
        table = self._tester(df).f_tests(hypotheses, self.study.within_effects)
        return table.set_axis(pd.Index([term_name(design.terms[n]) for n in tested], name="effect"))

    def lsmeans(self, effect: Effect, df: str | None = None) -> pd.DataFrame:
        """The mean at each level of a factor, or each cell of "a:b".

        Other factors are averaged with equal weights, and covariates stand at their means.
        """
        return means.Cells(self.study, effect).lsmeans(self._tester(df))

    def differences(
        self, effect: Effect, control: Any = None, by: Effect = (), df: str | None = None
    ) -> pd.DataFrame:
        """Each LS-mean minus the control's (by default the first), at each level of `by`.

        `p_adjusted` is Dunnett's, over the differences at one level of `by`.
        """
        return means.Cells(self.study, effect, by).differences(self._tester(df), control)

    def deviations(self, effect: Effect, by: Effect = (), df: str | None = None) -> pd.DataFrame:
        """Each LS-mean minus the average of all, at each level of `by`.

        `p_adjusted` is Bonferroni's, over the deviations at one level of `by`.
        """
        return means.Cells(self.study, effect, by).deviations(self._tester(df))

    def slices(self, effect: Effect, by: Effect, df: str | None = None) -> pd.DataFrame:
        """The F test of an effect at each level of another."""
        return means.Cells(self.study, effect, by).slices(self._tester(df))

    def contrast(
        self, weights: Any, effect: Effect | None = None, df: str | None = None
    ) -> pd.Series:
        """Test that weighted sums of coefficients, or of an effect's LS-means, are zero.

        `weights` is a list of numbers or a dict by name, such as {"drug": 1, "placebo": -1}; or a
        list of those, to be tested together. One sum also gets its estimate and limits.
        """
        return means.contrast(self.study, self._tester(df), weights, effect)

    def residuals(self) -> pd.DataFrame:
        """A row a value. Under the model, `whitened` is close to independent standard normal."""
        return diagnostics.residuals(self.estimates)

    def correlation_by_lag(self) -> pd.DataFrame:
        """The residuals' correlation at each distance in time, and what the model expects of it."""
        return diagnostics.correlation_by_lag(self.estimates)

    @cached_property
    def random_effects(self) -> pd.DataFrame:
        """Each subject's predicted random terms, with their standard errors of prediction."""
        if not self.structure.random:
            raise InputError("The model has no random terms. Fit it with random='1', say.")
        return diagnostics.random_effects(self.estimates)

    def summary(self, rows: int = 24) -> str:
        """The fit in plain text, with at most `rows` rows of each table."""
        study = self.study
        model = f"{self.name}, random {study.random}" if study.random else self.name
        size = f"{self.n_obs:,} values of {len(study.subjects.levels):,} subjects"
        lines = [study.formula, f"{model}; {self.method.upper()}; {size}"]
        tables = {"Covariance parameters": self.covariance_parameters}
        if self.outcome != batch.INDEFINITE:
            lines.append(
                f"-2 log-likelihood {self.minus2loglik:.2f}, AIC {self.aic:.1f}, "
                f"AICC {self.aicc:.1f}, BIC {self.bic:.1f}"
            )
            tables["Fixed effects"] = self.fixed_effects
            tables[f"Type 3 tests ({self.df.title()})"] = self.anova()
        lines += self.notes
        for title, table in tables.items():
            lines += ["", title, as_text(table, rows)] if len(table) else []
        return "\n".join(lines)

    def __repr__(self) -> str:
        return (
            f"Fit({self.study.formula}; {self.name}, {self.method.upper()}, {self.n_obs:,} values, "
            f"-2logL {self.minus2loglik:.2f}{', NOT converged' * (not self.converged)})"
        )


def as_text(table: pd.DataFrame, rows: int = 24) -> str:
    """A table's first rows, aligned for a terminal."""
    shown = table.head(rows).rename_axis([None] * table.index.nlevels)
    if "note" in shown and not shown["note"].any():
        shown = shown.drop(columns="note")
    text = shown.to_string(
        float_format=lambda x: f"{x:.1f}" if abs(x) >= 1000 else f"{x:.4g}", na_rep="-"
    )
    return text + f"\n... and {len(table) - rows:,} more" * (len(table) > rows)
