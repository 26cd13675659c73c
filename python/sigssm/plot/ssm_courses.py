"""Figures of modules and genes over time."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import whole_number
from sigssm.plot.canvas import COLORS, GREY, NEW_AXES, figure, shortened, time_label
from sigssm.ssm.estimates import Estimate


@figure
def module_course(estimate: Estimate, module: int, *, ax: Axes = NEW_AXES) -> Axes:
    """A module's activity in `model.smooth(data)`: each replicate, and their mean with a band.

    The band is two standard deviations, of the replicates and of the estimate together.
    """
    column = whole_number("module", module, 1, estimate.states.shape[1]) - 1
    table = estimate.samples.assign(
        value=estimate.states[:, column], variance=estimate.state_cov[:, column, column]
    )
    _courses(table, ax, each_replicate=True)
    ax.set(title=f"Module {module}", xlabel=time_label(estimate.time_unit))
    ax.set_ylabel("activity (SDs of a step)")
    return ax


@figure
def profile(data: TimeCourse, estimate: Estimate, gene: str, *, ax: Axes = NEW_AXES) -> Axes:
    """A gene's measurements, and its mean curve in `model.smooth(data)` with a band."""
    row = estimate.rows_of(gene)[0]
    table = estimate.samples.assign(value=estimate.values[row], variance=estimate.sd[row] ** 2)
    colors = _courses(table, ax, each_replicate=False)
    values = data.values[data.rows_of(gene)[0]]
    alpha = np.clip(70 / len(values), 0.25, 0.8)
    for condition in data.condition_names:
        own, color = data.conditions == condition, colors.get(condition, GREY)
        color = color if len(colors) > 1 else "black"
        ax.plot(data.times[own], values[own], "o", ms=3, mew=0, color=color, alpha=alpha, zorder=1)
    ax.set(title=shortened(gene), xlabel=time_label(data.time_unit), ylabel="expression")
    return ax


def _courses(table: pd.DataFrame, ax: Axes, each_replicate: bool) -> dict[str, str]:
    """Draw each condition's `value` over time, and return the conditions' colours."""
    colors = dict(zip(table["condition"].unique(), cycle(COLORS)))
    curves = []
    for condition, color in colors.items():
        rows = table[table["condition"] == condition].sort_values("time", kind="stable")
        time, value, variance, replicate = (
            rows[name].to_numpy() for name in ("time", "value", "variance", "replicate")
        )
        times, at, counts = np.unique(time, return_inverse=True, return_counts=True)
        mean = np.bincount(at, value) / counts
        between = np.bincount(at, np.square(value - mean[at])) / np.maximum(counts - 1, 1)
        band = 2 * np.sqrt(between + np.bincount(at, variance) / counts)
        ax.fill_between(times, mean - band, mean + band, color=color, alpha=0.15, linewidth=0)
        if each_replicate:
            lines = [np.column_stack([time, value])[replicate == one] for one in set(replicate)]
            lines.sort(key=lambda line: line.tolist())
            alpha = min(0.5, 3 / len(lines))
            ax.add_collection(LineCollection(lines, colors=color, linewidths=0.5, alpha=alpha))
        curves += ax.plot(times, mean, color=color, marker="." if each_replicate else "")
    if len(colors) > 1:
        ax.legend(curves, map(shortened, colors), fontsize=7)
    return colors


@figure
def variance(summary: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """Each module's share of the variance, split by what it follows: `model.module_summary`."""
    parts = {
        "follows time": (summary["time"], COLORS[0]),
        "follows the replicate": (summary["replicate"], COLORS[4]),
        "neither": ((1 - summary["time"] - summary["replicate"]).clip(lower=0), "#bbbbbb"),
    }
    bottom = np.zeros(len(summary))
    for label, (share, color) in parts.items():
        height = 100 * (summary["variance"] * share).to_numpy()
        if height.max() > 1e-6:
            ax.bar(summary.index, height, bottom=bottom, color=color, label=label)
        bottom += height
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.set(xlabel="module", ylabel="variance explained (%)", xlim=(0.4, len(summary) + 0.6))
    ax.set_ylim(0, 1.5 * max(bottom.max(), 1))  # room for the legend
    if ax.containers:
        ax.legend(fontsize=8, loc="upper right")
    return ax
