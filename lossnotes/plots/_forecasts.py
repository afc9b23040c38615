"""Reliability diagrams, Murphy diagrams and decision curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lossnotes import evaluation
from lossnotes._utils.arrays import Floats
from lossnotes.evaluation._reliability import diagram
from lossnotes.evaluation._thresholds import event_rate
from lossnotes.plots import _axes
from lossnotes.plots._axes import REFERENCE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STRIP = 0.14  # the share of a reliability diagram's height that its histogram takes


def reliability(
    y: ArrayLike,
    p: ArrayLike,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: str | None = None,
    **options: Any,
) -> Axes:
    """Draw the event rate against the forecast, with its band and the forecasts' histogram.

    A calibrated forecast follows the diagonal. The legend gives the ECE of a binned curve.
    `options`, such as ``bins``, ``band`` and ``sample_weight``, go to `lossnotes.reliability`.

    Examples
    --------
    >>> ax = reliability([1, 0], [0.95, 1.0], bins=10, band=None, label="sure")
    >>> ax.get_legend_handles_labels()[1]
    ['sure (ECE 0.475)']
    """
    return draw_reliability(diagram(y, p, **options), ax, label, color)


def draw_reliability(
    curve: evaluation.Reliability, ax: Axes | None, label: str | None, color: str | None = None
) -> Axes:
    """Draw a reliability diagram that has been computed."""
    ax = _axes.start(ax, "Forecast", "Event rate")
    rare, name = _axes.is_rare(ax, curve.base_rate), _axes.plain(label)
    color = _axes.pick(ax, color)
    edges = curve.histogram_edges
    # The last isotonic step often jumps to 1 on a few rows, and must not set the scale.
    bulk = edges[1 + np.argmax(curve.histogram.cumsum() > 0.99)]
    highest = max(curve.forecast[-1], np.interp(bulk, curve.forecast, curve.observed))
    top = min(1.15 * highest or 1, 1) if rare else 1
    if ax.lines:
        top = max(top, ax.get_xlim()[1])
    else:
        ax.plot([0, 1], [0, 1], **REFERENCE)
        ax.axhline(0, color=REFERENCE["color"], linewidth=0.6)
    if curve.band_at is not None:
        band: Any = curve.band_at, curve.low, curve.high
        ax.fill_between(*band, color=color, alpha=0.16, linewidth=0)
    if curve.bins:
        name = f"{name} (ECE {curve.ece:.3g})" if name else f"ECE {curve.ece:.3g}"
    marker = "o" if curve.bins or len(curve.forecast) == 1 else ""
    step = 1 if curve.bins else 1 + len(curve.forecast) // 2000
    shown = np.union1d(np.arange(0, len(curve.forecast), step), len(curve.forecast) - 1)
    style: dict[str, Any] = {"color": color, "linewidth": 1.8, "marker": marker, "markersize": 4}
    ax.plot(curve.forecast[shown], curve.observed[shown], label=name, **style)

    density = curve.histogram / np.diff(_axes.root(edges) if rare else edges)
    bars: Any = 0.85 * STRIP * density / density.max(), edges
    place: dict[str, Any] = {"color": color, "transform": ax.get_xaxis_transform()}
    ax.stairs(*bars, fill=True, alpha=0.25, linewidth=0, **place)
    ax.stairs(*bars, linewidth=0.8, **place)
    for which in "xy":
        _axes.probability_axis(ax, which, top, rare)
    ax.set_ylim(-top * (STRIP / (1 - STRIP)) ** (2 if rare else 1), 1.02 * top)
    return _axes.finish(ax, "upper left")


def murphy(
    y: ArrayLike,
    p: ArrayLike,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: str | None = None,
    **options: Any,
) -> Axes:
    """Draw the mean cost of acting when p > c, against c. Lower is better.

    The dashed line is the cost of forecasting the base rate. `options`, such as ``thresholds``
    and ``sample_weight``, go to `lossnotes.murphy`.

    Examples
    --------
    >>> murphy([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]).get_ylabel()
    'Mean cost (lower is better)'
    """
    curve = evaluation.murphy(y, p, **options)
    return draw_murphy(curve, _base_rate(y, options), ax, label, color)


def draw_murphy(
    curve: evaluation.Murphy,
    base_rate: float,
    ax: Axes | None,
    label: str | None,
    color: str | None = None,
) -> Axes:
    """Draw a Murphy curve that has been computed."""
    ax = _axes.start(ax, "Threshold", "Mean cost (lower is better)")
    rare = _axes.is_rare(ax, base_rate)
    if not ax.lines:
        c = np.union1d(np.linspace(0, 1, 100) ** 2, base_rate)
        cost = np.minimum(c * (1 - base_rate), (1 - c) * base_rate)
        ax.plot(c, cost, label="base rate", **REFERENCE)
    _over_thresholds(ax, curve.thresholds, curve.score, label, color)
    _axes.probability_axis(ax, "x", _reach(curve.thresholds, base_rate), rare)
    ax.set_ylim(0, 1.1 * ax.dataLim.ymax or 1)
    return _axes.finish(ax, "best")


def net_benefit(
    y: ArrayLike,
    p: ArrayLike,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: str | None = None,
    **options: Any,
) -> Axes:
    """Draw the decision curve, beside those of acting always and never. Higher is better.

    `options`, such as ``thresholds`` and ``sample_weight``, go to `lossnotes.net_benefit`.

    Examples
    --------
    >>> ax = net_benefit([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9], label="model")
    >>> ax.get_legend_handles_labels()[1]
    ['act on all', 'act on none', 'model']
    """
    curve, base_rate = evaluation.net_benefit(y, p, **options), _base_rate(y, options)
    ax = _axes.start(ax, "Threshold", "Net benefit (true positives per case)")
    rare = _axes.is_rare(ax, base_rate)
    if not ax.lines:
        order = np.argsort(curve.thresholds)
        ax.plot(curve.thresholds[order], curve.treat_all[order], label="act on all", **REFERENCE)
        ax.axhline(0, label="act on none", color=REFERENCE["color"], linewidth=1)
    _over_thresholds(ax, curve.thresholds, curve.net_benefit, label, color)
    _axes.probability_axis(ax, "x", _reach(curve.thresholds, base_rate), rare)
    ax.set_ylim(-0.25 * (base_rate or 1), 1.08 * (base_rate or 1))
    return _axes.finish(ax, "upper right")


def _base_rate(y: ArrayLike, options: dict[str, Any]) -> float:
    return event_rate(y, options.get("sample_weight"), options.get("pos_label"))


def _reach(thresholds: Floats, base_rate: float) -> float:
    """Return the highest threshold worth showing."""
    useful = 100 * base_rate if thresholds.min() < base_rate else 1
    return min(float(thresholds.max()) * 1.01 or 1, useful, 1)


def _over_thresholds(
    ax: Axes, thresholds: Floats, values: Floats, label: str | None, color: str | None
) -> None:
    order = np.argsort(thresholds)
    style: dict[str, Any] = {"color": _axes.pick(ax, color), "marker": "o" * (len(order) == 1)}
    ax.plot(thresholds[order], values[order], label=_axes.plain(label), linewidth=1.8, **style)
