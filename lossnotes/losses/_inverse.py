"""Invert a link that is not a straight line."""

from functools import cached_property

import numpy as np

from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes.losses._engine.evaluate import evaluate, evaluate_all
from lossnotes.losses._engine.formula import Terms
from lossnotes.losses._engine.grid import GRID

_REACH = 32  # the log-odds that the cubics cover, on either side of zero
_PIECES = 128  # cubics per unit of log-odds


class Inverse:
    """The logit at which a rising formula takes given values.

    Attributes
    ----------
    log_odds, z : ndarray
        Points on the link, strictly rising in both.
    """

    def __init__(self, log_odds: Terms, slope: Terms) -> None:
        self._formulas = log_odds, slope
        values = evaluate(log_odds, GRID)
        z, values = GRID[np.isfinite(values)], values[np.isfinite(values)]
        is_record = np.append(True, values[1:] > np.maximum.accumulate(values)[:-1])
        self.log_odds, self.z = values[is_record], z[is_record]

    def __call__(self, log_odds: Floats) -> Floats:
        """Return the logits. A probability that the link never reaches gets an infinite one."""
        target = log_odds.ravel()
        if len(target) < BLOCK:  # too few rows to repay a table
            return self._solve(target).reshape(log_odds.shape)
        z = np.empty(len(target))
        for rows in blocks(len(target)):
            z[rows] = self._look_up(target[rows])
        unknown = np.isnan(z)
        z[unknown] = self._solve(target[unknown])
        return z.reshape(log_odds.shape)

    def _solve(self, target: Floats) -> Floats:
        """Interpolate between the known points, then polish with Newton's method."""
        z = np.interp(target, self.log_odds, self.z, left=-np.inf, right=np.inf)
        finite = np.isfinite(z)
        at, target = z[finite], target[finite]
        above = np.searchsorted(self.log_odds, target).clip(1, len(self.z) - 1)
        for _ in range(3):  # from a relative error of 1e-4, each step squares it
            value, slope = evaluate_all(self._formulas, at)
            at = (at - (value - target) / np.maximum(slope, 1e-12)).clip(
                *self.z[[above - 1, above]]
            )
        z[finite] = at
        return np.asarray(z)

    @cached_property
    def _cubics(self) -> Floats:
        """The coefficients of a cubic for each short stretch of log-odds, or NaN where none fits.

        Each matches the inverse and its slope at both ends (Hermite), and is checked in the middle.
        """
        knots = np.arange(-_REACH * _PIECES, _REACH * _PIECES + 1) / _PIECES
        z, middle = self._solve(knots), self._solve(knots[:-1] + 0.5 / _PIECES)
        with np.errstate(all="ignore"):
            slope = 1 / (_PIECES * evaluate(self._formulas[1], z))
            rise, first, last = np.diff(z), slope[:-1], slope[1:]
            cubics = np.array([z[:-1], first, 3 * rise - 2 * first - last, first + last - 2 * rise])
            miss = np.abs([1, 0.5, 0.25, 0.125] @ cubics - middle)
            fits: Bools = miss < 1e-12 * _PIECES * rise  # that is, by 1e-12 in log-odds
        # One more NaN at each end answers for all that lies beyond.
        return np.pad(np.where(fits, cubics, np.nan), [(0, 0), (1, 1)], constant_values=np.nan)

    def _look_up(self, target: Floats) -> Floats:
        edge = _REACH * _PIECES
        position = (target * _PIECES).clip(-edge - 1, edge)
        whole = np.floor(position)
        fraction, piece = position - whole, whole.astype(np.intp) + (edge + 1)
        z = self._cubics[3].take(piece)
        for coefficients in self._cubics[2::-1]:  # Horner's rule
            z *= fraction
            z += coefficients.take(piece)
        return np.asarray(z)
