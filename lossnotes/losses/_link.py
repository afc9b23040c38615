"""The link of a smooth loss: the map between a model's logit and the true log-odds.

The expected loss is flat in z where η ℓ₁′ + (1 − η) ℓ₀′ = 0. With `rise` = ℓ₀′ and `fall` = −ℓ₁′,
that is where η = rise / (rise + fall), or logit η = ln rise − ln fall.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossnotes._utils.arrays import Bools, Floats
from lossnotes.losses._engine.evaluate import evaluate, terms_in_logs
from lossnotes.losses._engine.formula import Formula, Terms, Z, exp, log
from lossnotes.losses._engine.grid import GRID
from lossnotes.losses._inverse import Inverse

_NEGLIGIBLE = 1e-6  # in a probability: an epsilon in a formula bends the link by less
_FULL_RANGE = 1e-3  # a link must come this close to 0 and to 1 to give usable forecasts


class _Survey(NamedTuple):
    """η on the points of the grid at which rounding has not spoilt it."""

    z: Floats
    eta: Floats
    error: Floats  # a bound on the rounding error in `eta`
    opposed: Bools  # rise + fall > 0, so that the flat point is a minimum
    stalled: Bools  # one class's loss is exactly constant here


def _survey(rise: Formula, fall: Formula) -> _Survey:
    with np.errstate(all="ignore"):
        (rise_sizes, rise_signs), (fall_sizes, fall_signs) = (
            terms_in_logs(slope.terms, GRID) for slope in (rise, fall)
        )
        # Measured against the largest term, nothing overflows.
        largest = np.maximum(rise_sizes.max(axis=0), fall_sizes.max(axis=0))
        rise_terms = rise_signs * np.exp(rise_sizes - largest)
        fall_terms = fall_signs * np.exp(fall_sizes - largest)
        total = rise_terms.sum(axis=0) + fall_terms.sum(axis=0)
        # Each term is good to a few roundings of its logarithm. Cancellation magnifies that.
        error = 1e-15 * (10 + np.abs(largest)) / np.abs(total)
        eta = rise_terms.sum(axis=0) / total
    stalled = np.minimum(rise_sizes.max(axis=0), fall_sizes.max(axis=0)) == -np.inf
    sound = (error < 1e-9) & np.isfinite(eta)
    return _Survey(*(each[sound] for each in (GRID, eta, error, total > 0, stalled)))


class Link:
    """What follows from a smooth loss's two slopes.

    Attributes
    ----------
    rises : bool
        Whether the best logit goes up with the true probability, so that a booster can learn it.
    fault : str or None
        Why logits and probabilities do not pair off one to one, if they do not.
    covers : tuple of float
        The lowest and the highest probability that any logit stands for.
    log_odds : Terms
        The formula of logit η.
    """

    def __init__(self, rise: Formula, fall: Formula) -> None:
        self._rise, self._fall = rise.bracketed(), fall.bracketed()
        self._total = (rise + fall).bracketed()
        self._survey = survey = _survey(rise, fall)
        eta = survey.eta.clip(0, 1)
        self.covers = (float(eta[0]), float(eta[-1])) if len(eta) else (0.5, 0.5)
        never_falls = survey.opposed.all() and (np.diff(eta) > -_NEGLIGIBLE).all()
        self.rises = bool(never_falls and self.covers[1] - self.covers[0] > _FULL_RANGE)
        self.fault = self._find_fault()
        self._log_odds = log(self._rise) - log(self._fall) if self.rises else Z
        # Most links are straight lines, which are quick, and exact however far out z goes.
        self.line = None if self.fault else self._straight_line()
        if self.line is not None:
            self._log_odds = self.line[0] * Z + self.line[1]
        self.log_odds = self._log_odds.terms

    def _find_fault(self) -> str | None:
        eta, (lowest, highest) = self._survey.eta, self.covers
        within = (eta[1:] > lowest + _NEGLIGIBLE) & (eta[1:] < highest - _NEGLIGIBLE)
        if not self.rises or (np.diff(eta) <= self._survey.error[1:])[within].any():
            return (
                "its best logit does not rise steadily with the true probability (the loss of a "
                "positive must fall, and that of a negative rise, at every q)"
            )
        if self._survey.stalled.any() or np.abs(eta - 0.5).max() > 0.5 + _NEGLIGIBLE:
            return (
                "it stops rewarding a confident, correct report, as label smoothing does, so the "
                "most confident logits are best for no probability"
            )
        return None

    def _straight_line(self) -> tuple[float, float] | None:
        """Return the link's slope and intercept, if it is a line to within rounding."""
        z, eta, error, *_ = self._survey
        variance = eta * (1 - eta)
        moderate = variance > 1e-5  # further out, an epsilon in the formula would show
        if np.count_nonzero(moderate) < 3:
            return None
        z, variance, error = z[moderate], variance[moderate], error[moderate]
        log_odds = evaluate(self._log_odds.terms, z)
        slope, intercept = np.polyfit(z, log_odds, 1, w=variance / error)
        if not (np.abs(slope * z + intercept - log_odds) < 1e-10 + error / variance).all():
            return None
        # Thirteen digits are all that the fit can vouch for, and they turn 0.99999999999999 into 1.
        return float(f"{slope:.13g}"), round(float(intercept), 12) + 0.0

    @property
    def is_identity(self) -> bool:
        """Whether the logit is the true log-odds, which makes the loss strictly proper."""
        return self.line == (1, 0)

    @property
    def is_complete(self) -> bool:
        """Whether every probability has a logit of its own, so that the link alone can forecast."""
        lowest, highest = self.covers
        reaches_both_ends = lowest < _FULL_RANGE and highest > 1 - _FULL_RANGE
        return self.line is not None or (self.fault is None and reaches_both_ends)

    @cached_property
    def slope(self) -> Formula:
        """The derivative of the log-odds with respect to z."""
        return self._log_odds.derivative().bracketed()

    @cached_property
    def _eta_slope(self) -> Formula:
        """The derivative of η itself, which is η (1 − η) times `slope`."""
        if self.line is None:
            return self._rise * self._fall / self._total**2 * self.slope
        return self.slope / (1 + exp(self._log_odds)) / (1 + exp(-self._log_odds))

    @cached_property
    def expected_hessian(self) -> Terms:
        """The expected Hessian as (ℓ₀′ − ℓ₁′) dη/dz, a form in which nothing cancels."""
        return (self._total * self._eta_slope).terms

    @cached_property
    def weight(self) -> Terms:
        """The formula of ω, which is (ℓ₀′ − ℓ₁′) / (dη/dz)."""
        return (self._total / self._eta_slope).terms

    @cached_property
    def inverse(self) -> Inverse:
        """The map from log-odds back to logits, where the link is not a line."""
        return Inverse(self.log_odds, self.slope.terms)

    def logit(self, log_odds: Floats) -> Floats:
        """Return the best logit for each of the true `log_odds`."""
        if self.line is None:
            return self.inverse(log_odds)
        slope, intercept = self.line
        return np.asarray((log_odds - intercept) / slope)
