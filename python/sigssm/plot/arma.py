"""Figures of the genes' ARIMA models."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sigssm.errors import InputError
from sigssm.plot.canvas import COLORS, GREY, NEW_AXES, figure, many_colors, shortened, time_label

if TYPE_CHECKING:
    from sigssm.arma import Dynamics

MOST_LABELS = 30
_HALO = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}


@figure
def parameters(
    result: "Dynamics",
    clusters: pd.Series | None = None,
    genes: Iterable[str] = (),
    *,
    ax: Axes = NEW_AXES,
) -> Axes:
    """Every gene in parameter space, coloured by cluster, with some genes named.

    The axes are the first two coefficients or, where the genes' orders differ, the first two
    weights of each model as an autoregression. A single coefficient is drawn against the runs test.
    """
    points = result.table.filter(regex=r"^(ar|ma)\d$").iloc[:, :2]
    if len(result.orders) > 1:
        points = result.features(lags=2).add_prefix("autoregressive weight at lag ")
    if points.shape[1] < 2:
        ordered = -np.log10(result.table["runs_p"]).rename("runs test, -log10 p")
        points = pd.concat([points if points.size else result.table["sigma2"], ordered], axis=1)
    if result.orders == ((2, 0, 0),):
        _stationary_region(ax, result)

    colors: Any = COLORS[0]
    if clusters is not None:
        clusters = clusters[result.genes]
        colors = _colors(clusters.max())[clusters - 1]
        for number, centre in points.groupby(clusters).median().head(MOST_LABELS).iterrows():
            ax.annotate(str(number), tuple(centre), ha="center", va="center", bbox=_HALO)
    size = np.clip(15_000 / len(points), 1, 20)
    x, y = points.to_numpy().T
    ax.scatter(x, y, s=size, color=colors, alpha=0.7, lw=0, rasterized=True)
    _name_in_margin(ax, points.iloc[[result.row(gene) for gene in genes]])
    ax.set(xlabel=points.columns[0], ylabel=points.columns[1])
    return ax


@figure
def profiles(result: "Dynamics", genes: Iterable[str], *, ax: Axes = NEW_AXES) -> Axes:
    """The values that some genes' models were fitted to, as means over the replicates."""
    names = [genes] if isinstance(genes, str) else list(genes)
    values = result.profiles.values[[result.row(gene) for gene in names]]
    curves = pd.DataFrame(values.T).groupby(result.profiles.times).mean()
    lines = [ax.plot(curves[each].dropna(), marker=".", ms=4, lw=1)[0] for each in curves]
    low, high = ax.get_ylim()
    ax.set_ylim(top=high + 0.1 * (high - low) * np.ceil(len(names) / 3))  # room for the legend
    style = {"fontsize": 7, "handlelength": 1, "columnspacing": 1, "borderaxespad": 0}
    ax.legend(lines, [shortened(name, 18) for name in names], loc="upper left", ncols=3, **style)
    ax.set(xlabel=time_label(result.time_unit), ylabel="expression")
    return ax


@figure
def neighbors(
    result: "Dynamics", gene: str, n: int = 4, *, ax: Axes = NEW_AXES, **options: Any
) -> Axes:
    """The profiles of a gene and its nearest neighbours. Takes `Dynamics.neighbors`' options."""
    profiles(result, [gene, *result.neighbors(gene, n, **options).index], ax=ax)
    ax.lines[0].set(linewidth=2.5, zorder=3)
    ax.set_title(f"{gene} and its neighbours")
    return ax


@figure
def cluster(
    result: "Dynamics", members: pd.DataFrame, number: int, n: int = 3, *, ax: Axes = NEW_AXES
) -> Axes:
    """The profiles of a cluster's n most central genes. `members` is from `Dynamics.members`."""
    genes = members.index[members["cluster"] == number]
    if genes.empty:
        raise InputError(f"There is no cluster {number}; the last is {members['cluster'].max()}.")
    profiles(result, genes[:n], ax=ax)
    ax.set_title(f"Cluster {number}: {len(genes):,} gene{'s' * (len(genes) > 1)}")
    return ax


def _name_in_margin(ax: Axes, points: pd.DataFrame) -> None:
    """The genes of interest are often neighbours, whose names would overlap beside their points."""
    line = {"arrowstyle": "-", "lw": 0.5, "relpos": (0, 0.5)}
    rising = points.iloc[np.argsort(points.iloc[:, 1].to_numpy())]
    for rank, (gene, x, y) in enumerate(rising.itertuples()):
        place = (1.0, 0.45 + 0.05 * (rank - len(points) / 2))
        ax.plot(x, y, "ko", markerfacecolor="none", markersize=5)
        ax.annotate(gene, (x, y), place, textcoords="axes fraction", va="center", arrowprops=line)


def _colors(count: int) -> Any:
    """Black is kept for the labels, and yellow points are too faint."""
    palette = [*COLORS[:6], "#999999", "#8C564B"]
    if count <= len(palette):
        return np.array(palette)
    return many_colors(count)


def _stationary_region(ax: Axes, result: "Dynamics") -> None:
    """AR(2)'s triangle, the parabola under which it oscillates, and lines of equal period."""
    ax.plot([-2, 0, 2, -2], [-1, 1, -1, -1], color=GREY, lw=0.8)
    first, damping = np.linspace(-2, 2), np.linspace(0, 1)
    ax.plot(first, -(first**2) / 4, color=GREY, lw=0.8)
    for steps in 3, 4, 6, 9, 16:
        first = 2 * damping * np.cos(2 * np.pi / steps)
        ax.plot(first, -(damping**2), color=GREY, lw=0.5, ls=":")
        ax.text(first[-1], -1.04, f"{steps * result.step:.4g}", ha="center", va="top", color=GREY)
    unit = f" ({result.time_unit})" if result.time_unit else ""
    ax.text(-2, -1.04, f"period{unit}", va="top", color=GREY)
    ax.set_ylim(-1.2, 1.05)
