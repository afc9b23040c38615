"""Calibrate a model: score rows that it did not see, and fit a line to those scores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.forecasts import points_the_wrong_way
from lossnotes._utils.newton import Derivatives, minimise
from lossnotes.losses import LogLoss
from lossnotes.losses._calculus import per_row
from lossnotes.training import _dask
from lossnotes.training._folds import ENOUGH_ROWS, events, folds_of, is_splitter
from lossnotes.training._rows import Rows

Scorer = Callable[[Any], Any]  # a fitted model, as a function from a matrix to raw scores


class HeldOut(NamedTuple):
    """Raw scores of rows that the model which scored them never saw."""

    raw: Floats
    positive: Bools
    weight: Floats

    @classmethod
    def scored(cls, rows: Rows, scorer: Scorer) -> "HeldOut":
        """Score some rows where they are, and gather the results."""
        raw = _dask.gather(_dask.apply(scorer, rows.X, np.empty(0)))
        return cls(np.asarray(raw, np.float64), *rows.outcomes())

    @classmethod
    def pooled(cls, parts: list["HeldOut"]) -> "HeldOut | None":
        """Join several parts. None stands for no rows."""
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    @property
    def events(self) -> float:
        """The effective number of rows in the rarer class."""
        return events(self.positive, self.weight)


def cross_fit(
    rows: Rows, cv: Any, groups: ArrayLike | None, final: Scorer, fit: Callable[[Rows], Scorer]
) -> HeldOut | None:
    """Fit a model to each fold's training rows, and score the rest. `final` saw every row."""
    folds = folds_of(rows, cv, _dask.gather(groups))
    # A model that found no signal already forecasts the base rate. Small folds would add noise.
    if len(rows.y) <= ENOUGH_ROWS and np.ptp(HeldOut.scored(rows, final).raw) < 1e-5:
        return None
    held_out = HeldOut.pooled([HeldOut.scored(held, fit(train)) for train, held in folds])
    if is_splitter(cv) and held_out is not None and points_the_wrong_way(*held_out):
        raise ValueError(
            "The models of cv rank their held-out rows far worse than chance, so calibration would "
            "flatten every forecast. Unshuffled folds of sorted rows cause that. Shuffle them, or "
            "leave cv at its default."
        )
    return held_out


def fit_line(held_out: HeldOut) -> tuple[float, float]:
    """Return the slope a and intercept that turn raw scores into log-odds.

    This is logistic regression, plus a − ln a. That penalty is least at the slope of 1 which the
    loss's formula implies. It weighs about as much as one event, so the fit leans on the formula
    only where events are lacking, and it keeps the slope positive, and so the ranking as it was.
    """
    raw, positive, weight = held_out
    # Weights count cases, but here a row is worth from one case to ten, however they are scaled.
    rows, shares = arrays.effective_size(weight), weight / weight.max()
    cases = np.clip(shares.sum() * min(weight.max(), 1e100), rows, 10 * rows)
    weight = shares * (cases / shares.sum())
    design, log_loss = np.array([raw, np.ones(len(raw))]), LogLoss().calculus

    def derivatives(line: Floats) -> Derivatives:
        slope, z = line[0], line @ design
        losses, gradients, hessians = (
            weight * per_row(formulas, positive, z)
            for formulas in (log_loss.values, log_loss.gradients, log_loss.hessians)
        )
        value = losses.sum() + slope - np.log(slope)
        gradient = np.einsum("in,n->i", design, gradients) + np.array([1 - 1 / slope, 0])
        hessian = np.einsum("in,jn->ij", design * hessians, design) + np.diag([slope**-2, 0])
        return value, gradient, hessian

    start = np.array([1 / max(1, np.abs(raw).max()), logit(np.average(positive, weights=weight))])
    slope, intercept = minimise(derivatives, start, np.array([1e-6 * start[0], -np.inf]), 1e-13)
    return float(slope), float(intercept)
