"""What the report of a fit is made from, and how it is saved. docs/files.md describes the files."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

import sigssm
from sigssm.archives import read_archive, write_archive
from sigssm.data.timecourse import TimeCourse
from sigssm.files import PathLike
from sigssm.ssm.model import Model
from sigssm.ssm.regulation import Regulation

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


@dataclass(frozen=True)
class Findings:
    """A whole run. A lone fit has the run's own prefix and results."""

    prefix: str
    results: Results
    fits: dict[str, Fit]  # by the start of their files' names
    comparison: "Comparison | None" = None
    regulations: dict[str, Regulation] = field(default_factory=dict)  # by the case's name

    @property
    def by_condition(self) -> dict[str, Fit]:
        return dict(zip(self.results.conditions, self.fits.values(), strict=True))

    def noting(self, note: str) -> "Findings":
        return replace(self, results=self.results.adding(note))

    def save(self) -> None:
        for stem, (model, results) in self.fits.items():
            model.save(f"{stem}.model.npz")
            results.save(f"{stem}.results.npz")
        if self.prefix in self.fits:
            return
        tables: dict[str, pd.DataFrame] = {}
        if self.comparison is not None:
            tables |= _stored(self.comparison, "comparison")
            for name, label in self.results.conditions.items():
                self.comparison.models[name].save(f"{self.prefix}.{label}.compared.npz")
        for name, regulation in self.regulations.items():
            tables |= _stored(regulation, f"diff {name}")
        self.results.adding(**tables).save(f"{self.prefix}.results.npz")


def load_findings(prefix: str) -> Findings:
    results = load(f"{prefix}.results.npz")
    stems = {name: f"{prefix}.{label}" for name, label in results.conditions.items()}
    fits = {
        stem: Fit(sigssm.load(f"{stem}.model.npz"), load(f"{stem}.results.npz"))
        for stem in list(stems.values()) or [prefix]
    }
    comparison, regulations = None, {}
    if parts := _restored(results, "comparison"):
        models = {name: sigssm.load(f"{stem}.compared.npz") for name, stem in stems.items()}
        networks = {name: model.network(results.edges) for name, model in models.items()}
        comparison = sigssm.Comparison(models, networks, **parts)
    for name in stems:
        if parts := _restored(results, f"diff {name}"):
            design = ["condition", "replicate", "time"]
            samples = pd.MultiIndex.from_frame(results.data.samples[design])
            tested = pd.MultiIndex.from_frame(parts["activity"][design].drop_duplicates())
            data = results.data.subset(parts["table"].index)
            regulations[name] = Regulation(
                data=data.take(samples=samples.get_indexer(tested)), **parts
            )
    return Findings(prefix, results, fits, comparison, regulations)


def _stored(result: "Comparison | Regulation", owner: str) -> dict[str, pd.DataFrame]:
    """A result's tables and notes, named OWNER/ATTRIBUTE."""
    parts = vars(result) | {"notes": pd.DataFrame({"note": result.notes})}
    return {f"{owner}/{n}": part for n, part in parts.items() if isinstance(part, pd.DataFrame)}


def _restored(results: Results, owner: str) -> dict[str, Any]:
    names = {name.rpartition("/"): table for name, table in results.tables.items()}
    parts = {name: table for (its, _, name), table in names.items() if its == owner}
    return parts and parts | {"notes": tuple(parts["notes"]["note"])}
