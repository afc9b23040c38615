"""The mean loss of forecasts, and its decomposition."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, forecasts, isotonic
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import blocks
from lossnotes._utils.labels import parse
from lossnotes._utils.records import Record
from lossnotes.losses import Brier, LogLoss, Loss, check_loss
from lossnotes.losses._calculus import Calculus, per_row
from lossnotes.losses._engine.evaluate import evaluate


class Decomposition(Record):
    """A mean loss in parts: score = miscalibration − discrimination + uncertainty."""

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float


def score(
    y: ArrayLike,
    p: ArrayLike,
    loss: Loss = LogLoss(),
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    clip: float | None = None,
    labels: ArrayLike | None = None,
) -> float:
    r"""Return the mean loss :math:`\sum_i w_i\, \ell(y_i, p_i) / \sum_i w_i`. It may be infinite.

    With three or more classes, log-loss and the smooth improper losses, such as `Focal`, judge the
    probability given to the true class. Any other loss is summed over the classes, each against the
    rest, which keeps a proper loss proper and makes `Brier` :math:`\sum_k (y_k - p_k)^2`.

    Parameters
    ----------
    y : array-like
        The labels.
    p : array-like
        The probability of `pos_label`, or a column for each class: in sorted order, or in a data
        frame whose columns are named after the classes, such as ``bad`` or ``p_bad``.
    loss : Loss
        The loss of one row.
    sample_weight : array-like, optional
        How many cases each row stands for.
    pos_label : optional
        The positive one of two classes. Labels 0/1, ±1 and booleans need none.
    clip : float, optional
        Move probabilities into [clip, 1 − clip] first; from 1e-16 to 0.5.
    labels : array-like, optional
        The class of each column of `p`, if they are not sorted or `y` lacks some.

    Examples
    --------
    >>> round(score(["dog", "cat"], [[0.9, 0.1], [0.1, 0.9]], labels=["dog", "cat"]), 4)
    0.1054
    >>> score([1, 0], [0.0, 0.2])
    inf
    """
    calculus, clip, shape = check_loss(loss).calculus, check_clip(clip), np.shape(p)
    arrays.same_order(y=y, p=p, sample_weight=sample_weight)
    parsed = parse(y, labels)
    weights = arrays.weights(sample_weight, len(parsed.codes))
    if labels is not None:
        is_binary = len(parsed.classes) == 2 and shape[1:] == (2,)
    else:
        is_binary = len(shape) != 2 or shape[1] <= 2
    if is_binary:
        symmetric = shape[1:] == (2,) and calculus.is_symmetric
        parsed = parsed.with_positive(pos_label, symmetric=symmetric)
        forecast = forecasts.of_positive(p, parsed, weights)
        rows = keep_digits(calculus, parsed.is_positive, forecast, p)
        return _mean_loss(calculus, *rows, weights, clip)

    table = forecasts.per_class(p, parsed)
    if pos_label is not None or not (calculus.is_symmetric or calculus.is_proper):
        raise ValueError(
            f"p has {table.shape[1]} classes, so none is the positive one that pos_label or a "
            "weighted loss refers to. To weight classes, use sample_weight."
        )
    if calculus.judges_true_class_only:
        own = table[np.arange(len(table)), parsed.codes]
        return _mean_loss(calculus, np.ones(len(own), bool), own, weights, clip)
    return sum(
        _mean_loss(calculus, parsed.codes == code, column, weights, clip)
        for code, column in enumerate(table.T)
    )


def decompose(
    y: ArrayLike,
    p: ArrayLike,
    loss: Loss = Brier(),
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
) -> Decomposition:
    r"""Split a proper loss's mean into miscalibration, discrimination and uncertainty (CORP).

    With :math:`S` the `score`, :math:`\hat p` the isotonic regression of `y` on `p` and
    :math:`\bar y` the base rate, the three parts are

    .. math:: S(p) = [S(p) - S(\hat p)] - [S(\bar y) - S(\hat p)] + S(\bar y)

    None is negative. An infinite score is all miscalibration. The arguments are those of `score`,
    for two classes. The method is from Dimitriadis, Gneiting and Jordan (2021).

    Examples
    --------
    >>> decompose([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
    Decomposition
      score           0.185
      miscalibration  0.06
      discrimination  0.125
      uncertainty     0.25
    """
    if not check_loss(loss).is_proper:
        raise ValueError(
            f"loss must be proper, and {loss!r} is not: miscalibration can lower it. "
            "Use LogLoss() or Brier(), for example."
        )
    calculus = loss.calculus
    positive, forecast, weights = forecasts.binary(
        y, p, sample_weight, pos_label, symmetric=calculus.is_symmetric
    )
    steps = isotonic.regress(forecast, positive, arrays.rescaled(weights))
    rates = np.append(steps.positive / steps.total, steps.positive.sum() / steps.total.sum())
    entropies = per_row(calculus.values, rates, rates, "q")
    recalibrated = arrays.mean(entropies[:-1], steps.total)
    mean = _mean_loss(calculus, *keep_digits(calculus, positive, forecast, p), weights, None)
    uncertainty = float(entropies[-1])
    return Decomposition(
        mean, max(mean - recalibrated, 0.0), max(uncertainty - recalibrated, 0.0), uncertainty
    )


def check_clip(clip: float | None) -> float | None:
    """Check a `clip` argument. Below 1e-16, 1 − clip would round to 1."""
    return None if clip is None else arrays.number(clip, "clip", 1e-16, 0.5, closed=True)


def keep_digits(
    calculus: Calculus, positive: Bools, p: Floats, given: ArrayLike
) -> tuple[Bools, Floats]:
    """Swap the classes in rows where `p` rounds to 1 but the other column of `given` has digits."""
    if np.shape(given)[1:] == (2,) and calculus.is_symmetric and (sure := p > 1 - 1e-6).any():
        smaller = np.minimum(*arrays.probabilities(given, "p").T)
        return positive ^ sure, np.where(sure, smaller, p)
    return positive, p


def row_losses(calculus: Calculus, positive: Bools, p: Floats, clip: float | None = None) -> Floats:
    """Return the losses that `score` averages."""
    return per_row(calculus.values, positive, p if clip is None else p.clip(clip, 1 - clip), "q")


@lru_cache(maxsize=256)
def _forgives_rounding(calculus: Calculus) -> bool:
    """Say whether a negative can be judged as a positive given 1 − p, though that is rounded."""
    if not (calculus.is_symmetric and calculus.is_smooth):
        return False
    nearly, exactly = evaluate(calculus.values[1], np.array([np.nextafter(1, 0), 1]), "q")
    return bool(np.isfinite(exactly) and abs(nearly - exactly) < 1e-15)


def _mean_loss(
    calculus: Calculus, positive: Bools, p: Floats, weights: Floats | None, clip: float | None
) -> float:
    if weights is None and clip is None and _forgives_rounding(calculus):
        # With one formula for both classes, the rows need not be picked apart.
        total = 0.0
        for rows in blocks(len(p)):
            of_own_class = p[rows] - ~positive[rows]  # p for a positive, p − 1 for a negative
            np.abs(of_own_class, out=of_own_class)
            total += evaluate(calculus.values[1], of_own_class, "q").sum()
        if total > 1e-3 * len(p):  # only a smaller mean would feel errors of 1e-16
            return float(total / len(p))
    return arrays.mean(row_losses(calculus, positive, p, clip), weights)
