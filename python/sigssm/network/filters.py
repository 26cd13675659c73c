"""Rules on the properties of edges, such as "q < 0.01" and "|weight| >= 0.02"."""

import operator
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sigssm.errors import InputError, some_of

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_RULE = re.compile(rf"\s*(\w+|\|\w+\||abs\(\w+\))\s*({'|'.join(_COMPARISONS)})\s*(\S.*?)\s*")


def passes(edges: pd.DataFrame, rule: str) -> NDArray[np.bool_]:
    """Which edges meet the rule. It is parsed, never run as code."""
    if not isinstance(rule, str) or (parts := _RULE.fullmatch(rule)) is None:
        raise InputError(
            f"The filter {rule!r} is not like 'q < 0.01', '|weight| >= 0.02' or 'source == HSP12'."
        )
    term, comparison, text = parts.groups()
    name = term.removeprefix("abs(").strip("|)")
    if name not in edges:
        raise InputError(f"These edges have no {name}, only {some_of(edges.columns, 20)}.")
    if not pd.api.types.is_numeric_dtype(edges[name]) or edges[name].dtype == bool:
        return _COMPARISONS[comparison](edges[name].astype(str), text.strip("'\"")).to_numpy()
    try:
        value = float(text)
    except ValueError:
        raise InputError(
            f"The filter {rule!r} must end in one number. Give each rule by itself."
        ) from None
    column = edges[name] if name == term else edges[name].abs()
    return _COMPARISONS[comparison](column, value).to_numpy()
