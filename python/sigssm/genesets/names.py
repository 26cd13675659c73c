"""Finding an analysis's genes in a user's lists and tables."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from sigssm.arrays import Integers
from sigssm.data.matching import positions
from sigssm.data.tables import TableSource, read_table
from sigssm.errors import InputError, some_of

GeneTable: TypeAlias = TableSource | Mapping[str, object] | Iterable[object]


def no_match(what: str, examples: Iterable[object], genes: pd.Index) -> InputError:
    return InputError(
        f"No name in {what} is among the {len(genes):,} genes analysed. It has names like "
        f"{some_of(list(examples)[:3])}, and they are named like {some_of(genes[:3])}."
    )


def locate(names: Iterable[object], genes: pd.Index) -> tuple[Integers, list[str]]:
    """The distinct positions in `genes` of a list of names, and a sentence on any not there."""
    listed = np.fromiter([names] if isinstance(names, str | int) else names, object)
    rows = positions(listed, genes)
    absent = listed[rows < 0]
    if 0 < len(absent) == len(listed):
        raise no_match("the list", listed, genes)
    note = (
        f"Left out {len(absent):,} of the {len(listed):,} genes listed, which were not analysed: "
        f"{some_of(absent)}."
    )
    return pd.unique(rows[rows >= 0]), [note] if len(absent) else []


def _as_table(source: GeneTable) -> TableSource:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return source
    if isinstance(source, pd.Series) and pd.api.types.is_integer_dtype(source.index):
        source = list(source)  # a column of names, not a value for each name
    if isinstance(source, Mapping | pd.Series):
        return pd.DataFrame(list(source.items()), columns=["gene", "annotation"])
    return pd.DataFrame({"gene": list(source) if np.iterable(source) else [source]})


def by_gene(source: GeneTable, genes: pd.Index) -> pd.DataFrame:
    """The rows of a table that name one of `genes`, as text and indexed by gene.

    The column that names most of them is taken as the genes'. A file need not have a header.
    """
    source = _as_table(source)
    given = isinstance(source, pd.DataFrame)
    table = read_table(source, header=False)
    if not isinstance(table.index, pd.RangeIndex) and not set(table.index.names) & set(table):
        numbered = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
        table = table.reset_index(drop=numbered)
    table = table.astype(object).where(table.notna(), "").astype(str)
    found = [positions(column, genes) for _, column in table.items()]
    matches = [len(np.unique(rows[rows >= 0])) for rows in found]
    if not any(matches):
        raise no_match("the table" if given else str(source), table.to_numpy()[-1:].ravel(), genes)
    if not given and len(table) == 1 < sum(matches):  # a list on one line
        return by_gene(list(table.iloc[0]), genes)
    key = int(np.argmax(matches))
    rows = found[key]
    if given:
        header = table.columns
    else:  # a first row of data names a gene, or shares a value with the rows below
        is_data = rows[0] >= 0 or (table.iloc[1:] == table.iloc[0].replace("", "\0")).any(axis=None)
        header = [""] * table.shape[1] if is_data else table.iloc[0]
    titles: list[str] = []
    for number, title in enumerate(map(str, header), 1):
        titles.append(title if title and title not in titles else f"column{number}")
    table = table.set_axis(titles, axis=1).drop(columns=titles[key])
    return table[rows >= 0].set_axis(genes[rows[rows >= 0]].rename("gene"))
