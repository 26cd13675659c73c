"""Modules, networks and tested differences from gene-expression time courses."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sigssm.errors import ConvergenceWarning, InputError

if TYPE_CHECKING:
    from sigssm.data.preparation import prepare as prepare
    from sigssm.data.reading import read as read
    from sigssm.data.timecourse import TimeCourse as TimeCourse
    from sigssm.direct.fitting import direct_network as direct_network
    from sigssm.network.graph import Network as Network
    from sigssm.ssm.comparison import Comparison as Comparison
    from sigssm.ssm.comparison import compare as compare
    from sigssm.ssm.edge_tests import edge_test as edge_test
    from sigssm.ssm.estimates import Estimate as Estimate
    from sigssm.ssm.fitting import Selection as Selection
    from sigssm.ssm.fitting import fit as fit
    from sigssm.ssm.fitting import select as select
    from sigssm.ssm.model import Model as Model
    from sigssm.ssm.model import load as load
    from sigssm.ssm.prediction import PredictionTest as PredictionTest
    from sigssm.ssm.prediction import prediction_test as prediction_test
    from sigssm.ssm.regulation import Regulation as Regulation
    from sigssm.ssm.regulation import compare_regulation as compare_regulation
    from sigssm.ssm.regulation import differential as differential
    from sigssm.ssm.signssm import load_signssm as load_signssm
    from sigssm.ssm.simulation import simulate as simulate

# Each name loads on first use, so that `sigssm --help` imports neither pandas nor the C core.
_HOMES = {
    "Comparison": "ssm.comparison",
    "compare": "ssm.comparison",
    "edge_test": "ssm.edge_tests",
    "PredictionTest": "ssm.prediction",
    "prediction_test": "ssm.prediction",
    "Regulation": "ssm.regulation",
    "compare_regulation": "ssm.regulation",
    "differential": "ssm.regulation",
    "direct_network": "direct.fitting",
    "prepare": "data.preparation",
    "Estimate": "ssm.estimates",
    "Model": "ssm.model",
    "Network": "network.graph",
    "Selection": "ssm.fitting",
    "TimeCourse": "data.timecourse",
    "fit": "ssm.fitting",
    "load": "ssm.model",
    "load_signssm": "ssm.signssm",
    "read": "data.reading",
    "select": "ssm.fitting",
    "simulate": "ssm.simulation",
}
_SUBPACKAGES = ("arma", "data", "genesets", "jobs", "mixed", "network", "plot", "report", "tfa")

__all__ = ["ConvergenceWarning", "InputError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("sigssm")
    if name in _SUBPACKAGES:
        return import_module(f"sigssm.{name}")
    if name in _HOMES:
        return getattr(import_module(f"sigssm.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sigssm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
