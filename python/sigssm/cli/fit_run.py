"""What `sigssm fit` does with prepared data. No file is written until every job has run."""

import os
import zipfile
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

import sigssm
from sigssm import Network, Selection, TimeCourse, genesets
from sigssm.cli import options
from sigssm.cli.conditions import control_of, try_each
from sigssm.cli.fit_conditions import with_genes, with_networks
from sigssm.cli.output import Output, file_labels
from sigssm.report import fit_text
from sigssm.report.fit_results import Findings, Fit, Results


@dataclass
class Run:
    """The command's input and options."""

    OPTIONS: ClassVar = (
        *("top", "edges", "control", "shuffles", "ssm", "pvalues"),
        *("gene_sets", "set_column", "annotations"),
    )

    files: tuple[str, ...]
    read: TimeCourse
    prepared: TimeCourse
    data: TimeCourse  # the genes to fit
    output: Output
    settings: dict[str, Any]  # for sigssm.select
    top: int
    edges: int
    control: str | None
    shuffles: int
    ssm: str | None
    pvalues: str
    gene_sets: str | None
    set_column: str | None
    annotations: str | None

    def findings(self) -> tuple[Findings, list[str]]:
        """Run every job. Also returns why any condition could not be fitted."""
        prefix, whole, names = self.output.prefix, self._results(), self.data.condition_names
        sets = self.gene_sets and genesets.read(self.gene_sets, self.data.genes, self.set_column)
        single = len(names) == 1 or self.settings["pool"]
        self._name_idle_options(single)
        if single:
            fit = self._fit(whole, sets)
            return Findings(prefix, fit.results, {prefix: fit}), []

        control = control_of(names, self.control)
        labels = file_labels(names, reserved=["comparison"])
        done, refusals = try_each(
            lambda name: self._fit(whole.part(name), sets), names, self.output
        )
        labels = {name: labels[name] for name in done}
        fits = {f"{prefix}.{labels[name]}": fit for name, fit in done.items()}
        data = self.prepared.replace(notes=self.data.notes)
        whole = replace(whole, data=data, conditions=labels, control=control, notes=refusals)
        findings = Findings(prefix, whole, fits)
        if refusals and control in done and self.ssm is None:
            findings = findings.noting(
                "`sigssm diff` tests a condition's genes without fitting it."
            )
        if len(fits) > 1 and self.ssm is None:
            findings = with_networks(findings, self.control, self.shuffles, **self._placement())
            findings = with_genes(findings, control, **self._placement())
            if self.control is None:
                findings = findings.noting(f"Took {control} as the control; --control sets it.")
        return findings, refusals

    def _name_idle_options(self, single: bool) -> None:
        fitting = ("k", "g", "criterion", "restarts", "initial", "prior", "tol", "max_iter")
        cases = [
            (fitting, self.ssm, "--ssm applies a model as it is"),
            (("control", "shuffles"), single or self.ssm, "no conditions are compared"),
            (("pvalues",), not self.ssm, "there is no --ssm"),
            (("set_column",), not self.gene_sets, "there are no --gene-sets"),
        ]
        for names, unused, reason in cases:
            if unused and (idle := options.typed(names)):
                self.output.say(f"Ignored {', '.join(idle)}, since {reason}.")

    def _placement(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in ("seed", "threads")}

    def _results(self) -> Results:
        tables = {}
        if self.annotations is not None:
            no_edges = pd.DataFrame(columns=["source", "target", "weight"])
            network = Network(no_edges, self.read.genes)
            tables["annotations"] = network.annotate(self.annotations).annotations
        return Results(
            data=self.data,
            name=", ".join(map(os.path.basename, self.files)),
            read=repr(self.read).partition("(")[2].removesuffix(")"),
            set_aside=list(self.read.genes.difference(self.data.genes, sort=False)),
            release=sigssm.__version__,
            top=self.top,
            edges=self.edges,
            applied=self.ssm and os.path.basename(self.ssm),
            tables=tables,
        )

    def _fit(self, results: Results, sets: genesets.SetSource | None) -> Fit:
        if self.ssm is None:
            selection = sigssm.select(results.data, **self.settings)
            self.output.say(*_describe(selection))
            model, results = selection.best, results.adding(selection=selection.table)
        else:
            model, results = self._apply(self.ssm, results)
        if sets:
            lists = model.module_genes() | {"hubs": list(model.network(self.edges).hubs().index)}
            results = results.adding(enrichment=genesets.enrichment(lists, sets, model.genes))
        return Fit(model, results)

    def _apply(self, path: str, results: Results) -> Fit:
        data = results.data
        if zipfile.is_zipfile(path) or path.endswith(".npz"):
            model = sigssm.load(path)
        else:
            wanted = {name: self.settings[name] for name in ("step", "center", "trajectory")}
            model = sigssm.load_signssm(path, data, **wanted)
        self.output.say(f"Applied {path}: {model!r}", f"Log-likelihood {model.score(data):.2f}")
        if self.pvalues == "on":
            test = sigssm.prediction_test(model, data, **self._placement())
            table = test.table.sort_values("p_prediction", kind="stable")
            errors = test.errors.rename(columns="{:.10g}".format)
            notes = fit_text.prediction(table), *test.notes
            results = results.adding(*notes, prediction=table, prediction_errors=errors)
        return Fit(model, results)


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
