"""Reading a binding network, and finding its targets among the genes of the data."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from sigssm.arrays import Floats, Integers, Labels
from sigssm.data.cells import is_missing, is_number, label
from sigssm.data.matching import positions
from sigssm.data.tables import TableSource, as_numbers, read_table
from sigssm.errors import InputError, number
from sigssm.network.graph import Network

BindingSource: TypeAlias = TableSource | Network | Sequence[Sequence[Any]] | Mapping[Any, Any]

USUAL_CUT = 1e-3
LOOKED_AT = 200  # rows, to tell a matrix from a list

# Of the source, target, weight and p columns, best first. They are compared
# in lower case without punctuation.
_HEADINGS = (
    ("source", "tf", "regulator", "factor", "transcriptionfactor", "tfname", "from"),
    ("target", "targetgene", "gene", "genename", "orf", "to"),
    ("weight", "mor", "sign", "mode", "effect"),
    ("p", "pvalue", "pval"),
)
_SIGNS = {"activation": "1", "+": "1", "repression": "-1", "-": "-1", "unknown": "1"}


class Edges(NamedTuple):
    source: Labels
    target: Labels
    weight: Floats
    note: str  # how the table was understood


def read_binding(binding: BindingSource, genes: pd.Index, cut: float | None) -> Edges:
    """The links of an edge list, or of a matrix of p-values or weights with a row a gene."""
    cut = None if cut is None else number("cut", cut, 0, 1)
    binding = _as_table(binding)
    table = read_table(binding)
    if None not in _named_columns(table)[:2]:
        return _from_list(table, cut)
    if table.index.name or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    if table.shape[1] < 2 or table.empty:
        raise InputError("The binding table needs a source and a target column, and some rows.")
    if _is_matrix(table):
        return _from_matrix(table, genes, cut)
    if not isinstance(binding, pd.DataFrame) and set(_named_columns(table)) == {None}:
        # If the first row is a header after all, it is a link to a gene that the data lacks.
        whole = read_table(binding, header=False)
        table = whole if whole.shape[1] == 2 or _is_weight(whole.iloc[:1, 2]) else table
    return _from_list(table, cut)


def _as_table(binding: BindingSource) -> TableSource:
    if isinstance(binding, pd.DataFrame | str | os.PathLike):
        return binding
    if isinstance(binding, Network):
        return binding.edges
    if isinstance(binding, Mapping) and all(map(is_list_like, binding.values())):
        if {"source", "target"} <= set(binding):  # columns, not factors
            return pd.DataFrame({name: pd.Series(list(cells)) for name, cells in binding.items()})
        binding = [
            (factor, target, targets[target] if isinstance(targets, Mapping) else 1)
            for factor, targets in binding.items()
            for target in targets
        ]
    if isinstance(binding, list | tuple):
        sizes = {len(link) if isinstance(link, list | tuple) else 0 for link in binding}
        if sizes in ({2}, {3}):
            return pd.DataFrame(binding, columns=["source", "target", "weight"][: sizes.pop()])
    raise InputError(
        "binding must be a file or a DataFrame, a list of (source, target[, weight]), or a dict "
        f"of each factor's targets, not this {type(binding).__name__}."
    )


def rows_of(names: Labels, genes: pd.Index) -> Integers:
    """Each name's place among the genes, or -1. If need be, Abc is ABC, and 12.0 is 12."""
    rows = genes.get_indexer(names)
    if (absent := rows < 0).any():
        codes, distinct = pd.factorize(names[absent])
        rows[absent] = positions(_whole(map(label, distinct)), pd.Index(_whole(genes)))[codes]
    return rows


def _whole(names: Iterable[str]) -> list[str]:
    return [name[:-2] if name[-2:] == ".0" and name[:-2].isdecimal() else name for name in names]


def _named_columns(table: pd.DataFrame) -> list[int | None]:
    """The positions of the source, target, weight and p columns."""
    found = [re.sub(r"[\W_]", "", str(name).casefold()) for name in table.columns.tolist()]
    return [next((found.index(h) for h in each if h in found), None) for each in _HEADINGS]


def _is_numeric(cells: pd.Series) -> bool:
    filled = [cell for cell in map(str, cells.iloc[:LOOKED_AT]) if not is_missing(cell)]
    return cells.dtype == bool or 2 * sum(map(is_number, filled)) >= len(filled)


def _is_matrix(table: pd.DataFrame) -> bool:
    """A list names each factor many times, and a matrix has one row a gene."""
    numeric = sum(_is_numeric(table.iloc[:, j]) for j in range(1, min(table.shape[1], 8)))
    return numeric >= min(table.shape[1] - 1, 2) and 2 * table.iloc[:, 0].nunique() > len(table)


def _names(cells: Any) -> Labels:
    """As text, and "" where missing."""
    if pd.api.types.infer_dtype(names := np.asarray(cells, object), skipna=False) == "string":
        return names
    return np.array(["" if pd.isna(name) else str(name) for name in names], object)


def _factors(cells: Any) -> Labels:
    codes, distinct = pd.factorize(_names(cells))
    return np.array([label(name.strip()) for name in distinct], object)[codes]


def _from_list(table: pd.DataFrame, cut: float | None) -> Edges:
    """Columns without a known heading are taken in the order source, target, weight."""
    source, target, weight, p = named = _named_columns(table)
    unnamed = (j for j in range(table.shape[1]) if j not in named)
    source, target = (next(unnamed, None) if j is None else j for j in (source, target))
    if source is None or target is None or table.empty:
        raise InputError("The binding table needs a source and a target column, and some rows.")
    if weight is None and p is None and next(unnamed, None) == 2 and _is_weight(table.iloc[:, 2]):
        weight = 2

    note = "Binding: a list of links"
    note += "" if weight is None else f", weighted by its column {weight + 1}"
    if p is not None and (weight is None or cut is not None):
        cut = USUAL_CUT if cut is None else cut
        table = table[as_numbers(table.iloc[:, p]).to_numpy() < cut]
        note += f", cut at p < {cut:g}"
    elif cut is not None:
        raise InputError("A cut needs p-values, but the list of links has no column named p.")
    weights = np.ones(len(table)) if weight is None else _weights(table.iloc[:, weight])
    sources, targets = _factors(table.iloc[:, source]), _names(table.iloc[:, target])
    ends = (sources != "").astype(int) + (targets != "")
    if (bad := (ends == 1) | ((ends == 2) & ~np.isfinite(weights))).any():
        row = bad.argmax()
        raise InputError(
            f"Link {row + 1} of the binding table ({sources[row]} -> {targets[row]}) lacks a "
            "source, a target or a finite weight."
        )
    kept = (ends == 2) & (weights != 0)
    return Edges(sources[kept], targets[kept], weights[kept], f"{note}.")


def _is_weight(cells: pd.Series) -> bool:
    return _is_numeric(cells) or str(cells.iloc[0]).strip().casefold() in _SIGNS


def _weights(cells: pd.Series) -> Floats:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    numbers = [_SIGNS.get(cell.strip().casefold(), cell) for cell in _names(cells)]
    return as_numbers(pd.Series(numbers, cells.index, name=cells.name)).to_numpy()


def _from_matrix(table: pd.DataFrame, genes: pd.Index, cut: float | None) -> Edges:
    start = next(j for j in range(1, table.shape[1]) if _is_numeric(table.iloc[:, j]))
    cells = as_numbers(table.iloc[:, start:]).to_numpy()
    targets, sources = _names(table.iloc[:, 0]), _names(table.columns[start:])
    if (rows_of(sources, genes) >= 0).sum() > (rows_of(targets, genes) >= 0).sum():
        cells, targets, sources = cells.T, sources, targets
    seen = cells[~np.isnan(cells)]
    if np.isinf(seen).any():
        raise InputError("The binding matrix has an infinite value.")
    calls = cut is None and ((seen == 0) | (seen == 1)).all()
    if not calls and ((seen >= 0) & (seen <= 1)).all() and 2 * np.count_nonzero(seen) > seen.size:
        cut = USUAL_CUT if cut is None else cut
        cells, note = (cells < cut).astype(float), f"p-values, cut at p < {cut:g}"
    elif cut is None:
        cells, note = np.nan_to_num(cells), "weights"
    else:
        raise InputError("A cut needs p-values, but the binding matrix holds calls or weights.")
    rows, columns = np.nonzero(cells)
    return Edges(
        _factors(sources)[columns],
        targets[rows],
        cells[rows, columns],
        f"Binding: a matrix of {note}.",
    )
