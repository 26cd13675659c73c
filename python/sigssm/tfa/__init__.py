"""Transcription factor activity, from expression and a binding network."""

from sigssm.tfa.least_squares import Regression, regression
from sigssm.tfa.result import Activity
from sigssm.tfa.simulation import simulate
from sigssm.tfa.specific import GeneSpecific, gene_specific
from sigssm.tfa.variational import Concentration, concentration

__all__ = [
    "Activity",
    "Concentration",
    "GeneSpecific",
    "Regression",
    "concentration",
    "gene_specific",
    "regression",
    "simulate",
]
