"""The report of `sigssm network`."""

from functools import partial

import numpy as np
import pandas as pd

from sigssm.direct.result import DirectNetwork
from sigssm.plot import network as plots
from sigssm.report import direct
from sigssm.report.network_findings import LEVEL, Findings
from sigssm.report.page import Page

MOST_LISTED = 2000  # rows of a table that is also in a file
MOST_PANELS = 6

_THROUGH_MODULES = (
    "An edge says that its source's modules, at one time, predict its target's modules a step "
    "later. It does not say that one gene binds the other: genes of the same modules get the same "
    "edges."
)
_MEANING = {
    "untested": f"{_THROUGH_MODULES} Even noise would give edges; --test tests them.",
    "tested": _THROUGH_MODULES,
    "direct": "An edge says that its source's level predicts its target's next change, given the "
    "other candidate regulators.",
}
_LINKS = (
    "Each module's effect on each, one step later: its weight in the model, and its estimate with "
    "F free, which is what is tested."
)
_PSI = "Psi, the gene-level form of a state space model's transition matrix"
_METHOD = {
    "untested": f"Edges are the largest entries of {_PSI}.",
    "tested": f"Edges are entries of {_PSI}. They were tested by refitting the model to resampled "
    "data, and q allows for all gene pairs.",
    "direct": "Each gene was regressed on the earlier levels of the candidate regulators under a "
    "spike-and-slab prior, and an edge's probability is its posterior chance of inclusion.",
}


def page(findings: Findings, label: str | None = None, color: str | None = None) -> Page:
    """`label` and `color` are the annotations that name and colour the genes."""
    report = Page(f"Gene network of {findings.name}")
    report.text(*findings.summary())
    report.text(_MEANING[findings.kind])
    if (links := getattr(findings.network, "module_links", None)) is not None:
        report.heading("Links between modules")
        report.table(links, _LINKS)
    if len(findings.network):
        _network(report, findings, label, color)
    if isinstance(findings.network, DirectNetwork):
        direct.add_section(report, findings.network)
    if findings.tables["motifs"]["count"].any():
        _loops(report, findings)
    if "enrichment" in findings.tables:
        _gene_sets(report, findings)
    if "mixtures" in findings.tables:
        report.heading("Clusters")
        draw = partial(plots.mixtures, findings.tables["mixtures"])
        report.figure("mixtures", draw, " ".join(findings.remarks))
    report.heading("Methods")
    report.text(*_methods(findings))
    return report


def _network(report: Page, findings: Findings, label: str | None, color: str | None) -> None:
    network, tables = findings.network, findings.tables
    report.heading("Network")
    report.figure(
        "network",
        partial(plots.graph, network, label=label, color=color),
        f"The {plots.DRAWN} strongest edges. " * (len(network) > plots.DRAWN)
        + "Larger genes have more edges, and a ring marks a gene's effect on itself.",
        plots.GRAPH_SIZE,
    )
    report.figure("hubs", partial(plots.degrees, network, label=label), "The hubs.")
    report.figure(
        "density",
        partial(plots.density, tables["density"], np.abs(network.weights).min()),
        "Edge density against threshold. The dotted line is the weakest edge kept.",
    )
    _table(report, network.edges, "Edges.")
    _table(report, tables["nodes"], "Genes, the best linked first.")


def _loops(report: Page, findings: Findings) -> None:
    report.heading("Feed-forward loops")
    report.text(
        "In a loop x acts on z both directly and through y; it is coherent if the two routes have",
        "the same sign.",
    )
    table = findings.tables["motifs"]
    caption = "The loops of each type, with the signs of x to y, y to z and x to z."
    report.figure("motifs", partial(plots.motifs, table), caption)
    report.table(table, "Counts.")
    _table(report, findings.tables["loops"], "Loops, ranked by their weakest edge.")


def _gene_sets(report: Page, findings: Findings) -> None:
    tables = findings.tables
    report.heading("Gene sets")
    report.figure(
        "enrichment",
        partial(plots.enrichment, tables["enrichment"]),
        f"The sets that the lists of genes are richest in; green is q < {LEVEL}.",
        (7.5, 3.6),
    )
    _table(report, tables["enrichment"].sort_values("p", kind="stable"), "Enrichment, by p-value.")
    _table(report, tables["breakdown"], "How each list divides among the sets.")
    if "up_and_down" in tables:
        parts = list(tables["up_and_down"].groupby("condition", sort=False))[:MOST_PANELS]
        for number, (condition, rows) in enumerate(parts, 1):
            caption = "The sets whose genes move most as one" + f", in {condition}" * (
                len(parts) > 1
            )
            draw = partial(plots.up_and_down, rows)
            report.figure(f"up_and_down_{number}", draw, f"{caption}.", (7.5, 3.6))


def _table(report: Page, table: pd.DataFrame, caption: str) -> None:
    more = f" These are the first {MOST_LISTED:,}; the file has more." * (len(table) > MOST_LISTED)
    report.table(table.head(MOST_LISTED), caption + more)


def _methods(findings: Findings) -> list[str]:
    sentences = [
        _METHOD[findings.kind],
        "Feed-forward loops were typed after Mangan and Alon (2003).",
    ]
    if findings.randomizations:
        sentences.append(
            f"Their counts were compared with {findings.randomizations:,} random networks, made by "
            "swapping the targets of edges of one sign, which keeps every gene's degrees."
        )
    if "enrichment" in findings.tables:
        sentences.append(
            "Enrichment is a one-sided hypergeometric test among the genes analysed, with "
            "Benjamini-Hochberg correction over all lists and sets."
        )
    if "mixtures" in findings.tables:
        sentences.append(
            "Centred mean profiles were clustered by scikit-learn's Gaussian mixtures."
        )
    return sentences
