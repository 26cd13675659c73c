"""From any container to a table: the one reader of users' tables, whatever they hold."""

from typing import Any, TypeAlias

import pandas as pd

from sigssm.errors import InputError
from sigssm.files import PathLike

TableSource: TypeAlias = PathLike | pd.DataFrame


def read_table(source: TableSource, *, header: bool = True) -> pd.DataFrame:
    """A file's cells as text, "" where empty, with a default index. A DataFrame is returned as is.

    Without `header` the first row is data, and the columns are numbered.
    """
    if isinstance(source, pd.DataFrame):
        return source
    try:
        return pd.read_csv(
            source,
            sep=None,
            engine="python",
            header=0 if header else None,
            dtype=str,
            na_filter=False,
            encoding="utf-8-sig",
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: {error}") from None


def as_numbers(cells: Any) -> Any:
    """A Series or DataFrame of cells as floats, NaN where missing. Other text is an InputError."""
    try:
        return cells.mask(cells.isin(["", "NA"]), "nan").astype(float)
    except ValueError as error:
        raise InputError(str(error)) from None
