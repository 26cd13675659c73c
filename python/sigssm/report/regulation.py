"""The report of `sigssm diff`."""

from functools import partial

from sigssm.plot import regulation as plot
from sigssm.report.page import Page
from sigssm.ssm.regulation import Regulation

GENES_DRAWN, MODULES_DRAWN = 8, 12

METHODS = (
    "Profiles were compared by a moderated F-test of condition and condition x time (Smyth 2004), "
    "with batches as covariates and the degrees of freedom reduced for correlation within series "
    "(Box 1954). The control's state space model predicted each sample of the case from the "
    "earlier ones (Yamaguchi et al. 2008), and each gene's errors were compared with those of a "
    "parametric bootstrap that refits the control. Rewiring was tested by regressing each gene on "
    "the states of a joint fit, once for both conditions and once for each, against both the "
    "residuals and the variation between series. q-values are Benjamini and Hochberg's."
)


def page(result: Regulation) -> Page:
    control, case = result.data.condition_names
    report = Page(f"Differential regulation: {case} against {control}")
    report.text(*result.summary())
    ranked = result.ranked()
    report.heading("Genes")
    report.figure("volcano", partial(plot.volcano, result), "Each gene's largest difference.")
    report.figure(
        "p_values",
        partial(plot.p_values, result),
        "Each test's p-values. Unchanged genes alone would not rise far above the dotted line.",
    )
    report.table(
        ranked,
        "p asks whether the profile differs, p_prediction whether the control's model predicts it "
        "badly, and p_rewired whether its tie to the modules has changed.",
    )
    report.panels(
        "genes",
        [partial(plot.gene, result, gene) for gene in ranked.index[:GENES_DRAWN]],
        "The genes with the least p. Points are samples, and lines are their means.",
    )
    if not result.errors.empty:
        report.heading("Prediction errors")
        report.figure(
            "errors",
            partial(plot.errors, result),
            "When the worst predicted genes leave the control's model: red is above it.",
            (7.5, 4.8),
        )
    report.heading("Modules")
    report.panels(
        "modules",
        [partial(plot.module, result, number) for number in result.modules.index[:MODULES_DRAWN]],
        "A module can change its course while its genes stay tied to it as before.",
    )
    report.table(result.modules, "The largest difference in each module's activity, and its test.")
    report.heading("Methods")
    report.text(*result.data.notes, METHODS)
    return report
