"""Figures of the direct network. Those of `sigssm.plot.network` draw it too."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sigssm.errors import whole_number
from sigssm.plot.canvas import COLORS, NEW_AXES, figure
from sigssm.plot.network import name_rows

if TYPE_CHECKING:
    from sigssm.direct.result import DirectNetwork


@figure
def expected_targets(network: "DirectNetwork", top: int = 15, *, ax: Axes = NEW_AXES) -> Axes:
    """The `top` regulators by the sum of their edges' probabilities, listed or not."""
    reach = network.regulators["targets"].head(whole_number("top", top, 1))
    ax.barh(np.arange(len(reach)), reach, color=COLORS[5])
    name_rows(ax, reach.index)
    ax.set_xlabel("expected targets")
    return ax


@figure
def edge_probabilities(network: "DirectNetwork", *, ax: Axes = NEW_AXES) -> Axes:
    """Each edge's probability by its rank, and the expected share of false edges down to it."""
    probability = np.sort(network.edges["probability"].to_numpy(float))[::-1]
    rank = np.arange(1, len(probability) + 1)
    ax.stairs(probability, np.r_[0, rank], baseline=None, lw=1.5, label="probability")
    false = np.cumsum(1 - probability) / rank
    ax.stairs(false, np.r_[0, rank], baseline=None, lw=1.5, label="expected share false")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="edges, the most probable first", ylim=(-0.02, 1.02))
    ax.legend(loc="center left")
    return ax
