"""Decide whether one model beats another on a test set."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.labels import parse
from lossnotes._utils.records import Record
from lossnotes.evaluation._intervals import interval
from lossnotes.evaluation._scores import check_clip, keep_digits, row_losses
from lossnotes.losses import LogLoss, Loss, check_loss

TEST_ROWS = "the draw of the test rows, with the models held fixed"
TEST_GROUPS = "the draw of the test groups, with the models held fixed"


class Comparison(Record):
    """The difference between two models' mean losses.

    Attributes
    ----------
    difference : float or None
        Model a's score minus model b's, so negative favours a. None if both are infinite.
    low, high : float or None
        The interval. None if a score is infinite; unbounded if the data are too few to tell.
    verdict : {"a is better", "b is better", "inconclusive"}
        Inconclusive unless the interval excludes zero or just one score is infinite.
    score_a, score_b : float
        The mean losses.
    level : float
        The interval's nominal coverage.
    covers : str
        The randomness that the interval accounts for.
    infinite_a, infinite_b : int
        How many rows have an infinite loss.
    """

    difference: float | None
    low: float | None
    high: float | None
    verdict: str
    score_a: float
    score_b: float
    level: float
    covers: str
    infinite_a: int
    infinite_b: int

    def _rows(self) -> list[tuple[str, str]]:
        infinite = self.infinite_a or self.infinite_b
        return [row for row in super()._rows() if infinite or not row[0].startswith("infinite")]


def counted_losses(
    loss: Loss,
    positive: Bools,
    p: Floats,
    given: ArrayLike,
    weights: Floats | None,
    clip: float | None = None,
) -> Floats:
    """Return each row's loss, or 0 if it has no weight. `p` is the checked form of `given`."""
    losses = row_losses(loss.calculus, *keep_digits(loss.calculus, positive, p, given), clip)
    return losses if weights is None else np.where(weights > 0, losses, 0.0)


def conclude(
    scores: list[float], infinite: list[int], ends: Any, level: float, covers: str
) -> Comparison:
    difference = None if all(infinite) else scores[0] - scores[1]
    if ends and difference is not None:  # an interval of no width can round past the difference
        ends = min(ends[0], difference), max(ends[1], difference)
    low, high = ends or (None, None)
    least, most = ends or (difference or 0, difference or 0)
    verdict = "a is better" if most < 0 else "b is better" if least > 0 else "inconclusive"
    return Comparison(
        difference, low, high, verdict, scores[0], scores[1], level, covers, *infinite
    )


def compare(
    y: ArrayLike,
    p_a: ArrayLike,
    p_b: ArrayLike,
    loss: Loss = LogLoss(),
    *,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    pos_label: Any = None,
    clip: float | None = None,
) -> Comparison:
    r"""Compare two forecasts of the same test rows, taken as independent unless in `groups`.

    The interval covers the draw of the test rows, not that of the training data: it compares
    two fitted models, where `compare_estimators` compares two ways of fitting.

    It is the paired t interval for the mean of :math:`d_i = \ell(y_i, a_i) - \ell(y_i, b_i)`,
    widened because a few rows dominate when events are rare. With :math:`u_i = w_i (d_i - \bar d)`
    scaled so that :math:`\sum u_i^2 = 1`, it has :math:`2 / (\sum u_i^4 - 1/n)` degrees of freedom
    (Satterthwaite; at most n − 1), and the skewed side gains :math:`(2z^2 + 1) \sum u_i^3 / 6`
    standard errors (Cornish–Fisher; z is the normal quantile). Under unequal sampling weights,
    the variance also allows for one unseen row as extreme as any seen, times the share by which
    Kish's effective number of rows falls short of n. The interval is unbounded if there is one
    class only, or too few rows for any test (under six, at 95%). No interval can see rows
    that the sample missed: with under 20 or so in the rarer class, it may cover too seldom.

    Parameters
    ----------
    y, p_a, p_b : array-like
        The labels, and each model's probabilities of the positive class.
    loss : Loss
        What a row is scored by.
    groups : array-like, optional
        Each row's day, patient or other cluster, when rows within one are not independent. The
        difference is unchanged, and the interval treats each group as one weighted row. Groups
        must be independent of each other, and what is said above of rows then holds for them.
    level : float
        The interval's nominal coverage.
    sample_weight : array-like, optional
        Sampling weights, whose scale does not matter.
    frequency_weights : bool
        Whether the weights are counts of identical rows instead.
    pos_label : optional
        The positive class, unless the labels are 0/1, booleans or ±1.
    clip : float, optional
        As in `score`.

    Examples
    --------
    >>> result = compare([0, 0, 1, 1] * 50, [0.1, 0.6, 0.4, 0.9] * 50, [0.3] * 200)
    >>> print(f"{result.difference:.2f} ({result.low:.2f} to {result.high:.2f}): {result.verdict}")
    -0.27 (-0.35 to -0.19): a is better
    """
    level, clip = arrays.number(level, "level", 0, 1), check_clip(clip)
    arrays.same_order(y=y, p_a=p_a, p_b=p_b, groups=groups, sample_weight=sample_weight)
    has_columns = np.shape(p_a)[1:] == np.shape(p_b)[1:] == (2,)
    symmetric = check_loss(loss).calculus.is_symmetric and has_columns
    labels = parse(y).with_positive(pos_label, symmetric=symmetric)
    positive, weights = labels.is_positive, arrays.weights(sample_weight, len(labels.codes))
    losses = []
    for name, given in (("p_a", p_a), ("p_b", p_b)):
        p = forecasts.of_positive(given, labels, weights, name)
        losses.append(counted_losses(loss, positive, p, given, weights, clip))
    numbers = arrays.group_numbers(groups, len(positive))
    return paired(losses[0], losses[1], positive, weights, frequency_weights, level, numbers)


def paired(
    a: Floats,
    b: Floats,
    positive: Bools,
    weights: Floats | None,
    counts: bool,
    level: float,
    groups: NDArray[np.intp] | None = None,
) -> Comparison:
    """Compare two models' `counted_losses`."""
    infinite = [int(np.isinf(each).sum()) for each in (a, b)]
    ends = None if any(infinite) else interval(a - b, positive, weights, counts, level, groups)
    covers = TEST_ROWS if groups is None else TEST_GROUPS
    return conclude(
        [arrays.mean(a, weights), arrays.mean(b, weights)], infinite, ends, level, covers
    )
