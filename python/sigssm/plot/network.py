"""Figures of a gene network, of gene sets and of clusters of genes."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from sigssm.arrays import Floats, Integers
from sigssm.errors import one_of, whole_number
from sigssm.plot import canvas
from sigssm.plot.canvas import COLORS, GREY, NEGATIVE, NEW_AXES, POSITIVE, shortened
from sigssm.plot.placement import place_labels, place_nodes

if TYPE_CHECKING:
    from sigssm import Network

DRAWN, MOST_DRAWN = 150, 500  # edges
GRAPH_SIZE = (10.6, 5.8)  # inches, in a report
LABEL_SIZE = 7
MARKED = (COLORS[2], COLORS[7], COLORS[3], COLORS[5], COLORS[4])  # not the edges' two colours
HUB, PLAIN = "#444444", "#e4e4e4"


@canvas.figure
def graph(
    network: "Network",
    top: int = DRAWN,
    *,
    hubs: int = 8,
    labels: int = 40,
    color: str | None = None,
    label: str | None = None,
    ax: Axes = NEW_AXES,
) -> Axes:
    """The `top` edges as arrows coloured by sign, with a ring on a gene that acts on itself.

    Genes are sized by their degree in the whole network. The first `hubs` and the annotated genes
    stand out, and get the first of up to `labels` names. `color` and `label` name the annotations
    to colour and to name genes by.
    """
    shown = network.filter(top=whole_number("top", top, 1, MOST_DRAWN))
    if not len(shown):
        return _nothing(ax, "No edges")
    rows, ends = np.unique(shown.ends, return_inverse=True)
    nodes = network.degrees().loc[network.genes[rows]]
    degree = nodes["degree"].to_numpy()
    is_hub = nodes.index.isin(network.hubs(hubs).index if hubs else [])
    groups = _groups(network, nodes, color)
    fills = dict(zip(groups[groups != ""].value_counts().index, MARKED, strict=False))

    # Lengths are in points, for the axes as they are now. The layout can only widen them.
    size = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    radii = 2.5 + 5 * np.sqrt(degree / max(degree.max(), 1))
    centres = place_nodes(ends, radii, size)
    ax.set(xlim=(0, size[0]), ylim=(0, size[1]))
    ax.set_axis_off()
    _draw_edges(ax, centres, radii, ends, shown.weights)
    ax.scatter(
        centres[:, 0],
        centres[:, 1],
        s=np.square(2 * radii),
        c=[fills.get(g, HUB if hub else PLAIN) for g, hub in zip(groups, is_hub, strict=True)],
        edgecolors=np.where(is_hub, "black", GREY).tolist(),
        linewidths=np.where(is_hub, 1.2, 0.5).tolist(),
        zorder=3,
    )

    names = _names(network, nodes, label)
    first = np.lexsort((-degree, groups == "", ~is_hub))[: whole_number("labels", labels)]
    texts = {node: shortened(names[node], 20) for node in first}
    spots = place_labels(texts, int(is_hub.sum()), centres, radii + 1.5, size, LABEL_SIZE)
    for node, (x, y) in spots.items():
        box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.3}
        text = ax.text(x, y, texts[node], size=LABEL_SIZE, ha="center", va="center", bbox=box)
        text.set(in_layout=False, zorder=4)

    dot = partial(Line2D, [], [], linestyle="", marker="o")
    keys = [Line2D([], [], c=POSITIVE, label="activates")]
    keys += [Line2D([], [], c=NEGATIVE, label="represses")]
    if is_hub.any():
        fill = "white" if (groups[is_hub] != "").all() else HUB
        keys.append(dot(mfc=fill, mec="black", mew=1.2, label="hub"))
    for name, fill in fills.items():
        keys.append(dot(mfc=fill, mec=GREY, label=shortened(name, 22)))
    ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, fontsize=8)
    return ax


def _names(network: "Network", nodes: pd.DataFrame, label: str | None) -> list[str]:
    given = (
        nodes.index if label is None else nodes[one_of("label", label, list(network.annotations))]
    )
    return [str(text or gene) for gene, text in zip(nodes.index, given, strict=True)]


def _groups(network: "Network", nodes: pd.DataFrame, color: str | None) -> pd.Series:
    """What to colour each node by; "" for no colour."""
    known = network.annotations
    if color is not None:
        groups = nodes[one_of("color", color, list(known))]
    elif few := [name for name in known if known[name][known[name] != ""].nunique() <= len(MARKED)]:
        groups = nodes[few[0]].replace("yes", few[0])
    else:
        annotated = nodes.index.isin(known.index)
        groups = pd.Series(np.where(annotated & ~annotated.all(), "annotated", ""), nodes.index)
    commonest = groups[groups != ""].value_counts().index
    if len(commonest) > len(MARKED):
        groups = groups.mask(groups.isin(commonest[len(MARKED) - 1 :]), "other")
    return groups


def _draw_edges(ax: Axes, centres: Floats, radii: Floats, ends: Integers, weights: Floats) -> None:
    colors = np.where(weights < 0, NEGATIVE, POSITIVE)
    own = ends[0] == ends[1]
    x, y = centres[ends[0, own]].T
    ax.scatter(x, y, np.square(2 * radii[ends[0, own]] + 4), "none", edgecolors=colors[own], lw=1)
    source, target = ends[:, ~own]
    along = centres[target] - centres[source]
    along /= np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)
    aside = along[:, ::-1] * [1, -1]  # parts the two edges of a mutual pair
    tails = centres[source] + aside
    heads = centres[target] + aside - along * (radii[target, None] + 2)
    if len(source):
        ax.quiver(
            *tails.T,
            *(heads - tails).T,
            color=colors[~own],
            alpha=0.55,
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.009,
            headwidth=6,
            headlength=8,
            headaxislength=7,
        )


@canvas.figure
def density(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame],
    threshold: float | None = None,
    *,
    ax: Axes = NEW_AXES,
) -> Axes:
    """Edge density against threshold, from one `edge_density` table or several by name."""
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    filled = {name: curve[curve["edges"] > 0] for name, curve in named.items()}
    if not any(map(len, filled.values())):
        return _nothing(ax, "No edges")
    lines = [ax.plot(curve["threshold"], curve["density"])[0] for curve in filled.values()]
    if threshold is not None:
        ax.axvline(threshold, color=GREY, linestyle=":")
    ax.set(yscale="log", xlabel="threshold on |weight|", ylabel="share of gene pairs with an edge")
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_locator(MaxNLocator(5))
    if len(lines) > 1:
        ax.legend(lines, [shortened(name, 24) for name in named])
    return ax


@canvas.figure
def degrees(
    network: "Network", top: int = 15, *, label: str | None = None, ax: Axes = NEW_AXES
) -> Axes:
    """The `top` hubs, with their incoming edges to the left and outgoing ones to the right."""
    hubs = network.hubs(top, 1)
    if hubs.empty:
        return _nothing(ax, "No edges between genes")
    rows = np.arange(len(hubs))
    ax.barh(rows, -hubs["incoming"], color="#bbbbbb", label="incoming")
    ax.barh(rows, hubs["activates"], color=POSITIVE, label="activates")
    ax.barh(rows, hubs["represses"], left=hubs["activates"], color=NEGATIVE, label="represses")
    name_rows(ax, _names(network, hubs, label))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(lambda x, _: f"{abs(x):,.0f}")
    ax.set_xlabel("edges")
    _legend_above(ax)
    return ax


@canvas.figure
def motifs(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """The counts of `Network.motifs`, beside those of the rewired networks."""
    rows = np.arange(len(table))
    ax.barh(rows, table["count"], color=COLORS[5], label="observed")
    if "expected" in table:
        spread = np.minimum(2 * table["sd"], table["expected"]), 2 * table["sd"]
        ax.errorbar(table["expected"], rows, None, spread, "ko", ms=3, label="rewired, ± 2 SD")
        _legend_above(ax)
    name_rows(ax, table.index + "  " + table["signs"].str.replace("-", "\N{MINUS SIGN}"))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set(xlabel="feed-forward loops", xlim=(0, max(ax.get_xlim()[1], 1)))
    return ax


@canvas.figure
def enrichment(table: pd.DataFrame, top: int = 15, *, ax: Axes = NEW_AXES) -> Axes:
    """The `top` rows of an enrichment table by p; those at q < 0.05 are coloured."""
    best = table.nsmallest(whole_number("top", top, 1), "p")
    if best.empty:
        return _nothing(ax, "No gene is in a set")
    bars = ax.barh(
        np.arange(len(best)),
        -np.log10(best["q"].clip(1e-300)),
        color=np.where(best["q"] < 0.05, COLORS[2], "#bbbbbb"),
    )
    counts = [f"{row.overlap} of {row.set_size}" for row in best.itertuples()]
    ax.bar_label(bars, counts, padding=3, size=LABEL_SIZE)
    name_rows(ax, [f"{row.list}: {row.set}" for row in best.itertuples()], 48)
    ax.set(xlabel="\N{MINUS SIGN}log10 q", xlim=(0, 1.15 * max(ax.get_xlim()[1], 2)))
    return ax


@canvas.figure
def up_and_down(table: pd.DataFrame, top: int = 15, *, ax: Axes = NEW_AXES) -> Axes:
    """One condition's rows of `genesets.up_and_down`, for the `top` sets that move most as one."""
    table = table[table["condition"].isin(table["condition"].head(1))]
    table = table.assign(net=table["up"] - table["down"], measured=table["measured"].clip(1))
    score = (table["net"].abs() / np.sqrt(table["measured"])).groupby(table["set"]).max()
    sets = score[score > 0].nlargest(whole_number("top", top, 1)).index
    if sets.empty:
        return _nothing(ax, "No set moves")
    table = table[table["set"].isin(sets)].assign(share=lambda rows: rows.net / rows.measured)
    shares = table.pivot(index="set", columns="time", values="share").loc[sets]
    edges = np.arange(shares.shape[1] + 1) - 0.5, np.arange(len(sets) + 1) - 0.5
    mesh = ax.pcolormesh(*edges, shares, cmap=canvas.DIVERGING, vmin=-1, vmax=1)
    ax.figure.colorbar(mesh, ax=ax, label="share of genes up, less share down")
    ticks = np.arange(shares.shape[1])[:: -(-shares.shape[1] // 10)]
    ax.set_xticks(ticks, [f"{time:g}" for time in shares.columns[ticks]])
    ax.set_xlabel("time")
    name_rows(ax, sets, 36)
    return ax


@canvas.figure
def mixtures(table: pd.DataFrame, *, ax: Axes = NEW_AXES) -> Axes:
    """The BIC of a `Clustering.table` against the number of clusters, a line a family."""
    for family, rows in table.groupby("family", sort=False):
        ax.plot(rows["clusters"], rows["bic"], ".-", label=family)
    best = table[table["chosen"]]
    ax.plot(best["clusters"], best["bic"], "o", ms=10, mfc="none", mec="black")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="clusters", ylabel="BIC (lower is better)")
    ax.legend()
    return ax


def name_rows(ax: Axes, names: Iterable[object], most: int = 24) -> None:
    texts = [shortened(name, most) for name in names]
    ax.set_yticks(range(len(texts)), texts, size=8)
    ax.set_ylim(len(texts) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, fontsize=8)


def _nothing(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, text, color=GREY, ha="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax
