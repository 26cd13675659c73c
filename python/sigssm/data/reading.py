"""Reading a time course from a file, a DataFrame or an AnnData."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Labels
from sigssm.data.cells import distinct, texts
from sigssm.data.containers import naming, open_grids, open_h5ad
from sigssm.data.design import design_of
from sigssm.data.gene_names import with_distinct_genes
from sigssm.data.grids import FrameGrid, check_size
from sigssm.data.hints import Hints, Table
from sigssm.data.joining import joined
from sigssm.data.layouts import table_of
from sigssm.data.names import replicates_in
from sigssm.data.roles import role
from sigssm.data.tables import TableSource, under_header
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of, some_of

_ROLES = ("gene", "value", "time", "replicate", "condition", "batch")


def read(
    path: Any,
    samples: TableSource | None = None,
    *,
    sheet: str | Iterable[str] | None = None,
    column: Mapping[str, str | Iterable[str]] | None = None,
    name_pattern: str | None = None,
    sample_times: Iterable[float | str] | None = None,
    ignore: str | Iterable[str] = (),
    average_duplicates: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
) -> TimeCourse:
    """Read a time course as it was saved. The result's `notes` say what was understood.

    Where a file has two readings, an InputError names the option that settles it, as the command
    spells it: `--name-pattern` is `name_pattern` here.

    Parameters
    ----------
    path : a file, a DataFrame or an AnnData
        A wide or long table as text (compressed or not) or .xlsx; the `@time` format, EDF, GEO
        series matrix or SOFT, GCT, PCL, CDT or STEM; or .h5ad.
    samples : a file or a DataFrame, optional
        A sample sheet: a row for each sample, with its name, time and anything else.
    sheet : a name or several, optional
        The workbook's sheet. Several become conditions, or replicates if named like rep1 and rep2.
    column : dict, optional
        The columns that hold the gene, value, time, replicate, batch or condition (a list for
        several factors), where their names do not say so.
    name_pattern : str, optional
        The form of the samples' names, such as "{condition}_{time}_{replicate}"; * skips text.
    sample_times : a time for each sample, optional
    ignore : names of columns, optional
        Columns that are no samples; * is a wildcard. A sample sheet's samples are never ignored.
    average_duplicates : bool
        Average the rows of one name. By default they are kept, as TP53 and TP53#2.
    decimal : "." or ",", optional
    encoding : str, optional
        For text that is not UTF-8 or UTF-16, such as "cp1252".

    Examples
    --------
    >>> table = pd.DataFrame({"wt_15min": [0.1, 1.2], "wt_1h": [0.9, 0.3]}, ["HSP12", "RPL3"])
    >>> data = read(table)
    >>> data.times.tolist(), data.time_unit, data.condition_names
    ([15.0, 60.0], 'min', ['wt'])
    """
    columns = {one_of("column", kind, _ROLES): _list(each) for kind, each in (column or {}).items()}
    hints = Hints(
        None if samples is None else _sample_sheet(samples, encoding),
        columns,
        name_pattern,
        None if sample_times is None else _list(sample_times),
        _list(ignore),
        decimal and one_of("decimal", decimal, (".", ",")),
    )

    def course(table: Table) -> TimeCourse:
        return _course(table, hints, average_duplicates)

    with naming(path):
        if isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".h5ad"):
            path = open_h5ad(path)
        if isinstance(path, pd.DataFrame):
            return course(table_of(FrameGrid(path), hints))
        if hasattr(path, "obs_names"):
            return course(_anndata_table(path))
        grids = open_grids(path, encoding)
        return _from_sheets(
            list(grids),
            [] if sheet is None else _list(sheet),
            lambda name: course(table_of(grids[name], hints)),
        )


def _list(items: Any) -> list[str]:
    return texts([items] if isinstance(items, str) or not np.iterable(items) else items)


def _sample_sheet(source: TableSource, encoding: str | None) -> pd.DataFrame:
    """The user's sheet as text. Of a workbook's sheets, it is the one with a column of times."""
    with naming(source):
        if isinstance(source, pd.DataFrame):
            tables = [source]
        else:
            tables = [under_header(grid) for grid in open_grids(source, encoding).values()]
            tables = [each for each in tables if "time" in map(role, each)] or tables
        if len(tables) > 1:
            raise InputError("Several sheets may describe the samples. Save the one by itself.")
        if tables[0].empty:
            raise InputError("The sample sheet has no rows.")
        return _as_text(tables[0])


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame as text, its index among the columns unless it only counts the rows."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.rename_axis([name or "sample" for name in frame.index.names])
        frame = frame.reset_index(allow_duplicates=True)
    cells = (texts(column) for _, column in frame.items())
    return pd.DataFrame(dict(zip(distinct(texts(frame.columns)), cells, strict=True)))


def _anndata_table(source: Any) -> Table:
    check_size(*source.shape)
    if source.X is None or 0 in source.shape:
        raise InputError("The AnnData has no values in X.")
    values = source.to_df().to_numpy(float).T
    return Table(texts(source.var_names), values, texts(source.obs_names), _as_text(source.obs), [])


def _course(table: Table, hints: Hints, average: bool) -> TimeCourse:
    design, notes = design_of(table.samples, table.sheet, hints)
    table = with_distinct_genes(table, average)
    return TimeCourse(
        table.values,
        design.times,
        design.replicates,
        design.conditions,
        table.genes,
        design.batches,
        time_unit=design.time_unit,
        notes=notes + table.notes,
    )


def _from_sheets(
    names: list[str], wanted: list[str], course: Callable[[str], TimeCourse]
) -> TimeCourse:
    """The wanted sheets, or else the only one that holds a time course. Text is the sheet ""."""
    if absent := [name for name in wanted if name not in names]:
        others = f"the workbook has {some_of(names, 20)}" if any(names) else "this is no workbook"
        raise InputError(f"There is no sheet {some_of(absent)}: {others}.")
    if len(wanted or names) == 1:
        return course((wanted or names)[0])
    courses, refusals = {}, []
    for name in wanted or names:
        try:
            courses[name] = course(name)
        except InputError as error:
            refusals.append(f"Sheet {name}: {error}")
    if not courses or (wanted and refusals):
        raise InputError("\n".join(refusals[:10]))
    if wanted:
        return _joined_sheets(courses)
    if len(courses) > 1:
        raise InputError(
            f"Several sheets hold time courses: {some_of(courses, 20)}. Choose with --sheet NAME, "
            "or repeat it to read sheets as conditions."
        )
    name, data = courses.popitem()
    return data.replace(notes=[f"Read sheet {name}; no other holds a time course.", *data.notes])


def _joined_sheets(sheets: dict[str, TimeCourse]) -> TimeCourse:
    """Sheets side by side, as conditions or replicates, with their genes matched by name."""
    renamed = {
        name: part.replace(
            replicates=_within(replicate, part.replicates),
            conditions=_within(condition, part.conditions),
        )
        for (name, part), replicate, condition in zip(
            sheets.items(), *replicates_in(list(sheets)), strict=True
        )
    }
    return joined(renamed)


def _within(outer: str, labels: Labels) -> list[str]:
    """A sheet's labels, told apart from other sheets' by what its name says, if anything."""
    if not outer:
        return list(labels)
    several = len(set(labels)) > 1
    return [f"{outer}_{label}" if several else outer for label in labels]
