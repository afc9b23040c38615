"""The boosters' own idioms mean what they do under the built-in objective."""

from functools import partial

import lightgbm
import numpy as np
import pytest
import xgboost
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import average_precision_score, brier_score_loss
from xgboost import XGBClassifier

import lossnotes as ln

pytestmark = pytest.mark.filterwarnings("ignore:.*'eval_set' is deprecated")


@pytest.mark.parametrize(
    ("settings", "options", "with_training_set"),
    [
        ({"early_stopping_round": 50}, {}, True),
        ({"early_stopping_round": 50}, {"eval_names": ["seen", "unseen"]}, True),
        ({"metric": ["binary_logloss", "auc"], "first_metric_only": True}, {}, False),
        ({"metric": ["auc", "binary_logloss"], "first_metric_only": True}, {}, True),
        ({"metric": "auc", "first_metric_only": True}, {"eval_metric": "logloss"}, False),
        ({"metric": "AUC", "boosting_type": "GBDT", "objective": "Binary"}, {}, False),
    ],
)
def test_lightgbm_stops_where_it_would_have(train, test, settings, options, with_training_set):
    usual = {"n_estimators": 70, "early_stopping_round": 10, "n_jobs": 1, "verbose": -1}
    plain = LGBMClassifier(**usual | settings)
    sets = [(train.X, train.y)] * with_training_set + [(test.X, test.y)]
    model = ln.LossClassifier(clone(plain)).fit(train.X, train.y, eval_set=sets, **options)
    plain.fit(train.X, train.y, eval_set=sets, **options)
    assert model.estimator_.best_iteration_ == plain.best_iteration_ < 70
    assert list(model.estimator_.evals_result_) == list(plain.evals_result_)


def stop(**options):
    return {"callbacks": [xgboost.callback.EarlyStopping(10, **options)]}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (stop(metric_name="logloss"), {}),
        (stop(save_best=True), {}),
        ({"eval_metric": ["logloss", "aucpr"], "early_stopping_rounds": 10}, {}),
        ({"eval_metric": brier_score_loss, "early_stopping_rounds": 10}, {}),
        (
            {"eval_metric": average_precision_score, "early_stopping_rounds": 10},
            {"early_stopping_rounds": None, **stop(maximize=True)},
        ),
        ({"eval_metric": average_precision_score, **stop()}, stop(maximize=True)),
    ],
)
def test_xgboost_stops_where_it_should(train, test, ours, theirs):
    booster, sets = XGBClassifier(n_jobs=1, learning_rate=0.2, **ours), [(test.X, test.y)]
    model = ln.LossClassifier(booster).fit(train.X, train.y, eval_set=sets)
    plain = clone(booster).set_params(**theirs).fit(train.X, train.y, eval_set=sets, verbose=False)
    assert 3 < model.estimator_.best_iteration == plain.best_iteration


def test_a_metric_needs_no_name(train, test):
    metric = partial(average_precision_score, pos_label=1)
    rounds = [
        ln.LossClassifier(XGBClassifier(n_jobs=1, eval_metric=each, early_stopping_rounds=5))
        .fit(train.X, train.y, eval_set=[(test.X, test.y)])
        .estimator_.best_iteration
        for each in (metric, average_precision_score)
    ]
    assert rounds[0] == rounds[1] > 0


def test_xgboosts_random_forest_trains(train, test):
    forest = xgboost.XGBRFClassifier(n_estimators=10, n_jobs=1)
    p = ln.LossClassifier(forest, ln.Focal(2)).fit(train.X, train.y).predict_proba(test.X)
    assert ln.score(test.y, p) < 0.95 * ln.LogLoss().entropy(test.y.mean())


def test_a_metric_with_no_evident_direction_asks_for_one(train, test):
    def spread(y, p):
        return round(np.std(p), 6)

    model = ln.LossClassifier(XGBClassifier(eval_metric=spread, early_stopping_rounds=3))
    with pytest.raises(ValueError, match=r"Is more of spread better.*maximize="):
        model.fit(train.X, train.y, eval_set=[(test.X, test.y)])


def test_a_subclass_may_have_any_name_and_the_estimator_may_change_after_a_fit(booster, train):
    own = type("DaskFreeBooster", (type(booster()),), {})(**booster().get_params())
    model = ln.LossClassifier(own, calibration=None).fit(train.X, train.y)
    expected = ln.LossClassifier(booster(), calibration=None).fit(train.X, train.y)
    other = XGBClassifier() if isinstance(own, LGBMClassifier) else LGBMClassifier()
    model.set_params(estimator=other, calibration="auto", loss=ln.Brier())
    assert_array_equal(model.predict_proba(train.X), expected.predict_proba(train.X))


def test_a_loss_whose_link_is_nearly_flat_follows_its_own_derivatives(train, test):
    loss = ln.Loss(lambda y, q: (1 - (1 - abs(y - q)) ** 0.9) / 0.9)  # its log-odds are z / 10
    objective, settings = ln.Objective(loss, train.y.mean()), {"max_depth": 2, "n_jobs": 1}

    def exact(z, data):
        return objective.scale * loss.gradient(train.y, z), objective.scale * loss.expected_hessian(
            z
        )

    data, params = xgboost.DMatrix(train.X, train.y), {"base_score": objective.start, **settings}
    z = xgboost.train(params, data, 30, obj=exact).inplace_predict(test.X)
    assert np.ptp(z) > 32  # further than a table in units of z would reach
    model = ln.LossClassifier(XGBClassifier(n_estimators=30, **settings), loss, calibration=None)
    assert_allclose(
        model.fit(train.X, train.y).predict_proba(test.X)[:, 1], loss.probability(z), atol=1e-4
    )
    p = ln.LossClassifier(XGBClassifier(n_jobs=1), loss).fit(train.X, train.y).predict_proba(test.X)
    assert ln.score(test.y, p) < ln.LogLoss().entropy(test.y.mean())


@pytest.mark.parametrize("learning_rate", [0.1, 1])
def test_the_start_is_added_once_however_often_it_is_asked_for(learning_rate):
    X, y = np.arange(1000.0)[:, None] // 100, np.arange(1000) % 100 < np.repeat([20, 40], 500)
    objective = ln.Objective(ln.Focal(2), 0.3)
    params = {"objective": objective, "verbose": -1, "learning_rate": learning_rate}

    def trained(rounds, **options):
        data = lightgbm.Dataset(X, y, init_score=np.full(1000, objective.start))
        return lightgbm.train(params, data, rounds, **options)

    once = objective.add_start(trained(3))
    reloaded = lightgbm.Booster(model_str=once.model_to_string())
    with pytest.raises(ValueError, match="Call add_start on the first booster"):
        objective.add_start(trained(3, init_model=trained(3)))
    for booster in (once, reloaded, trained(3, init_model=once)):
        for _ in range(2):
            p = objective.loss.probability(objective.add_start(booster).predict(X))
            assert p.mean() == pytest.approx(0.3, abs=0.003)
