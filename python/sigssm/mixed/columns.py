"""A long table's columns, as numbers or as factors."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sigssm.arrays import Floats, Integers
from sigssm.data.cells import is_missing, is_number
from sigssm.data.tables import TableSource, as_numbers, read_table
from sigssm.errors import InputError, some_of

# Among numbers these mark a gap, but among labels they name a treatment.
_ALSO_LABELS = {"none", "null", "-", "--"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[ T]\d\d:)")


@dataclass(frozen=True, eq=False)
class Factor:
    """A label for each row: `levels[codes]`, with code -1 where it is missing."""

    codes: Integers
    levels: tuple[Any, ...]

    @classmethod
    def of(cls, values: Any) -> "Factor":
        """Levels keep a Categorical's order. Others are sorted, with T2 before T10."""
        if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
            values = pd.Categorical(values)
            return cls(values.codes.astype(np.intp), tuple(values.categories.tolist()))
        codes, found = pd.factorize(np.asarray(values))
        levels = pd.Index(found).tolist()
        if found.dtype.kind == "f":
            levels = [int(level) if level.is_integer() else level for level in levels]
        order = np.argsort(found) if found.dtype.kind in "fiub" else _natural_order(levels)
        return cls(codes, tuple(levels)).with_levels(order)

    def with_levels(self, positions: Any) -> "Factor":
        """Only the levels at these positions, in this order."""
        recoded = np.full(len(self.levels) + 1, -1)
        recoded[positions] = np.arange(len(positions))
        return Factor(recoded[self.codes], tuple(self.levels[each] for each in positions))

    def take(self, rows: Any) -> "Factor":
        """These rows, and the levels that they use."""
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:])
        return Factor(codes, self.levels).with_levels(used)

    @property
    def labels(self) -> Any:
        return pd.Categorical.from_codes(self.codes, pd.Index(self.levels, tupleize_cols=False))


def position(labels: Sequence[Any], label: Any) -> int:
    """Where a label is, whether a number is given as a number or as text."""
    for number, known in enumerate(labels):
        if known == label or str(known) == str(label):
            return number
    raise InputError(f"There is no {label!r} among {some_of(labels, 12)}.")


def _natural_order(levels: Sequence[Any]) -> list[int]:
    keys = [re.split(r"(\d+(?:\.\d+)?)", str(level)) for level in levels]
    for key in keys:
        key[1::2] = map(float, key[1::2])
    return sorted(range(len(levels)), key=lambda number: (keys[number], str(levels[number])))


def is_gap(values: "Floats | Factor") -> Any:
    return values.codes < 0 if isinstance(values, Factor) else np.isnan(values)


class Columns:
    """A DataFrame's columns keep their types; a file's are numbers wherever they can be."""

    def __init__(self, source: TableSource) -> None:
        if not isinstance(source, pd.DataFrame | str) and not hasattr(source, "__fspath__"):
            raise InputError(
                f"Give a DataFrame or a file, not a {type(source).__name__}. "
                "For a TimeCourse, use fit_genes or analyze_course."
            )
        self.frame = read_table(source)
        self._from_file = self.frame is not source
        self.notes: list[str] = []

    def cells(self, name: str) -> pd.Series:
        if not isinstance(name, Hashable):
            raise InputError(f"Give the name of one column, not a {type(name).__name__}.")
        if name not in self.frame and name in self.frame.index.names and name is not None:
            return pd.Series(self.frame.index.get_level_values(name), name=name)
        if name not in self.frame:
            raise InputError(
                f"There is no column {name!r}: the table has {some_of(self.frame.columns, 20)}. In "
                "a formula, put a name with spaces or signs between backticks: `log2 ratio`."
            )
        if (cells := self.frame[name]).ndim > 1:
            raise InputError(f"Several columns are named {name!r}. Rename all but one.")
        return cells.infer_objects()

    def numbers(self, name: str) -> Floats:
        cells = self.cells(name)
        if cells.dtype.kind == "m":
            cells = cells / pd.Timedelta(hours=1)
        numeric = cells if cells.dtype.kind in "fiub" else as_numbers(cells.astype(object))
        values = numeric.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise InputError(
                f"Row {np.isinf(values).argmax() + 1} of column {name} is infinite. If it is the "
                "log of zero, add a pseudocount before the log, or leave the cell empty."
            )
        return values

    def labels(self, name: str) -> Factor:
        factor = Factor.of(self.cells(name))
        kept = [n for n, level in enumerate(factor.levels) if not self._marks_gap(level)]
        return factor if len(kept) == len(factor.levels) else factor.with_levels(kept)

    def values(self, name: str) -> Floats | Factor:
        if self.cells(name).dtype.kind in "fium":
            return self.numbers(name)
        factor = self.labels(name)
        # A few words among many numbers are slips, which `numbers` reports.
        numeric = self._from_file and sum(map(is_number, factor.levels)) > 0.8 * len(factor.levels)
        return self.numbers(name) if numeric else factor

    def times(self, name: str) -> Floats | Factor:
        """As `values`, but dates become the days since the first."""
        factor = self.values(name)
        if (
            not isinstance(factor, Factor)
            or not factor.levels
            or not all(_DATE.match(str(level)) for level in factor.levels)
        ):
            return factor
        try:
            dates = pd.to_datetime(list(map(str, factor.levels)), format="ISO8601", utc=True)
        except ValueError as error:
            reason = str(error).splitlines()[0].partition(". You might")[0]
            raise InputError(f"Column {name} has a date that cannot be read: {reason}.") from None
        self.notes.append(f"{name} is in days since {factor.levels[dates.argmin()]}.")
        return np.append((dates - dates.min()) / pd.Timedelta(days=1), np.nan)[factor.codes]

    def _marks_gap(self, level: Any) -> bool:
        if self._from_file:
            return is_missing(level) and level.lower() not in _ALSO_LABELS
        return isinstance(level, str) and not level
