"""The Matplotlib style that all of the book's figures share."""

from lossnotes._utils.extras import require
from lossnotes._utils.palette import PALETTE

INK, GRID = "#222222", "#E6E6E6"


def use_style() -> None:
    """Give every later Matplotlib figure the book's colours, type and size.

    The background is opaque, so that a figure stays legible on a dark page.
    """
    matplotlib = require("matplotlib", "book")
    # Choosing a backend resets the size and resolution in a notebook, so let that happen first.
    require("matplotlib.pyplot", "book").get_backend()
    matplotlib.rcParams.update(
        {
            "figure.figsize": (7, 3.8),
            "figure.dpi": 140,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "font.size": 10.5,
            "text.color": INK,
            "axes.prop_cycle": matplotlib.cycler(color=PALETTE),
            "axes.facecolor": "white",
            "axes.edgecolor": "#888888",
            "axes.labelcolor": INK,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": GRID,
            "xtick.color": "#555555",
            "ytick.color": "#555555",
            "lines.linewidth": 2,
            "lines.markersize": 5,
            "legend.fontsize": 9.5,
            "legend.edgecolor": "none",
            "legend.framealpha": 0.85,
            "image.cmap": "viridis",
        }
    )
