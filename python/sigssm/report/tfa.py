"""The report of transcription factor activity."""

from collections.abc import Sequence
from functools import partial

from sigssm.errors import some_of
from sigssm.plot import network as network_plot
from sigssm.plot import tfa as plot
from sigssm.report.page import Page
from sigssm.tfa import Activity, Concentration, GeneSpecific, Regression

SHOWN = 8  # factors with a figure of their own
SQUARE, WIDE = (5.2, 4.6), (10.6, 5.4)

_FOLLOWING = (
    "Each link was tested by regressing its gene on its factors' curves, estimated without that "
    "gene, with a moderated variance. The degrees of freedom were lowered until genes that the "
    "factor does not bind fitted the null distribution."
)
# For each model: its name, what its bands cover, and the method.
_WORDS: dict[type[Activity], tuple[str, str, str]] = {
    Regression: (
        "regression",
        "The bands cover the activity, if the network's links and weights are right.",
        "At each time, the mean expression of the bound genes was regressed on the binding "
        f"weights. {_FOLLOWING} ULM and MLM are the t values of the univariate and multivariate "
        "linear models of decoupler, for each sample.",
    ),
    GeneSpecific: (
        "gene-specific",
        "The bands cover the weighted mean of a factor's activities on its targets, in which "
        "activated and repressed targets cancel unless the network has signs.",
        "Each link was given its own activity, a first-order autoregression in time, with a mean "
        "and a covariance between factors that all genes share (the chipDyno model of Sanguinetti, "
        "Rattray and Lawrence), fitted by the exact likelihood. " + _FOLLOWING + " A second, "
        "moderated F test sought smooth changes that the gene's other factors do not explain, and "
        "its p was raised to the share of unbound genes that change as clearly. The smaller p was "
        "adjusted for the two tests by Sidak's rule. A link was kept only if its own activity also "
        "changed by over two standard errors.",
    ),
    Concentration: (
        "concentration",
        "The bands cover a curve's shape: its level and scale are arbitrary, and its sign is the "
        "one that agrees best with the network's weights.",
        "Expression was modelled as the sum, over a gene's factors, of a strength for the link "
        "times a concentration for the factor, a first-order autoregression in time (the ChipVar "
        "model of Sanguinetti, Rattray and Lawrence), fitted by variational EM. " + _FOLLOWING,
    ),
}


def page(
    result: Activity,
    fdr: float = 0.05,
    factors: Sequence[str] = (),
    title: str = "Transcription factor activity",
) -> Page:
    """A report on any of the three models, in which `factors` come first."""
    name, bands, method = _WORDS[type(result)]
    summary, network, data = result.summary(fdr), result.network(fdr), result.problem.data
    leading = summary.index[summary["significant"] > 0]
    report, shown = Page(title), result.leading(30, fdr, factors)
    report.text(
        f"The {name} model estimated the activity of {len(summary):,} factors at "
        f"{result.activity.shape[1]} times, from {len(result.genes):,} genes that they bind.",
        f"Of {len(result.links):,} links, {len(network):,} are supported at a false discovery rate "
        f"of {fdr:g}.",
        f"The factors with most of them are {some_of(leading[:5])}." if len(leading) else "",
    )
    report.text(*data.notes, *result.notes)

    report.heading("Activity")
    curves = [partial(plot.activity, result, each) for each in shown[: max(SHOWN, len(factors))]]
    report.panels("activity", curves, f"The leading factors, with 95% bands. {bands}")
    report.figure(
        "heatmap",
        partial(plot.heatmap, result, shown[:30]),
        "Up to 30 factors, in order of their peaks. A column is a time, whatever the spacing.",
        (7.4, 1.4 + 0.14 * min(len(summary), 30)),
    )
    report.table(summary, "Signal is a curve's standard deviation over its standard error.")

    report.heading("Links")
    best = shown[0]
    caption = "Without any real effect, the bars would reach about the dashed line."
    report.figure("p_values", partial(plot.p_values, result), caption)
    caption = "With 95% bars; filled where the link is supported."
    report.figure("targets", partial(plot.targets, result, best, fdr=fdr), caption)
    if isinstance(result, GeneSpecific):
        draw = partial(plot.target_activity, result, best)
        report.figure("target_activity", draw, "One factor's activity on each of its best targets.")
    if len(network):
        draw = partial(network_plot.graph, network)
        report.figure("network", draw, "The strongest supported links.", WIDE)
    report.table(result.links, "Search for a gene to see its regulators; rank 1 is its strongest.")

    if len(summary) > 1:
        report.heading("Factors together")
        report.figure(
            "correlation",
            partial(plot.correlation, result, shown[:15]),
            "Colours are correlations, and numbers count the targets that both factors bind.",
            SQUARE,
        )
        report.table(result.pairs(fdr), "Pairs of factors that share targets.")
    if isinstance(result, Regression) and len(result.ulm):
        report.heading("ULM and MLM")
        report.table(result.scores(), "Each sample alone; q is over the factors of one sample.")

    report.heading("Methods")
    report.text(method, "P-values of links were adjusted by the method of Benjamini and Hochberg.")
    return report
