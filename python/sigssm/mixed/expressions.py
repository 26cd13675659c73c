"""The expressions in a formula, such as log2(y + 1) or C(time).

They are interpreted here and never reach Python's eval, so a formula from a command line or a
share file can do nothing but compute on columns.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from sigssm.arrays import Floats
from sigssm.mixed.columns import Factor, position


def _categorical(values: Any, reference: Any = None, *, levels: Sequence[Any] = ()) -> Factor:
    """C(), kept to 0/1 coding, on which the REML likelihood depends."""
    factor = Factor.of(values).take(slice(None))
    if len(levels):
        factor = factor.with_levels([position(factor.levels, level) for level in levels])
    base = 0 if reference is None else position(factor.levels, reference)
    return factor.with_levels(sorted(range(len(factor.levels)), key=lambda level: level != base))


def _treatment(reference: Any = None, *, base: Any = None) -> Any:
    return base if reference is None else reference


_MATHS = ("abs", "sqrt", "log", "log2", "log10", "log1p", "exp", "exp2", "sin", "cos")
_MATHS_OF_SEVERAL = ("minimum", "maximum", "where")
_FUNCTIONS: dict[str, Callable[..., Any]] = {"C": _categorical, "Treatment": _treatment}
_FUNCTIONS |= {
    name: TRANSFORMS[name] for name in ("I", "center", "scale", "poly", "bs", "cr", "cc")
}
_FUNCTIONS |= {name: getattr(np, name) for name in _MATHS + _MATHS_OF_SEVERAL}
_SPELLINGS = {"contr.treatment": "Treatment", "factor": "C"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}

Compute = Callable[[Mapping[str, pd.Series]], Any]


class Expression:
    """Raises ValueError for anything but columns, constants, arithmetic and known functions."""

    def __init__(self, text: str) -> None:
        self.names: list[str] = []  # of the columns that it reads
        self._compute = self._translate(ast.parse(text, mode="eval").body)

    def __call__(self, columns: Mapping[str, pd.Series]) -> Floats | Factor:
        with np.errstate(all="ignore"):
            result = self._compute(columns)
        result = getattr(result, "__wrapped__", result)  # formulaic's splines come in a proxy
        if isinstance(result, Factor):
            return result
        if isinstance(result, dict):
            return np.column_stack(list(result.values()))
        if np.asarray(result).dtype.kind in "fiu" and not hasattr(result, "cat"):
            return np.asarray(result, float)
        return Factor.of(result).take(slice(None))

    def _translate(self, node: ast.expr) -> Compute:
        match node:
            case ast.Name(name):
                self.names.append(name)
                return lambda columns: columns[name]
            case ast.Constant(value):
                return lambda _: value
            case ast.Attribute(ast.Name("np"), "pi"):
                return lambda _: np.pi
            case ast.List(items) | ast.Tuple(items):
                return self._applied(lambda *values: list(values), items)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], [operand])
            case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
                return self._applied(_OPERATORS[type(sign)], [left, right])
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                apply = _OPERATORS[type(sign)]  # to floats, so that 9**9**9 overflows at once
                return self._applied(lambda *both: apply(*map(np.float64, both)), [left, right])
            case ast.Call(function, arguments, options):
                name = ast.unparse(function).removeprefix("np.")
                if (name := _SPELLINGS.get(name, name)) in _FUNCTIONS:
                    return self._applied(_FUNCTIONS[name], arguments, options)
        raise ValueError(
            f"{ast.unparse(node)} is not allowed. A formula holds columns, constants, "
            f"+ - * / ** and comparisons, and the functions {', '.join(_FUNCTIONS)}."
        )

    def _applied(
        self,
        function: Callable[..., Any],
        arguments: Sequence[ast.expr],
        options: Sequence[ast.keyword] = (),
    ) -> Compute:
        plain = list(map(self._translate, arguments))
        named = {str(option.arg): self._translate(option.value) for option in options}
        return lambda columns: function(
            *(each(columns) for each in plain),
            **{name: each(columns) for name, each in named.items()},
        )
