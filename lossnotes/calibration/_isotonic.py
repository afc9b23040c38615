"""Calibration that assumes nothing but order."""

from typing import Any

import numpy as np

from lossnotes._utils import isotonic
from lossnotes._utils.arrays import Bools, Floats
from lossnotes.calibration._base import Calibrator, smoothing


class Isotonic(Calibrator):
    """Isotonic calibration: the rising staircase closest to the labels.

    It is flat within a step, which creates ties, linear between steps and flat beyond the data.

    Parameters
    ----------
    smooth : bool
        The plain fit's end steps are usually 0 and 1, and one surprise there makes log-loss
        infinite. So by default up to half an event moves from the top step to the bottom one,
        and steps then out of order are pooled. The mean forecast and the other steps stay as
        they were. False gives the plain fit.
    margins, pos_label, frequency_weights
        As for `Platt`.

    Attributes
    ----------
    knots_, values_ : ndarray
        The corners of the staircase: inputs, and the probabilities that they map to.

    Examples
    --------
    >>> p, y = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], [0, 0, 1, 0, 1, 1]
    >>> Isotonic(smooth=False).fit(p, y).predict(p)
    array([0. , 0. , 0.5, 0.5, 1. , 1. ])
    >>> Isotonic().fit(p, y).predict(p)
    array([0.15, 0.15, 0.5 , 0.5 , 0.85, 0.85])
    """

    def __init__(
        self,
        *,
        smooth: bool = True,
        margins: bool = False,
        pos_label: Any = None,
        frequency_weights: bool = False,
    ) -> None:
        super().__init__(margins=margins, pos_label=pos_label, frequency_weights=frequency_weights)
        self.smooth = smooth

    def _fit(
        self, scores: Floats, positive: Bools, weights: Floats | None, unit: float | None
    ) -> None:
        lowest, highest, events, total = isotonic.regress(scores, positive, weights)
        values = events / total
        if self.smooth:
            shares, fraction = smoothing(positive, weights, unit)
            moved = fraction * shares.prod() * total.sum() / 2
            events[0] += moved
            events[-1] -= moved
            starts, events, total = isotonic.steps(events, total)
            lowest, highest = lowest[starts], np.maximum.reduceat(highest, starts)
            values = np.clip(events / total, np.finfo(float).tiny, np.nextafter(1, 0))
        knots = np.column_stack([lowest, highest]).ravel().clip(-1e300, 1e300)
        self.knots_, first = np.unique(knots, return_index=True)
        self.values_ = values[first // 2]

    def _predict(self, scores: Floats) -> Floats:
        scale = 1.0 if self.margins else 2.0**100  # slopes between tiny forecasts would overflow
        between = np.interp(scores * scale, self.knots_ * scale, self.values_)
        return np.asarray(between.clip(self.values_[0], self.values_[-1]))
