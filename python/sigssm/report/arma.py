"""The report of `sigssm arma`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from sigssm.arma import Dynamics
from sigssm.plot import arma as plot
from sigssm.report.page import Page

MOST_PANELS = 12
PANEL = (3.5, 2.4)  # inches


def page(
    result: Dynamics,
    clusters: pd.Series,
    genes: Sequence[str] = (),
    *,
    title: str = "Gene dynamics",
    metric: str = "piccolo",
    lags: int | None = None,
    within_model: bool = False,
) -> Page:
    """A report on `result.cluster(...)`, with the same options, and some genes' neighbours."""
    report, table = Page(title), result.table
    members = result.members(clusters, metric, lags)
    report.text(
        *result.describe(),
        f"They fall into {clusters.max()} clusters.",
        "Genes are close when they rise and fall at the same pace, whatever their timing, "
        "amplitude or sign. Closeness does not mean co-expression.",
    )

    report.heading("Parameter space")
    caption = "Each point is a gene, coloured by its cluster."
    if result.orders == ((2, 0, 0),):
        caption += " Those under the parabola oscillate, the more regularly the lower they lie."
    draw = partial(plot.parameters, result, clusters, genes[:MOST_PANELS])
    report.figure("parameters", draw, caption, (7.2, 4.6))
    if len(result.orders) > 1:
        counts = table["model"].value_counts().reset_index(name="genes")
        report.table(counts, "The orders that AICc chose. On short series the choice is noisy.")

    report.heading("Clusters")
    report.table(
        result.cluster_summary(members).round({"oscillating": 2, "damping": 2}),
        "The share of genes that oscillate, the median period and damping (1 never dies away), "
        "and the genes nearest to the centre.",
    )
    numbers = range(1, min(clusters.max(), MOST_PANELS) + 1)
    panels = [partial(plot.cluster, result, members, number) for number in numbers]
    report.panels("clusters", panels, "The genes nearest to each centre.", PANEL, columns=3)

    if genes:
        report.heading("Neighbours")
    for place, gene in enumerate(genes[:MOST_PANELS], 1):
        near = result.neighbors(gene, metric=metric, lags=lags, within_model=within_model)
        draw = partial(plot.profiles, result, [gene, *near.index[:4]])
        report.figure(f"neighbors{place}", draw, f"{gene} and its nearest neighbours.")
        report.table(near, f"The neighbours of {gene}.")

    report.heading("Genes")
    shown = members.filter(regex=r"^(cluster|distance|model|n|(ar|ma)\d|period|damping|runs_p)$")
    report.table(shown, "The distance is to the cluster's centre. No period means no oscillation.")
    if result.dropped:
        report.table(pd.DataFrame(result.dropped.items(), columns=["gene", "reason"]), "Left out.")

    report.heading("Methods")
    models = ", ".join(map(str, result.orders))
    report.text(
        f"A model was fitted to each gene by exact maximum likelihood, in time steps of "
        f"{result.step:g}, with missing values left out of the likelihood.",
        f"AICc chose among {models}." if len(result.orders) > 1 else f"The model was {models}.",
        f"Models were compared by {metric.title()}'s distance, to lag {lags or result.lags},",
        "and clustered by k-means" + " within each order" * within_model + ".",
        "runs_p is the exact runs test about the median.",
    )
    return report
