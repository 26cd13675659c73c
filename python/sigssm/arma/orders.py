"""A model's structure, and the ways in which users name one or several."""

from typing import Any, NamedTuple

import numpy as np

from sigssm._core.arma import MOST_COEFFICIENTS
from sigssm.errors import InputError, whole_number


class Order(NamedTuple):
    """The numbers of AR terms, differences and MA terms."""

    p: int
    d: int
    q: int

    @property
    def parameters(self) -> int:
        """The coefficients, the variance and, without differencing, the mean."""
        return self.p + self.q + 2 - self.d

    def __str__(self) -> str:
        p, d, q = self
        if d:
            return f"ARIMA({p},{d},{q})"
        return (
            f"ARMA({p},{q})" if p and q else f"AR({p})" if p else f"MA({q})" if q else "white noise"
        )


AUTO = ((0, 0, 0), (1, 0, 0), (0, 0, 1), (2, 0, 0), (0, 0, 2), (1, 0, 1))


def candidates(order: Any) -> tuple[Order, ...]:
    """The orders that "auto", (p, d, q) or a list of those stands for, the smallest first."""
    listed = np.array(
        AUTO if isinstance(order, str) and order == "auto" else order, object, ndmin=2
    )
    if listed.shape[1:] != (3,):
        raise InputError(
            "order must be (p, d, q), such as (2, 0, 0) for AR(2), a list of those to choose from, "
            f"or 'auto', not {order!r}."
        )
    orders = {_checked(*each) for each in listed}
    if len({each.d for each in orders}) != 1:
        raise InputError(
            "The orders to choose from must have the same d: AICc cannot compare a model of the "
            "values with one of their differences."
        )
    return tuple(sorted(orders, key=lambda each: (each.parameters, each.q)))


def _checked(p: object, d: object, q: object) -> Order:
    order = Order(
        whole_number("The order's p", p, 0, MOST_COEFFICIENTS),
        whole_number("The order's d", d, 0, 1),
        whole_number("The order's q", q, 0, MOST_COEFFICIENTS),
    )
    whole_number("The order's p + q", order.p + order.q, 0, MOST_COEFFICIENTS)
    return order
