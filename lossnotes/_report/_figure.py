"""A report's three plots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lossnotes._report._numbers import Numbers
from lossnotes.plots._forecasts import draw_murphy, draw_reliability
from lossnotes.plots._roc import draw_roc

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(report: Numbers, new_figure: Any) -> Figure:
    """Draw on the figure that `new_figure` makes."""
    figure: Figure = new_figure(figsize=(7.4, 6.6), layout="constrained")
    grid = figure.add_gridspec(2, 2, height_ratios=(3, 2))
    left, right, below = axes = [figure.add_subplot(grid[at]) for at in (0, 1, np.s_[1, :])]
    for name, (calibration, roc, costs) in zip(report.names, report._curves, strict=True):
        draw_reliability(calibration, left, str(name))
        draw_murphy(costs, report.base_rate, below, str(name))
        if roc is not None:
            draw_roc(roc, right, None)
    bands = ", with 95% consistency bands" if report._curves[0][0].band else ""
    titles = f"Reliability{bands}", "ROC", "Murphy"
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, loc="left", fontsize=11)
    for legend in filter(None, (left.get_legend(), below.get_legend())):
        legend.remove()
    lines, names = below.get_legend_handles_labels()
    across = max(1, 75 // (8 + max(map(len, names))))
    figure.legend(lines, names, loc="outside lower center", ncols=across, frameon=False)
    return figure
