"""Figures. Each function takes `ax=`, draws on it or on new axes, and returns the axes.

Every one is here by name, as in `sigssm.plot.psi(model)`, and in its own module, as in
`sigssm.plot.network.graph(network)`. Where modules share a name, the state space model's or the
network's figure has it, and the others go by their module's too, as in `comparison_density`.
"""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

_FIRST = ("ssm", "network")


def _modules() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(names, key=lambda name: (not name.startswith(_FIRST), name))


def _figures() -> Iterator[tuple[str, Any]]:
    taken = set(_modules())
    for module in _modules():
        home = import_module(f"{__name__}.{module}")
        for name, value in vars(home).items():
            if getattr(value, "is_figure", False) is True and value.__module__ == home.__name__:
                yield f"{module}_{name}" if name in taken else name, value
                taken.add(name)


def __getattr__(name: str) -> Any:
    if name in _modules():
        return import_module(f"{__name__}.{name}")
    if not name.startswith("_"):
        for known, draw in _figures():
            if known == name:
                return draw
    raise AttributeError(f"module 'sigssm.plot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_modules(), *dict(_figures())})
