"""The covariance structures: their names, their parameters and which holds which."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sigssm._core.mixed as core
from sigssm.arrays import Floats, Integers
from sigssm.errors import InputError

# In the order of ssm_structure_kind, each with the structures that are its special cases.
_SPECIAL_CASES = {
    "IND": [],
    "CS": ["IND"],
    "CSH": ["IND", "CS"],
    "AR(1)": ["IND"],
    "ARH(1)": ["IND", "AR(1)"],
    "SP(POW)": ["IND"],
    "SP(EXP)": ["IND"],
    "TOEP": ["IND", "CS", "AR(1)"],
    "TOEPH": ["IND", "CS", "CSH", "AR(1)", "ARH(1)", "TOEP"],
    "ANTE(1)": ["IND", "AR(1)", "ARH(1)", "SP(POW)", "SP(EXP)"],
}
_SPECIAL_CASES["UN"] = list(_SPECIAL_CASES)
KINDS = list(_SPECIAL_CASES)
NAMES = ["IND", "VC", *KINDS[1:]]
TIMELESS = ("IND", "CS")
SPATIAL = ("SP(POW)", "SP(EXP)")
BY_RANK = ("AR(1)", "ARH(1)", "TOEP", "TOEPH")  # a lag counts levels, whatever their spacing
HETEROGENEOUS = ("CSH", "ARH(1)", "TOEPH", "ANTE(1)")

_SPELLINGS = {name.replace("(", "").replace(")", ""): name for name in NAMES}
_SPELLINGS |= {"GLM": "IND", "INDEPENDENT": "IND", "SIMPLE": "VC", "ANTE": "ANTE(1)"}


def standard_name(name: Any) -> str:
    """SAS's name, from any letter case and with or without its brackets."""
    letters = "".join(filter(str.isalnum, name)).upper() if isinstance(name, str) else ""
    if letters not in _SPELLINGS:
        raise InputError(f"covariance must be one of {', '.join(NAMES)}, not {name!r}.")
    return _SPELLINGS[letters]


def standard_names(names: Any) -> list[str]:
    """Of one structure or several, without repeats."""
    several = np.iterable(names) and not isinstance(names, str)
    if not (found := [standard_name(name) for name in (names if several else [names])]):
        raise InputError("covariance must name a structure.")
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class Structure:
    """V = R + Z D Z' for one subject. Each of the `groups` has its own copy of every parameter.

    The core's Z is the user's times `basis`, and its D is for those columns.
    """

    name: str
    times: Floats  # for each level
    groups: int = 1
    basis: Floats = field(default_factory=lambda: np.eye(0))
    diagonal: bool = False  # of D
    unit: float = 1  # the shortest gap within a subject

    @property
    def kind(self) -> str:
        return "IND" if self.name == "VC" else self.name

    @property
    def random(self) -> int:
        """The number of random terms."""
        return len(self.basis)

    @cached_property
    def packed(self) -> NDArray[Any]:
        fields = len(self.times), self.groups, self.random, self.diagonal
        return np.array([(self.unit, KINDS.index(self.kind), *fields)], core.STRUCTURE)

    @cached_property
    def parameters(self) -> dict[str, tuple[int, bool]]:
        """One group's, in SAS's order: each one's place in the core, and whether it is positive."""
        levels = range(1, len(self.times) + 1)
        if self.kind == "UN":
            pairs = [(j, k) for j in levels for k in range(1, j + 1)]
            below = iter(range(len(levels), len(pairs)))
            found = {f"UN({j},{k})": (j - 1 if j == k else next(below), j == k) for j, k in pairs}
        else:
            found = {f"Var({j})": (j - 1, True) for j in levels if self.kind in HETEROGENEOUS}
            names = {
                "IND": [],
                "TOEP": [f"TOEP({j})" for j in levels[1:]],
                "TOEPH": [f"TOEPH({j})" for j in levels[:-1]],
                "ANTE(1)": [f"Rho({j})" for j in levels[:-1]],
            }.get(self.kind, [self.kind])
            found |= {name: (n, name == "SP(EXP)") for n, name in enumerate(names, len(found) or 1)}
            found |= {} if self.kind in HETEROGENEOUS else {"Residual": (0, True)}
        terms = enumerate(self.random_entries, len(found))
        return {f"D({j + 1},{k + 1})": (n, j == k) for n, (j, k) in terms} | found

    @property
    def random_entries(self) -> list[tuple[int, int]]:
        return [(j, k) for j in range(self.random) for k in range(j * self.diagonal, j + 1)]

    @property
    def count(self) -> int:
        """The parameters of all groups."""
        if self.kind == "UN":  # counted without naming them, since they may be far too many
            each = len(self.times) * (len(self.times) + 1) // 2 + len(self.random_entries)
            return self.groups * each
        return self.groups * len(self.parameters)

    def reported(self, theta: Floats) -> tuple[Floats, Floats]:
        """One group's parameters as SAS reports them, and their Jacobian."""
        jacobian = np.eye(len(theta))
        if self.random:
            first, entries = len(theta) - len(self.random_entries), self.random_entries
            for a in range(first, len(theta)):
                D = self.random_matrix(np.arange(len(theta)) == a)
                jacobian[first:, a] = [D[entry] for entry in entries]
        values = jacobian @ theta
        if self.kind in SPATIAL:
            phi, power = theta[1], self.kind == "SP(POW)"
            values[1] = phi ** (1 / self.unit) if power else -self.unit / np.log(phi)
            jacobian[1, 1] = values[1] ** (1 if power else 2) / self.unit / phi
        return values, jacobian

    def matrix(self, theta: Floats, level: Integers, z: Floats) -> Floats:
        """V at these time levels, from one group's parameters."""
        z = np.ascontiguousarray(z @ self.basis)
        return core.covariance(self.packed, theta, level.astype(np.intc), self.times, z)

    def random_matrix(self, theta: Floats) -> Floats:
        """D for the user's Z, from one group's parameters."""
        D = np.zeros((self.random, self.random))
        j, k = np.transpose(self.random_entries)
        D[j, k] = D[k, j] = theta[-len(j) :]
        return self.basis @ D @ self.basis.T

    def holds(self, other: "Structure") -> bool:
        """Whether another structure of the same study is a special case of this one."""
        cases = [self.kind, *_SPECIAL_CASES[self.kind]]
        if "AR(1)" in cases and evenly_spaced(other.times):
            cases += SPATIAL
        narrower = other.groups <= self.groups and other.diagonal >= self.diagonal
        return other.kind in cases and narrower and other.count < self.count


def evenly_spaced(times: Floats) -> bool:
    gaps = np.diff(times)
    return bool(np.allclose(gaps, gaps[:1], rtol=1e-3, atol=0))
