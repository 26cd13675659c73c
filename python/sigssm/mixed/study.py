"""A long table as the model sees it: the usable rows, sorted by subject and time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import sigssm._core.mixed as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.tables import TableSource
from sigssm.data.times import read_times
from sigssm.errors import InputError, some_of
from sigssm.mixed.batch import MAX_ITER, METHODS, Problem
from sigssm.mixed.columns import Columns, Factor, is_gap
from sigssm.mixed.design import Design, independent
from sigssm.mixed.formula import Formula
from sigssm.mixed.structures import BY_RANK, SPATIAL, TIMELESS, Structure, evenly_spaced

MOST_VISITS = 2000
MOST_PARAMETERS = 2000
MOST_CELLS = 10**8  # of the derivatives, which take 8 bytes each, about three times over


class Study:
    """The response, the designs X and Z, and each row's subject, time and group.

    `rows` are the positions in the table. `y`, `z` and a Problem are scaled by `root_weights`.
    """

    def __init__(
        self,
        table: TableSource,
        formula: str,
        subject: str | Sequence[str],
        time: str | None,
        group: str | None = None,
        random: str | None = None,
        weights: str | None = None,
    ) -> None:
        self.formula, self.time_name, self.group_name, self.random = formula, time, group, random
        self.notes: list[str] = []
        source, fixed = Columns(table), Formula(formula)
        self.frame = source.frame
        varying = None if random is None else Formula(random, response=False)
        names = fixed.predictor_columns + (varying.predictor_columns if varying else [])
        columns = {name: source.values(name) for name in dict.fromkeys(names)}
        everywhere = np.zeros(len(self.frame))
        times = columns[time] if time in columns else source.values(time) if time else everywhere
        needed = columns | {
            "the subject": (subjects := _subjects(source, subject)),
            time or "": times,
            group or "": (groups := source.labels(group) if group else Factor.of(everywhere)),
            weights or "": (weight := source.numbers(weights) if weights else everywhere + 1),
        }
        if (weight < 0).any():
            raise InputError(f"Row {(weight < 0).argmax() + 1} has a negative weight.")
        responses = {name: source.numbers(name) for name in fixed.response_columns}
        usable = self._usable(responses, needed, weight)

        self._timing = (
            Factor.of(times) if not isinstance(times, Factor) else times.take(slice(None))
        )
        declared = time is not None and hasattr(source.cells(time), "cat")
        self._ordered = declared or isinstance(times, np.ndarray)
        self._real_times = _real_times(self._timing.levels)
        if self._real_times is not None:
            self._timing = self._timing.with_levels(np.argsort(self._real_times))
            self._real_times.sort()
        elif not self._ordered:
            self._order_by_appearance(subjects)
        if isinstance(columns.get(time or ""), Factor) and not declared:
            columns[time or ""] = self._timing  # 30min comes before 2h in the tables too
        rows = np.flatnonzero(usable)
        self.rows = rows = rows[np.lexsort((self._timing.codes[rows], subjects.codes[rows]))]
        self.all_subjects = len(subjects.take(slice(None)).levels)  # BIC counts them, as in SAS
        self.subjects, self.groups = subjects.take(rows), groups.take(rows)
        self.level = self._timing.codes[rows].astype(np.intc)
        self.first = np.flatnonzero(np.diff(self.subjects.codes, prepend=-1, append=-1)).astype(
            np.intc
        )
        self._check_subjects()

        self.columns = {
            name: values.take(rows) if isinstance(values, Factor) else values[rows]
            for name, values in (columns | responses).items()
        }
        response: Any = fixed.response(self.columns, len(rows))
        self.response, self.observed = response.name, response.values[:, 0]
        self.design = Design(fixed.terms(self.columns, len(rows)), len(rows))
        self.root_weights = np.sqrt(weight[rows])
        self.y = self.observed * self.root_weights
        self.random_names, self.z = list[str](), np.empty((len(rows), 0))
        if varying is not None:
            design = Design(varying.terms(self.columns, len(rows)), len(rows))
            self.random_names = design.names
            self.z = np.ascontiguousarray(design.matrix.toarray() * self.root_weights[:, None])
            # D's estimates lose twice the digits that the terms share.
            if not independent(self.z.T @ self.z, 3e-4).all():
                raise InputError(
                    f"The random terms {random} are all but collinear. If times are far from "
                    "zero, centre them: 1 + center(time)."
                )
        if aliased := self.design.aliased:
            self.notes.append(
                "The design is rank deficient, through empty cells or collinear terms. These "
                f"columns get no coefficient: {some_of(aliased)}."
            )

    def _usable(self, responses: dict[str, Floats], needed: dict[str, Any], weight: Floats) -> Any:
        usable = ~np.any([np.isnan(values) for values in responses.values()], axis=0)
        gaps = {name: is_gap(values) for name, values in needed.items()}
        for name, lacking in (gaps | {"a weight above 0": weight == 0}).items():
            if lost := (lacking & usable).sum():
                self.notes.append(f"Left out {lost:,} of the rows, which lack {name}.")
                usable = usable & ~lacking
        if not usable.any():
            raise InputError(" ".join(["No row has all that the model needs.", *self.notes]))
        return usable

    def _order_by_appearance(self, subjects: Factor) -> None:
        """Words such as pre and post have the order of the rows, if all subjects agree on one."""
        codes = self._timing.codes
        seen = (codes >= 0) & (subjects.codes >= 0)
        order = np.argsort(subjects.codes[seen], kind="stable")
        owner, codes = subjects.codes[seen][order], codes[seen][order]
        fullest = owner == np.bincount(owner).argmax()
        levels = pd.unique(np.concatenate([codes[fullest], codes]))
        self._ordered = bool(
            (np.diff(pd.Index(levels).get_indexer(codes)) >= 0)[np.diff(owner) == 0].all()
        )
        if self._ordered:
            self._timing = self._timing.with_levels(levels)
            self.notes.append(
                f"Times are in the order of the rows: {some_of(self.time_levels, 12)}."
            )

    def _check_subjects(self) -> None:
        if (visits := np.diff(self.first)).max() > MOST_VISITS:
            raise InputError(
                f"Subject {self.subjects.levels[visits.argmax()]} has {visits.max():,} values; the "
                f"limit is {MOST_VISITS:,}. Is a subject one series of measurements?"
            )
        if (changes := (np.diff(self.groups.codes) != 0) & self._same_subject).any():
            raise InputError(
                f"Subject {self._subject_at(changes.argmax())} is in two levels of "
                f"{self.group_name}. If levels reuse subjects' labels, name both as the subject."
            )

    @property
    def _same_subject(self) -> Any:
        return np.diff(self.subjects.codes) == 0

    def _subject_at(self, row: Any) -> Any:
        return self.subjects.levels[self.subjects.codes[row]]

    @property
    def time_levels(self) -> tuple[Any, ...]:
        return self._timing.levels

    @cached_property
    def times(self) -> Floats:
        """A number for each time level; its rank if the labels hold none."""
        return (
            np.arange(1.0, len(self.time_levels) + 1)
            if self._real_times is None
            else self._real_times
        )

    @cached_property
    def subject_groups(self) -> Integers:
        return self.groups.codes[self.first[:-1]].astype(np.intc)

    def problem(
        self, method: str, max_iter: int = MAX_ITER, design: Design | None = None
    ) -> Problem:
        design = design or self.design
        entry = design.entry * self.root_weights[:, None]
        arrays = (
            self.first,
            self.subject_groups,
            self.level,
            self.times,
            design.column,
            entry,
            self.z,
        )
        return Problem(design.p, *arrays, METHODS.index(method), max_iter=max_iter)

    def solve(self, structure: Structure, method: str, max_iter: int = MAX_ITER) -> dict[str, Any]:
        """The core's fit."""
        posed = self.problem(method, max_iter), self.y, structure.packed, structure.count
        return jobs.watched(lambda monitor: core.fit_one(*posed, monitor), "Fitting")

    @property
    def weight_term(self) -> float:
        """What the weights add to -2 log-likelihood."""
        return float(-2 * np.log(self.root_weights).sum())

    def structure(self, name: str, grouped: bool = True, diagonal: bool = False) -> Structure:
        """The named structure for this study, or an InputError that says why it cannot be."""
        gaps = np.diff(self.times[self.level])[self._same_subject]
        structure = Structure(
            name,
            self.times,
            len(self.groups.levels) if grouped else 1,
            self.z.shape[1],
            diagonal or name == "VC",
            gaps.min() if gaps.any() else 1,
        )
        if structure.kind not in TIMELESS:
            self._check_times(name, gaps)
        count, visits = structure.count, int(np.diff(self.first).max())
        cells = count * self.design.p**2 + count // structure.groups * visits**2
        if count > MOST_PARAMETERS or cells > MOST_CELLS:
            raise InputError(
                f"{name} is too large here: {count:,} covariance parameters, with "
                f"{self.design.p:,} fixed effects. Choose a simpler structure, such as SP(POW), "
                "or fewer fixed effects."
            )
        if name == "UN":
            self._check_unstructured(structure)
        return structure

    @property
    def usual_structure(self) -> str:
        if self.random is not None or self.time_name is None:
            return "CS" if self.random is None else "IND"
        return "AR(1)" if evenly_spaced(self.times) else "SP(POW)"

    def _check_times(self, name: str, gaps: Floats) -> None:
        if self.time_name is None:
            raise InputError(f"{name} needs the column of times.")
        if (gaps == 0).any():
            row = np.flatnonzero(self._same_subject)[(gaps == 0).argmax()]
            raise InputError(
                f"Subject {self._subject_at(row)} has two values at {self.time_name} "
                f"{self.time_levels[self.level[row]]}, which {name} does not allow. If treatments "
                "reuse subjects' labels, name both columns as the subject; or average the repeats."
            )
        if self._real_times is None and name in SPATIAL:
            raise InputError(
                f"{name} needs real times, but {self.time_name} holds {some_of(self.time_levels)}. "
                "Give a column of numbers."
            )
        if self._real_times is None and not self._ordered and name not in ("CSH", "UN"):
            raise InputError(
                f"{name} needs the order of the times {some_of(self.time_levels)}. Number them, or "
                "sort each subject's rows by time."
            )

    def _check_unstructured(self, structure: Structure) -> None:
        visits = np.diff(self.first)
        for group in range(structure.groups):
            own = visits[(self.subject_groups == group) | (structure.groups == 1)]
            if len(own) <= own.max():
                raise InputError(
                    f"UN needs more subjects than times, but there are {len(own)} subjects"
                    + f" in {self.groups.levels[group]}" * (structure.groups > 1)
                    + f" and {own.max()} times."
                )

    def structure_notes(self, structure: Structure) -> list[str]:
        if structure.name in BY_RANK and not evenly_spaced(self.times):
            return [
                f"The times are uneven, but {structure.name} takes them as even; SP(POW) does not."
            ]
        if structure.name == "VC" and not structure.random and structure.groups == 1:
            return ["With no random term and no group, VC is the independent model."]
        return []

    @cached_property
    def within_terms(self) -> Any:
        """For each term, whether it varies within some subject."""
        return np.array(
            [any(self.varies_within(v.values) for v in term) for term in self.design.terms]
        )

    @property
    def strata(self) -> tuple[int, int]:
        """The error's degrees of freedom between subjects and within them."""
        between = len(self.subjects.levels) - int((~self.within_columns).sum())
        return between, len(self.y) - self.design.p - between

    @property
    def within_columns(self) -> Any:
        return self.within_terms[self.design.column_terms]

    def varies_within(self, values: Floats | Factor) -> bool:
        cells = values.codes if isinstance(values, Factor) else values
        return bool(np.diff(cells, axis=0)[self._same_subject].any())


def _subjects(source: Columns, names: str | Sequence[str]) -> Factor:
    """One column's labels, or the combinations of several."""
    listed: Any = names if isinstance(names, list | tuple) else [names]
    parts = [source.labels(name) for name in listed]
    if len(parts) == 1:
        return parts[0]
    if not parts:
        raise InputError("Name the column that tells the subjects apart.")
    codes = np.column_stack([part.codes for part in parts])
    cells, inverse = np.unique(codes, axis=0, return_inverse=True)
    labels = [
        " / ".join(
            str(part.levels[code]) for part, code in zip(parts, cell, strict=True) if code >= 0
        )
        for cell in cells
    ]
    return Factor(inverse.ravel(), tuple(labels)).with_levels(
        np.flatnonzero((cells >= 0).all(axis=1))
    )


def _real_times(levels: Sequence[Any]) -> Floats | None:
    """Distinct numbers from labels such as `30min` and `2h`, if they all hold one."""
    if all(isinstance(level, int | float) for level in levels):
        return np.array(levels, float)
    labels = [str(level) for level in levels]
    try:
        times = read_times(labels, labels)[0]
    except InputError:
        return None
    return times if len(set(times)) == len(times) else None
