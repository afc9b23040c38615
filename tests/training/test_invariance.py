"""Laws: names, orders and units that carry no information change no forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy.special import expit
from xgboost import XGBClassifier

import lossnotes as ln

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=6)
RNG = np.random.default_rng(0)
LEVEL, A, B = RNG.integers(4, size=600), *RNG.normal(size=(2, 600)).round(1)
Y = RNG.random(600) < expit(A - B + np.array([-2, 1, -1, 0])[LEVEL])
WEIGHT = RNG.uniform(0.5, 2, 600)  # so that no two splits tie, which a booster settles by position
SMALL = {"n_estimators": 8, "max_depth": 3, "learning_rate": 0.3, "n_jobs": 1}
MODELS = {
    "lightgbm": lambda *a, **k: ln.LossClassifier(
        LGBMClassifier(verbose=-1, **SMALL), *a, cv=2, **k
    ),
    "xgboost": lambda *a, **k: ln.LossClassifier(XGBClassifier(**SMALL), *a, cv=2, **k),
    "linear": lambda *a, **k: ln.LinearClassifier(*a, cv=2, **k),
}
every_model = pytest.mark.parametrize("kind", MODELS)
names = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Nd"]), min_size=1, max_size=5
)


def distinct(values, size):
    return st.lists(values, min_size=size, max_size=size, unique=True)


def features(kind, levels=tuple("abcd"), declared=None):
    X = pd.DataFrame({"a": A, "b": B, "level": LEVEL})
    if kind != "linear":
        X["level"] = pd.Categorical(np.array(levels, object)[LEVEL], declared)
    return X


def forecast(model, X, y=Y, label=True, X_new=None):
    p = model.fit(X, y, WEIGHT).predict_proba(X if X_new is None else X_new)
    return p[:, model.classes_.tolist().index(label)]


@every_model
@seeded
@given(distinct(names, 2) | distinct(st.integers(-5, 5), 2))
def test_renaming_the_classes(kind, classes):
    X, make = features(kind), MODELS[kind]
    for (negative, positive), loss in (
        (classes, ln.Brier().weighted(5)),
        (classes[::-1], ln.Focal()),
    ):
        y = np.array([negative, positive], object if isinstance(negative, str) else int)[Y * 1]
        pos_label = None if loss == ln.Focal() else positive  # a symmetric loss needs none
        found = forecast(make(loss, pos_label=pos_label), X, y, positive)
        assert_allclose(found, forecast(make(loss), X), atol=1e-5)


@every_model
@seeded
@given(distinct(names, 3), st.permutations(range(3)), st.permutations(range(3)))
def test_renaming_and_reordering_the_columns(kind, columns, in_training, in_prediction):
    X, model = features(kind), MODELS[kind](ln.Focal())
    renamed = X.set_axis(columns, axis=1)
    found = forecast(model, renamed.iloc[:, in_training], X_new=renamed.iloc[:, in_prediction])
    assert_allclose(found, forecast(model, X), atol=1e-5)


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost"])
@seeded
@given(distinct(names, 5), st.permutations(range(5)), st.permutations(range(5)))
def test_renaming_and_reordering_the_levels(kind, levels, in_training, in_prediction):
    model = MODELS[kind](ln.Focal())
    X, X_new = (
        features(kind, levels, [levels[k] for k in order]) for order in (in_training, in_prediction)
    )
    assert_allclose(forecast(model, X, X_new=X_new), forecast(model, features(kind)), atol=1e-5)


def log_loss_on(factor, times=1.0):
    return ln.Loss(lambda y, z: times * np.logaddexp(0, (1 - 2 * y) * factor * z), on="logit")


def focal_on(factor):
    def formula(y, z):
        wrong = (1 - 2 * y) * factor * z
        return expit(wrong) ** 2 * np.logaddexp(0, wrong)

    return ln.Loss(formula, on="logit")


@every_model
@pytest.mark.parametrize("calibration", ["auto", None])
@seeded
@given(st.floats(-4, 4).map(np.exp), st.floats(-9, 9).map(np.exp))
def test_rescaling_a_loss_or_its_logit(kind, calibration, factor, times):
    X = features(kind)
    for rescaled, loss in (
        (log_loss_on(factor, times), ln.LogLoss()),
        (focal_on(factor), ln.Focal()),
    ):
        found, expected = (MODELS[kind](each, calibration=calibration) for each in (rescaled, loss))
        assert_allclose(forecast(found, X), forecast(expected, X), atol=1e-5)


@pytest.mark.parametrize("factor", [3, 1 / 20])
@pytest.mark.parametrize(
    "plain",
    [
        LGBMClassifier(verbose=-1, min_split_gain=5),
        LGBMClassifier(verbose=-1, reg_alpha=3, reg_lambda=20, min_child_weight=5),
        LGBMClassifier(verbose=-1, max_delta_step=0.3),
        LGBMClassifier(verbose=-1, cegb_penalty_split=0.002),
        XGBClassifier(gamma=5),
        XGBClassifier(reg_alpha=3, reg_lambda=20, min_child_weight=5),
        XGBClassifier(max_delta_step=0.3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_log_loss_on_any_scale_is_the_built_in_under_every_setting(plain, factor, train):
    plain.set_params(**SMALL)
    rescaled, usual = (
        ln.LossClassifier(plain, loss, calibration=None)
        .fit(train.X, train.y)
        .predict_proba(train.X)
        for loss in (log_loss_on(factor), ln.LogLoss())
    )
    assert_allclose(rescaled, usual, atol=1e-5)
    # Splits whose two sides are both capped gain exactly 0, and LightGBM picks one by rounding.
    if not (isinstance(plain, LGBMClassifier) and "max_delta_step" in plain.get_params()):
        assert_allclose(usual, plain.fit(train.X, train.y).predict_proba(train.X), atol=1e-4)


def test_a_least_gain_prunes_every_loss_alike(train):
    def splits(loss, rounds):
        booster = LGBMClassifier(verbose=-1, min_split_gain=5, n_jobs=1, n_estimators=rounds)
        model = ln.LossClassifier(booster, loss, calibration=None).fit(train.X, train.y)
        return model.feature_importances_

    for loss in (ln.Focal(2), ln.Focal(5), ln.Brier().weighted(9), ln.Exponential()):
        assert_allclose(splits(loss, 1), splits(ln.LogLoss(), 1))
    for loss in (ln.Focal(2), ln.Focal(5)):  # later trees differ, as far as the losses do
        assert splits(loss, 100).sum() == pytest.approx(splits(ln.LogLoss(), 100).sum(), rel=0.2)
