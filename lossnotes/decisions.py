"""From probabilities to decisions: the threshold that costs imply, and a change of prevalence."""

import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Floats
from lossnotes._utils.blocks import blocks
from lossnotes._utils.newton import Derivatives, minimise


def cost_threshold(
    false_positive: float,
    false_negative: float,
    *,
    true_positive: float = 0.0,
    true_negative: float = 0.0,
) -> float:
    r"""Return the probability above which acting has the lower expected cost.

    .. math:: c = \frac{C_{FP} - C_{TN}}{(C_{FP} - C_{TN}) + (C_{FN} - C_{TP})}

    Each argument is the cost of that outcome. A benefit is a negative cost.

    Examples
    --------
    >>> cost_threshold(false_positive=1, false_negative=9)
    0.1
    >>> cost_threshold(false_positive=2, false_negative=0, true_positive=-38)
    0.05
    """
    alarm = arrays.number(false_positive, "false_positive")
    alarm -= arrays.number(true_negative, "true_negative")
    miss = arrays.number(false_negative, "false_negative")
    miss -= arrays.number(true_positive, "true_positive")
    if min(alarm, miss) < 0 or not 0 < alarm + miss < np.inf:
        raise ValueError(
            "false_positive must cost at least true_negative, and false_negative at least "
            f"true_positive, one of them by a finite amount more, but the excesses are {alarm:g} "
            f"and {miss:g}. Give costs as positive numbers and benefits as negative ones."
        )
    return alarm / (alarm + miss)


def shift_prior(p: ArrayLike, old: ArrayLike, new: ArrayLike) -> float | Floats:
    r"""Move probabilities from a population with prevalence `old` to one with prevalence `new`.

    .. math:: p'_k \propto p_k \, \pi^\text{new}_k / \pi^\text{old}_k

    This is exact if `p` is calibrated and each class looks the same in both populations.

    Parameters
    ----------
    p : array-like
        The positive class's probabilities, or a column for each class.
    old, new : float or array-like
        Either the positive class's prevalence, which gives one value per row, or a share for
        each column, which gives a column each. Of two columns the second is the positive one;
        if the first is clearly the one that `old` describes, that is an error.

    Examples
    --------
    >>> shift_prior([0.0, 0.5, 0.9], old=0.5, new=0.1).round(3)
    array([0. , 0.1, 0.5])
    """
    before, after = _shares(old, "old", closed=False), _shares(new, "new", closed=True)
    if np.shape(old) != np.shape(new):
        raise ValueError("old and new must both be numbers, or both hold one share per class.")
    shifted = _columns(p, old) * (after / before)[:, None]
    total = shifted.sum(axis=0)
    if total.min() == 0:
        raise ValueError("p is certain of a class that new rules out, so the two contradict.")
    shifted /= total
    if np.ndim(old):
        return shifted.T
    return shifted[1] if np.ndim(p) else float(shifted[1, 0])


def estimate_prior(
    p: ArrayLike, old: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float | Floats:
    r"""Estimate the prevalence among unlabelled rows, from forecasts made for another prevalence.

    .. math:: \hat\pi = \arg\max_\pi \sum_i w_i \ln \sum_k p_{ik} \, \pi_k / \pi^\text{old}_k

    This is where EM ends, the prevalence that equals the mean of ``shift_prior(p, old, π)``.
    Newton's method gets there in a few steps, where EM may need millions. The estimate may be
    0 or 1. It is only as good as the calibration of `p`, and noisy if `p` varies little.

    `p` and `old` are as for `shift_prior`, and the result has the form of `old`.

    Examples
    --------
    >>> round(estimate_prior([0.2] * 65 + [0.8] * 35, old=0.5), 6)
    0.25
    """
    before = _shares(old, "old", closed=False)
    arrays.same_order(p=p, sample_weight=sample_weight)
    columns = _columns(p, old)
    weights = arrays.weights(sample_weight, columns.shape[1])
    w = np.ones(columns.shape[1]) if weights is None else weights / weights.max()
    w /= w.sum()
    ratios = columns / before[:, None]

    def derivatives(shares: Floats) -> Derivatives:
        # Adding the sum of the shares makes it 1 at the optimum, so bounds are the only constraint.
        value, gradient = shares.sum(), np.ones(len(shares))
        hessian = np.zeros((len(shares), len(shares)))
        for rows in blocks(len(w)):
            likelihood = shares @ ratios[:, rows] + 1e-16
            relative = ratios[:, rows] / likelihood
            value -= np.log(likelihood) @ w[rows]
            gradient -= relative @ w[rows]
            hessian += relative * w[rows] @ relative.T
        return value, gradient, hessian

    information = derivatives(before)[2]
    possible = information.diagonal() > 0
    ratios, information = ratios[possible], information[possible][:, possible]
    size = np.sqrt(information.diagonal())
    if np.linalg.eigvalsh(information / size / size[:, None])[0] < 1e-12:
        raise ValueError(
            "p cannot identify the prevalence: the forecasts are constant, or do not tell some "
            "of the classes apart."
        )
    shares = np.zeros(len(before))
    shares[possible] = minimise(derivatives, before[possible], shares[possible], tolerance=1e-15)
    shares /= shares.sum()
    return shares if np.ndim(old) else float(shares[1])


def _shares(prior: ArrayLike, name: str, *, closed: bool) -> Floats:
    """Check a prevalence or a share per class, and return the latter."""
    shares = arrays.probabilities(prior, name)
    shares = arrays.vector(shares, name) if shares.ndim else np.array([1 - shares, shares])
    if abs(shares.sum() - 1) > 0.005 * len(shares):
        raise ValueError(f"The shares in {name} must sum to 1, not {shares.sum():.3g}.")
    if not closed and shares.min() < 1e-100:
        raise ValueError(f"{name} must give every class a share above 0, but is {prior!r}.")
    return np.asarray(shares / shares.sum())


def _positive_place(p: ArrayLike, table: Floats, old: ArrayLike) -> int:
    """Return which of two columns a single prevalence refers to."""
    if (places := forecasts.places_by_name(forecasts.column_names(p), [0, 1])) is not None:
        return places[1]
    if table.shape[1:] == (2,) and len(table) >= 30:  # a few rows may all be unusual ones
        first, second = table.mean(axis=0)
        if abs(second - old) > abs(first - old) + 0.05:
            raise ValueError(
                f"old is {np.asarray(old):.3g}, but the second column of p, which is read as the "
                f"positive class, averages {second:.3g}. Pass only the column that old refers to: "
                "p[:, 0] or p[:, 1]."
            )
    return 1


def _columns(p: ArrayLike, old: ArrayLike) -> Floats:
    """Check the forecasts against the form of `old`, and return them as (K, n)."""
    array = np.atleast_1d(arrays.probabilities(p, "p"))
    if np.ndim(old) == 0 and (array.ndim == 1 or array.shape[1] <= 2):
        positive = forecasts.positive_column(array, "p", _positive_place(p, array, old))
        return np.array([1 - positive, positive])
    if array.shape[1:] != np.shape(old):
        raise ValueError(
            f"old must hold one share for each column of p, but their shapes are {np.shape(old)} "
            f"and {array.shape}."
        )
    arrays.sums_to_one(array, "p")
    return np.ascontiguousarray(array.T)
