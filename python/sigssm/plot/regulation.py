"""Figures of two conditions compared; see `sigssm.ssm.regulation.compare_regulation`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigssm.arrays import Floats
from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of, some_of, whole_number
from sigssm.plot import canvas
from sigssm.plot.canvas import NEW_AXES
from sigssm.ssm.regulation import FDR, Regulation

TESTS = {"p": "profile", "p_prediction": "prediction", "p_rewired": "rewiring"}
LEAST_P = 1e-300
MOST_VECTOR_POINTS = 2000  # more are drawn as an image, which keeps the file small


@canvas.figure
def volcano(result: Regulation, labels: int = 5, *, ax: Axes = NEW_AXES) -> Axes:
    """Each gene's largest change against its p-value, with the first few `labels` named."""
    table = result.ranked()
    change, height = table["change"], -np.log10(table["p"].clip(lower=LEAST_P))
    differs, rewired = table["q"] < FDR, table["q_rewired"] < FDR
    groups = {
        "no clear difference": (~differs & ~rewired, "#BBBBBB"),
        "different profile": (differs & ~rewired, canvas.NEGATIVE),
        "rewired": (rewired, canvas.POSITIVE),
    }
    for name, (rows, color) in groups.items():
        ax.scatter(
            change[rows],
            height[rows],
            s=9,
            color=color,
            linewidths=0,
            label=f"{name} ({rows.sum():,})",
            rasterized=len(table) > MOST_VECTOR_POINTS,
        )
    last = np.inf
    for gene in table.index[differs][: whole_number("labels", labels)]:
        if last - height[gene] > 0.04 * height.max():  # or it would overprint the one above
            last, right = height[gene], change[gene] > change.median()
            ax.annotate(
                gene,
                (change[gene], last),
                (-4 if right else 4, 0),
                textcoords="offset points",
                ha="right" if right else "left",
                va="center",
                fontsize=7,
            )
    control, case = result.data.condition_names
    ax.set(xlabel=f"largest difference, {case} less {control}", ylabel="-log10 p")
    ax.legend(loc="lower left", bbox_to_anchor=(-0.05, 1), ncols=3, handletextpad=0, fontsize=8)
    return ax


@canvas.figure
def p_values(result: Regulation, *, ax: Axes = NEW_AXES) -> Axes:
    """A histogram for each test. Unchanged genes spread evenly, or lean towards 1."""
    bins = np.linspace(0, 1, 21)
    for column, name in TESTS.items():
        ax.stairs(np.histogram(result.table[column], bins)[0], bins, label=name, linewidth=1.4)
    ax.axhline(len(result.table) / (len(bins) - 1), color=canvas.GREY, linestyle=":", linewidth=1)
    ax.set(xlabel="p", ylabel="genes", xlim=(0, 1))
    ax.legend()
    return ax


@canvas.figure
def gene(result: Regulation, name: str, *, ax: Axes = NEW_AXES) -> Axes:
    """A gene's values in both conditions, and their means by time."""
    row = result.data.rows_of(name)[0]
    _courses(result.data, result.data.values[row], ax)
    ax.set(title=f"{name}  (q = {result.table['q'].iloc[row]:.2g})", ylabel="expression")
    return ax


@canvas.figure
def module(result: Regulation, number: int, *, ax: Axes = NEW_AXES) -> Axes:
    """A module's activity in both conditions, and its means by time."""
    number = whole_number("number", number, 1, len(result.modules))
    activity = result.activity.loc[result.activity["module"] == number, "activity"]
    _courses(result.data, activity.to_numpy(), ax)
    q = result.modules.loc[number, "q"]
    ax.set(title=f"Module {number}  (q = {q:.2g})", ylabel="activity")
    return ax


@canvas.figure
def errors(
    result: Regulation,
    genes: Iterable[str] | int = 30,
    by: str = "p_prediction",
    *,
    ax: Axes = NEW_AXES,
) -> Axes:
    """The case's prediction errors by time: of the named genes, or of that many with least `by`."""
    if isinstance(genes, int):
        order = result.table.loc[result.errors.index, one_of("by", by, TESTS)]
        genes = order.nsmallest(whole_number("genes", genes, 1)).index
    names = pd.Index([genes] if isinstance(genes, str) else genes)
    if len(names) == 0 or len(absent := names.difference(result.errors.index)):
        raise InputError(
            f"Name genes of the model{f', not {some_of(absent)}' if len(names) else ''}."
        )
    table = result.errors.loc[names]
    limit = np.nan_to_num(table.abs().to_numpy()).max()
    colors = canvas.DIVERGING
    image = ax.imshow(table, colors, aspect="auto", vmin=-limit, vmax=limit, interpolation="none")
    ticks = np.arange(0, table.shape[1], 1 + table.shape[1] // 16)
    ax.set_xticks(ticks, [f"{time:g}" for time in table.columns[ticks]])
    ax.set_yticks(range(len(table)), table.index, fontsize=7)
    ax.set(xlabel=canvas.time_label(result.data.time_unit), facecolor="#BBBBBB")
    ax.figure.colorbar(image, ax=ax, label="measured less predicted", shrink=0.7)
    return ax


def _courses(data: TimeCourse, values: Floats, ax: Axes) -> None:
    for name, color in zip(data.condition_names, (canvas.GREY, canvas.POSITIVE), strict=True):
        own = data.conditions == name
        means = pd.Series(values[own]).groupby(data.times[own]).mean().dropna()
        ax.scatter(data.times[own], values[own], s=8, color=color, alpha=0.55, linewidths=0)
        ax.plot(means.index, means, color=color)
    ax.legend(ax.lines[-2:], data.condition_names, fontsize=7, handlelength=1)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set_xlabel(canvas.time_label(data.time_unit))
