"""What the two estimators share: labels and features in, calibrated probabilities out."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.labels import parse
from lossnotes.losses import Loss, check_loss
from lossnotes.training import _frames
from lossnotes.training._dask import by_partition
from lossnotes.training._folds import check_cv_argument
from lossnotes.training._held_out import HeldOut, fit_line
from lossnotes.training._tangent import Tangent

_one_per_row = by_partition(lambda model: np.empty(0))
_two_per_row = by_partition(lambda model: np.empty((0, 2)))


def _two_columns(log_odds: Floats) -> Floats:
    columns = np.empty((2, len(log_odds)))
    expit(-log_odds, out=columns[0])
    expit(log_odds, out=columns[1])
    return columns.T


class LinkedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier whose logits become probabilities: by a fitted line, or by its link."""

    loss: Loss
    pos_label: Any
    calibration: Literal["auto"] | None
    cv: Any
    calibration_: tuple[float, float] | None
    columns_: list[Any] | None
    categories_: _frames.Levels

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "calibration" not in state:  # format 1, which always used the formula
            state = state | {"calibration": None, "cv": None}
            if "loss_" in state:
                names = state.get("feature_names_in_")
                columns = None if names is None else list(names)
                state = {"calibration_": None, "columns_": columns, "categories_": {}} | state
        super().__setstate__(state)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One such as ``loss__gamma`` replaces the loss, which cannot change."""
        of_loss = [name for name in params if name.startswith("loss__")]
        changes = {name.removeprefix("loss__"): params.pop(name) for name in of_loss}
        super().set_params(**params)
        if changes:
            self.loss = check_loss(self.loss).replace(**changes)
        return self

    def _logits(self, X: Any) -> Floats:
        """Return the model's own output z for the positive class."""
        raise NotImplementedError

    def _check_settings(self) -> Loss:
        """Check the arguments that both estimators have, and return the loss."""
        loss = check_loss(self.loss)
        if self.calibration not in ("auto", None):
            raise ValueError(f"calibration must be 'auto' or None, not {self.calibration!r}.")
        check_cv_argument(self.cv)
        link = loss.calculus.link
        if self.calibration is None and link and not link.fault and not link.is_complete:
            raise ValueError(
                f"The formula of {loss!r} can forecast only from {link.covers[0]:.3g} to "
                f"{link.covers[1]:.3g}. For the full range, use calibration='auto'."
            )
        return loss

    def _learn_labels(
        self, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Bools, Floats | None, float]:
        """Record the classes and the loss. Return the positive rows, weights and positive rate."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        given = np.asarray(y)
        given = given if given.ndim == 1 else column_or_1d(given, warn=True)
        labels = parse(given)
        classes = np.array(labels.classes, given.dtype)
        if len(classes) > 2:
            check_classification_targets(classes[:20])
            raise ValueError(
                f"Only binary classification is supported, but y has {len(classes)} classes. "
                "Use OneVsRestClassifier, or a booster's own multiclass objective."
            )
        if classes.dtype.kind == "f" and np.isinf(classes).any():
            raise ValueError("Input y contains infinity, which is not a label.")
        weight = arrays.weights(sample_weight, len(given))
        totals = np.bincount(labels.codes, arrays.rescaled(weight), minlength=2)
        if not totals.all():
            raise ValueError(
                "y has only one class among the rows with weight. Training needs both."
            )
        labels = labels.with_positive(self.pos_label, symmetric=self.loss.calculus.is_symmetric)
        # Predictions follow the loss that was trained, even if set_params changes `loss` later.
        self.classes_, self.loss_, self.calibration_ = classes, self.loss, None
        self.pos_label_ = labels.classes[labels.positive or 0]
        return labels.is_positive, weight, float(totals[labels.positive] / totals.sum())

    def _learn_features(self, X: Any) -> list[int]:
        """Record the columns and their levels. Return where the unordered categories are."""
        frame = _frames.as_frame(X)
        if frame is None:
            self.columns_, self.categories_ = None, {}
            return []
        validate_data(self, X, skip_check_array=True)
        self.columns_, self.categories_ = frame.columns, _frames.learn_levels(frame)
        return [
            place
            for place, name in enumerate(frame.columns)
            if self.categories_.get(name) and not _frames.is_ordered(frame.get_column(name))
        ]

    def _features(self, X: Any, reset: bool = False) -> Any:
        """Return `X` as a numeric array or a CSR matrix, which may hold NaN."""
        if not reset and self.columns_ is None and _is_clean(X, self.n_features_in_):
            return X  # on a small batch, scikit-learn's checks cost a fifth of the prediction
        frame = _frames.as_frame(X)
        if frame is not None:
            if self.columns_ is None:
                validate_data(self, X, reset=False, skip_check_array=True)
            return _frames.to_matrix(frame, self.columns_, self.categories_)
        if self.categories_:
            raise ValueError(
                "The model was trained with categorical columns, so X must be a data frame."
            )
        X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        return sparse.csr_matrix(X) if sparse.issparse(X) else X  # LightGBM warns of sparse arrays

    def _calibrate(self, held_out: HeldOut | None, tangent: Tangent, trust: float = 1.0) -> None:
        """Fit the line from the logit z to the log-odds, given raw scores of held-out rows.

        It lies a share `trust` of the way from the formula's own tangent to their best line.
        """
        line = np.array([1.0, tangent.log_odds])
        if held_out is not None and held_out.events >= 2:
            line += trust * (fit_line(held_out) - line)
        slope = float(line[0] * tangent.slope)
        self.calibration_ = slope, float(line[1] - slope * tangent.start)

    def _for_second_class(self, log_odds: Floats) -> Floats:
        return log_odds if self.pos_label_ == self.classes_[1] else -log_odds

    def _line(self) -> tuple[float, float] | None:
        """Return the slope and intercept of the log-odds against z, if that is a straight line."""
        if self.calibration_ is not None:
            return self.calibration_
        link = self.loss_.calculus.link
        return None if link is None else link.line

    @_one_per_row
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of ``classes_[1]``.

        With no calibration, a loss that has no map back to probabilities leaves its own logit.
        """
        check_is_fitted(self)
        z = self._logits(X)
        if (line := self._line()) is not None:
            return self._for_second_class(line[0] * z + line[1])
        return self._for_second_class(z if self.loss_.calculus.fault else self.loss_.log_odds(z))

    @_two_per_row
    def predict_proba(self, X: Any) -> Floats:
        """Return a probability for each of `classes_`."""
        log_odds = self.decision_function(X)
        if self.calibration_ is None and (fault := self.loss_.calculus.fault):
            raise ValueError(
                f"{self.loss_!r} has no map between logits and probabilities: {fault}. "
                "Fit with calibration='auto'."
            )
        return _two_columns(log_odds)

    @_two_per_row
    def predict_uncorrected(self, X: Any) -> Floats:
        """Return what the model itself reports, q = sigmoid(z), for each of `classes_`.

        Under an improper or class-weighted loss these numbers are not probabilities.
        """
        check_is_fitted(self)
        return _two_columns(self._for_second_class(self._logits(X)))

    @by_partition(lambda model: model.classes_[:0])
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the more probable class. For unequal costs, threshold `predict_proba`."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(np.intp)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


def _is_clean(X: Any, width: int) -> bool:
    return type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (width,) and len(X) > 0
