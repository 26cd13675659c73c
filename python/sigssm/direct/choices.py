"""Checking what users say of their experiment: regulators, known edges, windows and covariates."""

import os
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sigssm.arrays import Floats, Integers
from sigssm.data.matching import positions
from sigssm.data.tables import TableSource, read_table
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, some_of
from sigssm.genesets import names
from sigssm.network.graph import Network

MOST_WITHOUT_LIST = 2000  # genes
MOST_PAIRS = 40_000_000


class Smoother(Protocol):
    """A fitted model, such as `sigssm.fit` returns."""

    def smooth(self, data: TimeCourse) -> Any: ...


GeneList: TypeAlias = Iterable[object] | os.PathLike[str]
EdgeList: TypeAlias = TableSource | Network | Iterable[tuple[object, object]]


def regulator_rows(regulators: GeneList | None, genes: pd.Index) -> tuple[Integers, list[str]]:
    """The regulators' positions among the genes, ascending, and notes on the list."""
    notes: list[str] = []
    if regulators is None:
        if len(genes) > MOST_WITHOUT_LIST:
            raise InputError(
                f"Without a list of regulators a direct network is limited to "
                f"{MOST_WITHOUT_LIST:,} genes, and there are {len(genes):,}. Name the "
                "transcription factors with --regulators (regulators=), or choose fewer genes."
            )
        return np.arange(len(genes)), notes
    if isinstance(regulators, os.PathLike | pd.DataFrame) or (
        isinstance(regulators, str) and regulators not in genes and os.path.isfile(regulators)
    ):
        regulators = names.by_gene(regulators, genes).index
    if not np.iterable(regulators):
        raise InputError(f"regulators must be gene names or a file of them, not {regulators!r}.")
    rows, notes = names.locate(regulators, genes)
    if len(rows) == 0:
        raise InputError("The list of regulators is empty. Leave it out to try every gene.")
    if len(rows) * len(genes) > MOST_PAIRS:
        raise InputError(
            f"{len(genes):,} genes x {len(rows):,} regulators is over the limit of {MOST_PAIRS:,} "
            "pairs. Choose fewer genes or regulators."
        )
    return np.sort(rows), notes


def listed_edges(
    prior: EdgeList | None, genes: pd.Index, regulators: Integers
) -> NDArray[np.bool_]:
    """Targets x regulators: whether the pair is among the prior edges."""
    listed = np.zeros((len(genes), len(regulators)), bool)
    if prior is None:
        return listed
    ends = _ends(prior, genes)
    source, target = positions(ends[0], genes[regulators]), positions(ends[1], genes)
    usable = (source >= 0) & (target >= 0) & (regulators[source] != target)
    if not usable.any():
        raise InputError(
            "No prior edge leads from one of the regulators to another of the genes. The edges are "
            f"like {some_of((f'{a} -> {b}' for a, b in zip(*ends[:, :3], strict=True)))}, and the "
            f"regulators are named like {some_of(genes[regulators[:3]])}."
        )
    listed[target[usable], source[usable]] = True
    return listed


def _ends(prior: EdgeList, genes: pd.Index) -> NDArray[Any]:
    """2 x edges: the columns `source` and `target` or, without a header, the first two."""
    if isinstance(prior, Network):
        prior = prior.edges
    if isinstance(prior, str | os.PathLike):
        cells = read_table(prior, header=False).to_numpy(object)
        if (positions(cells[:1, :2].ravel(), genes) >= 0).any() and cells.shape[1] > 1:
            return cells[:, :2].T
    elif not isinstance(prior, pd.DataFrame):
        pairs = np.array(list(prior) if np.iterable(prior) else [], object)
        if pairs.shape[1:] != (2,):
            raise InputError("prior must be a table, a Network or (source, target) pairs.")
        return pairs.T
    table = read_table(prior)
    titles = [str(title).strip().casefold() for title in table]
    if not {"source", "target"} <= {*titles}:
        raise InputError(
            f"The prior edges need columns named source and target, but have {some_of(table)}."
        )
    return table.iloc[:, [titles.index("source"), titles.index("target")]].to_numpy(object).T


def windows(perturbed: ArrayLike | None, times: Floats) -> list[tuple[float, float]]:
    """One (start, end) or several, cut to the span of the times."""
    if perturbed is None or (isinstance(perturbed, list | tuple) and not perturbed):
        return []
    try:
        bounds = np.atleast_2d(np.asarray(perturbed, float))
    except (TypeError, ValueError):
        bounds = np.empty(0)
    if bounds.shape[1:] != (2,) or not (bounds[:, 0] < bounds[:, 1]).all():
        raise InputError(
            f"perturbed must be a start and a later end, such as (0, 500), not {perturbed!r}."
        )
    inside = bounds.clip(times.min(), times.max())
    if len(outside := bounds[inside[:, 0] == inside[:, 1]]):
        start, end = outside[0]
        raise InputError(
            f"The perturbed window, {start:g} to {end:g}, is outside the data's times, "
            f"{times.min():g} to {times.max():g}. Are both in the same unit?"
        )
    return [(start, end) for start, end in inside.tolist()]


def covariate_table(covariates: ArrayLike | Smoother | None, data: TimeCourse) -> Floats:
    """Samples x covariates."""
    samples = len(data.times)
    if covariates is None:
        return np.empty((samples, 0))
    table = covariates.smooth(data).states if hasattr(covariates, "smooth") else covariates
    try:
        table = np.asarray(table, float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim not in (1, 2) or len(table) != samples or not np.isfinite(table).all():
        raise InputError(
            "covariates must be a fitted model, or finite numbers with a row for each of the "
            f"{samples} samples."
        )
    return table.reshape(samples, -1)
