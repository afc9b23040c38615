"""Calibrators that are smooth, strictly rising functions of the logit."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import blocks
from lossnotes._utils.labels import parse
from lossnotes.calibration._base import Calibrator
from lossnotes.calibration._likelihood import logistic, softmax_slope

SURE = 20.0  # log-odds of 500 million to one, more than a calibration set can vouch for
TAIL = 0.01  # the most of the finite inputs that are squeezed along with the infinite ones


def _squeeze(z: Floats, low: float, high: float) -> Floats:
    """Fit all that lies beyond `low` or `high`, infinity included, into one more unit, in order."""
    if low <= z.min() and z.max() <= high:
        return z
    inside = z.clip(low, high)
    return np.asarray(inside + np.sign(z - inside) * (1 - 1 / (1 + np.abs(z - inside))))


def _edges(z: Floats, weights: Floats | None, reach: float) -> tuple[float, float]:
    """Return where to squeeze logits, so that infinite ones have no more leverage than the rest.

    That is at the tail of the finite logits on a side that has infinite ones, and otherwise
    beyond both the data and `reach`. No logit changes its sign.
    """
    ends = np.array([min(z.min(), -reach), max(z.max(), reach)])
    if np.isinf(ends).any():
        finite, tails = np.isfinite(z), np.zeros(2)
        if finite.any():
            mass = None if weights is None else np.broadcast_to(weights, z.shape)
            # Just off a whole number of rows, where rounding would decide.
            level = min(TAIL, float(np.average(~finite, weights=mass))) * (1 + 1e-9)
            mass = None if mass is None else mass[finite]
            tails = np.quantile(z[finite], [level, 1 - level], weights=mass, method="inverted_cdf")
        ends = np.where(np.isinf(ends), tails, ends)
    return min(float(ends[0]), 0.0), max(float(ends[1]), 0.0)


class _Smooth(Calibrator):
    """A logistic regression, with positive slopes, on rising features of the logit."""

    def _logit(self, scores: Floats) -> Floats:
        if self.margins:
            return scores
        with np.errstate(divide="ignore"):
            odds = 1 - scores
            return np.log(np.divide(scores, odds, out=odds), out=odds)

    def _fit_logits(self, z: Floats, weights: Floats | None) -> Floats:
        self.edges_ = _edges(z, weights, 1e100 if self.margins else SURE)
        return _squeeze(z, *self.edges_)

    def _predict(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            log_odds = self._log_odds(_squeeze(self._logit(scores), *self.edges_))
        return np.asarray(1 / (1 + np.exp(-_squeeze(log_odds, -700, SURE))))

    def _log_odds(self, z: Floats) -> Floats:
        raise NotImplementedError


class Platt(_Smooth):
    r"""Platt scaling: a logistic regression on the logit z of the forecast, or on a margin.

    .. math:: p' = \operatorname{sigmoid}(a z + b), \qquad a > 0

    The slope stays positive, so the ranking is kept: useless scores all map to nearly the base
    rate, and scores that clearly point the wrong way are an error. Labels are shrunk towards the
    base rate by about one case in all, which keeps the fit finite on separable data and the mean
    forecast unbiased.

    Inputs of exactly 0 or 1 have no logit. They are squeezed, in order, with at most 1% of their
    neighbours into one unit of logit beyond the other inputs. No output is 0 or 1.

    Parameters
    ----------
    margins : bool
        Whether `p` holds logits or margins, not probabilities. Like them, a margin must rise with
        the chance of `pos_label`; ``decision_function`` gives that of the last class.
    pos_label : label, optional
        The class that a one-column `p` and the predictions refer to. Two columns are in sorted
        label order, unless they are named after the classes. Not needed for 0/1, ±1 or booleans.
    frequency_weights : bool
        Whether weights count repeated rows. Otherwise only their ratios matter.

    Attributes
    ----------
    slope_, intercept_ : float
        a and b. A slope below 1 means that the forecasts were overconfident.

    Examples
    --------
    >>> p, y = [0.01] * 100 + [0.99] * 100, [0] * 80 + [1] * 20 + [0] * 20 + [1] * 80
    >>> Platt().fit(p, y).predict([0.01, 0.5, 0.99]).round(2)
    array([0.21, 0.5 , 0.79])
    """

    def _fit(
        self, scores: Floats, positive: Bools, weights: Floats | None, unit: float | None
    ) -> None:
        z = self._fit_logits(self._logit(scores), weights)
        slopes, self.intercept_ = logistic(z[None], positive, weights, unit, intercept=True)
        self.slope_ = float(slopes[0])

    def _log_odds(self, z: Floats) -> Floats:
        return self.slope_ * z + self.intercept_


class BetaCalibration(_Smooth):
    r"""Beta calibration: Platt scaling with a slope of its own for each tail.

    .. math:: p' = \operatorname{sigmoid}(a \ln p - b \ln(1-p) + c), \qquad a, b > 0

    The parameters and guarantees are those of `Platt`. A margin z stands for p = sigmoid(z).

    Attributes
    ----------
    a_, b_, intercept_ : float
        a, b and c. The identity is a = b = 1 and c = 0.

    Examples
    --------
    >>> p, y = [0.1, 0.1, 0.5, 0.5, 0.9, 0.9], [0, 1, 0, 1, 0, 1]
    >>> counts = [800, 200, 500, 500, 100, 900]
    >>> beta = BetaCalibration(frequency_weights=True).fit(p, y, sample_weight=counts)
    >>> beta.predict([0.1, 0.5, 0.9]).round(1)
    array([0.2, 0.5, 0.9])
    """

    @staticmethod
    def _features(z: Floats) -> Floats:
        features = np.empty((2, len(z)))
        for rows in blocks(len(z)):
            bend = np.log1p(np.exp(-np.abs(z[rows])))
            features[:, rows] = np.minimum(z[rows], 0) - bend, np.maximum(z[rows], 0) + bend
        return features

    def _fit(
        self, scores: Floats, positive: Bools, weights: Floats | None, unit: float | None
    ) -> None:
        features = self._features(self._fit_logits(self._logit(scores), weights))
        slopes, self.intercept_ = logistic(features, positive, weights, unit, intercept=True)
        self.a_, self.b_ = map(float, slopes)

    def _log_odds(self, z: Floats) -> Floats:
        return np.asarray(np.dot([self.a_, self.b_], self._features(z)) + self.intercept_)


class Temperature(_Smooth):
    r"""Temperature scaling: one divisor for all logits, for two classes or more.

    .. math:: p' = \operatorname{sigmoid}(z / T), \qquad p'_k \propto e^{z_k / T}, \qquad T > 0

    The likeliest class never changes, so a wrong base rate stays wrong. For three or more
    columns, `predict` returns as many, in the order of the classes.
    The other guarantees are those of `Platt`.

    Parameters
    ----------
    labels : array-like, optional
        The class of each of three or more columns. By default, the sorted labels in `y`.
    margins, pos_label, frequency_weights
        As for `Platt`.

    Attributes
    ----------
    temperature_ : float
        T. Above 1, the forecasts were overconfident.

    Examples
    --------
    >>> p = [[0.98, 0.01, 0.01]] * 100
    >>> y = ["cat"] * 60 + ["dog"] * 20 + ["fox"] * 20
    >>> Temperature().fit(p, y).predict(p[:1]).round(2)
    array([[0.6, 0.2, 0.2]])
    """

    def __init__(
        self,
        *,
        labels: ArrayLike | None = None,
        margins: bool = False,
        pos_label: Any = None,
        frequency_weights: bool = False,
    ) -> None:
        super().__init__(margins=margins, pos_label=pos_label, frequency_weights=frequency_weights)
        self.labels = labels

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the temperature to forecasts `p` and labels `y` of rows that the model never saw."""
        shape = np.shape(p)
        two_classes = len(shape) != 2 or shape[1] < 3
        if (self.labels if two_classes else self.pos_label) is not None:
            raise ValueError(
                "pos_label is for two classes and labels is for three or more, but p has shape "
                f"{shape}."
            )
        if two_classes:
            return super().fit(p, y, sample_weight)
        arrays.same_order(p=p, y=y, sample_weight=sample_weight)
        labels = parse(y, self.labels)
        scores = forecasts.per_class(p, labels, margins=self.margins)
        self._learn_columns(p, labels)
        scores, codes, weights, unit = self._weighted_rows(
            scores, labels.codes.astype(np.intp, copy=False), sample_weight
        )
        gaps = self._gaps(scores)
        self.edges_ = _edges(gaps, weights, 1e100 if self.margins else SURE)[0], 0.0
        self.temperature_ = 1 / softmax_slope(_squeeze(gaps, *self.edges_), codes, weights, unit)
        self.n_classes_ = len(gaps)
        return self

    def predict(self, p: ArrayLike) -> Floats:
        """Return the positive class's probability or, for three or more classes, a column each."""
        check_is_fitted(self)
        if self.n_classes_ == 2:
            return super().predict(p)
        scores = self._table(p)
        if scores.shape[1:] != (self.n_classes_,):
            raise ValueError(
                f"p must have {self.n_classes_} columns, as in fit, not shape {scores.shape}."
            )
        if not self.margins:
            arrays.sums_to_one(scores, "p")
        gaps = self._log_odds(_squeeze(self._gaps(scores), *self.edges_))
        return np.asarray(softmax(_squeeze(gaps, -SURE, 0), axis=0).T)

    def _gaps(self, scores: Floats) -> Floats:
        """Return, as (K, n), each class's log-odds against the likeliest in its row."""
        z = np.array(scores.T, order="C")
        if not self.margins:
            with np.errstate(divide="ignore"):
                np.log(z, out=z)
        top = z.max(axis=0)
        if np.isinf(top).any():
            raise ValueError("The largest margin in each row of p must be finite.")
        z -= top
        return z

    def _fit(
        self, scores: Floats, positive: Bools, weights: Floats | None, unit: float | None
    ) -> None:
        z = self._fit_logits(self._logit(scores), weights)
        slopes, _ = logistic(z[None], positive, weights, unit, intercept=False)
        self.temperature_, self.n_classes_ = 1 / float(slopes[0]), 2

    def _log_odds(self, z: Floats) -> Floats:
        return z / self.temperature_
