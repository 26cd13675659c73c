"""What the report of a fit is made from, and how it is saved. docs/files.md describes the files."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

import sigssm
from sigssm.archives import read_archive, write_archive
from sigssm.data.timecourse import TimeCourse
from sigssm.files import PathLike
from sigssm.ssm.model import Model

if TYPE_CHECKING:
    from sigssm import Comparison

FORMAT, VERSION = "sigssm results", 1
MOST_BYTES = 8 << 30


@dataclass(frozen=True, kw_only=True)
class Results:
    """All but the models: for a whole run of `sigssm fit`, or for one of its conditions."""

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
    control: str | None = None
    notes: list[str] = field(default_factory=list)  # on the tests
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def part(self, condition: str) -> "Results":
        return replace(self, data=self.data.subset(condition=condition), condition=condition)

    def adding(self, *notes: str, **tables: pd.DataFrame) -> "Results":
        return replace(self, notes=[*self.notes, *notes], tables=self.tables | tables)

    def left_out(self, model: Model) -> pd.Series:
        """By gene, the `reason` that the model lacks it."""
        reasons = dict.fromkeys(self.data.genes.difference(model.genes), "not in the model")
        reasons |= {gene: why for gene, why in model.dropped.items() if gene in reasons}
        reasons |= dict.fromkeys(self.set_aside, "removed in preparation")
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


class Fit(NamedTuple):
    model: Model
    results: Results


class Findings(NamedTuple):
    """A whole run. A lone fit has the run's own prefix and results."""

    prefix: str
    results: Results
    fits: dict[str, Fit]  # by the start of their files' names
    comparison: "Comparison | None" = None

    def save(self) -> None:
        for stem, (model, results) in self.fits.items():
            model.save(f"{stem}.model.npz")
            results.save(f"{stem}.results.npz")
        if self.prefix in self.fits:
            return
        results = self.results
        if (comparison := self.comparison) is not None:
            for name, label in results.conditions.items():
                comparison.models[name].save(f"{self.prefix}.{label}.compared.npz")
            notes = pd.DataFrame({"note": comparison.notes})
            tables = {name: getattr(comparison, name) for name in _COMPARISON_TABLES}
            results = results.adding(**tables, comparison=notes)
        results.save(f"{self.prefix}.results.npz")


_COMPARISON_TABLES = ("pairs", "edges", "genes")


def load_findings(prefix: str) -> Findings:
    results = load(f"{prefix}.results.npz")
    stems = {name: f"{prefix}.{label}" for name, label in results.conditions.items()}
    fits = {
        stem: Fit(sigssm.load(f"{stem}.model.npz"), load(f"{stem}.results.npz"))
        for stem in list(stems.values()) or [prefix]
    }
    if "comparison" not in results.tables:
        return Findings(prefix, results, fits)
    models = {name: sigssm.load(f"{stem}.compared.npz") for name, stem in stems.items()}
    comparison = sigssm.Comparison(
        models,
        {name: model.network(results.edges) for name, model in models.items()},
        notes=tuple(results.tables["comparison"]["note"]),
        **{name: results.tables[name] for name in _COMPARISON_TABLES},
    )
    return Findings(prefix, results, fits, comparison)
