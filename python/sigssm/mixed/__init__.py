"""Longitudinal mixed models, with the conventions of SAS's PROC MIXED."""

from sigssm.mixed.analysis import Analysis, analyze
from sigssm.mixed.comparison import compare
from sigssm.mixed.fitting import fit
from sigssm.mixed.genes import fit_genes
from sigssm.mixed.panel import analyze_course
from sigssm.mixed.planning import power
from sigssm.mixed.result import Fit

__all__ = ["Analysis", "Fit", "analyze", "analyze_course", "compare", "fit", "fit_genes", "power"]
