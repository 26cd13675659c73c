"""The options of a fit that decide its result."""

from dataclasses import dataclass

import numpy as np

from sigssm.errors import InputError, number, one_of, random_seed, whole_number

MOST_RESTARTS = 100_000
MOST_ITERATIONS = 10_000_000


@dataclass(frozen=True)
class Options:
    """See `sigssm.fit` for their meaning."""

    restarts: int = 32
    center: bool = True
    prior: bool = True
    trajectory: str = "replicate"
    initial: str = "fit"
    tol: float = 1e-4
    max_iter: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(
            restarts=whole_number("restarts", self.restarts, 1, MOST_RESTARTS),
            center=_switch("center", self.center),
            prior=_switch("prior", self.prior),
            trajectory=one_of("trajectory", self.trajectory, ("replicate", "shared")),
            initial=one_of("initial", self.initial, ("fit", "zero")),
            tol=number("tol", self.tol),
            max_iter=whole_number("max_iter", self.max_iter, 1, MOST_ITERATIONS),
            seed=random_seed(self.seed),
        )


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
