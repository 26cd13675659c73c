"""What reading starts from, the user's hints, and what each layout gives, a Table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from sigssm.arrays import Floats
from sigssm.data.names import without_path
from sigssm.data.roles import role


@dataclass(frozen=True)
class Hints:
    """What the user said of a file: see `read`."""

    samples: pd.DataFrame | None
    columns: dict[str, list[str]]
    name_pattern: str | None
    sample_times: list[str] | None
    ignore: list[str]
    decimal: str | None

    def role(self, name: str) -> str | None:
        """A column's role, as given or else as its name suggests."""
        for given, names in self.columns.items():
            if name.casefold() in map(str.casefold, names):
                return given
        return "detail" if role(name) in self.columns else role(name)

    def named(self, names: Iterable[str], *roles: str) -> list[str]:
        """The names that have the first of these roles that any has."""
        return next(filter(None, ([n for n in names if self.role(n) == r] for r in roles)), [])

    def ignores(self, name: str) -> bool:
        """Whether to leave out this column."""
        folded = name.casefold()
        return any(fnmatchcase(folded, each.casefold()) or name == each for each in self.ignore)


@dataclass(frozen=True)
class Table:
    """Genes x samples. The genes are named as in the file, where some may be blank or repeated."""

    genes: list[str]
    values: Floats
    samples: list[str]
    sheet: pd.DataFrame  # what the file says of the samples: text, with a row for each
    notes: list[str]

    def without(self, rows: list[int]) -> "Table":
        if not rows:
            return self
        genes = np.delete(np.array(self.genes, object), rows).tolist()
        return replace(self, genes=genes, values=np.delete(self.values, rows, axis=0))


def listed(names: Sequence[str], samples: pd.DataFrame) -> tuple[str, list[int | None]]:
    """The sample sheet's column that holds most of these names, and the row of each name in it."""
    best: tuple[str, list[int | None]] = "", [None] * len(names)
    for spelling in (str, _plain):
        wanted = list(map(spelling, names))
        for column, cells in samples.items():
            if role(column) in ("replicate", "batch", "condition", "time"):
                continue
            rows = {spelling(cell): row for row, cell in enumerate(cells) if cell}
            found = [rows.get(name) for name in wanted]
            if found.count(None) < best[1].count(None):
                best = column, found
    return best


def _plain(name: str) -> str:
    """A name in the spelling that survives R, which would save 0h-A as X0h.A."""
    return re.sub(r"[\W_]+", "_", re.sub(r"^X(?=\d)", "", without_path(name))).casefold()
