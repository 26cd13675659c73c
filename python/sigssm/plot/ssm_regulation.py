"""Figures of how the modules drive each other: F, and Psi among their top genes."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from sigssm.arrays import Floats, Integers
from sigssm.errors import whole_number
from sigssm.plot.canvas import DIVERGING, GREY, NEGATIVE, NEW_AXES, POSITIVE, figure, shortened
from sigssm.ssm.model import Model

MOST_NAMED = 32  # genes along a heat map's edge
TILE = 80  # cells along a small heat map's edge
BEND = 0.15  # of an arrow, as a share of its length
ROOMY = 6  # modules in a ring


@figure
def psi(model: Model, top: int = 15, *, ax: Axes = NEW_AXES) -> Axes:
    """The heat map of Psi among the `top` genes of each sub-module."""
    block, genes, names, edges = _psi_block(model, top)
    limit = _limit(block)
    image = ax.imshow(block, DIVERGING, vmin=-limit, vmax=limit, interpolation="none")
    lines, ends = edges[1:-1] - 0.5, (-0.5, len(block) - 0.5)
    ax.hlines(lines, *ends, color="white", linewidth=0.6)
    ax.vlines(lines, *ends, color="white", linewidth=0.6)
    centres, size = (edges[:-1] + edges[1:] - 1) / 2, min(9, 160 / len(names))
    ax.set_xticks(centres, names, fontsize=size, rotation=90 * (len(names) > 14))
    if len(genes) <= MOST_NAMED:
        ax.set_yticks(range(len(genes)), map(shortened, genes), fontsize=min(9, 190 / len(genes)))
    else:
        ax.set_yticks(centres, names, fontsize=size)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set(xlabel="source genes, by sub-module", ylabel="target genes, one step later")
    ax.figure.colorbar(image, ax=ax, label="effect (in noise SDs)", shrink=0.7, extend="both")
    return ax


@figure
def psi_by_k(models: Iterable[Model], top: int = 15, *, ax: Axes = NEW_AXES) -> Axes:
    """The heat maps of several models in rows of five, each on its own colour scale."""
    models = list(models)
    width, height = TILE + 8, TILE + 20
    mosaic = np.full((-(-len(models) // 5) * height, min(len(models), 5) * width), np.nan)
    for place, model in enumerate(models):
        x, y = width * (place % 5), height * (place // 5 + 1) - TILE
        block = _psi_block(model, min(top, max(1, TILE // (2 * model.k))))[0]
        cells = np.arange(TILE) * len(block) // TILE
        mosaic[y : y + TILE, x : x + TILE] = block[np.ix_(cells, cells)] / _limit(block)
        ax.text(x, y - 4, f"k = {model.k}")
    ax.imshow(mosaic, DIVERGING, vmin=-1, vmax=1, interpolation="none")
    ax.set_axis_off()
    return ax


def _limit(block: Floats) -> float:
    """The end of a colour scale. The largest entries would leave the rest pale."""
    return float(np.quantile(np.abs(block), 0.99)) or 1


def _psi_block(model: Model, top: int) -> tuple[Floats, list[str], list[str], Integers]:
    """Psi among the top genes, those genes, the sub-modules' names, and where each begins."""
    members = model.modules(top)
    rows = model.genes.get_indexer(members["gene"])
    targets, sources = model.psi_factors()
    starts = np.flatnonzero(members["rank"] == 1)
    names = [f"{module}{sign}" for module, sign in members.iloc[starts, :2].to_numpy()]
    names = [name.replace("-", "\N{MINUS SIGN}") for name in names]
    block = np.einsum("ik,jk->ij", targets[rows], sources[rows])
    return block, list(members["gene"]), names, np.append(starts, len(rows))


@figure
def module_network(model: Model, top: int = 12, *, ax: Axes = NEW_AXES) -> Axes:
    """F as a network: the `top` strongest links between modules, and their own persistence."""
    k, F = model.k, model.F
    angles = np.pi / 2 + np.pi / k - 2 * np.pi * np.arange(k) / k
    places = np.column_stack([np.cos(angles), np.sin(angles)]) * (k > 1)
    radius = min(0.2, 1.7 / k)
    for module, (x, y) in enumerate(places):
        ax.add_artist(Circle((x, y), radius, facecolor="#eeeeee", edgecolor=GREY))
        label, size = f"M{module + 1}\n{_signed(F[module, module])}", 44 * radius
        ax.text(x, y, label, ha="center", va="center", fontsize=size)

    sizes = np.abs(F) * (1 - np.eye(k))
    strongest = np.argsort(-sizes, axis=None, kind="stable")[: whole_number("top", top)]
    taken = list(places)
    for target, source in (divmod(cell, k) for cell in strongest if sizes.flat[cell] > 0):
        weight, bend = F[target, source], _bend(source, target, k)
        start, end = _rims(places[source], places[target], radius, bend)
        color = POSITIVE if weight > 0 else NEGATIVE
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            shrinkA=0,
            shrinkB=0,
            connectionstyle=f"arc3,rad={bend}",
            arrowstyle="-|>" if weight > 0 else "|-|,widthA=0,widthB=0.4",
            mutation_scale=11,
            linewidth=0.6 + 1.8 * abs(weight) / sizes.max(),
            color=color,
        )
        ax.add_artist(arrow)
        taken.append(_clearest_point(start, end, bend, np.array(taken)))
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        x, y = taken[-1]
        ax.text(x, y, _signed(weight), ha="center", va="center", fontsize=8, color=color, bbox=box)
    reach = np.abs(places).max(axis=0).clip(0.6) + radius + 0.08
    ax.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]), aspect="equal")
    ax.set_axis_off()
    return ax


def _signed(value: float) -> str:
    return f"{value:.2f}".replace("-", "\N{MINUS SIGN}")


def _bend(source: int, target: int, k: int) -> float:
    """Opposite arrows part. In a crowded ring both turn inwards, clear of the nodes between."""
    if k <= ROOMY or 2 * abs(target - source) == k:
        return BEND
    clockwise = 2 * ((target - source) % k) < k
    closeness = 1 / min((target - source) % k, (source - target) % k)
    return (0.1 + 0.9 * closeness) if clockwise else -0.35 * closeness


def _control(start: Floats, end: Floats, bend: float) -> Floats:
    """The control point of an arrow's curve, as matplotlib's arc3 places it."""
    dx, dy = end - start
    return (start + end) / 2 + bend * np.array([dy, -dx])


def _rims(source: Floats, target: Floats, radius: float, bend: float) -> Floats:
    """Where an arrow leaves one node and stops short of the other."""
    centres = np.array([source, target])
    outwards = _control(source, target, bend) - centres
    return centres + 1.12 * radius * outwards / np.linalg.norm(outwards, axis=1, keepdims=True)


def _clearest_point(start: Floats, end: Floats, bend: float, taken: Floats) -> Floats:
    """The point on an arrow's curve that is farthest from the nodes and the earlier labels."""
    t = np.linspace(0.2, 0.75, 15)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * _control(start, end, bend) + t**2 * end
    return curve[np.linalg.norm(curve[:, None] - taken, axis=2).min(axis=1).argmax()]
