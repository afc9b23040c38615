"""The ROC curve, coloured and labelled by threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, forecasts, isotonic
from lossnotes._utils.extras import require
from lossnotes.evaluation._reliability import RARE
from lossnotes.evaluation._roc import Roc, trace  # format 1 pickles find Roc through this import
from lossnotes.plots import _axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def roc(
    y: ArrayLike,
    p: ArrayLike,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: str | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
) -> Axes:
    """Draw the ROC curve. A dot labelled c shows the error rates of acting when p > c.

    A lone curve is coloured by threshold. Once there are several, each line takes its model's
    colour and the dots keep their threshold's. Labels that would collide are left out.

    Examples
    --------
    >>> roc([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]).lines[-1].get_ydata()
    array([0. , 0.5, 0.5, 1. , 1. ])
    """
    positive, forecast, weights = forecasts.binary(y, p, sample_weight, pos_label)
    curve = trace(isotonic.pool(forecast, positive, arrays.rescaled(weights)))
    if curve is None:
        raise ValueError("An ROC curve needs both classes, but y holds one only.")
    return draw_roc(curve, ax, label, color)


def draw_roc(curve: Roc, ax: Axes | None, label: str | None, color: str | None = None) -> Axes:
    """Draw an ROC curve that has been traced."""
    ax = _axes.start(ax, "False positive rate", "True positive rate")
    color = _axes.pick(ax, color)
    earlier = [each for each in ax.collections if each.get_label() == "_thresholds"]
    gradient = earlier[0] if earlier else _gradient(ax, curve)
    gradient.set_visible(not earlier)
    ax.plot(*curve.path.T[:2], color=color, linewidth=1.8, label=_axes.plain(label))
    for which in "xy":
        _axes.probability_axis(ax, which, 1, rare=False)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for x, y, c in curve.marks:
        if _label(ax, _axes.percent(c), (x, y), color, [-1, 1] if earlier else [1]):
            ax.scatter(x, y, 42, color=gradient.to_rgba(c), edgecolors="white", zorder=4)
    return _axes.finish(ax, "lower right")


def _label(ax: Axes, text: str, point: tuple[float, float], color: str, sides: list[int]) -> bool:
    """Write `text` below right (1) or above left (−1) of `point`, if there is room."""
    taken = [other.get_window_extent().padded(ax.figure.dpi / 14) for other in ax.texts]
    halo = require("matplotlib.patheffects", "plots").withStroke(linewidth=2.5, foreground="white")
    style: dict[str, Any] = {"color": color, "fontsize": 8.5, "path_effects": [halo], "zorder": 5}
    for side in sides:
        style["ha"], style["va"] = ("left", "top") if side == 1 else ("right", "bottom")
        note = ax.annotate(text, point, (5 * side, -3 * side), textcoords="offset points", **style)
        box = note.get_window_extent()
        if ax.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
            return True
        note.remove()
    return False


def _gradient(ax: Axes, curve: Roc) -> Any:
    """Draw the diagonal, the curve in its thresholds' colours, and their key."""
    ax.plot([0, 1], [0, 1], **_axes.REFERENCE)
    rare = curve.base_rate < RARE
    top = (curve.path[np.argmax(curve.path[:, 1] > 0.1) - 1, 2] or 1) if rare else 1
    gradient = require("matplotlib.collections", "plots").LineCollection(
        np.stack([curve.path[:-1, :2], curve.path[1:, :2]], axis=1),
        array=curve.path[:-1, 2],
        cmap="viridis",
        norm=require("matplotlib.colors", "plots").PowerNorm(0.5 if rare else 1, 0, top),
        linewidth=3,
        capstyle="round",
        zorder=3,
        label="_thresholds",
    )
    ax.add_collection(gradient)
    ax.figure.colorbar(
        gradient,
        cax=ax.inset_axes((1.03, 0, 0.035, 1)),
        label="Threshold",
        extend="max" if top < 1 else "neither",
        ticks=_axes.root_ticks(top) if rare else None,
        format=require("matplotlib.ticker", "plots").FuncFormatter(_axes.percent),
    ).outline.set_visible(False)
    return gradient
