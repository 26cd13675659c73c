"""The report of `sigssm mixed`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from sigssm.data.timecourse import TimeCourse
from sigssm.mixed import Analysis
from sigssm.mixed.genes import EFFECTS, describe
from sigssm.plot import mixed as plot
from sigssm.report.page import Page

MOST_PANELS = 16
MOST_ROWS = 40  # of a figure of effects
WIDE, HALF, THIRD = (7.6, 3.6), (5.0, 3.2), (3.4, 2.7)  # inches


def page(
    analysis: Analysis | None = None,
    data: TimeCourse | None = None,
    genes: pd.DataFrame | None = None,
    shown: Sequence[str] = (),
) -> Page:
    """A report on `mixed.analyze`, or on a time course's `analyze_course`, `fit_genes` or both."""
    report = Page("Longitudinal mixed models")
    if analysis is not None:
        fit = analysis.fit
        report.text(
            f"{fit.n_obs:,} values of {len(fit.study.subjects.levels):,} subjects were modelled as",
            f"{fit.study.formula}, with the covariance {fit.name}.",
            _findings(analysis.tables["tests"]),
        )
        report.warning(*analysis.notes)
    if genes is not None:
        report.text(*describe(genes))
    _profiles(report, analysis, data, genes, shown)
    if analysis is not None:
        for section in (_choice, _effects, _checks, _power):
            section(report, analysis)
    if genes is not None:
        _genes(report, genes)
    return report


def _findings(tests: pd.DataFrame) -> str:
    found = tests.index[tests["p"] < 0.05]
    return f"Terms with p below 0.05: {', '.join(found) or 'none'}."


def _profiles(
    report: Page,
    analysis: Analysis | None,
    data: TimeCourse | None,
    genes: pd.DataFrame | None,
    shown: Sequence[str],
) -> None:
    if data is None:
        if analysis is not None and analysis.fit.study.time_name is not None:
            report.heading("Profiles")
            draw = partial(plot.profiles, analysis.fit, analysis.effect)
            report.figure("profiles", draw, "Each subject, and the fitted means.", WIDE)
        return
    report.heading("Profiles")
    conditions = data.condition_names[:MOST_PANELS] if analysis else []
    for number, name in enumerate(conditions, 1):
        last = number == len(conditions)
        draw = partial(plot.condition_curves, data, name, legend=last)
        report.figure(f"condition{number}", draw, "", (3.0 + last, 3.0))
    ranked, caption = data.genes, "Each replicate, and their mean."
    if genes is not None and len(genes) > MOST_PANELS:
        ranked = _strongest_first(genes).index
        caption += " These genes have the least p-values for each effect."
    names = list(dict.fromkeys([*shown, *ranked[:MOST_PANELS]]))[: max(MOST_PANELS, len(shown))]
    draws = [partial(plot.gene_curves, data, gene, legend=gene == names[0]) for gene in names]
    report.panels("genes", draws, caption)


def _strongest_first(genes: pd.DataFrame) -> pd.DataFrame:
    """By each gene's best rank, since the p-values for time would drown the others."""
    ranks = genes.filter(regex="^p_").rank(method="first").min(axis=1)
    return genes.iloc[ranks.to_numpy().argsort(kind="stable")]


def _table(report: Page, analysis: Analysis, name: str, caption: str) -> None:
    if name in analysis.tables:
        table = analysis.tables[name]
        silent = "note" in table and not table["note"].any()
        report.table(table.drop(columns="note") if silent else table, caption)


def _choice(report: Page, analysis: Analysis) -> None:
    fit, add = analysis.fit, partial(_table, report, analysis)
    report.heading("Choice of model")
    table = analysis.tables["structures"]
    if (count := table["bic"].count()) > 1:
        report.figure("structures", partial(plot.structures, table), "", (6.4, 1 + count / 5))
    report.table(
        table.drop(columns="note"),
        "Covariance structures, by maximum likelihood; smaller criteria are better. Each is tested "
        "against a simpler one that it holds.",
    )
    for note, labels in table.groupby("note", sort=False).groups.items():
        if note:
            report.text(f"{', '.join(labels)}. {note}")
    add("means", "The mean, by maximum likelihood, as its terms are added one by one.")
    add(
        "parameters",
        f"The parameters of {fit.name}, by each method. Standard errors and 95% limits are "
        f"{fit.method.upper()}'s.",
    )


def _effects(report: Page, analysis: Analysis) -> None:
    fit, tables, add = analysis.fit, analysis.tables, partial(_table, report, analysis)

    def draw(name: str, table: pd.DataFrame, caption: str) -> None:
        if (rows := len(table.index.unique(0))) <= MOST_ROWS and table["estimate"].count():
            height = 1 + max(rows / 5, min(len(table), 60) / 10)
            report.figure(name, partial(plot.effects, table), caption, (6.4, height))

    report.heading("Effects")
    add("tests", f"Type 3 tests, with {fit.df.title()} degrees of freedom.")
    add(
        "split_plot",
        "Classical repeated-measures ANOVA. On balanced data its F is that of the CS model, F_CS.",
    )
    if analysis.effect is not None:
        control = tables["differences"]["control"].iloc[0]
        caption = f"Each level of {analysis.effect} minus {control}."
        draw("differences", tables["differences"].swaplevel(), caption)
        add("differences", f"{caption} p_adjusted is Dunnett's.")
        add("lsmeans", "Least-squares means, which weight the levels of other factors equally.")
        add("slices", f"The test of {analysis.effect} at each level of another factor.")
        add("slice_differences", f"The differences from {control} at each of those levels.")
    if "deviations" in tables:
        for number, name in enumerate(tables["deviations"].index.unique(0), 1):
            caption = f"Each {name} minus the average of all, within each {analysis.effect}."
            draw(f"deviations{number}", tables["deviations"].xs(name).swaplevel(), caption)
        add("deviations", "Deviations from the average. p_adjusted is Bonferroni's.")
    add("random_effects", "Each subject's predicted random terms.")
    add("coefficients", "The coefficients. A factor's first level is its reference.")


def _checks(report: Page, analysis: Analysis) -> None:
    fit = analysis.fit
    report.heading("Checks of the fit")
    if "correlation" in analysis.tables:
        caption = "Observed (points) and fitted (lines) correlation of the residuals."
        report.figure("correlation", partial(plot.correlation_by_lag, fit), caption, THIRD)
        caption = "The spread of the residuals (lines) should be even."
        report.figure("residuals", partial(plot.residuals, fit), caption, THIRD)
    caption = "Normal errors would lie along the line."
    report.figure("quantiles", partial(plot.normal_quantiles, fit), caption, THIRD)


def _power(report: Page, analysis: Analysis) -> None:
    if (table := analysis.tables.get("power")) is None:
        return
    report.heading("Power")
    report.text(
        f"The chance that a new study finds an effect of {analysis.effect} at the 0.05 level, if",
        "the fitted means and covariance are true. Means that are mostly noise overstate it.",
    )
    by_times = table.drop("subjects", level="varying")
    caption = "With only the first time points, or with as many spread over the whole span."
    report.figure("power_times", partial(plot.power, by_times), caption, HALF)
    by_subjects = table.xs("subjects", level="varying")
    draw = partial(plot.power, by_subjects, "subjects")
    report.figure("power_subjects", draw, "With all the time points.", HALF)


def _genes(report: Page, genes: pd.DataFrame) -> None:
    report.heading("Gene by gene")
    effects = [effect for effect in EFFECTS if f"p_{effect}" in genes]
    if len(genes) >= 100:
        draws = [partial(plot.p_values, genes, effect) for effect in effects]
        report.panels("p_values", draws, "Genes with no effect spread evenly from 0 to 1.")
    report.table(
        _strongest_first(genes).filter(regex="^(structure|[pq]_|note)"),
        "One model a gene, by REML, with each effect's strongest first. The structure is the best "
        "by AICC; a p-value is the largest among the structures that fit nearly as well. q is the "
        "false discovery rate.",
    )
