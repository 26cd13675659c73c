"""What `sigssm network` does with its options."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

import sigssm
from sigssm import Model, Network, TimeCourse, genesets, jobs
from sigssm.cli import options
from sigssm.cli.direct import Direct
from sigssm.cli.edge_tests import EdgeTester
from sigssm.cli.output import Output
from sigssm.cli.preparation import Preparation
from sigssm.cli.reporting import Reporter
from sigssm.cli.source import Reader
from sigssm.data.tables import read_names
from sigssm.errors import InputError, one_of
from sigssm.network.lowrank import DEFAULT_TOP
from sigssm.report import fit_results
from sigssm.report.network_findings import Findings
from sigssm.ssm.mixture import cluster_profiles

if TYPE_CHECKING:
    from sigssm.report.page import Page

LISTED_LOOPS = 10_000

Sets = dict[str, list[str]]


@dataclass
class Run:
    output: Output
    file: str
    data: str | None
    top: int | None
    threshold: float | None
    self_edges: bool
    rules: tuple[str, ...]
    around: tuple[str, ...]
    distance: int
    direction: str
    annotations: str | None
    label_by: str | None
    color_by: str | None
    gene_sets: str | None
    set_column: str | None
    change: float
    baseline: str
    randomizations: int
    clusters: bool
    formats: tuple[str, ...]
    tester: EdgeTester
    direct: Direct | None
    reader: Reader
    preparation: Preparation
    reporter: Reporter
    seed: int
    threads: int | None

    @property
    def tested(self) -> bool:
        return self.tester.test is not None or self.data is not None

    def carry_out(self) -> None:
        self._refuse_idle_options()
        model, course, genes = self._read()
        sets = genesets.read(self.gene_sets, genes, self.set_column) if self.gene_sets else {}
        # Tried on no edges first, so that a mistake shows before the long part.
        seeds, empty = self._seeds(sets, genes), self._annotated(self._no_edges(genes))
        self._narrowed(empty, seeds)

        network = self._narrowed(self._infer(model, course), seeds)
        network = replace(network, annotations=empty.annotations)
        with jobs.unsplit() if self.direct or self.tested else nullcontext():
            motifs = network.motifs(self.randomizations, seed=self.seed, threads=self.threads)
        tables = {
            "nodes": network.degrees(),
            "autoregulation": network.autoregulation(),
            "motifs": motifs,
            "loops": network.loops(LISTED_LOOPS),
            "density": (network if model is None else model).edge_density(),
        }
        if self.gene_sets:
            tables |= self._by_set(network, model, course, sets)
        remarks = []
        if self.clusters and course is not None:
            with jobs.unsplit():
                found = cluster_profiles(course.subset(genes), seed=self.seed, threads=self.threads)
            tables |= {"mixtures": found.table, "clusters": found.genes}
            remarks.append(found.summary())
        name = os.path.basename(self.file)
        self._write(Findings(name, network, tables, self.randomizations, tuple(remarks)))

    def _refuse_idle_options(self) -> None:
        reading = ("condition", *self.reader.settings, *vars(self.preparation))
        needs = [
            (("distance", "direction"), self.around, "--around"),
            (("label_by", "color_by"), self.annotations, "--annotations"),
            (("set_column", "change", "baseline"), self.gene_sets, "--gene-sets"),
            (("resamples", "fdr"), self.tested, "--test"),
            (reading, self.data or self.direct, "a DATA file"),
        ]
        for names, given, needed in needs:
            if not given and (idle := options.typed(names)):
                raise InputError(f"{idle[0]} needs {needed}.")

    def _read(self) -> tuple[Model | None, TimeCourse | None, pd.Index]:
        if self.direct is not None:
            if self.tested or self.file.endswith(".npz"):
                raise InputError("--direct takes one time course, and no model or --test.")
            course = self._prepared(self.file)
            return None, course, course.genes
        if not self.file.endswith(".npz"):
            raise InputError(
                f"{self.file} is not a model. Give the PREFIX.model.npz of `sigssm fit` first, "
                "or --direct to analyse a time course."
            )
        model = sigssm.load(self.file)
        self.output.say(f"Read {self.file}: {model!r}")
        return model, self._model_data(model), model.genes

    def _prepared(self, path: str) -> TimeCourse:
        return self.preparation.apply(self.reader.read(path, self.output), self.output)

    def _model_data(self, model: Model) -> TimeCourse | None:
        """The model's genes in DATA or, if they are needed, in the results saved beside it."""
        if self.data is not None:
            return self._prepared(self.data).subset(model.genes)
        saved = self.file.removesuffix(".model.npz") + ".results.npz"
        needed_by = "--test" if self.tested else "--clusters" if self.clusters else None
        if (needed_by or self.gene_sets) and os.path.isfile(saved):
            self.output.say(f"Read the model's data from {saved}")
            return fit_results.load(saved).data.subset(model.genes)
        if needed_by:
            raise InputError(
                f"{needed_by} needs the model's data, and there is no {saved}. "
                "Give the data's file after the model."
            )
        return None

    def _no_edges(self, genes: pd.Index) -> Network:
        measures = ["weight", *(["probability"] if self.direct else ["p", "q"] * self.tested)]
        edges = pd.DataFrame(columns=["source", "target", *measures])
        return Network(edges.astype(dict.fromkeys(measures, float)), genes)

    def _seeds(self, sets: Sets, genes: pd.Index) -> list[str]:
        seeds: list[str] = []
        for name in self.around:
            if name in genes:  # such as ARG5,6
                seeds.append(name)
            elif name in sets:
                seeds += sets[name]
            elif os.path.isfile(name):
                seeds += read_names(name)
            else:
                seeds += name.split(",")
        return seeds

    def _annotated(self, network: Network) -> Network:
        network = network if self.annotations is None else network.annotate(self.annotations)
        for option, column in {"--label-by": self.label_by, "--color-by": self.color_by}.items():
            if column is not None:
                one_of(option, column, list(network.annotations))
        return network

    def _infer(self, model: Model | None, course: TimeCourse | None) -> Network:
        running: dict[str, Any] = {"seed": self.seed, "threads": self.threads}
        if self.direct is not None and course is not None:
            return self.direct.run(course, self.output, **running)
        assert model is not None
        if self.tested and course is not None:
            top = self.top or (DEFAULT_TOP if self.threshold is None else None)
            return self.tester.run(model, course, self.output, top=top, **running)
        return model.network(self.top, self.threshold, self_edges=self.self_edges)

    def _narrowed(self, network: Network, seeds: list[str]) -> Network:
        """With a note for each option that took edges away."""
        steps: dict[str, Callable[[Network], Network]] = {
            "--threshold": lambda it: it.filter(threshold=self.threshold),
            "--no-self-edges": lambda it: it.filter(self_edges=self.self_edges),
            "--top": lambda it: it.filter(top=self.top),
            "--filter": lambda it: it.filter(*self.rules),
        }
        if self.around:
            steps["--around"] = lambda it: it.subnetwork(seeds, self.distance, self.direction)
        for option, step in steps.items():
            before, network = len(network), step(network)
            if len(network) < before:
                note = f"Of {before:,} edges, {option} kept {len(network):,}."
                if option == "--around" and not len(network) and self.direct is None:
                    note += " Those genes' edges may be weaker: raise --top."
                network = replace(network, notes=(*network.notes, note))
        return network

    def _by_set(
        self, network: Network, model: Model | None, course: TimeCourse | None, sets: Sets
    ) -> dict[str, pd.DataFrame]:
        lists = {} if model is None else model.module_genes()
        lists |= {"hubs": list(network.hubs().index), "network": list(network.degrees().index)}
        tables = {
            "enrichment": genesets.enrichment(lists, sets, network.genes),
            "breakdown": genesets.breakdown(lists, sets, network.genes),
        }
        if course is not None:
            tables["up_and_down"] = genesets.up_and_down(course, sets, self.change, self.baseline)
        return tables

    def _write(self, findings: Findings) -> None:
        exports = [self.output.path(f"network.{kind}") for kind in self.formats if kind != "tsv"]
        self.output.write_tables("network", {"edges": findings.network.edges} | findings.tables)
        for path in exports:
            findings.network.write(path)
        self.output.say("", *(line for line in findings.summary() if line not in self.output.lines))

        def make_page() -> "Page":  # matplotlib is imported only for a report
            from sigssm.report.network import page

            return page(findings, label=self.label_by, color=self.color_by)

        self.reporter.write(make_page, f"{self.output.prefix}.network")
        self.output.finish()
