"""The design matrix of a formula's terms, and the rows that tests and LS-means apply to it.

As in SAS, the *full* design has a 0/1 column for every level or cell of a term. X keeps those that
add to the columns before them, with the columns of reference levels tried last.

A covariate far from zero, such as a calendar year, would cost the cross-products most of their
digits. X holds it less its median wherever that leaves the model the same, while the coefficients
that users see, and rows of tests, remain those of the formula: see `Design.uncentred`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy import linalg, sparse

import sigssm._core.mixed as core
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError, some_of
from sigssm.mixed.columns import Factor
from sigssm.mixed.formula import Term, Variable

MOST_COLUMNS = 4000
NEGLIGIBLE = 1e-7
FAR = 10  # times its range from zero, for a covariate to be centred


def independent(gram: Floats, least: float = 1e-10) -> Any:
    """Which columns add to those before them, from their cross-products."""
    return core.independent_columns(np.array(gram, order="C"), least * gram.diagonal())


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term) or "Intercept"


def _size(variable: Variable) -> int:
    values = variable.values
    return len(values.levels) if isinstance(values, Factor) else values.shape[1]


def _factors(term: Term) -> set[Variable]:
    return {variable for variable in term if isinstance(variable.values, Factor)}


def _origins(terms: Sequence[Term]) -> dict[Variable, float]:
    """The medians of covariates far from zero, if each of their terms also occurs without them."""
    origins, present = {}, [set(term) for term in terms]
    for variable in dict.fromkeys(sum(terms, ())):
        if isinstance(values := variable.values, Factor) or values.shape[1] > 1:
            continue
        far = abs(values[0, 0]) > FAR * np.ptp(values)
        if far and all(term - {variable} in present for term in present):
            origins[variable] = float(np.median(values))
    return origins


def _entries(term: Term, rows: int, origins: Mapping[Variable, float]) -> tuple[Integers, Floats]:
    """For each row, the term's columns that are not zero, and their values."""
    column, entry = np.zeros((rows, 1), np.intp), np.ones((rows, 1))
    for variable in term:
        if isinstance(values := variable.values, Factor):
            column = column * _size(variable) + values.codes[:, None]
        else:
            size, centred = _size(variable), values - origins.get(variable, 0)
            column = (column[:, :, None] * size + np.arange(size)).reshape(rows, -1)
            entry = (entry[:, :, None] * centred[:, None, :]).reshape(rows, -1)
    return column, entry


class Design:
    """X, by its entries: row i has `entry[i]` in the columns `column[i]`, where those are not -1.

    `used` restricts the rows that decide which columns are kept.
    """

    def __init__(self, terms: Sequence[Term], rows: int, used: Any = slice(None)) -> None:
        self.terms, self._origins = terms, _origins(terms)
        sizes = [math.prod(map(_size, term)) for term in terms]
        if sum(sizes) > MOST_COLUMNS:
            largest = term_name(terms[sizes.index(max(sizes))])
            raise InputError(
                f"The formula makes {sum(sizes):,} columns, most from {largest}; "
                f"the limit is {MOST_COLUMNS:,}. Drop an "
                "interaction, model time with bs(time, df=5), or fit genes one by one (fit_genes)."
            )
        self._spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]
        self._term_of = np.repeat(np.arange(len(terms)), sizes)
        columns, entries = zip(
            *(_entries(term, rows, self._origins) for term in terms), strict=True
        )
        full = np.hstack([c + span.start for c, span in zip(columns, self._spans, strict=True)])
        self.entry = np.hstack(entries)
        matrix = _sparse(full[used], self.entry[used], sum(sizes))
        self._gram = (matrix.T @ matrix).toarray()
        self._references = np.concatenate([self._reference_counts(term) for term in terms])
        self._order = np.lexsort((self._references, self._term_of))
        self.kept = np.sort(self._order[independent(self._gram[self._order][:, self._order])])
        self.p = len(self.kept)
        if self.p == 0:
            raise InputError("Every column of the formula is zero.")
        place = np.full(sum(sizes), -1, np.intc)
        place[self.kept] = np.arange(self.p)
        self.column = place[full]
        self._aliased = np.flatnonzero((place < 0) & (self._references == 0))

    @staticmethod
    def _reference_counts(term: Term) -> Integers:
        firsts = ((np.arange(_size(v)) == 0) & isinstance(v.values, Factor) for v in term)
        return reduce(np.add.outer, firsts, np.zeros(1, int)).ravel()

    @cached_property
    def matrix(self) -> Any:
        return _sparse(self.column, self.entry, self.p)

    @cached_property
    def _full_names(self) -> list[str]:
        names = []
        for term, span in zip(self.terms, self._spans, strict=True):
            cells = self.kept[(self.kept >= span.start) & (self.kept < span.stop)] - span.start
            taken = np.unravel_index(cells, [*map(_size, term), 1])
            parts = [
                _column_names(v, 0 not in levels) for v, levels in zip(term, taken, strict=False)
            ]
            names += [":".join(cell) or "Intercept" for cell in product(*parts)]
        return names

    @property
    def names(self) -> list[str]:
        return [self._full_names[column] for column in self.kept]

    @property
    def aliased(self) -> list[str]:
        """Columns that empty cells or collinearity leave without a coefficient."""
        return [self._full_names[column] for column in self._aliased]

    @property
    def column_terms(self) -> Integers:
        return self._term_of[self.kept]

    @cached_property
    def _combinations(self) -> Floats:
        """The formula's full design, as combinations of X's columns."""
        scale = self._gram.diagonal()[self.kept, None] ** -0.5
        products = scale * self._gram[self.kept]
        H = _snapped(scale * np.linalg.solve(products[:, self.kept] * scale.T, products))
        H[:, self.kept] = np.eye(self.p)
        for variable, origin in self._origins.items():
            for term, span in zip(self.terms, self._spans, strict=True):
                if variable in term:
                    rest = [each for each in term if each is not variable]
                    H[:, span] += origin * H[:, self._columns_of(rest)]
        return H

    def _columns_of(self, variables: Sequence[Variable]) -> Integers:
        """The full design's columns for the term of these variables, taken in their order."""
        number = [set(term) for term in self.terms].index(set(variables))
        term, span = self.terms[number], self._spans[number]
        cells = np.arange(span.start, span.stop).reshape([_size(each) for each in term])
        return cells.transpose([term.index(each) for each in variables]).ravel()

    def uncentred(self, matrix: Floats) -> Floats:
        """Rows of X as the formula has them."""
        return matrix @ self._combinations[:, self.kept] if self._origins else matrix

    def centred(self, rows: Floats) -> Floats:
        """The reverse: weights on the formula's coefficients, as weights on X's."""
        if not self._origins:
            return rows
        return linalg.solve_triangular(self._combinations[:, self.kept], rows.T, trans="T").T

    @cached_property
    def _spanning(self) -> Floats:
        """H, such that the formula's full design is its kept columns times H."""
        H = self._combinations
        return _snapped(linalg.solve_triangular(H[:, self.kept], H)) if self._origins else H

    def type3(self, number: int) -> Floats:
        """The rows of the type 3 test of a term; none if the design leaves nothing to test."""
        term = self.terms[number]
        covariates = set(term) - _factors(term)
        holders = [set(term) <= set(t) and set(t) - _factors(t) == covariates for t in self.terms]
        held = np.array(holders)[self._term_of]
        # Estimable functions that are zero outside the terms that hold this one.
        basis = self._spanning[held[self.kept]]
        if basis[:, ~held].any():
            basis = linalg.null_space(basis[:, ~held].T).T @ basis
        own = self._order[self._spans[number]]
        own = own[np.abs(basis[:, own]).max(axis=0, initial=0) > NEGLIGIBLE]
        own = own[independent(basis[:, own].T @ basis[:, own])]
        # Of those, the ones orthogonal to all that are zero on this term, row-reduced.
        rows = np.linalg.solve(basis @ basis.T, basis[:, own]).T @ basis
        return np.linalg.solve(rows[:, own], rows[:, self.kept]).round(13) + 0.0

    @property
    def factors(self) -> list[Variable]:
        return [v for v in dict.fromkeys(sum(self.terms, ())) if isinstance(v.values, Factor)]

    def factors_named(self, effect: str | Sequence[str]) -> list[Variable]:
        """The factors of an effect such as "a", "a:b" or ["a", "b"]. `time` finds C(time)."""
        known = {v.columns[0]: v for v in self.factors if len(v.columns) == 1}
        known |= {variable.name: variable for variable in self.factors}
        names: list[Any] = list(effect) if isinstance(effect, list | tuple) else [effect]
        if isinstance(effect, str) and effect not in known:
            names = [name.strip().strip("`") for name in re.split("[:*]", effect)]
        if absent := [name for name in names if name not in known]:
            raise InputError(
                f"{absent[0]} is not a factor of the model, whose factors are "
                f"{some_of((v.name for v in self.factors), 12) or 'none'}. A column of numbers "
                "becomes one as C(column)."
            )
        return list(dict.fromkeys(known[name] for name in names))

    def mean_rows(self, factors: Sequence[Variable]) -> Floats:
        """The LS-mean of each cell of the factors, the last varying fastest, on the full design.

        Other factors are averaged with equal weights, and covariates stand at their means.
        """
        cells = np.indices([_size(variable) for variable in factors]).reshape(len(factors), -1)
        chosen: Mapping[Variable, Integers] = dict(zip(factors, cells, strict=True))
        blocks = []
        for term in self.terms:
            numeric = tuple(variable for variable in term if variable not in _factors(term))
            means = _entries(numeric, len(self.entry), {})[1].mean(axis=0)
            block = means.reshape([1, *(_size(v) if v in numeric else 1 for v in term)])
            for axis, variable in enumerate(term, 1):
                if variable not in numeric:
                    size = _size(variable)
                    weights = (
                        np.eye(size)[chosen[variable]]
                        if variable in chosen
                        else np.full((1, size), 1 / size)
                    )
                    block = block * np.expand_dims(
                        weights, [a + 1 for a in range(len(term)) if a + 1 != axis]
                    )
            blocks.append(
                np.broadcast_to(block.reshape(len(block), -1), (cells.shape[1], block[0].size))
            )
        return np.hstack(blocks)

    def reduced(self, rows: Floats) -> tuple[Floats, Any]:
        """Rows of the full design as rows of X, and whether each is estimable."""
        error = np.abs(rows[:, self.kept] @ self._spanning - rows)
        allowed = NEGLIGIBLE * (1 + np.abs(rows[:, self.kept]) @ np.abs(self._spanning))
        return rows[:, self.kept], (error <= allowed).all(axis=1)

    def ignores_aliasing(self, rows: Floats) -> bool:
        """Whether rows of X mean the same whichever aliased columns are left out."""
        return bool((np.abs(rows @ self._spanning[:, self._aliased]) < NEGLIGIBLE).all())


def _snapped(matrix: Floats) -> Floats:
    """Whole numbers, where only rounding error says otherwise."""
    return np.where(np.abs(matrix - matrix.round()) < 10 * NEGLIGIBLE, matrix.round(), matrix)


def _sparse(column: Integers, entry: Floats, width: int) -> Any:
    starts = np.arange(0, column.size + 1, column.shape[1])
    parts = (entry * (column >= 0)).ravel(), np.maximum(column, 0).ravel(), starts
    return sparse.csr_array(parts, (len(column), width))


def _column_names(variable: Variable, against_reference: bool) -> list[str]:
    if isinstance(values := variable.values, Factor):
        return [f"{variable.name}[{'T.' * against_reference}{level}]" for level in values.levels]
    count = values.shape[1]
    return [variable.name + f"[{number + 1}]" * (count > 1) for number in range(count)]
