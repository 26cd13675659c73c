"""Figures that say whether to trust a fit: the choice of k, the restarts and the residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError, one_of
from sigssm.plot.canvas import COLORS, GREY, NEW_AXES, figure, time_label
from sigssm.ssm import modules
from sigssm.ssm.model import SAME_OPTIMUM, Model


@figure
def selection(selection: Any, criterion: str | None = None, *, ax: Axes = NEW_AXES) -> Axes:
    """Held-out error ("cv") or BIC ("bic") against k, for a `Selection` or its table."""
    table = selection if isinstance(selection, pd.DataFrame) else selection.table
    criterion = criterion or ("cv" if "cv_error" in table else "bic")
    column = "bic" if one_of("criterion", criterion, ("cv", "bic")) == "bic" else "cv_error"
    if column not in table:
        raise InputError("This selection was by BIC, so it has no held-out errors.")
    shown = table.drop_duplicates(["k", column], keep="last")  # values of g may share their errors
    for g, rows in shown.groupby("g", sort=False):
        bars = rows["cv_se"].where(np.isfinite(rows["cv_se"])) if criterion == "cv" else None
        label = "F free" if g == "free" else f"g = {g}"
        ax.errorbar(rows["k"], rows[column], bars, marker="o", markersize=3, label=label)
    if shown["g"].nunique() > 1:
        ax.legend()
    chosen = table[table["chosen"]]
    ax.plot(chosen["k"], chosen[column], "o", color="black", fillstyle="none", markersize=10)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    ax.set_xlabel("modules, k")
    ax.set_ylabel("BIC" if criterion == "bic" else "held-out error (gene variances)")
    return ax


@figure
def restarts(model: Model, *, ax: Axes = NEW_AXES) -> Axes:
    """How far each restart ended below the best."""
    objectives = model.restart_table["objective"].to_numpy()
    short = np.sort(objectives.max(initial=-np.inf) - objectives[np.isfinite(objectives)])
    colors = np.where(short < SAME_OPTIMUM, COLORS[0], GREY)
    ax.scatter(np.arange(len(short)) + 1, short, s=10, c=colors)
    top = max(short.max(initial=0), 1)
    ax.set(xlabel="restarts, best first", ylabel="shortfall (log-likelihood)")
    ax.set_ylim(-0.05 * top, 1.05 * top)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    return ax


@figure
def residuals(model: Model, data: TimeCourse, *, ax: Axes = NEW_AXES) -> Axes:
    """The distribution of all residuals, beside the normal curve that the model assumes."""
    errors = modules.residuals(model, data) / np.sqrt(model.r)[:, None]
    counts, edges = np.histogram(errors[~np.isnan(errors)].clip(-5, 5), 40, (-5, 5), density=True)
    ax.stairs(counts, edges, fill=True, color=COLORS[5])
    z = np.linspace(-5, 5, 101)
    ax.plot(z, np.exp(-z * z / 2) / np.sqrt(2 * np.pi), color="black", linewidth=1)
    ax.set(xlabel="residual (noise SDs)", ylabel="density")
    return ax


@figure
def sample_residuals(model: Model, data: TimeCourse, *, ax: Axes = NEW_AXES) -> Axes:
    """The size of each sample's residuals, against its time."""
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.plot(data.times, modules.sample_noise(model, data), "o", markersize=3.5, alpha=0.7)
    ax.set(xlabel=time_label(data.time_unit), ylabel="RMS residual (noise SDs)")
    ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    return ax
