"""Figures. Each function takes `ax=`, draws on it or on new axes, and returns the axes."""

from importlib import import_module
from typing import Any

_ANALYSES = ("arma", "direct", "mixed", "tfa")


def __getattr__(name: str) -> Any:
    if name in _ANALYSES:
        return import_module(f"sigssm.plot.{name}")
    raise AttributeError(f"module 'sigssm.plot' has no attribute {name!r}")
