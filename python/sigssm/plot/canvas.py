"""The look that all figures share, and the axes that they draw on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib as mpl
import numpy as np
from matplotlib.rcsetup import cycler

Draw = TypeVar("Draw", bound=Callable[..., Any])

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
NEGATIVE, POSITIVE = COLORS[:2]
GREY = "#777777"
DIVERGING = "RdBu_r"
SIZE, PANEL_SIZE = (5.2, 3.4), (2.65, 2.1)  # inches

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a gene called $x$ stays text
    "text.usetex": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # finding a title's place is slow
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sigssm",
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


def style() -> AbstractContextManager[None]:
    """Within the block, matplotlib draws in sigssm's style."""
    return mpl.rc_context(_STYLE)


def figure(draw: Draw) -> Draw:
    """For a function with a keyword `ax`: draw in sigssm's style, on new axes if none is given.

    The function is declared with `ax: Axes = NEW_AXES`, and returns `ax`.
    """

    @wraps(draw)
    def styled(*arguments: Any, ax: Any = None, **options: Any) -> Any:
        with style():
            if ax is None:
                from matplotlib import pyplot

                ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
            return draw(*arguments, ax=ax, **options)

    vars(styled)["is_figure"] = True  # which makes it sigssm.plot.NAME
    return cast(Draw, styled)


NEW_AXES: Any = None


def many_colors(count: int) -> Any:
    """For more groups than COLORS has: ten dark hues, then their light twins."""
    numbers = np.arange(count)
    return mpl.colormaps["tab20"](numbers * 2 % 20 + numbers // 10 % 2)


def shortened(text: object, most: int = 24) -> str:
    """A user's text as a label: on one line, and of at most `most` characters."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else line[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def time_label(unit: str | None) -> str:
    return f"time ({unit or 'unit of the input'})"
