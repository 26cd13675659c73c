"""What `sigssm fit` does with prepared data. No file is written until every job has run."""

import os
import zipfile
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

import sigssm
from sigssm import Model, Network, Selection, TimeCourse, genesets
from sigssm.cli.fit_files import write_fit
from sigssm.cli.output import Output, file_labels
from sigssm.cli.report import write_reports
from sigssm.cli.reporting import Reporter
from sigssm.errors import InputError
from sigssm.report import fit_text
from sigssm.report.fit_results import Results

Fit = tuple[Model, Results]


@dataclass
class Run:
    OPTIONS: ClassVar = ("top", "edges", "ssm", "pvalues", "gene_sets", "set_column", "annotations")

    file: str
    read: TimeCourse
    data: TimeCourse  # prepared
    output: Output
    reporter: Reporter
    settings: dict[str, Any]  # for sigssm.select
    top: int
    edges: int
    ssm: str | None
    pvalues: str
    gene_sets: str | None
    set_column: str | None
    annotations: str | None

    def carry_out(self) -> None:
        prefix, whole = self.output.prefix, self._results()
        genes = self.data.genes
        sets = self.gene_sets and genesets.read(self.gene_sets, genes, self.set_column)
        several = len(self.data.condition_names) > 1 and not self.settings["pool"]
        labels = file_labels(self.data.condition_names) if several else {}
        parts = {f"{prefix}.{label}": whole.part(name) for name, label in labels.items()}
        fits, refusals = self._fit_each(parts or {prefix: whole})
        if sets:
            fits = {stem: self._enriched(*fit, sets) for stem, fit in fits.items()}
        for stem, (model, results) in fits.items():
            self.output.say("", *_title(results), *write_fit(model, results, stem))
        if fits:
            fitted = {name: label for name, label in labels.items() if f"{prefix}.{label}" in fits}
            whole = replace(whole, conditions=fitted)
            if several:
                whole.save(f"{prefix}.results.npz")
            write_reports(self.reporter, prefix, whole, fits)
            self.output.finish()
        if refusals:
            raise InputError("\n".join(refusals))

    def _results(self) -> Results:
        tables = {}
        if self.annotations is not None:
            nothing = Network(pd.DataFrame(columns=["source", "target", "weight"]), self.read.genes)
            tables["annotations"] = nothing.annotate(self.annotations).annotations
        return Results(
            data=self.data,
            name=os.path.basename(self.file),
            read=repr(self.read).splitlines()[0].partition("(")[2].removesuffix(")"),
            set_aside=list(self.read.genes.difference(self.data.genes, sort=False)),
            release=sigssm.__version__,
            top=self.top,
            edges=self.edges,
            applied=self.ssm and os.path.basename(self.ssm),
            tables=tables,
        )

    def _fit_each(self, parts: dict[str, Results]) -> tuple[dict[str, Fit], list[str]]:
        """The fits by their files' stem, and why any condition has none."""
        fits, refusals = {}, []
        for stem, results in parts.items():
            self.output.say("", *_title(results))
            try:
                model, tables = self._fit(results.data)
                fits[stem] = model, replace(results, tables=results.tables | tables)
            except InputError as error:
                if len(parts) == 1:
                    raise
                refusals.append(f"Condition {results.condition}: {error}")
                self.output.say(f"Not fitted: {error}")
        return fits, refusals

    def _fit(self, data: TimeCourse) -> tuple[Model, dict[str, pd.DataFrame]]:
        if self.ssm is not None:
            return self._apply(self.ssm, data)
        selection = sigssm.select(data, **self.settings)
        self.output.say(*_describe(selection))
        return selection.best, {"selection": selection.table}

    def _apply(self, path: str, data: TimeCourse) -> tuple[Model, dict[str, pd.DataFrame]]:
        if zipfile.is_zipfile(path) or path.endswith(".npz"):
            model = sigssm.load(path)
        else:
            wanted = {name: self.settings[name] for name in ("step", "center", "trajectory")}
            model = sigssm.load_signssm(path, data, **wanted)
        self.output.say(f"Applied {path}: {model!r}", f"Log-likelihood {model.score(data):.2f}")
        return model, {}

    def _enriched(self, model: Model, results: Results, sets: genesets.SetSource) -> Fit:
        lists = model.module_genes() | {"hubs": list(model.network(self.edges).hubs().index)}
        table = genesets.enrichment(lists, sets, model.genes)
        return model, replace(results, tables=results.tables | {"enrichment": table})


def _title(results: Results) -> list[str]:
    return [] if results.condition is None else [f"Condition {results.condition}"]


def _describe(selection: Selection) -> list[str]:
    model, ks = selection.best, selection.table["k"].unique()
    by = "held-out cells" if selection.criterion == "cv" else "BIC"
    state = "Converged" if model.converged else "NOT converged"
    return [
        *fit_text.left_out(model),
        f"k = {model.k}"
        + f", chosen from {ks[0]}-{ks[-1]} by {by}" * (len(ks) > 1)
        + ("; F free" if model.g is None else f"; g = {model.g:g}")
        + f"; step {model.step:g}",
        f"{state} after {model.iterations} iterations; "
        f"{model.restarts_agreeing} of {len(model.restart_table)} restarts reached the best fit",
        f"Log-likelihood {model.loglik:.2f}, BIC {model.bic:.2f}",
        *model.notes,
    ]
