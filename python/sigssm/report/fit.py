"""The report of one fitted model."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import sigssm
from sigssm.data.linear import indicators
from sigssm.data.steps import group_means
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import ConvergenceWarning
from sigssm.plot import network as network_plots
from sigssm.plot import ssm_checks, ssm_courses, ssm_regulation
from sigssm.plot.canvas import shortened
from sigssm.report import fit_text
from sigssm.report.fit_results import Results
from sigssm.report.page import Page
from sigssm.ssm.model import Model
from sigssm.ssm.modules import gene_table

THIRD = (3.45, 2.7)  # inches: three such figures fill a row
MOST_PANELS = 12
MOST_LISTED = 2000  # rows of a table that is also in a file
MOST_REFITTED = 2500  # genes, for the heat maps of other k
BARS = np.array([*"▁▂▃▄▅▆▇█ "])
MOST_BARS = 16


def page(model: Model, results: Results) -> Page:
    summary = model.module_summary(results.data)
    condition = "" if results.condition is None else f", {results.condition}"
    report = Page(f"Modules and network of {results.name}{condition}")
    report.text(*fit_text.data_read(results), *fit_text.left_out(model))
    report.text(*fit_text.outcome(model, results, summary), *results.notes)
    report.warning(*fit_text.doubts(model, results, summary))
    if "prediction" in results.tables:
        _prediction(report, model, results)
    _modules(report, model, results, summary)
    _regulation(report, model, results)
    _network(report, model, results)
    if "enrichment" in results.tables:
        _enrichment(report, results.tables["enrichment"])
    _genes(report, model, results)
    _checks(report, model, results, summary)
    report.heading("Methods")
    report.text(*fit_text.methods(model, results))
    return report


def _prediction(report: Page, model: Model, results: Results) -> None:
    table, data = results.tables["prediction"], results.data
    predicted = model.predict(data)
    report.heading("Prediction")
    report.panels(
        "predictions",
        [partial(ssm_courses.profile, data, predicted, gene) for gene in table.index[:4]],
        "The genes predicted worst: measurements (dots), and what the saved model expects from "
        "the earlier samples.",
    )
    report.table(
        table,
        "The worst first. The misfit is a gene's squared errors over those typical of unchanged "
        "data.",
    )


def _modules(report: Page, model: Model, results: Results, summary: pd.DataFrame) -> None:
    data, members = results.data, model.modules(results.top)
    leading = members[members["rank"] == 1].drop_duplicates("gene").head(4)
    smoothed = model.smooth(data)
    report.heading("Modules")
    report.text(
        "A module is a pattern over time that many genes share. Its genes either follow it (the +",
        "sub-module) or mirror it (the \N{MINUS SIGN} sub-module), and a gene can be in several.",
    )
    report.panels(
        "modules",
        [partial(ssm_courses.module_course, smoothed, m) for m in model.module_names[:MOST_PANELS]],
        "Each module's activity: thin lines are replicates, the thick line is their mean, and the "
        "band is two standard deviations, of the replicates and the estimate together."
        + f" These are the first {MOST_PANELS} modules."
        * (model.k > MOST_PANELS),
    )
    replicated = bool(data.design.max(axis=None) > 1)
    report.table(
        module_table(members, summary).drop(columns=["time %", "replicate %"] * (not replicated)),
        "Each module's share of the variance, "
        + "the shares of it that time and the replicate explain, " * replicated
        + "its period if it cycles, and its top genes.",
    )
    report.panels(
        "profiles",
        [partial(_leader, data, smoothed, row) for row in leading.itertuples()],
        "The leading genes of the first sub-modules: measurements (dots), and the model's curve.",
    )


def _leader(data: TimeCourse, smoothed: sigssm.Estimate, row: Any, ax: Any) -> None:
    ssm_courses.profile(data, smoothed, row.gene, ax=ax)
    sign = row.sign.replace("-", "\N{MINUS SIGN}")
    ax.set_title(f"{shortened(row.gene, 18)} ({row.module}{sign})")


def module_table(members: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    table = (100 * summary[["variance", "time", "replicate"]]).round(1).add_suffix(" %")
    if np.isfinite(summary["period"]).any():
        table["period"] = summary["period"].round(1)
    for sign, name in {"+": "follow it (+)", "-": "mirror it (\N{MINUS SIGN})"}.items():
        table[name] = members[members["sign"] == sign].groupby("module")["gene"].agg(", ".join)
    return table


def _regulation(report: Page, model: Model, results: Results) -> None:
    report.heading("Regulation")
    unit = (
        f" {results.data.time_unit}" if results.data.time_unit else " in the input's unit of time"
    )
    report.text(
        "F holds the effect of each module on each, one step later, and Psi spreads it over the",
        f"genes. A step is {model.step:g}{unit}.",
        "The modules' effects on themselves were fixed to average "
        f"{model.g:g}, so they are partly an assumption."
        if model.g is not None
        else "",
    )
    report.figure(
        "psi",
        partial(ssm_regulation.psi, model, results.top),
        f"Psi among the top {results.top} genes of each sub-module. Red: the column's genes raise "
        "the row's. Blue: they lower them.",
        (5.6, 4.4),
    )
    report.figure(
        "module_network",
        partial(ssm_regulation.module_network, model),
        "The strongest coefficients of F. An arrow raises its target and a bar lowers it. Each "
        "module holds its effect on itself.",
        (4.8, 4.4),
    )
    if len(models := _models_tried(model, results)) > 1:
        report.figure(
            "psi_by_k",
            partial(ssm_regulation.psi_by_k, models, results.top),
            "The same heat map for the values of k tried, each on its own colour scale; the "
            "others are from one start"
            + f", on at most {MOST_REFITTED:,} evenly spread genes"
            * (len(model.genes) > MOST_REFITTED)
            + ". Sharp blocks mean that the sub-modules act as units.",
            (8.5, 1.95 * -(-len(models) // 5)),
        )


def _models_tried(model: Model, results: Results) -> list[Model]:
    """A model for each k in the selection. Only the best was saved, so the others are refitted."""
    ks = results.tables["selection"]["k"].unique()[:15] if results.applied is None else []
    data = results.data.subset(model.genes[:: -(-len(model.genes) // MOST_REFITTED)])
    options: dict[str, Any] = model.settings | {"restarts": 1, "tol": 0.1, "max_iter": 100}
    refit = partial(sigssm.fit, sigssm.prepare(data, as_is=True), pool=True, threads=1, **options)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [model if k == model.k else refit(k=k) for k in ks]


def _network(report: Page, model: Model, results: Results) -> None:
    network = model.network(results.edges)
    if "annotations" in results.tables:
        network = replace(network, annotations=results.tables["annotations"])
    report.heading("Gene network")
    report.text(fit_text.UNTESTED_EDGES)
    report.figure(
        "network",
        partial(network_plots.graph, network),
        f"The strongest of the {len(network):,} edges listed. Larger genes have more edges, and a "
        "ring marks a gene's effect on itself.",
        (10.6, 5.4) if len(model.genes) > 15 else (7.5, 3.4),
    )
    threshold = np.abs(network.weights).min(initial=np.inf) if len(network) else None
    report.panels(
        "density",
        [partial(network_plots.density, model.edge_density(), threshold)],
        "Edge density against threshold. The dotted line is the weakest edge listed.",
        THIRD,
    )
    report.figure("hubs", partial(network_plots.degrees, network, 10), "The hubs.", THIRD)
    report.figure(
        "motifs",
        partial(network_plots.motifs, network.motifs(0)),
        "Feed-forward loops, by the signs of x to y, y to z and x to z.",
        THIRD,
    )
    report.table(network.edges.head(MOST_LISTED), "The strongest edges, untested.")


def _enrichment(report: Page, table: pd.DataFrame) -> None:
    report.heading("Gene sets")
    found = (table["q"] < 0.05).sum()
    report.text(f"{found:,} pairs of a gene list and a set are enriched at q < 0.05.")
    report.figure(
        "enrichment",
        partial(network_plots.enrichment, table),
        "The sets that the sub-modules' top genes and the hubs are richest in; green is q < 0.05.",
        (7.5, 3.6),
    )
    report.table(table.sort_values("p", kind="stable").head(MOST_LISTED // 4), "By p-value.")


def _genes(report: Page, model: Model, results: Results) -> None:
    table = gene_table(model, results.data).sort_values(["module", "rank"], kind="stable")
    table["explained %"] = (100 * table.pop("explained")).round()
    table["course"] = _sparklines(results.data.subset(table.index))
    if len(reasons := results.left_out(model)):
        table = pd.concat([table, reasons.to_frame("left out")])
    if "annotations" in results.tables:
        table = table.join(results.tables["annotations"], rsuffix=" (annotation)")
    report.heading("Look up a gene")
    report.table(
        table,
        "Every gene, with the module that moves it most, its rank in that sub-module, the share "
        "of its variance explained, and its mean at successive times.",
    )


def _sparklines(data: TimeCourse) -> np.ndarray:
    """Each gene's mean course as a row of bars."""
    order = np.unique(data.times, return_inverse=True)[1]
    slots = order * min(MOST_BARS, order.max() + 1) // (order.max() + 1)
    means = group_means(data.values, indicators(slots))[0][:, np.argsort(pd.unique(slots))]
    rise = means - np.fmin.reduce(means, axis=1, keepdims=True)
    heights = np.rint(7 * rise / np.fmax(np.fmax.reduce(rise, axis=1, keepdims=True), 1e-300))
    bars = np.ascontiguousarray(BARS[np.nan_to_num(heights, nan=-1).astype(int)])
    return bars.view(f"U{bars.shape[1]}")[:, 0]


def _checks(report: Page, model: Model, results: Results, summary: pd.DataFrame) -> None:
    report.heading("Checks")
    if results.applied is None:
        selection = results.tables["selection"]
        criteria = ["cv", "bic"] if "cv_error" in selection else ["bic"]
        curves = [partial(ssm_checks.selection, selection, each) for each in criteria]
        several = len(selection["k"].unique()) > 1
        report.panels(
            "selection",
            [*curves * several, partial(ssm_checks.restarts, model)],
            "The choice of k is ringed; lower is better. With few samples BIC tends to fall with "
            "every added module. " * several + "Restarts in blue reached the best fit.",
            THIRD,
        )
    report.panels(
        "residuals",
        [
            partial(ssm_courses.variance, summary),
            partial(ssm_checks.residuals, model, results.data),
            partial(ssm_checks.sample_residuals, model, results.data),
        ],
        "Left: the variance that each module explains. Middle: what is left should be near the "
        "normal curve. Right: a sample far above the others may have failed.",
        THIRD,
    )
