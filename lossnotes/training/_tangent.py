"""A loss seen from its best constant, in units that make every loss look like log-loss there.

A booster's settings are in the units of its scores and gradients. Writing a loss on 3z, or
multiplying it by 20, would change what each setting means. So a booster works on a *raw score*,
the change in log-odds along the link's tangent at the start:

    raw = slope · (z − start)

Dividing the loss by ℓ₀′ − ℓ₁′ at the start then makes the first round's gradient π − y and its
Hessian π (1 − π), which are log-loss's own.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from lossnotes._utils.arrays import Floats
from lossnotes.losses import Loss
from lossnotes.losses._engine.evaluate import evaluate, evaluate_all
from lossnotes.losses._link import Link


class Tangent(NamedTuple):
    """Where training starts, and the straight line that the link follows there."""

    loss: Loss
    start: float  # the logit z
    log_odds: float  # the log-odds that it stands for
    slope: float  # of the log-odds against z
    spread: float  # ℓ₀′ − ℓ₁′

    @staticmethod
    @lru_cache(maxsize=64)
    def at(loss: Loss, prevalence: float) -> "Tangent":
        """Return the tangent at a positive rate, or say why the loss cannot be boosted."""
        link = loss.calculus.link
        if link is None or not link.rises:
            raise ValueError(f"{loss!r} cannot be boosted: {loss.calculus.fault}.")
        log_odds = float(logit(prevalence))
        if link.is_complete:
            z = link.logit(np.array([log_odds]))
            start, slope = z[0], evaluate(link.slope.terms, z)[0]
        else:
            start, log_odds, slope = _chord(link, log_odds)
        negative, positive = evaluate_all(loss.calculus.gradients, np.array(start))
        tangent = Tangent(loss, float(start), log_odds, float(slope), float(negative - positive))
        if not (np.isfinite(start) and slope > 0 and 1e-300 < tangent.spread < np.inf):
            raise ValueError(
                f"{loss!r} is flat, or has no finite best constant, at a positive rate of "
                f"{prevalence:g}, so training cannot start. Use milder parameters."
            )
        return tangent

    @property
    def scale(self) -> float:
        """The factor on the loss that makes its expected Hessian in z, at the start, π (1 − π)."""
        return 1 / (self.slope * self.spread)

    def logits(self, raw: NDArray[Any]) -> Floats:
        """Return the logits z of raw scores."""
        return np.asarray(raw, np.float64) / self.slope + self.start

    def forecast(self, raw: NDArray[Any]) -> Floats:
        """Return the log-odds of raw scores: by the link, or by its tangent if it is incomplete."""
        if has_complete_link(self.loss):
            return self.loss.log_odds(self.logits(raw))
        return np.asarray(raw, np.float64) + self.log_odds

    def derivatives(self, raw: Floats) -> Floats:
        """Return three rows: a negative's gradient, a positive's, and the expected Hessian."""
        calculus, z = self.loss.calculus, self.logits(raw)
        if calculus.link is not None and calculus.link.is_complete:
            rows = evaluate_all([*calculus.gradients, calculus.link.expected_hessian], z)
            least = 1e-16  # as in XGBoost's own objective
        else:
            rise, minus_fall, *hessians = evaluate_all([*calculus.gradients, *calculus.hessians], z)
            with np.errstate(all="ignore"):
                eta = np.nan_to_num(rise / (rise - minus_fall)).clip(0, 1)
                rows = np.array([rise, minus_fall, (1 - eta) * hessians[0] + eta * hessians[1]])
            # Where the link stalls there is a gradient but no curvature, and steps would explode.
            least = expit(self.log_odds) * expit(-self.log_odds)
        with np.errstate(over="ignore"):
            rows /= self.spread
            rows[2] = np.maximum(rows[2] / self.slope, least)
        return rows


def has_complete_link(loss: Loss) -> bool:
    """Say whether a loss's own formula can turn its logits into forecasts."""
    link = loss.calculus.link
    return link is not None and link.is_complete


def _chord(link: Link, log_odds: float) -> tuple[float, float, float]:
    """Return a start, its log-odds and a slope for a link that stalls, or stops short of 0 or 1."""
    known = link.inverse
    lowest, highest = known.log_odds[[0, -1]]
    step = min(0.25, (highest - lowest) / 8)
    log_odds = float(np.clip(log_odds, lowest + 2 * step, highest - 2 * step))
    below, start, above = known(log_odds + np.array([-step, 0, step]))
    return start, log_odds, 2 * step / (above - below)
