"""Reading gene sets, and matching them to the genes of an analysis."""

import csv
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sigssm.data.containers import naming, open_grids
from sigssm.data.matching import positions
from sigssm.data.tables import TableSource
from sigssm.errors import InputError, one_of, some_of
from sigssm.files import PathLike
from sigssm.genesets import names

SetSource: TypeAlias = TableSource | Mapping[str, Iterable[str]]


def read(
    source: TableSource, genes: Iterable[object], column: str | None = None
) -> dict[str, list[str]]:
    """Each set's genes, from a GMT file (.gmt or .gmt.gz) or a table of genes and their sets.

    In a table, the column that matches `genes` names the genes, and `column` (by default the only
    other one) their sets, with ";" between several. Rows of other genes are left out.
    """
    if not isinstance(source, pd.DataFrame) and str(source).lower().endswith((".gmt", ".gmt.gz")):
        return _read_gmt(source)
    table = names.by_gene(source, pd.Index(list(genes), dtype=object).unique())
    if column is None and table.shape[1] != 1:
        raise InputError(
            f"Besides the genes, the table has the columns {some_of(table.columns, 12)}. Say which "
            "holds the sets, with --set-column or genesets.read(column=). A GMT file's name must "
            "end in .gmt."
            if table.shape[1]
            else "The table has only genes. Add a column that gives each gene's set."
        )
    cells = table.iloc[:, 0] if column is None else table[one_of("column", column, list(table))]
    sets: dict[str, list[str]] = {}
    for gene, cell in zip(cells.index, cells, strict=True):
        for name in filter(None, map(str.strip, cell.split(";"))):
            sets.setdefault(name, []).append(gene)
    return sets


def _read_gmt(path: PathLike) -> dict[str, list[str]]:
    # Not as a table: a few long sets would pad all the others.
    sets: dict[str, list[str]] = {}
    with naming(path):
        grid = next(iter(open_grids(path).values()))
        for line in grid.lines:
            name, *fields = next(csv.reader([line], delimiter=grid.separator))
            if not name.startswith("#") and (members := list(filter(None, fields[1:]))):
                sets.setdefault(name.strip(), []).extend(members)
        if not sets:
            raise InputError("No line has a set's name, its description and then its genes.")
    return sets


def membership(sets: SetSource, genes: pd.Index) -> tuple[pd.Index, Any]:
    """The sets that hold any of `genes`, and a sparse sets x genes matrix of 0 and 1."""
    from scipy.sparse import csr_array

    found = sets if isinstance(sets, Mapping) else read(sets, genes)
    members = [[each] if isinstance(each, str) else list(each) for each in found.values()]
    if not any(members):
        raise InputError("The gene sets hold no genes.")
    columns = positions(chain.from_iterable(members), genes)
    if (columns < 0).all():
        raise names.no_match("the collection of gene sets", islice(chain(*members), 3), genes)
    rows = np.repeat(np.arange(len(members)), [len(each) for each in members])[columns >= 0]
    cells = np.ones(len(rows), bool), (rows, columns[columns >= 0])
    matrix = csr_array(cells, (len(members), len(genes))).astype(np.int32)  # repeats count once
    used = np.flatnonzero(np.diff(matrix.indptr))
    return pd.Index(list(found), name="set", dtype=object)[used], matrix[used]
