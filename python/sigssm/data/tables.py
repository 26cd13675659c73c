"""From any container to a table: the one reader of users' tables, whatever they hold."""

from statistics import median_high
from typing import Any, TypeAlias

import pandas as pd

from sigssm.data.cells import distinct, is_number, label, to_numbers
from sigssm.data.containers import naming, open_grids
from sigssm.data.grids import COMMENT, Grid
from sigssm.data.roles import role
from sigssm.errors import InputError, some_of
from sigssm.files import PathLike

TableSource: TypeAlias = PathLike | pd.DataFrame


def read_table(source: TableSource, *, header: bool = True) -> pd.DataFrame:
    """A file's cells as text, "" where empty, with a default index. A DataFrame is returned as is.

    Comments, blank rows, empty columns without a name and titles above the header are left out.
    Without `header` the first row is data, the columns are numbered, and rows may be ragged.
    """
    if isinstance(source, pd.DataFrame):
        return source
    with naming(source):
        grids = open_grids(source)
        tables = [name for name, grid in grids.items() if _usual_extent(grid.top) > 1] or [*grids]
        if len(tables) > 1:
            raise InputError(
                f"The sheets {some_of(tables)} all hold tables. Save the one to use by itself."
            )
        return under_header(grids[tables[0]]) if header else _without_header(grids[tables[0]])


def read_names(path: PathLike) -> list[str]:
    """A list of genes: a file's only line, or its first column past any row numbers and heading."""
    table = read_table(path, header=False)
    if len(table) < 2:
        return list(filter(None, table.to_numpy().ravel()))
    heading, *names = table[0]
    numbered = table.shape[1] > 1 and all(map(str.isdigit, names)) and not heading.isdigit()
    if numbered and not (heading and table.iloc[0, -1]):  # R and pandas leave these unheaded
        heading, names = "", table[1].tolist()[1:]
    is_heading = heading.lower() in ("x", "id", "name", "names") or role(heading) == "gene"
    return list(filter(None, names if is_heading else [heading, *names]))


def as_numbers(cells: Any) -> Any:
    """A Series or DataFrame of cells as floats, NaN where missing. Other text is an InputError.

    Examples
    --------
    >>> as_numbers(pd.Series(["0,5", "n/a", "12"])).tolist()
    [0.5, nan, 12.0]
    """
    table = cells.to_frame("" if cells.name is None else cells.name) if cells.ndim == 1 else cells

    def where(row: int, column: int) -> str:
        name = row + 1 if isinstance(table.index, pd.RangeIndex) else table.index[row]
        return f"in row {name} of column {table.columns[column]}".removesuffix(" of column ")

    values = to_numbers(table, range(table.shape[1]), None, where)
    if cells.ndim == 1:
        return pd.Series(values[:, 0], cells.index, name=cells.name)
    return pd.DataFrame(values, cells.index, cells.columns)


def _without_header(grid: Grid) -> pd.DataFrame:
    remarks = (row[0].startswith("#") for row in grid.top)
    table = grid.cells(next((n for n, remark in enumerate(remarks) if not remark), 0))
    table = table.loc[:, (table != "").any()]
    return table.set_axis(range(table.shape[1]), axis=1)


def under_header(grid: Grid) -> pd.DataFrame:
    """A grid's cells, as columns named by its header."""
    start = header_row(grid.top) + 1
    names = [label(name) for name in grid.top[start - 1]]
    names = [""] * is_one_short(names, grid.top[start:]) + names
    table = grid.cells(start)
    table = table.reindex(columns=range(max(len(names), table.shape[1])), fill_value="")
    check_width(table, len(names))
    kept = [n for n, name in enumerate(names) if name or (table[n] != "").any()]
    return table[kept].set_axis(distinct([names[n] or f"Unnamed: {n}" for n in kept]), axis=1)


def check_width(cells: pd.DataFrame, width: int) -> None:
    """Refuse a row with cells to the right of the header."""
    if (beyond := (cells.iloc[:, width:] != "").any(axis=1)).any():
        raise InputError(
            f"The row that starts with {cells.iloc[beyond.argmax(), 0]!r} has more cells than the "
            "header. Does a cell hold the separator, without quotes around it?"
        )


def header_row(rows: list[list[str]]) -> int:
    """The first row that is not a comment, a title or a detail of the export."""
    usual = _usual_extent(rows)
    margin = min(next((n for n, cell in enumerate(row) if cell), 0) for row in rows)
    for number, row in enumerate(rows):
        below = rows[number + 1] if number + 1 < len(rows) else []
        filled, width, numbers_below = (
            sum(map(bool, row)),
            usual - margin,
            any(map(is_number, below)),
        )
        if COMMENT.match(row[0]):  # some programs write the header as a comment
            above_data = numbers_below and not COMMENT.match(below[0])
            if row[0][0] == "#" and filled == width > 1 and (above_data or row[0][1:2].isalpha()):
                return number
        elif 2 * filled >= width and (filled > 1 or extent(row) == usual):
            narrow = extent(row) < extent(below)
            if not (narrow and (row[margin].endswith(":") or not numbers_below)):
                return number
    return next((n for n, row in enumerate(rows) if not COMMENT.match(row[0])), 0)


def is_one_short(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the header has no field for the row names, as R writes it."""
    longer = sum(extent(row) == extent(header) + 1 for row in rows)
    unpadded = all(len(row) > len(header) for row in rows)
    return all(header[: max(extent(header), 1)]) and 2 * longer > (0 if unpadded else len(rows))


def extent(row: list[str]) -> int:
    """The length of a row without its trailing empty cells."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1]), 0)


def _usual_extent(rows: list[list[str]]) -> int:
    extents = [extent(row) for row in rows if not COMMENT.match(row[0])] or [0]
    return median_high(extents[len(extents) // 2 :])
