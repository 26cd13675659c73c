"""What the report of a fit needs besides the model, and its file. docs/files.md describes it."""

import json
import zipfile
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError
from sigssm.files import PathLike, replacing
from sigssm.ssm.model import Model

FORMAT, VERSION = "sigssm results", 1


@dataclass(frozen=True, kw_only=True)
class Results:
    """One run of `sigssm fit`, for one condition or for the comparison of several."""

    data: TimeCourse  # as prepared
    name: str  # of the input file
    read: str  # the input's shape, in words
    set_aside: list[str]  # the genes that preparation removed
    command: str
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
        tables = {name: table.to_dict("tight") for name, table in self.tables.items()}
        results = vars(self) | {"data": design, "tables": tables}
        header = {"format": FORMAT, "version": VERSION, "results": results}
        text = json.dumps(header, default=lambda array: array.tolist())
        with replacing(path, "wb") as file:
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), values=values)


def load(path: PathLike) -> Results:
    """Open a file that `Results.save` wrote. Nothing in it is run or unpickled."""
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
            header, values = json.loads(archive["header"].tobytes()), archive["values"]
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it holds {header['format']} of version {header['version']}")
        saved: dict[str, Any] = header["results"]
        tables = {name: pd.DataFrame.from_dict(t, "tight") for name, t in saved["tables"].items()}
        return Results(**saved | {"data": TimeCourse(values, **saved["data"]), "tables": tables})
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {path} as the results of `sigssm fit`: {error}") from None
