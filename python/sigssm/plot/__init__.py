"""Figures. Each function takes `ax=`, draws on it or on new axes, and returns the axes.

Every one is here by name, as in `sigssm.plot.psi(model)`, and in its own module, as in
`sigssm.plot.network.graph(network)`. Where two modules use a name, the state space model's has it.
"""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

_FIRST = ("ssm", "network", "regulation", "comparison")


def _modules() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(names, key=lambda name: (not name.startswith(_FIRST), name))


def _figures() -> Iterator[tuple[str, Any]]:
    for module in _modules():
        for name, value in vars(import_module(f"{__name__}.{module}")).items():
            if getattr(value, "is_figure", False) is True and not name.startswith("_"):
                yield name, value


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
