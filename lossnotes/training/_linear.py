"""`LinearClassifier`: a penalised linear model under any smooth loss."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import assert_all_finite

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Floats
from lossnotes.losses import LogLoss, Loss
from lossnotes.training._base import LinkedClassifier
from lossnotes.training._held_out import Scorer, cross_fit
from lossnotes.training._linear_fit import Line, fit_linear
from lossnotes.training._rows import Rows
from lossnotes.training._tangent import Tangent, has_complete_link


class LinearClassifier(LinkedClassifier):
    r"""A linear model under any smooth loss. With log-loss, it is logistic regression.

    It minimises

    .. math:: \sum_i w_i\, s\, \ell(y_i, b + x_i^\top \beta) + \frac{\|\beta\|^2}{2C},

    where s is `Objective.scale`, which is 1 for log-loss and makes C mean the same under every
    loss. The search starts from the best constant; under a loss that is not convex, such as
    Brier, it ends at a local minimum. Features need no scaling for the search's sake.

    Parameters
    ----------
    loss : Loss
        Any smooth loss. One that has no map back to probabilities, such as absolute error, is
        trained with s = 1, and needs calibration for `predict_proba`.
    C : float
        The inverse of the penalty's strength, as in scikit-learn; ``np.inf`` for no penalty.
    max_iter : int
        The most iterations of L-BFGS.
    pos_label : optional
        The positive class, as for `LossClassifier`.
    calibration, cv
        As for `LossClassifier`, except that logistic regression is left as it is: under plain
        log-loss, however it is written, there is one fit and no calibration.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, sorted.
    coef_, intercept_ : ndarray of shapes (1, n_features) and (1,)
        β and b, which give the uncorrected logit of `pos_label_`.
    calibration_ : tuple of float, or None
        The slope and intercept that turn that logit into log-odds.

    Examples
    --------
    >>> from lossnotes import Focal
    >>> X, y = np.repeat([[0], [1]], 10, axis=0), [1] + [0] * 9 + [1] * 6 + [0] * 4
    >>> model = LinearClassifier(Focal(gamma=2), C=np.inf, calibration=None).fit(X, y)
    >>> model.predict_proba([[0], [1]])[:, 1].round(4)
    array([0.1, 0.6])
    """

    def __init__(
        self,
        loss: Loss = LogLoss(),
        *,
        C: float = 1.0,
        max_iter: int = 1000,
        pos_label: Any = None,
        calibration: Literal["auto"] | None = "auto",
        cv: Any = None,
    ) -> None:
        self.loss = loss
        self.C = C
        self.max_iter = max_iter
        self.pos_label = pos_label
        self.calibration = calibration
        self.cv = cv

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. `X` must hold numbers only; the rest is as for `LossClassifier.fit`."""
        self.__dict__.pop("coef_", None)  # a fit that fails must not leave half a model
        loss = self._check_settings()
        if not loss.calculus.is_smooth:
            raise ValueError(
                f"{loss!r} has a kink or a jump, so its gradient cannot be followed. "
                "For hinge loss, use scikit-learn's LinearSVC."
            )
        penalty = 0.0 if np.inf == self.C else 1 / arrays.number(self.C, "C", 0)
        max_iter = arrays.count(self.max_iter, "max_iter", 1, 10**6)
        arrays.same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        self._learn_features(X)
        self.categories_ = {}  # so that a column of text is an error, which names it
        matrix = self._features(X, reset=True).astype(np.float64, copy=False)
        positive, weight, prevalence = self._learn_labels(y, sample_weight)
        arrays.same_length(positive, "y", matrix.shape[0])
        rows = Rows(matrix, positive.view(np.int8), weight)
        if has_complete_link(loss):
            tangent = Tangent.at(loss, prevalence)
        else:
            tangent = Tangent(loss, start=0.0, log_odds=0.0, slope=1.0, spread=1.0)
        settings = loss, tangent.start, tangent.scale, penalty, max_iter

        fitted = fit_linear(rows, *settings)
        if self.calibration is not None and not loss.calculus.is_logistic:
            scorer = partial(_scorer, like=_moments(fitted, rows), rows=rows, tangent=tangent)

            def fit_fold(fold: Rows) -> Scorer:
                return scorer(fit_linear(fold, *settings))

            self._calibrate(cross_fit(rows, self.cv, groups, scorer(fitted), fit_fold), tangent)
        self.intercept_, self.n_iter_ = np.array([fitted.intercept]), fitted.iterations
        self.coef_ = fitted.coef[None, :]
        return self

    def _logits(self, X: Any) -> Floats:
        matrix = self._features(X)
        with np.errstate(invalid="ignore"):
            z = np.asarray(matrix @ self.coef_[0] + self.intercept_[0])
        if not np.isfinite(z).all():  # quicker than checking every cell first
            assert_all_finite(matrix, input_name="X", estimator_name="LinearClassifier")
        return z

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")


def _moments(line: Line, rows: Rows) -> tuple[float, float]:
    """Return the mean and the standard deviation of a line's logits."""
    z, weight = rows.X @ line.coef + line.intercept, arrays.rescaled(rows.weight)
    mean = arrays.mean(z, weight)
    return mean, float(np.sqrt(arrays.mean((z - mean) ** 2, weight)))


def _scorer(line: Line, like: tuple[float, float], rows: Rows, tangent: Tangent) -> Scorer:
    """Return a line's raw scores, moved to the mean and the spread of the final fit, `like`.

    Under a loss that is not convex, fits to slightly different rows can differ severalfold in
    scale. A slope that suited the folds would then not suit the final fit. No label is used here.
    """
    (mean, spread), (final_mean, final_spread) = _moments(line, rows), like
    stretch = final_spread / spread if spread else 1.0

    def raw_scores(X: Any) -> Floats:
        z = final_mean + stretch * (X @ line.coef + line.intercept - mean)
        return np.asarray(tangent.slope * (z - tangent.start))

    return raw_scores
