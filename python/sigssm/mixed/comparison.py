"""Covariance structures side by side."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sigssm import jobs
from sigssm.data.tables import TableSource
from sigssm.errors import InputError
from sigssm.mixed import batch
from sigssm.mixed.design import Design, term_name
from sigssm.mixed.fitting import is_diagonal
from sigssm.mixed.structures import NAMES, TIMELESS, Structure, standard_names
from sigssm.mixed.study import Study

MANY_TIMES = 12
_OF_ANY_TIMES = ("IND", "VC", "CS", "SP(POW)")
_LARGE = ("TOEP", "TOEPH", "ANTE(1)", "UN")


def compare(
    frame: TableSource,
    formula: str,
    *,
    subject: str | Sequence[str],
    time: str | None = None,
    covariance: Iterable[str] | None = None,
    group: str | None = None,
    random: str | None = None,
    random_covariance: str = "UN",
    weights: str | None = None,
    method: str = "reml",
    threads: int | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Fit one mean under several covariance structures, and tabulate how well each does.

    The options are `fit`'s. `covariance` lists the structures: by default all but SP(EXP), which is
    SP(POW) again, and beyond 12 times not TOEP, TOEPH, ANTE(1) or UN. If each subject has its own
    times, they are IND, VC, CS and SP(POW). With `group`, each is fitted both with common
    parameters and by group.

    Returns
    -------
    A row a structure: `parameters`, `minus2loglik`, `aic`, `aicc` and `bic` (smaller is better);
    `chi2`, `df` and `p` of the likelihood-ratio test `against` the best-fitting of the largest
    structures that it holds; and a `note`, which gives the reason where there is no fit.
    """
    study = Study(frame, formula, subject, time, group, random, weights)
    method, diagonal = batch.method_name(method, ("reml", "ml")), is_diagonal(random_covariance)
    return compare_study(study, covariance, diagonal, method, threads, executor)[0]


def compare_study(
    study: Study,
    names: Iterable[str] | None,
    diagonal: bool,
    method: str,
    threads: int | None,
    executor: Executor | None,
) -> tuple[pd.DataFrame, dict[str, Structure]]:
    """The table, and the structures that converged, by their labels in it."""
    structures, notes = dict[str, Structure](), dict[str, str]()
    for name in _chosen(study, names):
        for grouped in (False, True) if len(study.groups.levels) > 1 else (False,):
            label = name + f" by {study.group_name}" * grouped
            try:
                structures[label] = study.structure(name, grouped, diagonal)
                notes[label] = " ".join(study.structure_notes(structures[label]))
            except InputError as error:
                notes[label] = f"Not fitted: {error}"
    # The largest go first, so that the last threads to finish have little to do.
    labels = sorted(structures, key=lambda key: (structures[key].diagonal, -structures[key].count))
    if not labels:
        raise InputError(" ".join(dict.fromkeys(notes.values())))
    same_basis = groupby((structures[label] for label in labels), key=lambda each: each.diagonal)
    fits = batch.Fits(
        tuple(_part(study, [*alike], method, study.design) for _, alike in same_basis)
    )
    found = batch.unpack(jobs.run(fits, label="Comparing", threads=threads, executor=executor))

    f, counts = found["f"] + study.weight_term, (study.design.p, len(study.y), study.all_subjects)
    sizes = np.array([structures[label].count for label in labels])
    columns = {"parameters": np.where(np.isnan(f), sizes, found["estimable"]), "minus2loglik": f}
    columns |= batch.information_criteria(f, found["free"], *counts, method)
    table = pd.DataFrame(columns, labels).reindex(pd.Index(notes, name="structure"))
    for number, label in enumerate(labels):
        outcome = {name: int(found[name][number]) for name in ("outcome", "free", "estimable")}
        notes[label] = f"{_remark(int(sizes[number]), **outcome)} {notes[label]}".strip()
        if outcome["outcome"] != batch.CONVERGED:
            del structures[label]
    tests = [_ratio_test(label, structures, table) for label in table.index]
    table = table.join(pd.DataFrame(tests, table.index, ["against", "chi2", "df", "p"]))
    types = {"parameters": "Int64", "df": "Int64", "chi2": float, "p": float}
    return table.astype(types).assign(note=notes.values()), structures


def compare_means(
    study: Study, diagonal: bool, threads: int | None, executor: Executor | None
) -> pd.DataFrame:
    """ML fits as the terms join the mean one by one, each tested against the one before.

    The structure is the study's plainest, since rich ones can mimic a term that is left out.
    """
    try:
        structure = study.structure(study.usual_structure, False, diagonal)
    except InputError:  # the times have no order, or repeat
        structure = study.structure("CS", False, diagonal)
    terms = study.design.terms
    designs = [Design(terms[:count], len(study.y)) for count in range(1, len(terms) + 1)]
    fits = batch.Fits(tuple(_part(study, [structure], "ml", design) for design in designs))
    found = batch.unpack(jobs.run(fits, label="Comparing", threads=threads, executor=executor))
    f, p = found["f"] + study.weight_term, np.array([design.p for design in designs])
    counts = found["free"], p, len(study.y), study.all_subjects
    chi2, df = np.diff(-f, prepend=np.nan).clip(0), np.diff(p, prepend=np.nan)
    table = {"coefficients": p, "minus2loglik": f} | batch.information_criteria(f, *counts, "ml")
    table |= {"chi2": chi2, "df": df, "p": special.chdtrc(df, chi2)}
    table |= {
        "structure": structure.name,
        "note": np.take(batch.OUTCOMES, found["outcome"].astype(int)),
    }
    return pd.DataFrame(table, pd.Index(map(term_name, terms), name="added"))


def _part(study: Study, structures: list[Structure], method: str, design: Design) -> batch.Part:
    problem = study.problem(structures[0], method, design=design)
    return batch.Part(problem, study.y[None], structures, batch.Hypotheses.of([]))


def _chosen(study: Study, names: Iterable[str] | None) -> list[str]:
    if names is not None:
        return standard_names(names)
    if study.time_name is None:
        return list(TIMELESS)
    if study.has_own_times:
        return list(_OF_ANY_TIMES)
    left_out = ("SP(EXP)", *(_LARGE if len(study.times) > MANY_TIMES else ()))
    return [name for name in NAMES if name not in left_out]


def _remark(size: int, outcome: int, free: int, estimable: int) -> str:
    if outcome != batch.CONVERGED:
        verdict = "Not to be relied on" if outcome == batch.NOT_CONVERGED else "Not fitted"
        return f"{verdict}: {batch.OUTCOMES[outcome]}."
    counts = {"on a boundary": estimable - free, "not estimable": size - estimable}
    return " ".join(f"Parameters {state}: {count}." for state, count in counts.items() if count)


def _ratio_test(label: str, structures: dict[str, Structure], table: pd.DataFrame) -> list[Any]:
    f, size = table["minus2loglik"], table["parameters"]
    held = [
        other
        for other in structures
        if label in structures
        and structures[label].holds(structures[other])
        and size[other] < size[label]
    ]
    if not held:
        return ["", None, None, None]
    other = min(held, key=lambda other: (-size[other], round(f[other], 6), other))
    chi2, df = max(f[other] - f[label], 0), size[label] - size[other]
    return [other, chi2, df, special.chdtrc(df, chi2)]
