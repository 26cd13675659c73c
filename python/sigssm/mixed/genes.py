"""The same mixed model for every gene of a time course."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, whole_number
from sigssm.mixed import batch
from sigssm.mixed.design import Design, independent
from sigssm.mixed.structures import Structure, standard_names
from sigssm.mixed.study import Study
from sigssm.statistics import q_values

EFFECTS = ("condition", "time", "interaction")
USUAL_STRUCTURES = ("IND", "CS", "SP(POW)")
PLAUSIBLE = 4  # of AICC above the best; 2 rejects too often


def fit_genes(
    data: TimeCourse,
    *,
    covariance: str | Iterable[str] | None = USUAL_STRUCTURES,
    degree: int | None = None,
    df: str = "kenward-roger-first-order",
    threads: int | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Test each gene for effects of condition, of time and of their interaction.

    A subject is one replicate of one condition. Batches, if the data has them, are a further fixed
    effect. Fits are by REML.

    Parameters
    ----------
    covariance : a structure, or several
        With several, a p-value is the largest of theirs, each discounted by exp(-x / 2) if its
        AICC is 4 + x above the best. Testing under the best alone would reject too often.
    degree : int, optional
        Model time as a polynomial of this degree, not with a mean for each time. Designs without
        replicates need it.
    df : "kenward-roger-first-order", "kenward-roger" or "satterthwaite"

    Returns
    -------
    A row a gene: the best `structure` by AICC; for `condition`, `time` and `interaction`, its `F_`
    and `df_` (denominator), and `p_` and `q_`; and a `note` with the reason where there is no test.

    Examples
    --------
    >>> import sigssm
    >>> data, _ = sigssm.simulate(genes=200, k=2, times=range(6), replicates=3, seed=0)
    >>> list(fit_genes(data).columns)
    ['structure', 'F_time', 'df_time', 'p_time', 'q_time', 'note']
    """
    if not isinstance(data, TimeCourse):
        raise InputError(
            "fit_genes takes a TimeCourse, as sigssm.read returns. For a table, use fit."
        )
    names = standard_names(USUAL_STRUCTURES if covariance is None else covariance)
    df_method = batch.DF_METHODS.index(batch.df_name(df, "reml", batch.DF_METHODS[1:]))
    study, effects = _study(data, degree)
    structures = [study.structure(name) for name in names]
    values = data.values[:, study.rows]

    designs = _designs(study.design, ~np.isnan(values))
    parts = tuple(
        _part(study, design, values[genes], structures, effects, df_method)
        for design, genes in designs
    )
    fits = batch.Fits(parts)
    rows = jobs.run(fits, label="Fitting genes", threads=threads, executor=executor)
    order = np.argsort(np.concatenate([genes for _, genes in designs]))
    found = batch.unpack(rows.reshape(len(values), len(structures), -1)[order])
    sizes = [[part.problem.columns, *np.diff(part.hypotheses.first)] for part in parts]
    p, *ranks = np.repeat(sizes, [len(part.responses) for part in parts], axis=0)[order].T
    counts = p[:, None], np.isfinite(values).sum(axis=1)[:, None], len(study.subjects.levels)
    aicc = batch.information_criteria(found["f"], found["estimable"], *counts, "reml")["aicc"]
    aicc[found["outcome"] != batch.CONVERGED] = np.inf
    table = _table(found, aicc, names, dict(zip(effects, ranks, strict=True)))
    return table.set_axis(data.genes)


def describe(table: pd.DataFrame, fdr: float = 0.05) -> list[str]:
    """Sentences that sum up the table of `fit_genes`."""
    tested = [effect for effect in EFFECTS if f"q_{effect}" in table]
    found = (f"{(table[f'q_{effect}'] <= fdr).sum():,} for {effect}" for effect in tested)
    best = table["structure"].value_counts().drop("", errors="ignore")
    reasons = table["note"].value_counts().drop("", errors="ignore")
    return [
        f"Of {len(table):,} genes, these pass an FDR of {fdr:g}: {', '.join(found)}.",
        f"Best structures: {', '.join(f'{name} {n:,}' for name, n in best.items()) or 'none'}.",
        *(f"Untested ({count:,}): {reason}." for reason, count in reasons.items()),
    ]


def _study(data: TimeCourse, degree: int | None) -> tuple[Study, dict[str, int]]:
    """The design that all genes share, and the number of each tested term."""
    levels = len(set(data.times))
    if levels < 2:
        raise InputError("A mixed model over time needs two time points or more.")
    time = (
        "C(time)"
        if degree is None
        else f"poly(time, {whole_number('degree', degree, 1, levels - 1)})"
    )
    several = len(data.condition_names) > 1
    mean = f"condition * {time}" if several else time
    formula = f"y ~ {mean}" if data.batches is None else f"y ~ batch + {mean}"
    study = Study(data.samples.assign(y=0.0), formula, ["condition", "replicate"], "time")
    if study.design.p >= len(data.times):
        raise InputError(
            f"The {len(data.times)} samples leave nothing for the error, after {study.design.p} "
            "fixed effects. Without replicates, model time as a polynomial: give a degree, say 2."
        )
    tested = EFFECTS if several else ("time",)
    return study, {name: n for n, name in enumerate(tested, len(study.design.terms) - len(tested))}


def _designs(design: Design, observed: Any) -> list[tuple[Design, Integers]]:
    """The genes of each design: gaps that empty a cell change the columns and the hypotheses."""
    X, kind = np.unique(design.matrix.toarray(), axis=0, return_inverse=True)
    incomplete = np.flatnonzero(~observed.all(axis=1) & observed.any(axis=1))
    present = observed[incomplete] @ (kind.reshape(-1, 1) == np.arange(len(X)))
    alike: dict[bytes, list[int]] = {}
    for gene, kinds in zip(incomplete, present, strict=True):
        alike.setdefault(kinds.tobytes(), []).append(int(gene))
    designs, usual = [], np.ones(len(observed), bool)
    for key, genes in alike.items():
        rows = X[np.frombuffer(key, bool)]
        rank = independent(rows.T @ rows).sum()
        if 0 < rank < design.p and observed[genes].sum(axis=1).max() > rank:
            own = Design(design.terms, observed.shape[1], observed[genes[0]])
            designs.append((own, np.array(genes)))
            usual[genes] = False
    return [(design, np.flatnonzero(usual)), *designs]


def _part(
    study: Study,
    design: Design,
    values: Floats,
    structures: list[Structure],
    effects: dict[str, int],
    df_method: int,
) -> batch.Part:
    problem = replace(study.problem(structures[0], "reml", design=design), df_method=df_method)
    tests = batch.Hypotheses.of([design.centred(design.type3(term)) for term in effects.values()])
    return batch.Part(problem, np.ascontiguousarray(values), structures, tests)


def _table(
    found: dict[str, Any], aicc: Floats, names: list[str], ranks: dict[str, Integers]
) -> pd.DataFrame:
    """From arrays of genes x structures. `ranks` are each effect's numerator df, by gene."""
    genes, best = np.arange(len(aicc)), aicc.round(6).argmin(axis=1)
    fitted = np.isfinite(aicc[genes, best])
    excess = aicc - np.where(fitted, aicc[genes, best], 0)[:, None]
    weights = np.exp((PLAUSIBLE - excess).clip(max=0) / 2)  # Akaike's, beyond a margin
    table = {"structure": np.where(fitted, np.take(names, best), "")}
    reasons = np.take(batch.OUTCOMES, found["outcome"][:, 0].astype(int))
    notes = np.where(fitted, "", reasons).astype(object)
    for number, (effect, rank) in enumerate(ranks.items()):
        F, df = found["F"][..., number], found["df"][..., number]
        each = np.where(np.isfinite(aicc), weights * special.fdtrc(rank[:, None], df, F), np.nan)
        p = np.fmax.reduce(each, axis=1)
        p[np.isnan(each[genes, best])] = np.nan
        columns = {"F": F[genes, best], "df": df[genes, best], "p": p, "q": q_values(p)}
        table |= {f"{name}_{effect}": values for name, values in columns.items()}
        notes[fitted & np.isnan(p)] += f"; too few values to test {effect}, or it is confounded"
    return pd.DataFrame(table | {"note": [note.removeprefix("; ") for note in notes]})
