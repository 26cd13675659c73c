"""Figures of transcription factor activity."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigssm.errors import whole_number
from sigssm.plot import canvas
from sigssm.plot.canvas import DIVERGING, GREY, NEGATIVE, NEW_AXES, POSITIVE, shortened

if TYPE_CHECKING:
    from sigssm.tfa import Activity, GeneSpecific

Z = 1.96  # standard errors in half of a 95% bar
NAME_LENGTH = 20


@canvas.figure
def activity(
    result: "Activity", factors: str | Iterable[str] | None = None, *, ax: Axes = NEW_AXES
) -> Axes:
    """One or several factors' curves with 95% bands; by default the three best supported."""
    names = _chosen(result, factors, 3)
    _curves(result.activity.loc[names], result.activity_sd.loc[names], ax)
    ax.set(xlabel=canvas.time_label(result.problem.data.time_unit), ylabel="activity")
    return ax


@canvas.figure
def target_activity(
    result: "GeneSpecific", factor: str, top: int = 4, *, ax: Axes = NEW_AXES
) -> Axes:
    """A factor's activity on each of its `top` targets, with 95% bands."""
    mean, sd = result.target_activity(factor)
    _curves(mean.head(whole_number("top", top, 1)), sd, ax)
    ax.set_xlabel(canvas.time_label(result.problem.data.time_unit))
    ax.set_ylabel(f"activity of {shortened(str(factor), NAME_LENGTH)}")
    return ax


@canvas.figure
def heatmap(
    result: "Activity", factors: Iterable[str] | None = None, *, ax: Axes = NEW_AXES
) -> Axes:
    """Standardised curves, in order of their peaks; by default those of the best 30 factors."""
    names = _chosen(result, factors, 30)
    curves = result.activity.loc[names]
    size = np.maximum(curves.std(axis=1, ddof=0), result.activity_sd.loc[names].min(axis=1))
    curves = curves.sub(curves.mean(axis=1), axis=0).div(size, axis=0)
    curves = curves.iloc[np.argsort(curves.to_numpy().argmax(axis=1), kind="stable")]
    _grid(curves, 2.5, "activity, in its own sd", ax)
    ticks = np.arange(0, curves.shape[1], 1 + (curves.shape[1] - 1) // 10)
    ax.set_xticks(ticks, [f"{time:.4g}" for time in curves.columns[ticks]])
    ax.set_xlabel(canvas.time_label(result.problem.data.time_unit))
    return ax


@canvas.figure
def correlation(
    result: "Activity", factors: Iterable[str] | None = None, *, ax: Axes = NEW_AXES
) -> Axes:
    """Correlations between factors, by default the best 15, with their shared targets' numbers."""
    names = _chosen(result, factors, 15)
    table = result.correlation.loc[names, names]
    _grid(table, 1, "correlation", ax)
    ax.set_xticks(range(len(names)), _short(names), rotation=90, size=8)
    shared = result.shared_targets.loc[names, names].to_numpy()
    for row, column in np.argwhere(shared):
        color = "white" if abs(table.iloc[row, column]) > 0.6 else "black"
        ax.text(column, row, shared[row, column], size=6.5, ha="center", va="center", color=color)
    return ax


@canvas.figure
def regulators(
    result: "Activity", gene: str, top: int = 15, *, fdr: float = 0.05, ax: Axes = NEW_AXES
) -> Axes:
    """The strengths of a gene's regulators with 95% bars; filled where significant."""
    links = result.regulators(gene).head(whole_number("top", top, 1))
    return _strengths(links, result.significant(fdr), "source", f"Regulators of {gene}", ax)


@canvas.figure
def targets(
    result: "Activity", factor: str, top: int = 15, *, fdr: float = 0.05, ax: Axes = NEW_AXES
) -> Axes:
    """A factor's strengths on its best targets with 95% bars; filled where significant."""
    links = result.targets(factor).head(whole_number("top", top, 1))
    return _strengths(links, result.significant(fdr), "target", f"Targets of {factor}", ax)


@canvas.figure
def p_values(result: "Activity", *, ax: Axes = NEW_AXES) -> Axes:
    """The links' p-values. If no link were real, the bars would reach about the dashed line."""
    ax.hist(result.links["p"], 20, range=(0, 1), edgecolor="white")
    ax.axhline(len(result.links) / 20, color=GREY, linestyle="--", linewidth=1)
    ax.set(xlabel="p", ylabel="links", xlim=(0, 1))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax


def _chosen(result: "Activity", factors: str | Iterable[str] | None, usual: int) -> list[str]:
    names = [] if factors is None else [factors] if isinstance(factors, str) else list(factors)
    return result.leading(0 if names else usual, first=names)


def _short(names: Iterable[str]) -> list[str]:
    return [shortened(name, NAME_LENGTH) for name in names]


def _curves(mean: pd.DataFrame, sd: pd.DataFrame, ax: Axes) -> None:
    lines = []
    for name, curve in mean.iterrows():
        lines += ax.plot(mean.columns, curve, marker="o", markersize=2.5, linewidth=1.3)
        low, high = curve - Z * sd.loc[name], curve + Z * sd.loc[name]
        ax.fill_between(mean.columns, low, high, color=lines[-1].get_color(), alpha=0.18, lw=0)
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    if len(lines) == 1:
        ax.set_title(_short(mean.index)[0])
    else:
        ax.legend(lines, _short(mean.index), loc="upper left", bbox_to_anchor=(1, 1))


def _grid(table: pd.DataFrame, limit: float, label: str, ax: Axes) -> None:
    edges = (np.arange(count + 1) - 0.5 for count in table.shape[::-1])
    cells = ax.pcolormesh(*edges, table.to_numpy(), cmap=DIVERGING, vmin=-limit, vmax=limit)
    cells.set_edgecolor("face")
    ax.invert_yaxis()
    ax.set_yticks(range(len(table)), _short(table.index), size=8)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(cells, ax=ax, label=label, shrink=0.6)


def _strengths(links: pd.DataFrame, passed: pd.DataFrame, end: str, title: str, ax: Axes) -> Axes:
    rows, colors = np.arange(len(links)), np.where(links["strength"] < 0, NEGATIVE, POSITIVE)
    strength, half = links["strength"], Z * links["strength_sd"]
    ax.hlines(rows, strength - half, strength + half, colors.tolist(), linewidth=1.2)
    fills = np.where(links.index.isin(passed.index), colors, "white")
    ax.scatter(strength, rows, s=22, c=fills.tolist(), edgecolors=colors.tolist(), zorder=3)
    ax.axvline(0, color=GREY, linewidth=0.5)
    ax.set_yticks(rows, _short(links[end]), size=8)
    ax.set(ylim=(len(links) - 0.4, -0.6), xlabel="strength", title=shortened(title, 40))
    return ax
