"""Grouping genes by their dynamics: an ARIMA model of each gene, and distances between models."""

from sigssm.arma.distances import distance
from sigssm.arma.fitting import fit
from sigssm.arma.result import Dynamics
from sigssm.arma.runs import runs_test

__all__ = ["Dynamics", "distance", "fit", "runs_test"]
