"""Pictures of a loss and of its weight function."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lossnotes._utils.palette import colour
from lossnotes.losses import CostWeighted, Loss, check_loss
from lossnotes.plots import _axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = np.linspace(0.001, 0.999, 500)


def loss(
    loss: Loss, *, ax: Axes | None = None, label: str | None = None, color: str | None = None
) -> Axes:
    """Draw the loss of a positive (solid) and of a negative (dashed) against the report q.

    Examples
    --------
    >>> from lossnotes import Focal
    >>> loss(Focal(gamma=2)).get_legend_handles_labels()[1]
    ['Focal(gamma=2.0)']
    """
    values = check_loss(loss)(np.array([[1], [0]]), GRID[None, :])
    ax = _axes.start(ax, "Report q", "Loss (solid: y = 1, dashed: y = 0)")
    color = _axes.pick(ax, color, colour(loss))
    ax.plot(GRID, values[0], color=color, label=_axes.plain(loss if label is None else label))
    ax.plot(GRID, values[1], color=color, linestyle="--")
    return _frame(ax, values[:, 10:-10].max(), min(values.min(), 0))


def weight(
    loss: Loss, *, ax: Axes | None = None, label: str | None = None, color: str | None = None
) -> Axes:
    """Draw the weight ω(c) that a loss gives to each threshold; for `CostWeighted`, a spike.

    Examples
    --------
    >>> from lossnotes import Brier
    >>> print(weight(Brier()).lines[0].get_ydata().max().round(6))
    2.0
    """
    spike = isinstance(check_loss(loss), CostWeighted)
    values = np.zeros(len(GRID)) if spike else loss.weight(GRID)
    ax = _axes.start(ax, "Threshold c", "Weight ω(c)")
    color, name = _axes.pick(ax, color, colour(loss)), _axes.plain(loss if label is None else label)
    if isinstance(loss, CostWeighted):
        ax.axvline(loss.c, color=color, label=name)
    else:
        ax.plot(GRID, values, color=color, label=name)
    # A weight that is unbounded at 0 or 1 is cut off, so that its middle can be seen.
    return _frame(ax, min(values.max(), 1.5 * values[25:-25].max()), 0)


def _frame(ax: Axes, top: float, bottom: float) -> Axes:
    if not ax.get_autoscaley_on():  # keep earlier curves in view
        bottom, top = min(bottom, ax.get_ylim()[0]), max(top, ax.get_ylim()[1] / 1.1)
    ax.set(xlim=(0, 1), ylim=(bottom, 1.1 * top or 1))
    return _axes.finish(ax, "best")
