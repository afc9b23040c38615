"""The confidence interval of a weighted mean of row losses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools, Floats


def interval(
    values: Floats,
    positive: Bools,
    weights: Floats | None,
    counts: bool,
    level: float,
    groups: NDArray[np.intp] | None = None,
) -> tuple[float, float]:
    """Return the interval that `compare` describes, for the mean of finite `values`."""
    if weights is not None:
        if counts:
            arrays.whole_counts(weights)
        kept = weights > 0
        values, positive, weights = values[kept], positive[kept], weights[kept]
        groups = None if groups is None else groups[kept]
    if groups is not None:  # each group becomes one row, which weighs what its rows did
        shares = np.ones(len(values)) if weights is None else weights / weights.max()
        totals: Any = np.bincount(groups, shares)
        values = np.bincount(groups, shares * values)[totals > 0] / totals[totals > 0]
        weights, counts = totals[totals > 0], False
    scale = float(np.abs(values).max())  # dividing by it keeps fourth powers in range
    if scale == 0:
        return 0.0, 0.0
    centre = arrays.mean(values, weights)
    terms = (values - centre) / scale
    size, copies, unseen = float(len(values)), np.ones(1), 0.0
    if weights is not None and counts:
        size, copies = float(weights.sum()), weights
    elif weights is not None:
        weights = weights / weights.max()
        size = arrays.effective_size(weights)
        if groups is None:  # thinly sampled rows carry the most weight, and hide their extremes
            unseen = (1 - size / len(terms)) * np.abs(terms).max() ** 2
        terms *= weights * (size / weights.sum())
    # With so few rows, even a unanimous vote could be chance. One class says nothing of the other.
    if 0.5 ** (size - 1) > 1 - level or positive.all() or not positive.any():
        return -np.inf, np.inf
    squares = copies * terms * terms
    second = squares.sum()
    if second == 0:
        return centre, centre
    squares /= second
    skew = squares @ terms / np.sqrt(second)
    kurtosis = squares @ (terms * terms) / second - 1 / size
    freedom = 2 / max(kurtosis, 2 / (size - 1))
    error = scale * np.sqrt((second + unseen) / size / (size - 1))
    half = stdtrit(freedom, (1 + level) / 2)
    shift = skew * (2 * ndtri((1 + level) / 2) ** 2 + 1) / 6
    below, above = error * (half - min(shift, 0)), error * (half + max(shift, 0))
    return float(centre - below), float(centre + above)
