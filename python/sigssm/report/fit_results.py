"""What the report of a fit needs besides the model, and its file. docs/files.md describes it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from sigssm.archives import read_archive, write_archive
from sigssm.data.timecourse import TimeCourse
from sigssm.files import PathLike
from sigssm.ssm.model import Model

FORMAT, VERSION = "sigssm results", 1
MOST_BYTES = 8 << 30


@dataclass(frozen=True, kw_only=True)
class Results:
    """One run of `sigssm fit`, for one condition or for the comparison of several."""

    data: TimeCourse  # as prepared
    name: str  # of the input file
    read: str  # the input's shape, in words
    set_aside: list[str]  # the genes that preparation removed
    release: str
    top: int
    edges: int
    applied: str | None = None  # the saved model that was applied, if none was fitted
    condition: str | None = None  # if this is one of several
    conditions: dict[str, str] = field(default_factory=dict)  # their parts of the files' names
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def part(self, condition: str) -> "Results":
        return replace(self, data=self.data.subset(condition=condition), condition=condition)

    def left_out(self, model: Model) -> pd.Series:
        """By gene, the `reason` that the model lacks it."""
        reasons = model.dropped | dict.fromkeys(self.set_aside, "removed in preparation")
        return pd.Series(reasons, dtype=object, name="reason").rename_axis("gene")

    def save(self, path: PathLike) -> None:
        design = {name: getattr(self.data, name) for name in TimeCourse.__dataclass_fields__}
        values = design.pop("values")
        design = {name: np.asarray(value, object).tolist() for name, value in design.items()}
        tables = {name: table.to_dict("tight") for name, table in self.tables.items()}
        results = vars(self) | {"data": design, "tables": tables}
        header = {"format": FORMAT, "version": VERSION, "results": results}
        write_archive(path, header, {"values": values})


def load(path: PathLike) -> Results:
    """Open a file that `Results.save` wrote. Nothing in it is run or unpickled."""
    with read_archive(path, FORMAT, VERSION, MOST_BYTES) as (header, arrays):
        saved = header["results"]
        data = TimeCourse(arrays["values"], **saved["data"])
        tables = {name: pd.DataFrame.from_dict(t, "tight") for name, t in saved["tables"].items()}
        return Results(**saved | {"data": data, "tables": tables})
