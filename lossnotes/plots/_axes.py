"""What the plots share: axes, colours, legends and a scale for rare events."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lossnotes._utils.extras import require
from lossnotes._utils.palette import PALETTE, colour
from lossnotes.evaluation._reliability import RARE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REFERENCE: dict[str, Any] = {"color": colour("baseline"), "linewidth": 1, "linestyle": (0, (4, 3))}


def start(ax: Axes | None, x: str, y: str) -> Axes:
    """Return the axes to draw on, labelled."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plots")
        ax = pyplot.subplots(figsize=(5.2, 4.4), layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def pick(ax: Axes, color: str | None, preferred: str = PALETTE[0]) -> str:
    """Return `color`, or else the first colour that the axes have used least."""
    used = [line.get_color() for line in ax.lines if isinstance(line.get_color(), str)]
    return color or min([preferred, *PALETTE], key=used.count)


def plain(label: object) -> str:
    """Stop Matplotlib from reading dollars as mathematics, or hiding a name like "_private"."""
    text = "" if label is None else str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def finish(ax: Axes, where: Any) -> Axes:
    """Add a legend if anything has a name."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=where, fontsize="small", edgecolor="none", framealpha=0.8)
    return ax


def root(p: Any) -> Any:
    """Return the square root, with the sign of `p`."""
    return np.sign(p) * np.sqrt(np.abs(p))


def _square(x: Any) -> Any:
    return x * np.abs(x)


def root_ticks(top: float) -> list[float]:
    """Choose round probabilities up to `top` that lie well apart on a square-root scale."""
    ticks: list[float] = []
    for tick in np.outer([1, 0.5, 0.2], 10.0 ** np.arange(0, -13, -1)).ravel():
        apart = all(abs(root(tick) - root(other)) > 0.15 * root(top) for other in ticks)
        if apart and 0.008 * top < tick <= top:
            ticks.append(float(tick))
    return [0.0, *sorted(ticks)]


def percent(value: float, _position: object = None) -> str:
    """Write a probability as a percentage."""
    return f"{100 * value:.6g}%" if value else "0"


def probability_axis(ax: Axes, which: str, top: float, rare: bool) -> None:
    """Show probabilities up to `top` as percentages, on a square-root scale if they are `rare`."""
    axis = getattr(ax, f"{which}axis")
    if rare:
        getattr(ax, f"set_{which}scale")("function", functions=(root, _square))
        axis.set_label_text(f"{axis.get_label_text()} (square-root scale)")
    ticker = require("matplotlib.ticker", "plots")
    even = ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top)
    axis.set_major_locator(ticker.FixedLocator(root_ticks(top) if rare else even))
    axis.set_major_formatter(percent)
    ax.set(**{f"{which}lim": (0, top)})


def is_rare(ax: Axes, base_rate: float) -> bool:
    """Whether to use the square-root scale, which the first curve decides for later ones."""
    return ax.get_xscale() == "function" or (not ax.lines and base_rate < RARE)
