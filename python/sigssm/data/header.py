"""The rows above the values: the columns' names, and rows that describe the samples."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice, takewhile

import pandas as pd

from sigssm.data.cells import is_missing, is_number, label
from sigssm.data.grids import COMMENT, FrameGrid, Grid
from sigssm.data.hints import Hints
from sigssm.data.roles import DESIGN, may_be_gene, role
from sigssm.data.tables import extent, header_row, is_one_short
from sigssm.data.times import unit_of
from sigssm.errors import InputError


@dataclass(frozen=True)
class Header:
    """Every row here has a cell for each column."""

    names: list[str]
    facts: dict[str, list[str]]  # labelled rows, such as @time
    levels: list[list[str]]  # unlabelled rows, `names` among them: the parts of a sample's name
    start: int  # the first row of values
    body: list[list[str]]  # the first few of those
    margin: int  # the empty columns on the left

    @property
    def marked(self) -> bool:
        """Whether this is the `@time` format or EDF."""
        return any(name.startswith("@") and role(name) == "time" for name in self.facts)

    def column(self, column: int) -> list[str]:
        """A column's first cells."""
        return [row[column] for row in self.body]

    @cached_property
    def shares(self) -> list[float]:
        """The share of each column's first values that are numbers; NaN if it has none."""
        columns = zip(*self.body, strict=True)
        values = (list(islice(filterfalse(is_missing, column), 12)) for column in columns)
        return [sum(map(is_number, cells)) / len(cells) if cells else math.nan for cells in values]

    def gene_column(self, candidates: list[int], hints: Hints) -> int | None:
        """The column that is named as the genes', or else the first that is no row number."""

        def rank(column: int) -> tuple[bool, ...]:
            kind, cells = hints.role(self.names[column]), self.column(column)
            given = kind == "gene" and "gene" in hints.columns
            marked = any(row[column].startswith("@") for row in self.facts.values())
            counts = any(cells == [str(n + one) for n in range(len(cells))] for one in (0, 1))
            named = kind in ("gene", "name")
            row_names = not self.names[column] and all(map(str.isdigit, cells))
            prose = all(" " in cell for cell in cells)
            return not given, not marked, counts, kind == "statistic", not named, row_names, prose

        filled = [n for n in candidates if any(self.column(n))]
        return min(filled, key=rank, default=None)

    def samples(self, columns: list[int]) -> tuple[list[str], pd.DataFrame]:
        """The names of these columns, and what the labelled rows say of them."""
        if self.marked:
            facts = {name: [row[n] for n in columns] for name, row in self.facts.items()}
            names = [self.names[n] if self.levels else f"in column {n + 1}" for n in columns]
            return names, pd.DataFrame(facts)
        facts = {name: unmerged([row[n] for n in columns]) for name, row in self.facts.items()}
        levels = [unmerged([row[n] for n in columns], row is not self.names) for row in self.levels]
        if any(not cells[0] and len(set(cells)) > 2 for cells in levels):
            raise InputError(
                f"Column {columns[0] + 1} is in no group. Put each group's heading over its first "
                "column."
            )
        levels = [cells for cells in levels if all(cells) and not all(map(is_missing, cells))]
        varying = [cells for cells in levels if len(set(cells)) > 1 or role(cells[0]) == "age"]
        parts = varying or [[self.names[n] for n in columns]]
        names = [" ".join(part) for part in zip(*parts, strict=True)]
        return names, pd.DataFrame(facts, range(len(names)))


def header_of(grid: Grid) -> Header:
    """Find where the values start."""
    top = grid.top
    if isinstance(grid, FrameGrid):
        first, least = 0, grid.above
    elif re.fullmatch(r"#1\.[23]", top[0][0]) and len(top) > 2:  # GCT counts its rows of facts
        counts = [int(cell) for cell in top[1] if re.fullmatch("[0-9]{1,9}", cell)]
        first, least = 2, 3 + sum(counts[3:4])
    else:
        first = header_row(top)
        least = first + 1
    margin = min(next((n for n, cell in enumerate(row) if cell), 0) for row in top[first:])
    margin *= not isinstance(grid, FrameGrid)
    above = _sparse_rows(top[:first], margin)
    start = min(least, len(top))
    # Under merged times, the first full row may already be a gene's.
    timed = _has_digits(above[-1:]) or (above and role(_label(above[-1], margin)) == "time")
    timed = timed and above[-1] is top[first - 1] and least == first + 1
    if timed and sum(map(bool, above[-1])) > 1 and not _is_header(top[first], above, margin):
        first, start, above = first - 1, first, above[:-1]
    several_levels = isinstance(grid, FrameGrid) and grid.above > 1
    while (
        start < len(top) and not several_levels and _is_header(top[start], top[first:start], margin)
    ):
        start += 1
    rows, body = top[first:start], top[start:]
    if _is_one_short(rows[0], body):
        rows[0] = ["", *rows[0]]
    width = max(map(extent, rows + body))
    rows, body = _padded(above + rows, width), _padded(body, width)
    if _has_subheadings(rows, body, margin):
        rows[0][margin] = f"{rows[0][margin]} {rows.pop()[margin]}".strip()
    facts: dict[str, list[str]] = {}
    levels: list[list[str]] = []
    for row in rows:
        name, cells = _label(row, margin), row if several_levels else list(map(label, row))
        if role(name) in (*DESIGN, "unit") or name.startswith("@"):
            facts[name] = cells
        elif role(name) in ("gene", "name", "sample") or not (levels or facts):
            levels.append(cells)
        elif role(name) != "statistic" and not COMMENT.match(name):
            facts[name] = cells
    fullest = max([*levels, *facts.values()], key=lambda row: sum(map(bool, row[margin + 1 :])))
    return Header(fullest, facts, levels, start, body, margin)


def _has_subheadings(rows: list[list[str]], body: list[list[str]], margin: int) -> bool:
    """Whether times run down the side, and a second heading only counts replicates or is a unit."""
    if len(rows) != 2:
        return False
    corners, genes, labels = [row[margin] for row in rows], *(row[margin + 1 :] for row in rows)
    timed = "time" in map(role, corners) and any(not each or unit_of(each) for each in corners)
    times = [row[margin] for row in body]
    if not timed or times[:2] == ["1", "2"] or any(map(is_number, genes)):
        return False
    if not all(re.fullmatch(r"-?\d{1,3}(?:[.,:]\d+)*", time) for time in times):
        return False
    counts = [re.sub(r"(?i)^r(?:ep|eplicate)?\W*", "", cell) for cell in labels]
    size = len(set(counts))
    counted = size and counts == [str(n % size + 1) for n in range(len(counts))]
    return len(set(genes)) > 1 and (size == 1 or bool(counted and size < len(counts)))


def _sparse_rows(rows: list[list[str]], margin: int) -> list[list[str]]:
    """The last rows, if they are merged cells or short rows of facts: too sparse to find first."""

    def is_heading(row: list[str]) -> bool:
        labelled = (
            role(_label(row, margin)) in (*DESIGN, "gene", "name", "sample")
            and sum(map(bool, row)) > 2
        )
        return labelled or not any(row[: margin + 1]) or row[0].startswith("@")

    end = len(rows) - len(list(takewhile(is_heading, reversed(rows))))
    return [row for row in rows[:end] if row[0].startswith("@")] + rows[end:]


def _label(row: list[str], margin: int) -> str:
    first = row[margin] if margin < len(row) else ""
    return row[-1] if row[-1].startswith("@") and not role(first) else first


def _is_header(row: list[str], above: list[list[str]], margin: int) -> bool:
    """Whether a row continues the header, or is the first gene."""
    name, cells = _label(row, margin), [cell for cell in row[margin + 1 :] if cell]
    numbers = [cell for cell in cells if is_number(cell.strip("<>%"))]
    if name.startswith("@") or name.upper() in ("EWEIGHT", "EORDER"):
        return True
    if name.upper() == "AID" and not numbers:  # in a CDT file; otherwise a gene
        return True
    if any(_label(each, margin).startswith("@") for each in above):
        return not cells and bool(COMMENT.match(name))
    if any(role(cell) in ("time", "value") for cell in above[0][margin + 1 :]):
        return False  # the columns hold different things, as in a long table
    if role(name) in (*DESIGN, "gene", "sample"):
        return not may_be_gene(name, cells)
    if name and role(name) != "name":
        return not numbers and 2 * sum(not is_missing(cell) for cell in cells) > len(row)
    grouped = len(set(filter(None, above[-1][margin + 1 :]))) < len(numbers)
    return not numbers or not _has_digits(above) or (grouped and not may_be_gene(name, cells))


def _has_digits(rows: list[list[str]]) -> bool:
    return any(re.search(r"\d", cell) for row in rows for cell in row)


def _is_one_short(header: list[str], body: list[list[str]]) -> bool:
    """As for any table, unless that would set the heading of the genes or times over values."""
    if header[0].startswith("@") or not is_one_short(header, body):
        return False
    firsts = [row[0] for row in body]
    if role(header[0]) == "time" and firsts[0] == "0" and firsts[1:2] != ["1"]:
        return False
    over_values = any(is_number(row[1]) and not is_number(row[0]) for row in body if len(row) > 1)
    return not (role(header[0]) in ("gene", "name") and over_values)


def _padded(rows: list[list[str]], width: int) -> list[list[str]]:
    return [row[:width] + [""] * (width - len(row)) for row in rows]


def unmerged(cells: list[str], groups: bool = False) -> list[str]:
    """Repeat the label of merged cells, which a spreadsheet saves only in the first."""
    if groups or 2 * sum(map(bool, cells)) <= len(cells):
        for position in range(1, len(cells)):
            cells[position] = cells[position] or cells[position - 1]
    return cells
