"""What the calibrators share: their input, and how far to distrust a finite sample."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import blocks
from lossnotes._utils.labels import Labels, parse


class Calibrator(BaseEstimator):  # type: ignore[misc]
    """A rising map from one score per row to the probability of the positive class."""

    # What tells the columns of `p` apart. Format 1 pickles hold neither, and read by position.
    _classes: list[Any] | None = None
    _column_names: list[Any] | None = None

    def __init__(
        self, *, margins: bool = False, pos_label: Any = None, frequency_weights: bool = False
    ) -> None:
        self.margins = margins
        self.pos_label = pos_label
        self.frequency_weights = frequency_weights

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the map to forecasts `p` and labels `y` of rows that the model never saw."""
        arrays.same_order(p=p, y=y, sample_weight=sample_weight)
        labels = parse(y).with_positive(self.pos_label)
        self._learn_columns(p, labels)
        scores = self._scores(p, labels.positive)
        arrays.same_length(scores, "p", len(labels.codes))
        scores, positive, weights, unit = self._weighted_rows(
            scores, labels.is_positive, sample_weight
        )
        if forecasts.points_the_wrong_way(scores, positive, weights):
            raise ValueError(self._wrong_way(labels))
        self._fit(scores, positive, weights, unit)
        self.column_ = labels.positive
        return self

    def predict(self, p: ArrayLike) -> Floats:
        """Return the calibrated probability of the positive class, one value per row."""
        check_is_fitted(self)
        scores = self._scores(p, self.column_)
        return np.concatenate([self._predict(scores[rows]) for rows in blocks(len(scores))])

    def _learn_columns(self, p: ArrayLike, labels: Labels) -> None:
        """Record the classes, and the name of each one's column."""
        names = forecasts.column_names(p)
        places = forecasts.places_by_name(names, labels.classes)
        self._classes = labels.classes
        self._column_names = [names[place] for place in places] if names and places else names

    def _table(self, p: ArrayLike) -> Floats:
        """Check `p`, and put its columns in the order of the classes."""
        table = arrays.reals(p, "p") if self.margins else arrays.probabilities(p, "p")
        names, fitted = forecasts.column_names(p), self._column_names
        if names and fitted and set(names) == set(fitted):
            return table[:, [names.index(name) for name in fitted]]
        places = forecasts.places_by_name(names, self._classes or [])
        return table if places is None else table[:, places]

    def _scores(self, p: ArrayLike, column: int | None) -> Floats:
        table = self._table(p)
        if self.margins and table.shape[1:] == (2,):
            return table[:, 1] - table[:, 0] if column else table[:, 0] - table[:, 1]
        return forecasts.positive_column(table, "p", column)

    def _wrong_way(self, labels: Labels) -> str:
        last, positive = labels.classes[-1], labels.classes[labels.positive or 0]
        cause = (
            f"One column must belong to {positive!r}; two are read in the order {labels.classes}."
        )
        if self.margins and positive != last:
            cause = f"decision_function gives the margin of {last!r}: pass its negative."
        return f"p points the wrong way: the rows of {positive!r} have the lower values. {cause}"

    def _weighted_rows(
        self, scores: Floats, y: NDArray[Any], sample_weight: ArrayLike | None
    ) -> tuple[Floats, NDArray[Any], Floats | None, float | None]:
        """Drop weightless rows and scale the weights to at most 1.

        The last result is the number of cases in a weight of 1, if the weights are counts.
        """
        weights, unit = arrays.weights(sample_weight, len(y)), 1.0
        if weights is not None:
            unit = float(weights.max())
            weights = weights / unit
            if weights.min() == 0:
                scores, y, weights = scores[weights > 0], y[weights > 0], weights[weights > 0]
        if y.min() == y.max():
            raise ValueError(
                "y holds one class only among the rows of positive weight, so there is nothing "
                "to calibrate against. Use more rows, or a stratified split."
            )
        return scores, y, weights, unit if self.frequency_weights else None

    def _fit(
        self, scores: Floats, positive: Bools, weights: Floats | None, unit: float | None
    ) -> None:
        raise NotImplementedError

    def _predict(self, scores: Floats) -> Floats:
        raise NotImplementedError


def smoothing(
    y: NDArray[Any], weights: Floats | None, unit: float | None, classes: int = 2
) -> tuple[Floats, float]:
    """Return the classes' shares, and the fraction by which labels shrink towards them.

    Platt lets a class of k cases give up 1 / (k + 2) of each label. The fraction is the largest
    that takes no more from any class, and unlike Platt's rule it leaves the shares as they are.
    Under sampling weights, k is the class's effective size, (Σw)² / Σw².
    """
    if weights is None:
        mass = cases = np.array([np.count_nonzero(y == y.dtype.type(k)) for k in range(classes)])
    else:
        mass = np.bincount(y, weights, classes)
        if unit is None:
            squares = np.bincount(y, (weights / mass.take(y)) ** 2, classes)
            cases = (mass > 0) / np.where(mass > 0, squares, 1)
        else:
            cases = mass * min(unit, 1e200)
    shares = mass / mass.sum()
    return shares, max(1 / float(((cases + 2) * (1 - shares)).max()), 1e-12)
