"""Gradients and Hessians by table look-up, so that every loss boosts at the same speed.

Linear interpolation at 1,024 steps per unit of log-odds is about as accurate as float32, in which
both boosters keep these numbers. The few scores beyond the table go through the formula.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lossnotes._utils.arrays import Floats, Indices
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes.training._tangent import Tangent

Floats32 = NDArray[np.float32]

_STEPS = 1024  # a power of two, so that scaling a raw score by it is exact
_LARGEST = 1e15  # leaves float32 room for weights and sums


class Table:
    """The derivatives of `Tangent`, for scores that are raw or, with `on_logits`, are z itself."""

    def __init__(self, tangent: Tangent, on_logits: bool) -> None:
        self._tangent = tangent
        self._origin, self._unit = (tangent.start, tangent.slope) if on_logits else (0.0, 1.0)
        # Knots on either side of the start: 24 units of log-odds, or up to 64 to span 12 of z.
        self._edge = edge = int(np.clip(12 * self._unit, 24, 64)) * _STEPS
        values = self._exact(np.arange(-edge, edge + 2) / _STEPS, largest=np.finfo(float).max)
        values = values.clip(-_LARGEST, _LARGEST)
        # One row holds all that a look-up needs: gradient, its step, Hessian, its step.
        # The negatives' rows come first, and then the positives'.
        rows = np.empty((2, 2 * edge + 1, 4), np.float32)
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
        beyond = []
        for rows in blocks(len(y), 2 * BLOCK):
            missed = self._look_up(y[rows], scores[rows], gradient[rows], hessian[rows])
            beyond.append(rows.start + missed)
        if len(far := np.concatenate(beyond)):
            if not np.isfinite(scores[far]).all():
                raise ValueError(
                    "The booster's scores are not finite, so neither is the gradient. "
                    "Lower learning_rate or raise reg_lambda."
                )
            raw = (scores[far].astype(np.float64) - self._origin) * self._unit
            exact = self._exact(raw).clip(-_LARGEST, _LARGEST)
            gradient[far], hessian[far] = np.where(y[far], exact[1], exact[0]), exact[2]
        if weight is not None:
            gradient *= weight
            hessian *= weight
        return gradient, hessian

    def _look_up(
        self, y: NDArray[Any], scores: NDArray[Any], gradient: Floats32, hessian: Floats32
    ) -> Indices:
        """Fill in one block, in float32 and in place. Return the rows that lie beyond the table."""
        moved = scores - self._origin if self._origin else scores
        position = np.multiply(moved, self._unit * _STEPS, dtype=np.float32)
        edge, beyond = self._edge, np.empty(0, np.intp)
        if not -edge <= position.min() <= position.max() <= edge:
            beyond = np.flatnonzero(~(np.abs(position) <= edge))
            position[beyond] = 0
        knot = np.floor(position)
        position -= knot  # now the fraction of the way to the next knot
        knot += np.multiply(y, 2 * edge + 1, dtype=np.float32)
        knot += edge
        found = self._rows.take(knot.astype(np.intp), axis=0, mode="wrap")  # the quickest mode
        for out, column in ((gradient, 0), (hessian, 2)):
            np.multiply(found[:, column + 1], position, out=out)
            out += found[:, column]
        return beyond


@lru_cache(maxsize=8)  # each takes 1.6 to 4 MB
def table(tangent: Tangent, on_logits: bool = False) -> Table:
    """Return a table, which every round and every fold of a fit shares."""
    return Table(tangent, on_logits)
