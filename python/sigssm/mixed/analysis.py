"""The whole routine for one table: choose the covariance, test, check the fit and plan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd

from sigssm import jobs
from sigssm.data.tables import TableSource
from sigssm.errors import InputError, some_of
from sigssm.mixed import batch
from sigssm.mixed.columns import position
from sigssm.mixed.comparison import compare_means, compare_study
from sigssm.mixed.fitting import fit_study, is_diagonal
from sigssm.mixed.formula import Variable
from sigssm.mixed.planning import between_factors, power
from sigssm.mixed.result import Fit, as_text
from sigssm.mixed.split_plot import split_plot
from sigssm.mixed.structures import Structure, standard_name
from sigssm.mixed.study import Study

MOST_COUNTS = 48  # of time points, for power
RICH_DF = 12  # between subjects, in each group, for a structure of over two parameters
SUBJECTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The chosen `fit`, and `tables` by name. `notes` say why any is absent."""

    fit: Fit
    effect: str | None  # the factor whose levels are compared
    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]

    def summary(self) -> str:
        """The main tables in plain text."""
        columns = ["parameters", "minus2loglik", "aic", "aicc", "bic"]
        shown = {
            "Covariance structures, by ML": self.tables["structures"][columns],
            f"Type 3 tests ({self.fit.df.title()})": self.tables["tests"],
        }
        if "differences" in self.tables:
            differences = self.tables["differences"].drop(columns=["t", "lower", "upper"])
            shown[f"Differences of {self.effect}"] = differences
        lines = [self.fit.study.formula, *(line for note in self.notes for line in wrap(note, 100))]
        for title, table in shown.items():
            lines += ["", title, as_text(table)] if len(table) else []
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Analysis({self.fit!r}; tables: {', '.join(self.tables)})"


def analyze(
    frame: TableSource,
    formula: str,
    *,
    subject: str | Sequence[str],
    time: str | None = None,
    covariance: Iterable[str] | None = None,
    use: str | None = None,
    between: str | None = None,
    group: str | None = None,
    random: str | None = None,
    random_covariance: str = "UN",
    weights: str | None = None,
    method: str = "reml",
    df: str = "satterthwaite",
    effect: str | None = None,
    control: Any = None,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Analysis:
    """Compare covariance structures by ML, refit one by `method`, and make all of its tables.

    The options are those of `fit` and `compare`, and:

    Parameters
    ----------
    use : str, optional
        The structure to test under, such as "CSH" or "CSH by treatment". By default the one of
        least BIC, but not independent errors, nor a rich structure where subjects are few.
    between : str, optional
        Another structure, for the coefficients and for comparisons between subjects.
    effect : str, optional
        The factor to compare; by default `group`, or the first that is constant within subjects,
        preferring one that interacts with time.
    control : optional
        Its level that the others are compared with; by default the first.
    """
    method = batch.method_name(method)
    df = batch.df_name(df, method)
    study = Study(frame, formula, subject, time, group, random, weights)
    factor = _effect(study, effect, control)
    diagonal = is_diagonal(random_covariance)
    named = [None if name is None else _named(study, name, diagonal) for name in (use, between)]
    table, structures = compare_study(study, covariance, diagonal, "ml", threads, executor)
    fit = fit_study(study, named[0] or best_structure(study, table, structures), method, df)
    outer = fit if named[1] is None else fit_study(study, named[1], method, df)
    notes = list(dict.fromkeys(fit.notes + outer.notes))

    def fit_for(*factors: Variable) -> Fit:
        return fit if any(study.varies_within(each.values) for each in factors) else outer

    tables = {"structures": table, "tests": _tests(fit, outer)}
    tables["coefficients"] = outer.fixed_effects.assign(structure=outer.name)
    with jobs.unsplit():
        tables["means"] = compare_means(study, diagonal, threads, executor)
    tables["parameters"] = _parameters(fit, notes)
    if "CS" in structures and (classical := split_plot(study)) is not None:
        tables["split_plot"] = classical
    if factor is not None:
        fits = [fit_for(factor)]
        if "CSH" in structures and fits[0].name != "CSH":  # to show what rests on the structure
            with _optional("CSH", notes):
                fits.append(fit_study(study, structures["CSH"], "reml", df))
        tables["lsmeans"] = fits[0].lsmeans([factor.name])
        tables["differences"] = _stacked(
            "structure", {each.name: each.differences([factor.name], control) for each in fits}
        )
        tables |= _interactions(study, fit_for, factor, control)
        if study.time_name is not None and not study.varies_within(factor.values):
            with _optional("Power", notes):
                tables["power"] = _power(fits, factor.name)
    if random is not None:
        tables["random_effects"] = fit.random_effects
    tables["residuals"] = fit.residuals()
    if study.time_name is not None:
        tables["correlation"] = fit.correlation_by_lag()
    return Analysis(fit, factor.name if factor else None, tables, tuple(notes))


@contextmanager
def _optional(what: str, notes: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        notes.append(f"{what} is left out. {error}")


def _tests(fit: Fit, outer: Fit) -> pd.DataFrame:
    """The type 3 tests of `fit`, but those of `outer` for terms between subjects."""
    tests = fit.anova().assign(structure=fit.name)
    if outer is fit:
        return tests
    others, within = outer.anova().assign(structure=outer.name), fit.study.within_effects
    return pd.concat([tests[within], others[~within]]).loc[tests.index]


def _effect(study: Study, effect: str | None, control: Any) -> Variable | None:
    factors = [each for each in study.design.factors if len(_levels(each)) > 1]
    grouping = [each for each in factors if each.columns == (study.group_name,)]
    between = between_factors(study)
    # A treatment is what interacts with time; other factors are there to be adjusted for.
    changing = [
        t for t, within in zip(study.design.terms, study.within_terms, strict=True) if within
    ]
    treatments = [each for each in between if any(each in term for term in changing)]
    likely = grouping + treatments + between + factors
    named = study.design.factors_named([effect]) if effect else [v for v in likely if v in factors]
    if control is not None:
        position(_levels(named[0]) if named else (), control)
    return named[0] if named else None


def _levels(factor: Any) -> tuple[Any, ...]:
    return factor.values.levels


def _named(study: Study, label: str, diagonal: bool) -> Structure:
    name, by, group = label.partition(" by ")
    if by and group != study.group_name:
        raise InputError(f"To use {label}, make {group} the group.")
    return study.structure(standard_name(name), bool(by), diagonal)


def best_structure(
    study: Study, table: pd.DataFrame, structures: dict[str, Structure]
) -> Structure:
    """The choice among the results of `compare_study`."""
    if not structures:
        raise InputError(some_of(f"{label}: {note}" for label, note in table["note"].items()))
    safe = [label for label, each in structures.items() if _keeps_level(study, each)]
    return structures[table["bic"][table.index.isin(safe or structures)].round(4).idxmin()]


def _keeps_level(study: Study, structure: Structure) -> bool:
    """Whether tests under a structure can be trusted when BIC has chosen it."""
    if structure.kind == "IND" and not structure.random:
        return False  # a correlation too weak to be chosen still makes it reject too often
    own = structure.count - len(structure.random_entries)
    needed = max(RICH_DF, 2 * len(study.times) * (structure.kind == "UN")) * structure.groups
    return own <= 2 or study.strata[0] >= needed


def _parameters(fit: Fit, notes: list[str]) -> pd.DataFrame:
    """The fit's covariance parameters, beside their estimates by the other methods."""
    table = fit.covariance_parameters.rename(columns={"estimate": fit.method})
    for method in batch.METHODS:
        if method != fit.method:
            solution = fit.study.solve(fit.structure, method)
            other = Fit(fit.study, fit.structure, method, "satterthwaite", solution)
            if not other.converged:
                notes.append(f"By {method.upper()}, {batch.OUTCOMES[other.outcome]}.")
            if other.outcome in batch.WITH_ESTIMATES:
                table.insert(len(table.columns) - 1, method, other.covariance_estimates)
    return table


def _stacked(name: str, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=[name])


def _partners(study: Study, factor: Variable) -> Iterator[Variable]:
    """The factors that interact with one."""
    for other in study.design.factors:
        if other is not factor and any({factor, other} <= set(t) for t in study.design.terms):
            yield other


def _interactions(
    study: Study, fit_for: Callable[..., Fit], factor: Variable, control: Any
) -> dict[str, pd.DataFrame]:
    """The effect at each level of other factors, and other kinds of subject at each of its own."""
    slices, differences, deviations = {}, {}, {}
    partners = list(_partners(study, factor))
    for other in partners:
        fit = fit_for(factor, other)
        slices[other.name] = fit.slices([factor.name], [other.name]).rename_axis("level")
        table = fit.differences([factor.name], control, [other.name])
        differences[other.name] = table.rename_axis(["level", table.index.names[1]])
    for other in between_factors(study):
        # Two levels that do not interact, such as the sexes, have said it all in their coefficient.
        if other is not factor and len(_levels(other)) > (1 if other in partners else 2):
            table = fit_for(factor, other).deviations([other.name], [factor.name])
            deviations[other.name] = table.rename_axis([table.index.names[0], "level"])
    parts = {"slices": slices, "slice_differences": differences, "deviations": deviations}
    return {name: _stacked("factor", tables) for name, tables in parts.items() if tables}


def _power(fits: list[Fit], factor: str) -> pd.DataFrame:
    levels = len(np.unique(fits[0].study.level))
    counts = np.unique(np.linspace(1, levels, MOST_COUNTS).round().astype(int))
    tables = {}
    for fit in fits:
        asked = partial(power, fit, factor=factor)
        by_subjects = asked(times=levels, subjects=SUBJECTS)
        # With more subjects than are needed, the curves would be flat.
        enough = by_subjects["subjects"][by_subjects["power"] >= 0.95]
        subjects = min([*enough, *asked(times=levels)["subjects"]])
        parts = {
            f"{spacing} times": asked(times=counts, subjects=subjects, spacing=spacing)
            for spacing in ("first", "spread")
        }
        parts["subjects"] = by_subjects
        tables[fit.name] = _stacked("varying", parts).droplevel(-1)
    return _stacked("structure", tables)
