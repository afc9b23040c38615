"""Gradients and Hessians by table look-up, so that every loss boosts at the same speed.

Linear interpolation at 1,024 steps per unit of log-odds is about as accurate as float32, in which
both boosters keep these numbers. The few scores beyond the table go through the formula.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lossnotes._utils.arrays import Floats
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes.training._tangent import Tangent

Floats32 = NDArray[np.float32]

_STEPS = 1024  # a power of two, so that scaling a raw score by it is exact
_EDGE = 24 * _STEPS  # knots on either side of the start
_KNOTS = 2 * _EDGE + 1
_LARGEST = 1e15  # leaves float32 room for weights and sums


class Table:
    """The derivatives of `Tangent`, for scores that are raw or, with `on_logits`, are z itself."""

    def __init__(self, tangent: Tangent, on_logits: bool) -> None:
        self._tangent = tangent
        self._origin, self._unit = (tangent.start, tangent.slope) if on_logits else (0.0, 1.0)
        values = self._exact(np.arange(-_EDGE, _EDGE + 2) / _STEPS, largest=np.finfo(float).max)
        values = values.clip(-_LARGEST, _LARGEST)
        # One row holds all that a look-up needs: gradient, its step, Hessian, its step.
        # The negatives' rows come first, and then the positives'.
        rows = np.empty((2, _KNOTS, 4), np.float32)
        rows[:, :, 0], rows[:, :, 1] = values[:2, :-1], np.diff(values[:2])
        rows[:, :, 2], rows[:, :, 3] = values[2, :-1], np.diff(values[2])
        self._rows = rows.reshape(-1, 4)

    def _exact(self, raw: Floats, largest: float = np.inf) -> Floats:
        values = self._tangent.derivatives(raw)
        values[:2] /= self._unit
        sound = (np.abs(values) <= largest).all(axis=0)
        if not sound.all():
            raise ValueError(
                f"{self._tangent.loss!r} has a non-finite gradient or Hessian at z = "
                f"{self._tangent.logits(raw[~sound])[0]:g}. Check its formula for a division by "
                "zero or an overflow."
            )
        return values

    def __call__(
        self, y: NDArray[Any], scores: NDArray[Any], weight: NDArray[Any] | None
    ) -> tuple[Floats32, Floats32]:
        """Return the weighted gradient and Hessian, for labels of 0 and 1."""
        gradient, hessian = np.empty(len(y), np.float32), np.empty(len(y), np.float32)
        for rows in blocks(len(y), 2 * BLOCK):
            self._look_up(y[rows], scores[rows], gradient[rows], hessian[rows])
            if weight is not None:
                gradient[rows] *= weight[rows]
                hessian[rows] *= weight[rows]
        return gradient, hessian

    def _look_up(
        self, y: NDArray[Any], scores: NDArray[Any], gradient: Floats32, hessian: Floats32
    ) -> None:
        """Fill in one block. Every step is in float32, and in place where it can be."""
        moved = scores - self._origin if self._origin else scores
        position = np.multiply(moved, self._unit * _STEPS, dtype=np.float32)
        beyond = None
        if not -_EDGE <= position.min() <= position.max() <= _EDGE:
            beyond = np.flatnonzero(~(np.abs(position) <= _EDGE))
            position[beyond] = 0
        knot = np.floor(position)
        position -= knot  # now the fraction of the way to the next knot
        knot += np.multiply(y, _KNOTS, dtype=np.float32)
        knot += _EDGE
        found = self._rows.take(knot.astype(np.intp), axis=0, mode="wrap")  # the quickest mode
        for out, column in ((gradient, 0), (hessian, 2)):
            np.multiply(found[:, column + 1], position, out=out)
            out += found[:, column]
        if beyond is not None:
            raw = moved[beyond].astype(np.float64) * self._unit
            if not np.isfinite(raw).all():
                raise ValueError(
                    "The booster's scores are not finite, so neither is the gradient. "
                    "Lower learning_rate or raise reg_lambda."
                )
            exact = self._exact(raw).clip(-_LARGEST, _LARGEST)
            gradient[beyond], hessian[beyond] = np.where(y[beyond], exact[1], exact[0]), exact[2]


@lru_cache(maxsize=8)  # each takes 1.6 MB
def table(tangent: Tangent, on_logits: bool = False) -> Table:
    """Return a table, which every round and every fold of a fit shares."""
    return Table(tangent, on_logits)
