"""A long table as the model sees it: the usable rows, sorted by subject and time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

import sigssm._core.mixed as core
from sigssm import jobs
from sigssm.arrays import Floats, Integers
from sigssm.data.tables import TableSource
from sigssm.errors import InputError, some_of
from sigssm.mixed.batch import MAX_ITER, METHODS, Problem
from sigssm.mixed.columns import Columns, Factor, is_gap
from sigssm.mixed.design import Design, independent
from sigssm.mixed.formula import Formula
from sigssm.mixed.structures import BY_RANK, SPATIAL, TIMELESS, Structure, evenly_spaced
from sigssm.mixed.timing import timing_of

MOST_VISITS = 2000
OWN_TIMES = 3  # times the fullest subject's visits: with more levels, subjects share no schedule
MOST_PARAMETERS = 2000
MOST_CELLS = 10**8  # of the derivatives, which take 8 bytes each, about three times over
_NAME_BOTH = "name both columns as the subject"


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
        for name in (time, group, weights):
            if name is not None:
                source.cells(name)  # it must be a column's name
        self.frame = source.frame
        varying = None if random is None else Formula(random, response=False)
        names = fixed.predictor_columns + (varying.predictor_columns if varying else [])
        everywhere = np.zeros(len(self.frame))
        times = source.times(time) if time else everywhere
        columns = {name: times if name == time else source.values(name) for name in names}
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

        declared = time is not None and hasattr(source.cells(time), "cat")
        self._timing, self._real_times, self._ordered = timing_of(times, subjects, declared)
        if self._ordered and self._real_times is None and not declared:
            self.notes.append(
                f"Times are in the order of the rows: {some_of(self.time_levels, 12)}."
            )
        if isinstance(columns.get(time or ""), Factor) and not declared:
            columns[time or ""] = self._timing  # 30min comes before 2h in the tables too
        self.notes += source.notes
        rows = np.flatnonzero(usable)
        self.rows = rows = rows[np.lexsort((self._timing.codes[rows], subjects.codes[rows]))]
        self.all_subjects = len(subjects.take(slice(None)).levels)  # BIC counts them, as in SAS
        self.subjects, self.groups = subjects.take(rows), groups.take(rows)
        self.level = self._timing.codes[rows].astype(np.intc)
        changes = np.diff(self.subjects.codes, prepend=-1, append=-1)
        self.first = np.flatnonzero(changes).astype(np.intc)  # each subject's first row; the end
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
            self.z = design.uncentred(design.matrix.toarray()) * self.root_weights[:, None]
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
        if self.time_name is not None and self._repeat is not None:
            self.notes.append(
                f"{self._repeat}. If treatments reuse subjects' labels, {_NAME_BOTH}."
            )

    @cached_property
    def _repeat(self) -> str | None:
        """The first case of two values at one time, in words."""
        if not (repeats := (np.diff(self.level) == 0) & self._same_subject).any():
            return None
        row = repeats.argmax()
        time = self.time_levels[self.level[row]]
        return f"Subject {self._subject_at(row)} has two values at {self.time_name} {time}"

    @property
    def has_own_times(self) -> bool:
        """Whether each subject was measured at times of its own, not on a common schedule."""
        return bool(len(self.times) > OWN_TIMES * np.diff(self.first).max())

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
        self,
        structure: Structure,
        method: str,
        max_iter: int = MAX_ITER,
        design: Design | None = None,
    ) -> Problem:
        """It serves every structure with the same basis."""
        design = design or self.design
        return Problem(
            columns=design.p,
            first=self.first,
            group=self.subject_groups,
            level=self.level,
            time=self.times,
            column=design.column,
            entry=design.entry * self.root_weights[:, None],
            z=np.ascontiguousarray(self.z @ structure.basis) if structure.random else self.z[:, :0],
            method=METHODS.index(method),
            max_iter=max_iter,
        )

    def solve(self, structure: Structure, method: str, max_iter: int = MAX_ITER) -> dict[str, Any]:
        """The core's fit."""
        posed = self.problem(structure, method, max_iter), self.y, structure.packed, structure.count
        return jobs.watched(lambda monitor: core.fit_one(*posed, monitor), "Fitting")

    @property
    def weight_term(self) -> float:
        """What the weights add to -2 log-likelihood."""
        return float(-2 * np.log(self.root_weights).sum())

    def structure(self, name: str, grouped: bool = True, diagonal: bool = False) -> Structure:
        """The named structure for this study, or an InputError that says why it cannot be."""
        diagonal = (diagonal or name == "VC") and self.z.shape[1] > 1
        gaps = np.diff(self.times[self.level])[self._same_subject]
        structure = Structure(
            name,
            self.times,
            len(self.groups.levels) if grouped else 1,
            _steady_basis(self.z, diagonal),
            diagonal,
            gaps.min() if gaps.any() else 1,
        )
        if structure.kind not in TIMELESS:
            self._check_times(name)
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

    def _check_times(self, name: str) -> None:
        if self.time_name is None:
            raise InputError(f"{name} needs the column of times.")
        if self._repeat is not None:
            raise InputError(
                f"{self._repeat}, which {name} does not allow. If treatments reuse subjects' "
                f"labels, {_NAME_BOTH}; or average the repeats."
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
    def within_effects(self) -> Any:
        """The same without the intercept, as in a table of tests."""
        return self.within_terms[[bool(term) for term in self.design.terms]]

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


def _steady_basis(z: Floats, diagonal: bool) -> Floats:
    """What gives the random terms a unit size and, if they are much alike, makes them orthogonal.

    D's estimates would lose twice the digits that the terms share. A diagonal D is a different
    model in other terms, so those are only scaled.
    """
    if diagonal or not z.size or independent(z.T @ z, 0.01).all():
        return np.diag(np.mean(z**2, axis=0) ** -0.5)
    return np.linalg.inv(np.linalg.qr(z / np.sqrt(len(z)), mode="r"))
