"""How often the event happened, against how often it was forecast."""

from dataclasses import field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, forecasts, isotonic
from lossnotes._utils.arrays import Floats
from lossnotes._utils.records import Record
from lossnotes.evaluation import _bands

RARE = 0.1  # below this base rate, a linear scale crowds everything into a corner


class Reliability(Record):
    """A reliability diagram, ready to draw.

    Attributes
    ----------
    forecast, observed : ndarray
        The curve: the ends of each isotonic step, or the means of each bin that holds a case.
    bins : int or None
        The number of bins asked for; None for the isotonic curve.
    ece, share : float, ndarray
        The expected calibration error over the bins or steps, and the share of cases in each.
    band, level, band_at, low, high
        The kind of band, its level, and its limits at the forecasts `band_at`; or all None.
    histogram_edges, histogram : ndarray
        The share of cases in 50 equal bins from 0 to the highest forecast.
    base_rate : float
        The share of cases that are positive.
    """

    forecast: Floats
    observed: Floats
    bins: int | None
    ece: float
    base_rate: float
    share: Floats = field(repr=False)
    histogram_edges: Floats = field(repr=False)
    histogram: Floats = field(repr=False)
    band: str | None = None
    level: float | None = None
    band_at: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None


def reliability(
    y: ArrayLike,
    p: ArrayLike,
    *,
    bins: int | None = None,
    strategy: Literal["width", "count"] = "width",
    band: Literal["consistency", "confidence"] | None = "consistency",
    level: float = 0.95,
    resamples: int = 1000,
    seed: int | np.random.Generator | None = 0,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    pos_label: Any = None,
) -> Reliability:
    r"""Estimate the event rate at each forecast, by isotonic regression or in bins.

    The expected calibration error is :math:`\sum_b s_b\, |\bar y_b - \bar p_b|`, where
    :math:`s_b` is the share of cases in bin or step b. Noise alone makes it positive.

    Parameters
    ----------
    y, p, sample_weight, pos_label
        As in `score`, for two classes.
    bins : int, optional
        Use this many bins (at most 10,000) in place of the isotonic curve.
    strategy : {"width", "count"}
        Bins of equal width on [0, 1], each closed on the right, or with equal shares of the
        cases. Tied forecasts stay together.
    band : {"consistency", "confidence", None}
        A consistency band follows the diagonal and shows where the curve of a calibrated forecast
        would fall. A confidence band follows the curve and shows where the true rate may lie;
        without bins it assumes that this rate never falls as the forecast rises. Both take rows
        to be independent, and both are pointwise: expect a curve to stray here and there.
    level : float
        The coverage that the band aims for at each point.
    resamples : int
        At least 39 for a 95% band. At most 100,000, and at most 20 million when times `bins`.
    seed : int or Generator
        The source of the resamples.
    frequency_weights : bool
        Whether weights count identical cases. By default they are sampling weights: a row is one
        observation however much it stands for. Only the band depends on this.

    Examples
    --------
    >>> reliability([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]).observed
    array([0. , 0.5, 0.5, 1. ])
    >>> round(reliability([1, 0], [0.95, 1.0], bins=10).ece, 3)
    0.475
    """
    if strategy not in ("width", "count"):
        raise ValueError(f"strategy must be 'width' or 'count', not {strategy!r}.")
    if band not in ("consistency", "confidence", None):
        raise ValueError(f"band must be 'consistency', 'confidence' or None, not {band!r}.")
    if bins is not None:
        bins = arrays.count(bins, "bins", 1, 10_000)
    elif strategy == "count":
        raise ValueError("strategy='count' needs a number of bins, such as bins=10.")
    level = arrays.number(level, "level", 0, 1)
    resamples = arrays.count(resamples, "resamples", 0, 20_000_000 // max(bins or 0, 200))
    # A new curve falls beyond the kth most extreme of m with probability k / (m + 1).
    rank = int((1 - level) / 2 * (resamples + 1) + 1e-9)
    if band and not rank:
        raise ValueError(f"resamples={resamples} is too few for a band with level={level}.")
    positive, p, weights = forecasts.binary(y, p, sample_weight, pos_label)
    if not (band and frequency_weights):
        weights = arrays.rescaled(weights)
    elif weights is not None:
        arrays.whole_counts(weights)

    groups = isotonic.pool(p, positive, weights)
    if bins is None:
        starts, events, total = isotonic.steps(groups.positive, groups.total)
    else:
        fractions = np.arange(1, bins) / bins
        edges = fractions if strategy == "width" else groups.quantiles(fractions)
        starts = groups.cut(edges)
        events, total = groups.sums(starts)
    forecast, observed, share = groups.means(starts), events / total, total / total.sum()
    ece, base_rate = float(share @ np.abs(observed - forecast)), float(events.sum() / total.sum())
    if bins is None:
        ends = np.union1d(starts, np.append(starts[1:], len(groups.total)) - 1)
        forecast = groups.forecast[ends]
        observed = observed[np.searchsorted(starts, ends, side="right") - 1]

    edges = np.linspace(0, groups.forecast[-1] or 1, 51)
    histogram, filled = np.zeros(50), groups.cut(edges[1:-1])
    place = np.searchsorted(edges[1:-1], groups.forecast[filled])
    histogram[place] = np.add.reduceat(groups.total, filled) / total.sum()
    curve = forecast, observed, bins, ece, base_rate, share, edges, histogram
    if band is None:
        return Reliability(*curve)
    rows = None if frequency_weights or weights is None else (p, positive, weights)
    limits = _bands.band(band, groups, rows, starts if bins else None, rank, resamples, seed)
    return Reliability(*curve, band, level, *limits)


def diagram(y: ArrayLike, p: ArrayLike, **options: Any) -> Reliability:
    """Compute a reliability diagram, with histogram bins that are even on the scale drawn."""
    curve = reliability(y, p, **options)
    if curve.base_rate >= RARE:
        return curve
    _, p, weights = forecasts.binary(y, p, options.get("sample_weight"), options.get("pos_label"))
    span = 0, np.sqrt(curve.histogram_edges[-1])
    cases, edges = np.histogram(np.sqrt(p), 50, span, weights=arrays.rescaled(weights))
    return replace(curve, histogram_edges=edges**2, histogram=cases / cases.sum())
