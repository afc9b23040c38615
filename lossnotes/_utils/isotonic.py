"""Sort forecasts once, pool their ties, and fit the isotonic regression of labels on them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from lossnotes._utils.arrays import Bools, Floats


class Groups(NamedTuple):
    """The distinct forecasts in rising order, with the positive and the total weight of each."""

    forecast: Floats
    positive: Floats
    total: Floats

    def cut(self, edges: Floats) -> NDArray[np.intp]:
        """Return the first group of each bin that is not empty. Bins are closed on the right."""
        starts = np.union1d([0], np.searchsorted(self.forecast, edges, side="right"))
        return starts[starts < len(self.forecast)]

    def sums(self, starts: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Return the positive and the total weight of each bin."""
        return np.add.reduceat(self.positive, starts), np.add.reduceat(self.total, starts)

    def means(self, starts: NDArray[np.intp]) -> Floats:
        """Return the mean forecast of each bin, which rounding may not move out of it."""
        sums = np.add.reduceat(self.forecast * self.total, starts)
        means = sums / np.add.reduceat(self.total, starts)
        lowest, highest = self.forecast[starts], self.forecast[np.roll(starts, -1) - 1]
        return np.asarray(means.clip(lowest, highest))

    def quantiles(self, shares: Floats) -> Floats:
        """Return the lowest forecasts at or below which those shares of the weight lie."""
        below = self.total.cumsum()
        reached = np.searchsorted(below, shares * below[-1] * (1 - 1e-10))
        return np.asarray(self.forecast[reached])

    @property
    def has_both_classes(self) -> bool:
        """Whether each class has some weight, without which rows cannot be ranked."""
        return bool(self.positive.any() and (self.total > self.positive).any())

    def auc(self) -> float:
        """Return the chance that a positive outranks a negative, with ties counted as half."""
        negative = self.total - self.positive
        outranked = (negative.cumsum() - negative / 2) / negative.sum()
        return float(np.average(outranked, weights=self.positive))

    def average_precision(self) -> float:
        """Return the mean, over the positives, of the event rate at or above their forecast."""
        precision = self.positive[::-1].cumsum() / self.total[::-1].cumsum()
        return float(np.average(precision, weights=self.positive[::-1]))


class Blocks(NamedTuple):
    """The steps of an isotonic fit. Each spans some forecasts, and fits positive / total."""

    lowest: Floats
    highest: Floats
    positive: Floats
    total: Floats


def run_starts(changes: Bools) -> NDArray[np.intp]:
    """Return where each run begins, given whether each element differs from the one before."""
    return np.flatnonzero(np.concatenate(([True], changes)))


def _sort(p: Floats, positive: Bools) -> tuple[Floats, Bools]:
    """Sort rows by a score that is never negative, with the positives first among ties."""
    # Sorting one array is several times as quick as argsort, so the label travels inside the
    # score. Floats that are not negative sort as their bits do, and their sign bit is spare:
    # shifting it out makes room at the low end, where a 1 marks a negative row.
    keys = p.view(np.uint64) << np.uint64(1)
    keys |= ~positive
    keys.sort()
    lowest_bit = keys.astype(np.uint8) & 1
    positive = lowest_bit == 0
    keys >>= np.uint64(1)
    return keys.view(np.float64), positive


def pool(p: Floats, positive: Bools, weights: Floats | None) -> Groups:
    """Sort the rows by `p`, which may be any score, and pool ties. Rows of zero weight go."""
    if weights is None and p.min() >= 0:
        p, positive = _sort(p, positive)
        events = positive.astype(np.float64)
    else:
        order = np.argsort(p)
        if weights is not None and weights.min() == 0:
            order = order[(weights > 0)[order]]
        p, events = p[order], positive[order].astype(np.float64)
        if weights is not None:
            weights = weights[order]
            events *= weights
    changes = p[1:] != p[:-1]
    if changes.all():
        return Groups(p, events, np.ones(len(p)) if weights is None else weights)
    starts = run_starts(changes)
    if weights is None:
        total = np.diff(starts, append=len(p)).astype(np.float64)
    else:
        total = np.add.reduceat(weights, starts)
    return Groups(p[starts], np.add.reduceat(events, starts), total)


def steps(positive: Floats, total: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Return each isotonic step's first group, positive weight and total weight."""
    # A run whose rate never rises lies within one step, so SciPy need only see its sums.
    rate = positive / total
    starts = run_starts(rate[1:] > rate[:-1])
    positive, total = np.add.reduceat(positive, starts), np.add.reduceat(total, starts)
    fitted = isotonic_regression(positive / total, weights=total).x
    first = run_starts(fitted[1:] > fitted[:-1] * (1 + 1e-12))  # rounding alone makes no step
    return starts[first], np.add.reduceat(positive, first), np.add.reduceat(total, first)


def fit(forecast: Floats, positive: Floats, total: Floats) -> Blocks:
    """Pool adjacent violators among groups. To start from rows, `regress` is quicker."""
    starts, positive, total = steps(positive, total)
    return Blocks(forecast[starts], forecast[np.roll(starts, -1) - 1], positive, total)


def regress(p: Floats, positive: Bools, weights: Floats | None) -> Blocks:
    """Return ``fit(*pool(p, positive, weights))``, without pooling ties if there is no need."""
    if weights is not None or p.min() < 0:
        return fit(*pool(p, positive, weights))
    p, positive = _sort(p, positive)
    # Positives followed by negatives lie within one step, and so therefore does every tie.
    flips = np.flatnonzero(np.diff(positive, prepend=False, append=False))
    starts, ends = np.append(0, flips[::2]), np.append(0, flips[1::2])
    events, total = ends - starts, np.diff(starts, append=len(p))
    runs = slice(int(positive[0]), None)  # the first holds the leading negatives, if any
    first, events, total = steps(events[runs].astype(np.float64), total[runs].astype(np.float64))
    starts = starts[runs][first]
    return Blocks(p[starts], p[np.roll(starts, -1) - 1], events, total)
