"""A formula's terms and their values. formulaic parses it, but evaluates nothing."""

import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from sigssm.arrays import Floats
from sigssm.errors import InputError, some_of
from sigssm.mixed.columns import Factor
from sigssm.mixed.expressions import Expression

# A quoted name; a string, which is left alone; or a word that Python would respell, such as µg.
_ODD_NAME = re.compile(
    r"""`([^`]+)`|\bQ\(\s*(?:"([^"]*)"|'([^']*)')\s*\)|"[^"]*"|'[^']*'|(\w*[^\W\0-\x7f]\w*)"""
)
_STAND_IN = re.compile(r"_column\d+_")


@dataclass(frozen=True, eq=False)
class Variable:
    """One part of a term: a factor, or rows x columns of numbers."""

    name: str  # as the formula has it, such as C(time)
    columns: tuple[str, ...]  # of the table
    values: Factor | Floats


Term = tuple[Variable, ...]  # the intercept is ()


class Formula:
    """`y ~ a * b`, or with `response=False` only a right side, such as `1 + time`."""

    def __init__(self, text: str, response: bool = True) -> None:
        self._quoted = dict[str, str]()
        example = "'y ~ treatment * C(time)'" if response else "'1' or '1 + time'"
        if not isinstance(text, str):
            raise InputError(f"A formula is text such as {example}, not {text!r}.")
        try:
            parsed: Any = formulaic.Formula(_ODD_NAME.sub(self._stand_in, text))
            left: Any = getattr(parsed, "lhs", [])
            right = getattr(parsed, "rhs", parsed)
            plain = isinstance(right, formulaic.SimpleFormula) and len(right) > 0
            if not plain or [len(term.factors) for term in left] != [1] * response:
                raise ValueError(f"it must be like {example}.")
            self._expressions = {
                part.expr: Expression(part.expr)
                for term in [*left, *right]
                for part in term.factors
                if part.eval_method.value == "python"
            }
        except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
            hint = " Random terms go in random=, as '1' or '1 + time'." * ("|" in text)
            reason = self._restored(str(error).splitlines()[0])
            raise InputError(f"The formula {text!r} cannot be read: {reason}{hint}") from None
        self._response = left[0].factors[0].expr if response else ""
        self._terms = [[part.expr for part in term.factors if part.expr != "1"] for term in right]

    def _stand_in(self, match: re.Match[str]) -> str:
        """A plain identifier for an odd name, so that any character may be in the name."""
        if match.lastindex is None:
            return match[0]
        name = match[match.lastindex]
        if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not keyword.iskeyword(name):
            return name
        known = {column: alias for alias, column in self._quoted.items()}
        self._quoted[alias := known.get(name, f"_column{len(known)}_")] = name
        return alias

    def _restored(self, text: str) -> str:
        return _STAND_IN.sub(lambda match: self._quoted.get(match[0], match[0]), text)

    def _columns(self, part: str) -> dict[str, str]:
        """The columns that a part reads, by the names that it knows them by."""
        names = self._expressions[part].names if part in self._expressions else [part]
        return {name: self._quoted.get(name, name) for name in names}

    @property
    def response_columns(self) -> list[str]:
        return list(self._columns(self._response).values())

    @property
    def predictor_columns(self) -> list[str]:
        parts = (part for term in self._terms for part in term)
        return [name for part in parts for name in self._columns(part).values()]

    def response(self, columns: Mapping[str, Floats | Factor], rows: int) -> Variable:
        variable = self._evaluate(self._response, columns, rows)
        if isinstance(variable.values, Factor) or variable.values.shape[1] != 1:
            raise InputError(f"The response {variable.name} must be one column of numbers.")
        return variable

    def terms(self, columns: Mapping[str, Floats | Factor], rows: int) -> list[Term]:
        parts = dict.fromkeys(part for term in self._terms for part in term)
        variables = {part: self._evaluate(part, columns, rows) for part in parts}
        return [tuple(variables[part] for part in term) for term in self._terms]

    def _evaluate(self, part: str, columns: Mapping[str, Floats | Factor], rows: int) -> Variable:
        name, names = self._restored(part), self._columns(part)
        if part in self._expressions:
            known = {alias: _series(columns[column]) for alias, column in names.items()}
            try:
                values = self._expressions[part](known)
            except Exception as error:  # whatever a function makes of the user's arguments
                raise InputError(f"{name} cannot be computed: {error}") from None
        else:
            values = columns[names[part]]
        if isinstance(values, Factor):
            undefined: Any = values.codes < 0
        else:
            values = values.reshape(-1, 1) if values.ndim < 2 else values
            undefined = ~np.isfinite(values).all(axis=-1)
        if undefined.shape != (rows,):
            raise InputError(f"{name} must give a value for each row.")
        if undefined.any():
            row, count = undefined.argmax(), undefined.sum()
            inputs = some_of(f"{each} = {_series(columns[each])[row]}" for each in names.values())
            raise InputError(f"{name} has no finite value in {count:,} rows, as at {inputs}.")
        return Variable(name, tuple(names.values()), values)


def _series(values: Floats | Factor) -> pd.Series:
    return pd.Series(values.labels if isinstance(values, Factor) else values)
