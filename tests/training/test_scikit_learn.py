"""Both estimators inside scikit-learn's checks and tools."""

from functools import partial

import lightgbm
import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

import lossnotes as ln

SMALL = {"n_estimators": 10, "n_jobs": 1, "learning_rate": 0.3}
ESTIMATORS = [
    ln.LinearClassifier(),
    ln.LinearClassifier(ln.Focal(2)),
    ln.LossClassifier(LGBMClassifier(verbose=-1, **SMALL), ln.Focal(2)),
    ln.LossClassifier(XGBClassifier(**SMALL), ln.Focal(2)),
]


def expected_failures(estimator):
    if not isinstance(getattr(estimator, "estimator", None), LGBMClassifier):
        return {}
    check = "check_sample_weight_equivalence_on_{}_data"
    reason = "LightGBM's bins and leaf sizes count rows, not weights, under any objective"
    return {check.format(form): reason for form in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.slow
def test_meta_estimators(booster, linear, train, test):
    model = (
        ln.LinearClassifier(ln.Focal(2)) if linear else ln.LossClassifier(booster(), ln.Focal(2))
    )
    y, y_test = (np.where(data.y, "bad", "good") for data in (train, test))
    baseline = ln.LogLoss().entropy(test.y.mean())
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__loss": [ln.LogLoss(), ln.Focal(2), ln.Brier()]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3, error_score="raise").fit(
        train.X, y
    )
    assert len(set(search.cv_results_["mean_test_score"])) == 3
    for fitted in (search, CalibratedClassifierCV(model, cv=3).fit(train.X, y)):
        assert ln.score(y_test, fitted.predict_proba(test.X)) < baseline
    tuned = TunedThresholdClassifierCV(model, cv=3).fit(train.X, y)
    assert 0.75 < tuned.best_threshold_ < 0.97  # on "good", whose rate is 0.9


@pytest.mark.parametrize("loss", [ln.Focal(2), ln.Focal(2).weighted(3)], ids=repr)
def test_a_grid_can_tune_the_loss(loss, train):
    model = ln.LinearClassifier(loss, calibration=None)
    grid = {"linearclassifier__loss__gamma": [0.5, 5]}
    search = GridSearchCV(make_pipeline(model), grid, scoring="neg_log_loss", cv=2)
    search.fit(train.X, train.y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    (gamma,) = search.best_params_.values()
    assert search.best_estimator_[-1].loss_ == loss.replace(gamma=gamma) != loss == model.loss
    with pytest.raises(ValueError, match="no parameter 'gama'"):
        model.set_params(loss__gama=1)


@pytest.mark.parametrize(
    "fit",
    [
        partial(cross_val_predict, method="predict_proba"),
        lambda model, X, y: StackingClassifier([("ours", model)]).fit(X, y),
        lambda model, X, y: VotingClassifier([("ours", model)]).fit(X, y),
    ],
)
def test_tools_that_renumber_the_classes_are_named(fit, train):
    y, loss = np.where(train.y, "bad", "good"), ln.LogLoss().weighted(9)
    with pytest.raises(ValueError, match=r"renumber.*pos_label=0 if 'bad' sorts first"):
        fit(ln.LinearClassifier(loss, pos_label="bad"), train.X, y)
    fit(ln.LinearClassifier(loss, pos_label=0), train.X, y)


def test_early_stopping_inside_a_pipeline(train, test):
    settings = {"n_estimators": 200, "verbose": -1, "n_jobs": 1}
    scaled = StandardScaler().fit(train.X * 50).transform
    plain = ln.LossClassifier(LGBMClassifier(early_stopping_round=5, **settings))
    plain.fit(scaled(train.X * 50), train.y, eval_set=[(scaled(test.X * 50), test.y)])
    with config_context(enable_metadata_routing=True):
        model = ln.LossClassifier(LGBMClassifier(**settings))
        model.set_fit_request(eval_X=True, eval_y=True, callbacks=True)
        pipeline = make_pipeline(StandardScaler(), model, transform_input=["eval_X"])
        stop = [lightgbm.early_stopping(5, verbose=False)]
        pipeline.fit(train.X * 50, train.y, eval_X=test.X * 50, eval_y=test.y, callbacks=stop)
    assert 5 < pipeline[-1].estimator_.best_iteration_ == plain.estimator_.best_iteration_ < 195
