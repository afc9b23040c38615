"""Pointwise bands for a reliability curve.

Rows are pooled into cells much narrower than an isotonic step, and each cell is resampled as a
whole, so that a resample of ten million rows costs what a few thousand would.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes._utils.isotonic import Groups, run_starts, steps
from lossnotes._utils.progress import track

_Indices = NDArray[np.intp]
_Rows = tuple[Floats, Bools, Floats]  # forecasts, labels and sampling weights
_Curve = Callable[[Floats, Floats], Floats]  # from each cell's positive and negative weight
_Draw = Callable[[], tuple[Floats, Floats]]  # one resample, for the lower and the upper limit


def band(
    kind: str,
    groups: Groups,
    rows: _Rows | None,
    bins: _Indices | None,
    rank: int,
    resamples: int,
    seed: int | np.random.Generator | None,
) -> tuple[Floats, Floats, Floats]:
    """Return forecasts, and the band's limits there: the `rank`th most extreme of the resamples.

    `bins` holds the first group of each bin. Without `rows`, the groups' weights are counts.
    """
    cells = _cells(groups) if bins is None else np.union1d(_cells(groups), bins)
    forecast, (events, total) = groups.means(cells), groups.sums(cells)
    if bins is None:
        shown = np.linspace(0, len(cells) - 1, min(len(cells), 200)).round().astype(np.intp)
        at, firsts = forecast[shown], steps(events, total)[0]
    else:
        at, firsts = groups.means(bins), np.searchsorted(cells, bins)

    def curve(positive: Floats, negative: Floats) -> Floats:
        total = positive + negative
        if bins is None:
            return np.asarray(isotonic_regression(positive / total, weights=total).x[shown])
        return np.add.reduceat(positive, firsts) / np.add.reduceat(total, firsts)

    if rows is None:
        counts = np.stack([total - events, events])
        moments = np.stack([counts, counts, counts, 0 * counts])
    else:
        moments = _moments(groups.forecast[cells], *rows)
    rng = np.random.default_rng(seed)
    if kind == "consistency":
        draw = _if_calibrated(forecast, moments, curve, rng)
    else:
        draw = _around_data(firsts, moments, curve, rng)
    curves = np.empty((2, len(at), resamples))
    for index in track(range(resamples), "Resampling"):
        curves[:, :, index] = draw()
    curves.sort()
    return at, curves[0, :, rank - 1], curves[1, :, -rank]


def _cells(groups: Groups) -> _Indices:
    """Cut by share of cases and by forecast, most finely at the ends, where steps are short."""
    size = len(groups.forecast)
    if size <= 200:
        return np.arange(size)
    angles = np.linspace(0, np.pi / 2, int(10 * size ** (1 / 3)))  # steps number about size^(1/3)
    span = np.arcsin(np.sqrt(groups.forecast[[0, -1]]))
    by_forecast = np.sin(np.linspace(span[0], span[1], len(angles))) ** 2
    by_share = groups.quantiles(np.sin(angles) ** 2)
    return groups.cut(np.concatenate([by_forecast, by_share, groups.forecast[[0, -2]]]))


def _moments(lowest: Floats, p: Floats, positive: Bools, weights: Floats) -> Floats:
    """Sum 1, w, w² and ln w over the rows of each class in each cell."""
    moments = np.zeros((4, 2 * len(lowest)))
    for block in blocks(len(p), 8 * BLOCK):
        kept = weights[block] > 0
        w = np.maximum(weights[block][kept], 1e-60)  # keeps every square and ratio in range
        place = np.searchsorted(lowest[1:], p[block][kept], side="right")
        place += len(lowest) * positive[block][kept]
        moments += [np.bincount(place, x, moments.shape[1]) for x in (None, w, w * w, np.log(w))]
    return moments.reshape(4, 2, -1)


def _if_calibrated(p: Floats, moments: Floats, curve: _Curve, rng: np.random.Generator) -> _Draw:
    """Draw new labels from the forecasts themselves.

    Sampling weights may depend on the label, as when only some negatives are kept. So estimate
    among neighbours how much more a positive weighs, `ratio`, and let a row's weight follow its new
    label. The remaining spread of weights sets each cell's effective number of rows.
    """
    _, sums, squares, _ = moments
    strata = run_starts(np.diff(moments[0].sum(axis=0).cumsum() // 10) > 0)  # of ten rows or so
    rows, _, _, logs = np.add.reduceat(moments, strata, axis=2)
    rate = rows[1] / rows.sum(axis=0)
    spread = rows[0] @ rate
    ratio = np.exp((logs[1].sum() - rate @ logs.sum(axis=0)) / spread) if spread else 1.0
    total = sums[0] + sums[1] / ratio
    effective = total**2 / (squares[0] + squares[1] / ratio**2)
    # Rounding just off one half, where equal weights often land, and rounding the chances, keep
    # the last bit of a weight from changing the draws.
    trials = (effective + 0.501).astype(np.int64)
    chance = (p / (p + ratio * (1 - p))).round(13)
    unit = total / trials

    def draw() -> tuple[Floats, Floats]:
        events = rng.binomial(trials, chance)
        fitted = curve(events * unit * ratio, (trials - events) * unit)
        return fitted, fitted

    return draw


def _around_data(
    firsts: _Indices, moments: Floats, curve: _Curve, rng: np.random.Generator
) -> _Draw:
    """Give the rows random weights (the Bayesian bootstrap), a gamma variable for each cell.

    The upper limit adds one positive at the low end of each step or bin, and the lower limit one
    negative at the high end. A stretch without events then keeps a band of some width, and an
    unweighted bin gets the Clopper–Pearson interval.
    """
    _, sums, squares, _ = moments
    scale = squares / np.where(sums > 0, sums, 1)
    shape = (sums / np.where(sums > 0, scale, 1)).round(9)
    typical = [
        squares[y].sum() / sums[y].sum() if sums[y].any() else squares.sum() / sums.sum()
        for y in (0, 1)
    ]
    extra = np.zeros_like(sums)
    extra[0, firsts - 1], extra[1, firsts] = typical

    def draw() -> tuple[Floats, Floats]:
        negative, positive = rng.standard_gamma(shape) * scale
        more = extra * rng.standard_exponential(extra.shape[1])
        return curve(positive, negative + more[0]), curve(positive + more[1], negative)

    return draw
