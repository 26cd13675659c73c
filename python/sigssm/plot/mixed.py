"""Figures of longitudinal mixed models."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import special

from sigssm.errors import InputError
from sigssm.plot.canvas import COLORS, GREY, NEW_AXES, figure, many_colors, shortened, time_label

if TYPE_CHECKING:
    from sigssm import TimeCourse
    from sigssm.mixed import Fit

MOST_NAMED = 20  # curves in a legend
MOST_SERIES = 600  # subjects drawn


@figure
def gene_curves(data: "TimeCourse", gene: str, *, legend: bool = True, ax: Axes = NEW_AXES) -> Axes:
    """One gene in every condition: each replicate, and their mean."""
    table = data.samples.assign(value=data.values[data.rows_of([gene])[0]])
    means = {}
    for name, color in zip(data.condition_names, _colors(len(data.condition_names)), strict=True):
        own = table[table["condition"] == name].dropna().sort_values("time")
        _series(ax, own["time"], own["value"], own["replicate"], color)
        means[name] = ax.plot(own.groupby("time")["value"].mean(), color=color)[0]
    _legend(ax, means if legend else {})
    ax.set(title=shortened(gene), xlabel=time_label(data.time_unit))
    return ax


@figure
def condition_curves(
    data: "TimeCourse", condition: str, *, legend: bool = True, ax: Axes = NEW_AXES
) -> Axes:
    """Every gene in one condition, as the mean of the replicates."""
    own = data.subset(condition=condition)
    means = pd.DataFrame(own.values.T).groupby(own.times).mean()
    curves = {
        gene: ax.plot(means[number].dropna(), color=color, lw=1.2)[0]
        for number, (gene, color) in enumerate(zip(own.genes, _colors(len(own.genes)), strict=True))
    }
    _legend(ax, curves if legend else {}, beside=True)
    ax.set(title=shortened(condition, 50), xlabel=time_label(data.time_unit))
    return ax


@figure
def profiles(fit: "Fit", factor: str | None = None, *, ax: Axes = NEW_AXES) -> Axes:
    """Each subject's values, and the mean of the fitted values at each level of a factor."""
    study = fit.study
    table = fit.residuals().iloc[study.rows.argsort().argsort()]  # by subject and time
    labels: Any = study.design.factors_named([factor])[0].values if factor else study.groups
    means = {}
    for code, color in enumerate(_colors(len(labels.levels))):
        own = table[labels.codes == code]
        shown = own[own["subject"].cat.codes % (1 + fit.n_subjects // MOST_SERIES) == 0]
        _series(ax, shown["time"], shown["observed"], shown["subject"], color)
        mean = own.groupby("time")["fitted"].mean()
        means[labels.levels[code]] = ax.plot(mean, color=color, lw=2.2)[0]
    _legend(ax, means, beside=True)
    _time_axis(ax, fit)
    ax.set_ylabel(shortened(study.response, 40))
    return ax


@figure
def structures(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """The table of `mixed.compare`: how far each structure's AICC and BIC lie above the least."""
    table = table.dropna(subset="bic").sort_values("bic", kind="stable")
    for name, marker in {"aicc": "o", "bic": "D"}.items():
        excess = table[name] - table[name].min()
        ax.plot(
            excess, range(len(table)), marker, ms=5, alpha=0.8, label=name.upper(), clip_on=False
        )
    ax.set_xscale("symlog", linthresh=10)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlim=(0, 2 * max(ax.get_xlim()[1], 5)), xlabel="excess over the best")
    _rows(ax, table.index)
    ax.legend(loc="upper right")
    return ax


@figure
def correlation_by_lag(fit: "Fit", *, ax: Axes = NEW_AXES) -> Axes:
    """The residuals' correlation at each lag (points), and what the model expects (lines)."""
    table = fit.correlation_by_lag()
    groups = dict(list(table.groupby("group", sort=False))) if "group" in table else {"": table}
    lines = {}
    for (name, own), color in zip(groups.items(), _colors(len(groups)), strict=True):
        sizes = 4 + 24 * own["pairs"] / table["pairs"].max()
        ax.scatter(own["lag"], own["observed"], sizes, color=color, alpha=0.7, lw=0)
        lines[name] = ax.plot(own["lag"], own["fitted"], color=color)[0]
    ax.axhline(0, color=GREY, lw=0.6)
    _legend(ax, lines)
    ax.set(xlabel="lag", ylabel="correlation", title=shortened(fit.name, 50))
    return ax


@figure
def residuals(fit: "Fit", *, ax: Axes = NEW_AXES) -> Axes:
    """The whitened residuals against time, with their root mean square, which should stay at 1."""
    table = fit.residuals()
    size = np.clip(4000 / len(table), 3, 14)
    ax.scatter(table["time"], table["whitened"], size, alpha=0.4, lw=0)
    spread = (table["whitened"] ** 2).groupby(table["time"]).mean() ** 0.5
    ax.plot(spread.index, np.outer(spread, [-1, 1]), color=COLORS[1], lw=1.2)
    ax.axhline(0, color=GREY, lw=0.6)
    _time_axis(ax, fit)
    ax.set_ylabel("whitened residual")
    return ax


@figure
def normal_quantiles(fit: "Fit", *, ax: Axes = NEW_AXES) -> Axes:
    """The whitened residuals against the quantiles of a normal distribution."""
    values = np.sort(fit.residuals()["whitened"])
    expected = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    ax.scatter(expected, values, 8, lw=0)
    ax.axline((0, 0), slope=values.std(), color=GREY, lw=0.8)
    ax.set(xlabel="normal quantile", ylabel="whitened residual")
    return ax


@figure
def effects(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """The estimates and 95% limits of `differences` or `deviations`, coloured by the last level."""
    if "estimate" not in table:
        raise InputError("Give a table of estimates, such as fit.differences(effect).")
    labels = table.index.to_frame(index=False, allow_duplicates=True)
    rows, names = pd.factorize(labels.iloc[:, 0])
    kinds, kind_names = pd.factorize(labels.iloc[:, -1] if labels.shape[1] > 1 else rows * 0)
    marks = {}
    for kind, color in enumerate(_colors(len(kind_names))):
        own, y = (
            table[kinds == kind],
            rows[kinds == kind] + 0.6 * ((kind + 0.5) / len(kind_names) - 0.5),
        )
        ax.hlines(y, own["lower"], own["upper"], color=color, lw=1.2)
        marks[kind_names[kind]] = ax.plot(own["estimate"], y, "o", ms=4, color=color)[0]
    ax.axvline(0, color=GREY, lw=0.6)
    _rows(ax, names)
    _legend(ax, marks, beside=True)
    ax.set_xlabel("estimate, with 95% limits")
    return ax


@figure
def power(table: pd.DataFrame, against: str = "times", *, ax: Axes = NEW_AXES) -> Axes:
    """The table of `mixed.power`, against "times" or "subjects".

    There is a curve for each value of the other, and of a named index.
    """
    other = {"times": "subjects", "subjects": "times"}[against]
    keys = [*filter(None, table.index.names), other]
    curves = table.reset_index().groupby(keys, sort=False)
    lines = {}
    for (key, own), color in zip(curves, _colors(len(curves)), strict=True):
        label = ", ".join(
            f"{part} {other}" if name == other else part
            for name, part in zip(keys, key, strict=True)
        )
        lines[label] = ax.plot(own[against], own["power"], ".-", ms=4, color=color)[0]
    ax.axhline(0.8, color=GREY, lw=0.6, ls=":")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    _legend(ax, lines, width=56, least=1)
    label = "time points" if against == "times" else "subjects in each condition"
    ax.set(xlabel=label, ylabel="power", ylim=(0, 1.03))
    return ax


@figure
def p_values(table: pd.DataFrame, effect: str, *, ax: Axes = NEW_AXES) -> Axes:
    """A histogram of one effect's p-values in the table of `mixed.fit_genes`."""
    ax.hist(table[f"p_{effect}"].dropna(), bins=20, range=(0, 1))
    ax.set(title=effect, xlabel="p", ylabel="genes")
    return ax


def _colors(count: int) -> list[Any]:
    if count < len(COLORS):
        return list(COLORS[:count])
    return list(many_colors(count))


def _series(ax: Axes, times: pd.Series, values: pd.Series, owners: pd.Series, color: Any) -> None:
    points = np.column_stack([times, values])
    lines = [points[rows] for rows in owners.groupby(owners, observed=True).indices.values()]
    ax.add_collection(LineCollection(lines, color=color, lw=0.6, alpha=0.35))


def _legend(
    ax: Axes, marks: dict[Any, Any], beside: bool = False, width: int = 24, least: int = 2
) -> None:
    if least <= len(marks) <= MOST_NAMED:
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
        labels = [shortened(name, width) for name in marks]
        ax.legend(
            marks.values(), labels, fontsize=7.5, labelspacing=0.25, handlelength=1.2, **place
        )


def _rows(ax: Axes, labels: Any) -> None:
    ax.set_yticks(range(len(labels)), [shortened(label, 30) for label in labels])
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="y", color="#eeeeee")
    ax.set_axisbelow(True)


def _time_axis(ax: Axes, fit: "Fit") -> None:
    study = fit.study
    ax.set_xlabel(shortened(study.time_name or "", 40))
    if len(study.times) <= 8 and any(isinstance(level, str) for level in study.time_levels):
        ax.set_xticks(study.times, [shortened(level, 10) for level in study.time_levels])
