"""`LinearClassifier`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import lossnotes as ln
from lossnotes import datasets


@pytest.mark.parametrize("C", [0.01, 1, np.inf])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_log_loss_is_logistic_regression(train, C, form):
    weight = np.random.default_rng(0).integers(0, 4, len(train.y))
    ours = ln.LinearClassifier(C=C).fit(form(train.X + 1), train.y, weight)
    theirs = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(
        train.X + 1, train.y, weight
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-5)


@pytest.mark.parametrize(
    "loss",
    [ln.Brier(), ln.Exponential(), ln.Focal(2), ln.Beta(2, 6), ln.Focal(1).weighted(9)],
    ids=repr,
)
def test_a_saturated_model_recovers_each_groups_rate(loss):
    group = np.repeat([0, 1, 2], 100)
    y = np.tile(np.arange(100), 3) < np.array([3, 20, 70])[group]
    model = ln.LinearClassifier(loss, C=np.inf, calibration=None).fit(
        np.eye(3)[group], y
    )  # collinear with the intercept
    assert model.predict_proba(np.eye(3))[:, 1] == pytest.approx([0.03, 0.2, 0.7], abs=1e-5)


def test_units_do_not_matter_without_a_penalty(train):
    wild = np.c_[train.X * 10.0 ** np.arange(-4, 12, 2) + 100, np.full(len(train.y), 0.1)]
    p = [
        ln.LinearClassifier(ln.Focal(2), C=np.inf).fit(X, train.y).predict_proba(X)
        for X in (train.X, wild)
    ]
    np.testing.assert_allclose(*p, atol=1e-6)


def test_reordered_columns(train):
    frame = pd.DataFrame(train.X, columns=list("abcdefgh"))
    model = ln.LinearClassifier().fit(frame, train.y)
    np.testing.assert_allclose(
        model.predict_proba(frame[list("hgfedcba")]), model.predict_proba(frame)
    )


def test_a_loss_without_probabilities_still_classifies():
    data = datasets.simulate_logistic(2000, prevalence=0.5, strength=4)
    model = ln.LinearClassifier(ln.Loss(lambda y, q: abs(y - q)), calibration=None).fit(
        data.X, data.y
    )
    assert (model.predict(data.X) == (data.eta > 0.5)).mean() > 0.95
    with pytest.raises(ValueError, match="no map"):
        model.predict_proba(data.X)


def test_errors(train):
    with pytest.raises(ValueError, match="kink"):
        ln.LinearClassifier(ln.Hinge()).fit(train.X, train.y)
    with pytest.raises(ValueError, match="C must"):
        ln.LinearClassifier(C=0).fit(train.X, train.y)
    with pytest.warns(ConvergenceWarning):
        ln.LinearClassifier(max_iter=1).fit(train.X, train.y)
