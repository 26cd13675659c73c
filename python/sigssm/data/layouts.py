"""From a grid to genes x samples, whether the samples are its columns or its rows."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sigssm.data import geo
from sigssm.data.cells import decimal_mark, is_number, named_numbers, texts
from sigssm.data.grids import FrameGrid, Grid, TextGrid
from sigssm.data.header import Header, header_of
from sigssm.data.hints import Hints, Table, listed
from sigssm.data.long_tables import long_table
from sigssm.data.names import check_dots
from sigssm.data.roles import role, statistics_among
from sigssm.data.tables import check_width
from sigssm.data.times import marked_times, read_times
from sigssm.data.turned_tables import has_samples_in_rows, turned_table
from sigssm.errors import InputError, some_of


def table_of(grid: Grid, hints: Hints) -> Table:
    """Read a grid in whichever layout it has."""
    described, notes = None, grid.notes
    if isinstance(grid, TextGrid) and geo.is_family(grid):
        grid, described = geo.family(grid)
    header = header_of(grid)
    if described is None:
        described = geo.descriptions(grid.top[: header.start])
    if not header.body:
        raise InputError("There are no rows of values." if described.empty else geo.NO_VALUES)
    for kind in ("gene", "value"):
        if kind in hints.columns and not hints.named(header.names, kind):
            raise InputError(
                f"There is no column {hints.columns[kind][0]} among {some_of(header.names, 10)}."
            )
    if header.marked and isinstance(grid, FrameGrid):
        check_dots(grid.top[0], grid.top[0])

    numeric = [
        n
        for n, name in enumerate(header.names)
        if n > header.margin
        and (not name or hints.role(name) in (None, "value"))
        and not header.shares[n] <= 0.8
    ]
    if hints.decimal is None:
        sample = {row[n] for row in header.body for n in numeric}
        semicolons = isinstance(grid, TextGrid) and grid.separator == ";"
        hints = replace(hints, decimal=decimal_mark(sample, semicolons))
    cells = grid.cells(header.start, numeric, hints.decimal)
    check_width(cells, len(header.names))
    if isinstance(grid, TextGrid):
        notes = notes + _short_rows(grid, header, cells, numeric)

    table = None
    if not header.marked and described.empty and len(header.levels) + len(header.facts) == 1:
        table = long_table(cells, header, hints)
        if table is None and has_samples_in_rows(header, hints):
            table = turned_table(cells, header, hints)
    table = table or _wide(cells, header, hints, described)
    return replace(table, notes=table.notes + notes)


def _short_rows(
    grid: TextGrid, header: Header, cells: pd.DataFrame, numeric: list[int]
) -> list[str]:
    """A note of rows that end early, or a refusal if their values may be out of place."""
    if not numeric:
        return []
    last, lines = numeric[-1], grid.lines[header.start :]
    gaps = np.flatnonzero(cells[last].isna())
    short = [n for n in gaps if numeric[0] <= lines[n].count(grid.separator) < last]
    names = texts(cells[header.margin].iloc[short])
    if (short == [len(lines) - 1] and not grid.ends_whole) or (short and grid.aligned):
        raise InputError(
            f"The row of {names[0]} has too few cells. Write NA for a missing value, "
            "or copy the file again if it was cut off."
        )
    return [f"Short rows, whose last cells are taken as missing: {some_of(names)}."] * bool(short)


def _wide(cells: pd.DataFrame, header: Header, hints: Hints, described: pd.DataFrame) -> Table:
    """A row for each gene and a column for each sample."""
    columns = _marked_columns(header) if header.marked else _sample_columns(header, hints)
    others = sorted(set(range(len(header.names))) - set(columns))
    gene = header.gene_column(others, hints)
    if gene is not None and _holds_values(header, gene) and "gene" not in hints.columns:
        gene = None
    if gene is None or not columns:
        lacking = "numbers" if gene is not None else "gene names"
        raise InputError(f"There is no column of {lacking} under {some_of(header.names)}.")
    names, sheet = header.samples(columns)
    if not all(names):
        raise InputError(f"Column {columns[names.index('')] + 1} holds numbers but has no name.")
    if not described.empty:
        sheet = described.reindex(names, fill_value="none").reset_index(drop=True)
    corner, genes = header.names[gene], texts(cells[gene])
    if sheet.empty and not hints.name_pattern:
        _check_is_header(corner, names)
    if corner and not header.marked:
        beside = (n for n in others if header.names[n] == corner)
        if any(texts(cells[n]) != genes for n in beside) or (role(corner) and corner in genes):
            raise InputError(
                f"A second table starts at another {corner}. Join the tables, or save each "
                "on a sheet of its own and name them with --sheet."
            )
    notes = []
    if left := [header.names[n] for n in others if n != gene and header.names[n]]:
        notes.append(
            f"Genes are named by {corner or f'column {gene + 1}'}; "
            f"other columns are left out: {some_of(left, 10)}."
        )
    if facts := [name for name in header.facts if not name.startswith("@")]:
        notes.append(f"Rows that describe the samples: {some_of(facts, 10)}.")
    values = named_numbers(cells, columns, hints.decimal, genes, names)
    table = Table(genes, values, names, sheet, notes)
    if any(name.lower() == "@primarykeygroupid" for name in header.facts):  # EDF's comments
        return table.without([n for n, name in enumerate(genes) if name.startswith(tuple("#$@"))])
    return table


def _holds_values(header: Header, column: int) -> bool:
    """Whether the would-be genes are a sample's values, and not numbered genes."""
    if header.marked or header.shares[column] < 1:
        return False
    name, fractions = header.names[column], "." in "".join(header.column(column))
    return any(marked_times(name)) or (fractions and role(name) not in ("gene", "name"))


def _marked_columns(header: Header) -> list[int]:
    """The columns under @time, and columns of numbers whose time is wrongly left empty."""
    times = next(row for name, row in header.facts.items() if role(name) == "time")
    return [
        n for n, cell in enumerate(times) if (cell[0] != "@" if cell else header.shares[n] > 0.5)
    ]


def _sample_columns(header: Header, hints: Hints) -> list[int]:
    """The columns of numbers, less the genes' names and annotations."""
    names, headings = header.names, [*header.levels, *header.facts.values()]
    rows = [None] * len(names) if hints.samples is None else listed(names, hints.samples)[1]
    times = [row for name, row in header.facts.items() if role(name) == "time"]
    shares = header.shares
    tests = statistics_among(names)

    def numbered(n: int) -> bool:
        return role(names[n]) is None and any(re.search(r"\d", row[n]) for row in headings)

    def is_sample(n: int) -> bool:
        if rows[n] is not None or (not header.levels and any(is_number(row[n]) for row in times)):
            return True
        annotation = hints.role(names[n]) in ("gene", "name", "statistic", "detail", "age")
        if names[n] and (annotation or names[n] in tests or hints.ignores(names[n])):
            return False
        return shares[n] >= 0.5 or (numbered(n) and shares[n] != 0)  # empty, or spoiled by text

    first = next((n for n, share in enumerate(shares) if names[n] or not math.isnan(share)), 0)
    names_elsewhere = numbered(first) and any(share < 0.5 for share in shares[first + 1 :])
    return [n for n in range(first + (not names_elsewhere), len(names)) if is_sample(n)]


def _check_is_header(corner: str, names: list[str]) -> None:
    """A first gene's values must not pass for times."""
    if role(corner) is None and all(map(is_number, names)):
        times = read_times(names, names)[0]
        orderly = (np.diff(times) > 0).all() or 2 * len(set(times)) <= len(times)
        if re.search(r"\d", corner) or not orderly:
            raise InputError(
                f"The first row, {corner}, looks like a gene and not a header. Add a header or, "
                "if its numbers are times, give --name-pattern '{time}'."
            )
