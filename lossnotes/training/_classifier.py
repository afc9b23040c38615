"""`LossClassifier`: a LightGBM or XGBoost classifier under any smooth loss."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Floats
from lossnotes._utils.labels import parse
from lossnotes.losses import LogLoss, Loss
from lossnotes.training import _dask
from lossnotes.training._base import LinkedClassifier
from lossnotes.training._boosters import Training, adapter_for, check_estimator
from lossnotes.training._held_out import HeldOut, Scorer, cross_fit
from lossnotes.training._rows import Rows, storable, validation_sets
from lossnotes.training._tangent import Tangent, has_complete_link


class LossClassifier(LinkedClassifier):
    r"""Train LightGBM or XGBoost with any smooth loss, and get calibrated probabilities.

    The booster starts from the loss's best constant and follows its gradient and expected
    Hessian, in units that make every setting mean what it does under log-loss. Its logit z
    becomes the probability

    .. math:: p = \operatorname{sigmoid}(a z + b),

    where a and b are fitted to rows that the booster did not train on. That undoes focal loss's
    distortion, any class weights in the loss, and the overconfidence of an overfitted booster.

    Parameters
    ----------
    estimator : LGBMClassifier or XGBClassifier
        Your booster, with its settings. It is cloned. A setting that cannot be honoured, such as
        ``scale_pos_weight``, is an error. With ``DaskLGBMClassifier`` or ``DaskXGBClassifier``,
        `fit` takes Dask collections.
    loss : Loss
        A smooth loss whose best logit rises with the probability, so not hinge or cost-weighted.
    pos_label : optional
        The positive class. Needed when the labels are not 0/1, booleans or ±1 and the loss
        treats the classes differently.
    calibration : {"auto", None}
        With "auto", the held-out rows are the validation set that early stopping followed, and
        there is one fit. If there is no such set, or it holds training rows, or it lacks the
        weights that those have, they come from `cv`; the final trees still see every row. With
        few events, the line leans on what the loss's formula implies.

        With None there is one fit, and p is ``loss.probability(z)``. That is exact at the
        population optimum, but an overfitted booster is far from there.
    cv : int, splitter or iterable of (train, test) indices, optional
        By default, seeded folds, shuffled and stratified: five, or three from 100,000 rows. Only
        as many are fitted as hold 10,000 rows and 500 of each class. A number is that many folds,
        all fitted. Copies of a row stay in one fold, and a table of counts is split case by case.
        To calibrate on rows that come after the training rows, pass ``TimeSeriesSplit``.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, sorted.
    pos_label_ : label
        The class that z, `calibration_` and `to_booster` refer to: `pos_label`, or else the last.
    calibration_ : tuple of float, or None
        a and b.
    columns_ : list or None
        The training frame's column names, in the order in which `encode` puts them.
    categories_ : dict
        The levels of each categorical column, in the order of their codes.
    estimator_ : LGBMClassifier or XGBClassifier
        The fitted booster, for its trees and evaluation history. It takes ``encode(X)`` and gives
        only raw scores, which plus `offset_` are z. For probabilities, use `to_booster`.
    offset_ : float
        Zero, except in some models that were saved by release 0.1.

    Examples
    --------
    >>> from lightgbm import LGBMClassifier
    >>> from lossnotes import Focal
    >>> X, y = np.zeros((100, 1)), np.arange(100) < 10  # no signal, 10% positives
    >>> model = LossClassifier(LGBMClassifier(verbose=-1), loss=Focal(gamma=2)).fit(X, y)
    >>> model.predict_proba(X[:1]).round(4)
    array([[0.9, 0.1]])
    >>> model.predict_uncorrected(X[:1]).round(4)
    array([[0.6942, 0.3058]])
    """

    # The boosters' own arguments of `fit`, so that scikit-learn can route them through a pipeline.
    __metadata_request__fit: ClassVar[dict[str, None]] = dict.fromkeys(
        [
            "callbacks",
            "categorical_feature",
            "eval_metric",
            "eval_names",
            "feature_name",
            "feature_weights",
            "sample_weight_eval_set",
            "verbose",
        ]
    )
    _as_sparse: bool | None = None  # the one form of matrix that the booster may see, if any

    def __init__(
        self,
        estimator: Any,
        loss: Loss = LogLoss(),
        pos_label: Any = None,
        *,
        calibration: Literal["auto"] | None = "auto",
        cv: Any = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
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
        eval_set: Sequence[tuple[Any, ArrayLike]] | None = None,
        eval_sample_weight: Sequence[ArrayLike | None] | None = None,
        eval_X: Any = None,
        eval_y: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the booster on all of `X`, and calibrate it.

        Parameters
        ----------
        X : array, sparse matrix, or data frame of pandas, Polars or PyArrow
            Missing values are allowed. Text and categorical columns are treated as categories,
            and a rare level first seen after training counts as missing. Numbers that were read
            as text are an error.
        y : array-like
            Two classes.
        sample_weight : array-like, optional
            How many cases each row stands for. Unlike class weights, these are never undone.
            They equal copies in the objective, but LightGBM's bins and leaves count rows. A table
            of each class's fractional share in each cell has no cases to hold out, and needs
            `groups` to be calibrated.
        groups : array-like, optional
            Each row's patient, day or other cluster. The default folds keep a group together, and
            a splitter in `cv` is given them.
        eval_set : list of (X, y), optional
            Validation sets, for the booster's early stopping. The metric is the weighted mean of
            the loss, unless the booster names its own: log-loss, or a function of your own, then
            sees the formula's probabilities, and AUC and average precision work as usual.
        eval_sample_weight : list of array-like, optional
            The weights of each validation set. ``sample_weight_eval_set`` is another name for it.
        eval_X, eval_y : optional
            LightGBM's way to give `eval_set`: one validation set, or a tuple of each.
        **fit_params
            Passed to the booster's ``fit``, such as LightGBM's ``callbacks``. The folds keep a
            schedule of learning rates, but run no callback that logs, saves or stops.
        """
        self.__dict__.pop("estimator_", None)  # a fit that fails must not leave half a model
        adapter, loss = check_estimator(self.estimator), self._check_settings()
        adapter.refuse_conflicts(self.estimator.get_params() | fit_params)
        if self.calibration is None and loss.calculus.fault:
            raise ValueError(
                f"With calibration=None, {loss!r} has no map between logits and probabilities: "
                f"{loss.calculus.fault}."
            )
        theirs = fit_params.pop("sample_weight_eval_set", None)
        validation = validation_sets(eval_set, eval_X, eval_y, eval_sample_weight, theirs)
        if adapter.is_distributed(self.estimator):
            data, prevalence = self._lazy_training(X, y, sample_weight, validation)
        else:
            arrays.same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
            data, prevalence = self._training(X, y, sample_weight, validation)
            arrays.group_numbers(groups, len(data.rows.y))  # a fault should not wait for the fit
        tangent = Tangent.at(loss, prevalence)
        fitted = adapter.fit(self.estimator, tangent, data, fit_params)
        if self.calibration is not None:
            self._calibrate_trees(fitted, tangent, data, groups, fit_params)
        adapter.make_whole(fitted, tangent, data)
        self.estimator_, self.offset_ = fitted, 0.0
        return self

    def to_booster(self) -> Any:
        """Return a plain ``lightgbm.Booster`` or ``xgboost.Booster`` that needs no lossnotes.

        The calibration is folded into its leaves. Given ``encode(X)``, its own ``predict``
        returns the probability of `pos_label_`, and its SHAP values add up to the log-odds.

        Examples
        --------
        >>> from lightgbm import LGBMClassifier
        >>> from lossnotes import Focal
        >>> X, y = np.zeros((100, 1)), np.arange(100) < 10
        >>> model = LossClassifier(LGBMClassifier(verbose=-1), loss=Focal(gamma=2)).fit(X, y)
        >>> model.to_booster().predict(model.encode(X[:1])).round(4)
        array([0.1])
        """
        check_is_fitted(self)
        if (line := self._line()) is None:
            raise ValueError(
                f"The map from the logits of {self.loss_!r} to log-odds is not a straight line, so "
                "no change to the leaves can give it. Fit with calibration='auto'."
            )
        slope, intercept = line
        exporter = adapter_for(self.estimator_)
        return exporter.export(self.estimator_, slope, slope * self.offset_ + intercept)

    @_dask.by_partition(lambda model: np.empty((0, model.n_features_in_)))
    def encode(self, X: Any) -> Any:
        """Return the numeric matrix that the booster sees.

        Columns are in the training order, a level is its place in `categories_`, and what is
        missing is NaN. The matrix is sparse if the booster must see it so, or may and `X` is.
        """
        check_is_fitted(self)
        return self._matrix(self.estimator_, X)

    @property
    def feature_importances_(self) -> NDArray[Any]:
        """The fitted booster's importances, in the order of the training columns."""
        return np.asarray(self.estimator_.feature_importances_)

    def _matrix(self, estimator: Any, X: Any) -> Any:
        return adapter_for(estimator).matrix(estimator, self._features(X), self._as_sparse)

    def _learn_matrix(self, X: Any) -> tuple[Any, list[int]]:
        """Record the form of `X`. Return its matrix, and where the unordered categories are."""
        adapter, categorical = adapter_for(self.estimator), self._learn_features(X)
        numbers = self._features(X, reset=True)
        self._as_sparse = adapter.wants_sparse(self.estimator, numbers)
        return adapter.matrix(self.estimator, numbers, self._as_sparse), categorical

    def _training(
        self, X: Any, y: Any, sample_weight: Any, validation: list[Rows]
    ) -> tuple[Training, float]:
        """Check the data, and return it with its positive rate."""
        if _dask.is_lazy(X):
            raise TypeError("For Dask collections, use DaskLGBMClassifier or DaskXGBClassifier.")
        matrix, categorical = self._learn_matrix(X)
        positive, weight, prevalence = self._learn_labels(y, sample_weight)
        arrays.same_length(positive, "y", matrix.shape[0])
        rows = Rows(matrix, positive.view(np.int8), storable(weight))
        checked = [self._validation_rows(each) for each in validation]
        # An adapter knows the training rows among the validation sets by their being `rows` itself.
        checked = [rows if each.weight is None and rows.equals(each) else each for each in checked]
        return Training(rows, checked, self.columns_, categorical), prevalence

    def _validation_rows(self, given: Rows) -> Rows:
        arrays.same_order(eval_X=given.X, eval_y=given.y, eval_sample_weight=given.weight)
        X, labels = self._matrix(self.estimator, given.X), parse(given.y)
        classes = self.classes_.tolist()
        if strangers := [label for label in labels.classes if label not in classes]:
            raise ValueError(f"eval_set has labels that y does not: {strangers[:5]}.")
        positive = labels.among(classes).with_positive(self.pos_label_).is_positive
        arrays.same_length(positive, "The y of eval_set", X.shape[0])
        return Rows(
            X, positive.view(np.int8), storable(arrays.weights(given.weight, len(positive)))
        )

    def _lazy_training(
        self, X: Any, y: Any, sample_weight: Any, validation: list[Rows]
    ) -> tuple[Training, float]:
        """Do the same for Dask collections, which stay on the workers."""
        if validation:
            raise ValueError(
                "eval_set cannot be honoured on Dask: neither booster weighs a custom metric "
                "across its workers. Score the validation set after the fit."
            )
        lengths, examples, totals = _dask.class_totals(X, y, sample_weight)
        *_, prevalence = self._learn_labels(examples, totals)
        _, categorical = self._learn_matrix(_dask.sample(X))
        # The workers get a copy of what has been learnt so far, without the cluster's client.
        encoder = copy.copy(self)
        encoder.estimator = local = adapter_for(self.estimator).local(self.estimator)
        encoder.cv = None
        lazily = partial(_dask.map_rows, lengths=lengths)
        rows = Rows(
            lazily(partial(encoder._matrix, local), X, np.empty((0, self.n_features_in_))),
            lazily(partial(_as_vector, dtype=np.int8), y == self.pos_label_, np.empty(0, np.int8)),
            None if sample_weight is None else lazily(_as_vector, sample_weight, np.empty(0)),
        )
        return Training(rows, [], self.columns_, categorical), prevalence

    def _calibrate_trees(
        self,
        fitted: Any,
        tangent: Tangent,
        data: Training,
        groups: ArrayLike | None,
        options: dict[str, Any],
    ) -> None:
        """Calibrate on the rows that early stopping spent if they will serve, or else on folds."""
        adapter = adapter_for(fitted)
        final = partial(adapter.scores, fitted)
        spent = filter(data.rows.can_be_judged_by, adapter.stopped_on(fitted, data, options))
        held_out = HeldOut.pooled([HeldOut.scored(rows, final) for rows in spent])
        if held_out is not None:
            # Early stopping leaves a model nearly calibrated, so a few events would do more harm
            # than good. At 30 of them, the fitted line and the formula count equally.
            trust = 1 / (1 + (30 / max(held_out.events, 1)) ** 2)
            self._calibrate(held_out, tangent, trust if has_complete_link(self.loss_) else 1.0)
            return
        twin, options = adapter.for_folds(self.estimator, fitted, options)

        def fit_fold(rows: Rows) -> Scorer:
            fold = adapter.fit(twin, tangent, replace(data, rows=rows, validation=[]), options)
            return partial(adapter.scores, fold)

        self._calibrate(cross_fit(data.rows, self.cv, groups, final, fit_fold), tangent)

    def _logits(self, X: Any) -> Floats:
        scores = adapter_for(self.estimator_).scores(
            self.estimator_, self._matrix(self.estimator_, X)
        )
        return np.asarray(np.add(scores, self.offset_, dtype=np.float64))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_vector(values: Any, dtype: type = np.float64) -> NDArray[Any]:
    return np.ravel(np.asarray(values, dtype))
