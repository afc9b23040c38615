"""What acting on a forecast costs and gains, at each threshold."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from lossnotes._utils import arrays, forecasts, isotonic
from lossnotes._utils.arrays import Floats
from lossnotes._utils.labels import parse
from lossnotes._utils.records import Record

MAX_THRESHOLDS = 1_000_000


class Murphy(Record):
    """The mean cost-weighted loss, `score`, at each of the `thresholds`."""

    thresholds: Floats
    score: Floats


class NetBenefit(Record):
    """The net benefit of following the forecast, and of acting on every case."""

    thresholds: Floats
    net_benefit: Floats
    treat_all: Floats


def murphy(
    y: ArrayLike,
    p: ArrayLike,
    thresholds: int | ArrayLike = 200,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
) -> Murphy:
    r"""Return the Murphy curve: the `score` under ``CostWeighted(c)`` at each threshold c.

    .. math:: S(c) = (1-c) \Pr(y = 1,\ p \le c) + c \Pr(y = 0,\ p > c)

    A forecast whose curve is nowhere higher is at least as good under every proper loss.

    Parameters
    ----------
    y, p, sample_weight, pos_label
        As in `score`, for two classes.
    thresholds : int or array-like
        The thresholds, or how many to use (at most a million). They are then evenly spaced in
        log-odds and reach well past the base rate, however rare the event. They do not depend on
        `p`, so the curves of different models line up.

    Examples
    --------
    >>> murphy([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9], [0.2, 0.5]).score
    array([0.05, 0.25])
    """
    c, _, misses, false_alarms = _outcomes(y, p, thresholds, sample_weight, pos_label)
    return Murphy(c, (1 - c) * misses + c * false_alarms)


def net_benefit(
    y: ArrayLike,
    p: ArrayLike,
    thresholds: int | ArrayLike = 200,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
) -> NetBenefit:
    r"""Return the decision curve: the gain from acting when p > c, in true positives per case.

    .. math:: \mathrm{NB}(c) = \Pr(y = 1,\ p > c) - \frac{c}{1-c} \Pr(y = 0,\ p > c)

    Never acting has a net benefit of 0. The arguments are those of `murphy`.

    Examples
    --------
    >>> net_benefit([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9], [0.2, 0.5])
    NetBenefit
      thresholds   [0.2, 0.5]
      net_benefit  [0.4375, 0]
      treat_all    [0.375, 0]
    """
    c, hits, misses, false_alarms = _outcomes(y, p, thresholds, sample_weight, pos_label)
    events = min(hits[0] + misses[0], 1)
    negatives = np.stack([false_alarms, np.full(len(c), 1 - events)])
    with np.errstate(divide="ignore", invalid="ignore"):  # the odds are infinite at c = 1
        harm = np.where(negatives > 0, negatives * c / (1 - c), 0)
    return NetBenefit(c, hits - harm[0], events - harm[1])


def event_rate(y: ArrayLike, sample_weight: ArrayLike | None, pos_label: Any) -> float:
    """Return the positives' share of the weight, against which a curve over thresholds is read."""
    positive = parse(y).with_positive(pos_label).is_positive
    return arrays.mean(positive.astype(float), arrays.weights(sample_weight, len(positive)))


def _outcomes(
    y: ArrayLike,
    p: ArrayLike,
    thresholds: int | ArrayLike,
    sample_weight: ArrayLike | None,
    pos_label: Any,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the thresholds, and the shares of hits, misses and false alarms at each."""
    positive, forecast, weights = forecasts.binary(y, p, sample_weight, pos_label)
    weights = arrays.rescaled(weights)
    if isinstance(thresholds, Integral):
        size = arrays.count(thresholds, "The number of thresholds", 2, MAX_THRESHOLDS)
        base_rate = np.average(positive, weights=weights)
        centre = np.clip(logit(base_rate), -30, 30) if 0 < base_rate < 1 else 0
        c = expit(np.linspace(min(centre - 4, -5.5), max(centre + 4, 5.5), size))
    else:
        c = arrays.probabilities(thresholds, "thresholds")
        c = arrays.vector(np.atleast_1d(c), "thresholds")
        arrays.count(len(c), "The number of thresholds", 1, MAX_THRESHOLDS)

    groups = isotonic.pool(forecast, positive, weights)
    starts = groups.cut(c)
    events, total = groups.sums(starts)
    events, others = events / total.sum(), (total - events) / total.sum()
    below = np.searchsorted(groups.forecast[starts], c, side="right")  # bins not acted on
    hits, false_alarms = (np.append(0, x[::-1].cumsum())[::-1][below] for x in (events, others))
    return c, hits, np.append(0, events.cumsum())[below], false_alarms
