"""The report that sets several conditions side by side."""

import os
from functools import partial

import numpy as np
import pandas as pd

from sigssm import Comparison
from sigssm.plot import comparison as comparison_plots
from sigssm.plot import regulation as regulation_plots
from sigssm.plot import ssm_courses
from sigssm.report import fit_text
from sigssm.report.fit import MOST_LISTED, MOST_PANELS, THIRD
from sigssm.report.fit_results import Findings, Fit, Results
from sigssm.report.page import MOST_ROWS, Page
from sigssm.report.regulation import METHODS
from sigssm.ssm.regulation import Regulation

MOST_CASES_DRAWN = 4


def page(findings: Findings) -> Page:
    results, comparison, fits = findings.results, findings.comparison, findings.by_condition
    regulations = findings.regulations
    report = Page(f"The conditions of {results.name}")
    report.text(*fit_text.data_read(results))
    report.text(*(regulation.summary()[0] for regulation in regulations.values()))
    report.text(*(comparison.summary() if comparison else ()), *results.notes)
    summaries = {name: model.module_summary(own.data) for name, (model, own) in fits.items()}
    report.warning(
        *(
            f"{name}: {' '.join(doubts)}"
            for name, fit in fits.items()
            if (doubts := fit_text.doubts(*fit, summaries[name]))
        )
    )
    report.heading("Each condition")
    for (name, fit), stem in zip(fits.items(), findings.fits, strict=True):
        report.link(
            name,
            f"{os.path.basename(stem)}.report.html",
            *fit_text.outcome(*fit, summaries[name]),
            *fit.results.notes,
        )
    _side_by_side(report, results, fits)
    for place, regulation in enumerate(regulations.values()):
        _genes(report, regulation, place + 1, MOST_ROWS // len(regulations))
    if comparison is not None:
        _networks(report, comparison)
    report.heading("Methods")
    report.text(*fit_text.comparison_methods(results, comparison), METHODS * bool(regulations))
    return report


def _side_by_side(report: Page, results: Results, fits: dict[str, Fit]) -> None:
    """The control's modules in every condition that was sampled at the control's times."""
    control = next(name for name in (results.control, *fits) if name in fits)
    model, times = fits[control].model, fits[control].results.data.times
    alike = [name for name, fit in fits.items() if np.isin(fit.results.data.times, times).all()]
    if len(alike) > 1:
        smoothed = model.smooth(results.data.subset(condition=alike[:8]))
        report.panels(
            "modules",
            [
                partial(ssm_courses.module_course, smoothed, m)
                for m in model.module_names[:MOST_PANELS]
            ],
            f"The modules of {control}, and their activity in each condition: replicates, their "
            "mean and a band of two standard deviations.",
        )


def _genes(report: Page, regulation: Regulation, number: int, rows: int) -> None:
    control, case = regulation.data.condition_names
    ranked = regulation.ranked()
    report.heading(f"{case} against {control}")
    report.text(*regulation.summary())
    if number <= MOST_CASES_DRAWN:
        volcano = partial(regulation_plots.volcano, regulation)
        report.figure(f"volcano_{number}", volcano, "Each gene's largest difference.", (7, 3.4))
        report.panels(
            f"genes_{number}",
            [partial(regulation_plots.gene, regulation, gene) for gene in ranked.index[:3]],
            "The genes with the least p: their samples, and the means.",
            THIRD,
        )
    report.table(
        _spaced(ranked[["change", "time", "q", "q_prediction", "q_rewired"]].head(rows)),
        "Each gene's largest change, and its time. q asks whether the profile differs, q "
        "prediction whether the control's model predicts it badly, and q rewired whether its tie "
        "to the modules has changed."
        + f" These are the first {rows:,} genes."
        * (len(ranked) > rows),
    )
    report.table(regulation.modules, f"The same for the activity of the modules of {control}.")


def _networks(report: Page, comparison: Comparison) -> None:
    report.heading("Networks")
    report.text(
        "Two fits share few of their strongest edges even when nothing differs, so an edge is",
        "called specific only if shuffling the conditions' labels does not lose edges as strong.",
        fit_text.UNTESTED_EDGES,
    )
    report.figure(
        "edges",
        partial(comparison_plots.edges, comparison),
        "The first pair's strongest edges, by their weight in each condition.",
        THIRD,
    )
    report.panels(
        "density",
        [partial(comparison_plots.density, comparison)],
        "Edge density against threshold.",
        THIRD,
    )
    report.figure("motifs", partial(comparison_plots.motifs, comparison), "Motif counts.", THIRD)
    pairs = comparison.pairs.drop(columns="note").dropna(axis=1, how="all")
    report.table(_spaced(pairs), "Each pair of networks, beside the medians of the shuffles.")
    report.table(
        _spaced(comparison.modules()),
        f"Modules matched between fits with k = {comparison.k}; a cosine of 1 or \N{MINUS SIGN}1 "
        "means the same genes.",
    )
    report.table(comparison.hubs(), "The hubs, and their edges in each condition.")
    if len(specific := comparison.edges.query("specific").drop(columns=["shared", "specific"])):
        report.table(_spaced(specific.head(MOST_LISTED)), "Edges specific to one condition.")


def _spaced(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " "))
