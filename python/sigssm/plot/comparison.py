"""Figures of a comparison of conditions."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigssm.errors import InputError
from sigssm.plot import canvas, network
from sigssm.plot.canvas import COLORS, GREY, NEW_AXES, shortened

if TYPE_CHECKING:
    from sigssm import Comparison


@canvas.figure
def edges(
    comparison: "Comparison", pair: tuple[str, str] | None = None, *, ax: Axes = NEW_AXES
) -> Axes:
    """The top edges of a `pair` of conditions (by default the first), by their weight in each."""
    first, second = pair or comparison.pairs[["first", "second"]].iloc[0]
    table = comparison.edges
    table = table[table["condition"].isin([first, second]) & table["versus"].isin([first, second])]
    if table.empty:
        raise InputError(f"{first} and {second} were not compared: see the comparison's pairs.")
    own = table["condition"] == first
    x = table["weight"].where(own, table["versus_weight"])
    y = table["versus_weight"].where(own, table["weight"])
    names = [shortened(name, 20) for name in (first, second)]
    for label, rows, color in [
        ("top in one", ~table["shared"] & ~table["specific"], "#bbbbbb"),
        ("shared", table["shared"] & own, COLORS[2]),
        (f"specific to {names[0]}", table["specific"] & own, COLORS[0]),
        (f"specific to {names[1]}", table["specific"] & ~own, COLORS[1]),
    ]:
        if rows.any():
            label += f" ({rows.sum():,})"
            ax.plot(x[rows], y[rows], "o", ms=2.5, mew=0, color=color, label=label)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.6, linestyle=":")
    ax.set(xlabel=f"weight in {names[0]}", ylabel=f"weight in {names[1]}")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, markerscale=2, fontsize=8)
    return ax


@canvas.figure
def density(comparison: "Comparison", *, ax: Axes = NEW_AXES) -> Axes:
    """Each condition's edge density against the threshold."""
    curves = {name: model.edge_density() for name, model in comparison.models.items()}
    return network.density(curves, ax=ax)


@canvas.figure
def motifs(comparison: "Comparison", *, ax: Axes = NEW_AXES) -> Axes:
    """Each condition's feed-forward loops, by type."""
    table = comparison.motifs()
    height = 0.8 / table.shape[1]
    bars = [
        ax.barh(np.arange(len(table)) - 0.4 + column * height, table[name], height, align="edge")
        for column, name in enumerate(table)
    ]
    network.name_rows(ax, table.index)
    ax.set_xlabel("feed-forward loops")
    ax.legend(bars, [shortened(name, 20) for name in table], loc="lower right")
    return ax
