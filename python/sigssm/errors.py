"""What sigssm raises and warns of, and the checks of options that every analysis shares."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Data, a file or an option cannot be used. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A fit stopped before it converged."""


def whole_number(name: str, value: Any, least: int = 0, most: int = 2**31 - 1) -> int:
    """`value` as an int, or an InputError that names the option."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    """`value` as a finite float, or an InputError that names the option."""
    real = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (real and least <= value <= most):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """`value` if it is among the choices, or an InputError that lists them."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def random_seed(value: Any) -> int:
    """A seed that fits the C core's streams."""
    return whole_number("seed", value, 0, 2**64 - 1)


def some_of(names: Iterable[object], most: int = 5) -> str:
    """The first few names for a message, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
