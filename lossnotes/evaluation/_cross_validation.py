"""Decide whether one way of fitting beats another, across cross-validation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.labels import parse
from lossnotes._utils.progress import track
from lossnotes.evaluation._compare import Comparison, conclude, counted_losses
from lossnotes.losses import LogLoss, Loss, check_loss

ALL_ROWS = "the draw of the whole data set, training included"


def _weight_keyword(estimator: Any) -> str:
    """Name the argument of `fit` that carries weights to the classifier."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


def compare_estimators(
    a: Any,
    b: Any,
    X: Any,
    y: ArrayLike,
    loss: Loss = LogLoss(),
    *,
    cv: Any = 5,
    repeats: int = 5,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    seed: int = 0,
    progress: bool = True,
) -> Comparison:
    r"""Compare two ways of fitting a classifier, on the same cross-validation splits.

    The interval covers the draw of the whole data set, training included. The J splits share
    rows, so the variance :math:`s^2` of their differences is not divided by J but corrected, as
    Nadeau and Bengio (2003) propose. The correction is an approximation, and cautious for
    models that change little with their training rows.

    .. math:: \bar d \pm t_{J-1}\, s \sqrt{1/J + n_\text{test} / n_\text{train}}

    Parameters
    ----------
    a, b : estimator
        Classifiers or pipelines with ``predict_proba``. Clones of them are fitted.
    X, y : array-like
        Features, in any form that the estimators take, and labels of two classes.
    loss, level, pos_label
        As in `compare`.
    cv : int, splitter or iterable of (train, test) indices
        A number of shuffled stratified folds (at most 1,000), or the splits to use as they are.
    repeats, seed : int
        When `cv` is a number: how often the rows are shuffled (at most 1,000), and from what seed.
    groups : array-like, optional
        For a splitter such as ``GroupKFold``.
    sample_weight : array-like, optional
        Sampling weights, for the scores and for ``fit`` (in a pipeline, that of the last step).
    progress : bool
        Whether to count the splits on stderr once they have taken several seconds.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(300, random_state=0)
    >>> compare_estimators(LogisticRegression(), DummyClassifier(), X, y).verdict
    'a is better'
    """
    level = arrays.number(level, "level", 0, 1)
    arrays.same_order(X=X, y=y, groups=groups, sample_weight=sample_weight)
    labels = parse(y).with_positive(pos_label, symmetric=check_loss(loss).calculus.is_symmetric)
    target, positive = np.ravel(np.asarray(y)), labels.is_positive
    weights = arrays.weights(sample_weight, len(target))
    for name, estimator in (("a", a), ("b", b)):
        if not hasattr(estimator, "predict_proba"):
            raise TypeError(f"{name} must have predict_proba. For ready forecasts, use compare.")
    X = indexable(X, target)[0]
    splits = _splits(X, positive, weights, cv, repeats, groups, seed)
    scores, infinite = np.empty((2, len(splits))), np.zeros((2, len(target)), dtype=bool)
    for split, (train, test) in enumerate(track(splits, "Cross-validation", progress)):
        held_out = None if weights is None else weights[test]
        for side, estimator in enumerate((a, b)):
            keywords = {} if weights is None else {_weight_keyword(estimator): weights[train]}
            model = clone(estimator).fit(_safe_indexing(X, train), target[train], **keywords)
            given = model.predict_proba(_safe_indexing(X, test))
            table = arrays.probabilities(given, "predict_proba")
            p = forecasts.positive_column(table, "predict_proba", labels.positive)
            losses = counted_losses(loss, positive[test], p, given, held_out)
            scores[side, split] = arrays.mean(losses, held_out)
            infinite[side, test] |= np.isinf(losses)
    means, ends = scores.mean(axis=1).tolist(), None
    if not infinite.any():
        overlap = sum(len(test) for _, test in splits) / sum(len(train) for train, _ in splits)
        error = np.std(scores[0] - scores[1], ddof=1) * np.sqrt(1 / len(splits) + overlap)
        half = float(stdtrit(len(splits) - 1, (1 + level) / 2) * error)
        ends = means[0] - means[1] - half, means[0] - means[1] + half
    return conclude(means, infinite.sum(axis=1).tolist(), ends, level, ALL_ROWS)


def _splits(
    X: Any, positive: Bools, weights: Floats | None, cv: Any, repeats: int, groups: Any, seed: int
) -> list[tuple[Any, Any]]:
    """Return the (train, test) rows, less those of zero weight."""
    kept = np.ones(len(positive), dtype=bool) if weights is None else weights > 0
    if np.isscalar(cv):
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        folds, repeats = (
            arrays.count(cv, "cv", 2, 1000),
            arrays.count(repeats, "repeats", 1, 1000),
        )
        rows = np.flatnonzero(kept)
        if (rarer := np.bincount(positive[rows], minlength=2).min()) < folds:
            raise ValueError(f"The rarer class in y has {rarer} row(s), too few for {folds} folds.")
        splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        return [(rows[train], rows[test]) for train, test in splitter.split(rows, positive[rows])]
    rows = np.arange(len(positive))
    splits = [
        (rows[train][kept[train]], rows[test][kept[test]])
        for train, test in check_cv(cv).split(X, positive, groups)
    ]
    if len(splits) < 2:
        raise ValueError("cv must give at least two splits. For one test set, use compare.")
    if any(len(test) == 0 or np.unique(positive[train]).size < 2 for train, test in splits):
        raise ValueError("Each split in cv needs both classes to train on, and rows to test on.")
    return splits
