"""The default calibration: what it achieves, and which rows it may learn from."""

import lightgbm
import numpy as np
import pytest
import xgboost
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from xgboost import XGBClassifier

import lossnotes as ln
from lossnotes import datasets
from lossnotes.training._boosters import adapter_for
from lossnotes.training._held_out import HeldOut, fit_line
from lossnotes.training._rows import Rows

SMOOTHED = ln.Loss(lambda y, z: np.logaddexp(0, z) - (0.9 * y + 0.05) * z, "smoothed", on="logit")
TAYLOR = ln.Loss(lambda y, q: sum(abs(y - q) ** k / k for k in range(1, 5)), "Taylor")


def modified_huber(y, z):
    margin = (2 * y - 1) * z
    return np.where(margin > -1, np.maximum(0, 1 - margin) ** 2, -4 * margin)


def huber(y, q):
    return np.where(abs(y - q) < 0.3, (y - q) ** 2 / 2, 0.3 * (abs(y - q) - 0.15))


def positive(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.fixture
def fits(booster, monkeypatch):
    """Record the rows of every fit of the booster."""
    adapter, seen = type(adapter_for(booster())), []
    fit = adapter.fit

    def recording(self, estimator, tangent, data, options):
        seen.append(data.rows)
        return fit(self, estimator, tangent, data, options)

    monkeypatch.setattr(adapter, "fit", recording)
    return seen


def test_a_weighted_default_booster_forecasts_the_loans_rate(loans):
    X, X_test, y, y_test = loans
    booster, loss = XGBClassifier(n_jobs=1), ln.LogLoss().weighted(20)
    by_default, by_formula = (
        ln.LossClassifier(booster, loss, "bad", calibration=how).fit(X, y).predict_proba(X_test)
        for how in ("auto", None)
    )
    assert by_formula[:, 0].mean() < 0.015
    assert by_default[:, 0].mean() == pytest.approx(0.052, rel=0.15)
    assert ln.score(y_test, by_default) < ln.LogLoss().entropy(0.052) < ln.score(y_test, by_formula)


@pytest.mark.parametrize(
    "loss",
    [
        ln.LogLoss(),
        ln.Focal(5),
        ln.Brier().weighted(20),
        SMOOTHED,
        TAYLOR,
        ln.Loss(huber, "Huber"),
        ln.Loss(modified_huber, "modified Huber", on="logit"),
    ],
    ids=repr,
)
def test_every_loss_gives_calibrated_forecasts(booster, train, test, loss):
    p = positive(ln.LossClassifier(booster(learning_rate=0.3), loss).fit(train.X, train.y), test.X)
    assert p.mean() == pytest.approx(test.eta.mean(), rel=0.15)
    assert ln.Platt().fit(p, test.y).slope_ == pytest.approx(1, abs=0.25)
    assert ln.score(test.y, p) < 0.95 * ln.LogLoss().entropy(test.y.mean())


def test_a_link_that_stops_short_needs_calibration_to_cover_the_range(booster):
    data = datasets.simulate_logistic(3000, prevalence=0.5, strength=3)
    p = positive(ln.LossClassifier(booster(), TAYLOR).fit(data.X, data.y), data.X)
    assert p.min() < 0.05 and p.max() > 0.95
    for model in (ln.LossClassifier(booster(), TAYLOR), ln.LinearClassifier(TAYLOR)):
        with pytest.raises(ValueError, match=r"only from 0\.2 to 0\.8"):
            model.set_params(calibration=None).fit(data.X, data.y)
    with pytest.raises(ValueError, match=r"calibration=None.*label smoothing"):
        ln.LossClassifier(booster(), SMOOTHED, calibration=None).fit(data.X, data.y)


def test_the_line_is_fitted_to_held_out_scores_and_the_final_trees_see_every_row(booster, train):
    X, y, splits = train.X, train.y, list(KFold(3).split(train.X))
    model = ln.LossClassifier(booster(max_depth=8), cv=splits).fit(X, y)
    whole = ln.LossClassifier(booster(max_depth=8), calibration=None)
    held_out = np.concatenate([whole.fit(X[a], y[a]).decision_function(X[b]) for a, b in splits])
    platt = ln.Platt(margins=True).fit(held_out, y)
    assert model.calibration_ == pytest.approx((platt.slope_, platt.intercept_), abs=0.05)
    assert_array_equal(model.predict_uncorrected(X), whole.fit(X, y).predict_uncorrected(X))
    in_sample = ln.Platt(margins=True).fit(whole.decision_function(X), y)
    assert in_sample.slope_ > 1.5 * model.calibration_[0]


def test_it_is_deterministic_and_not_fooled_by_sorted_rows(booster, train, test):
    def forecasts(order):
        model = ln.LossClassifier(booster(), ln.Focal(2))
        return positive(model.fit(train.X[order], train.y[order]), test.X)

    expected = forecasts(slice(None))
    assert_array_equal(forecasts(slice(None)), expected)
    for key in (train.y, train.eta, train.X[:, 0]):
        found = forecasts(np.argsort(key))
        assert ln.score(test.y, found) == pytest.approx(ln.score(test.y, expected), rel=0.01)


def test_sample_weights_reach_the_line(booster, train, test):
    kept = (train.y == 1) | (np.arange(len(train.y)) % 4 == 0)
    model = ln.LossClassifier(booster()).fit(train.X[kept], train.y[kept], 4.0 - 3 * train.y[kept])
    assert positive(model, test.X).mean() == pytest.approx(train.y.mean(), rel=0.15)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("cases", [1000, 1000.5])
def test_a_tally_gives_each_cells_rate(booster, linear, cases):
    rates = np.linspace(0.05, 0.8, 12)
    X, y = np.tile(np.eye(12), (2, 1)), np.repeat([0, 1], 12)
    counts = (1000 * np.append(1 - rates, rates)).round() * (cases / 1000)
    small_leaves = {"min_child_samples": 0, "min_data_in_bin": 1}
    settings = small_leaves if isinstance(booster(), LGBMClassifier) else {}
    trees = ln.LossClassifier(booster(learning_rate=0.5, **settings))
    model = ln.LinearClassifier(ln.Brier(), C=np.inf) if linear else trees
    for rows in (np.arange(24), np.arange(25) % 24):  # the second lists a cell twice
        weights = counts[rows] / np.bincount(rows)[rows]
        assert_allclose(
            positive(model.fit(X[rows], y[rows], weights), np.eye(12)), rates, atol=0.01
        )


def test_a_tally_is_calibrated_as_its_cases_would_be(booster, train):
    X = (3 * train.X[:, :3]).round()
    cells, counts = np.unique(np.c_[X, train.y], axis=0, return_counts=True)
    settings = {"min_child_samples": 1} if isinstance(booster(), LGBMClassifier) else {}
    model = ln.LossClassifier(booster(max_depth=8, learning_rate=0.5, **settings))
    slope = model.fit(X, train.y).calibration_[0]
    assert slope < 0.7
    assert model.fit(cells[:, :3], cells[:, 3], counts).calibration_[0] == pytest.approx(
        slope, abs=0.1
    )


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_stop_copies_of_a_row_from_vouching_for_it(booster, train, test, cv):
    X, y = np.tile(train.X[:600], (5, 1)), np.tile(train.y[:600], 5)
    model = ln.LossClassifier(booster(max_depth=8, learning_rate=0.5), cv=cv)
    names = np.tile([f"patient {k}" for k in range(600)], 5)
    grouped = ln.score(test.y, positive(model.fit(X, y, groups=names), test.X))
    ungrouped = ln.score(test.y, positive(model.set_params(cv=KFold(3)).fit(X, y), test.X))
    assert grouped < ln.LogLoss().entropy(test.y.mean()) < ungrouped


@pytest.mark.parametrize("copied", ["events", "all"])
def test_copies_are_kept_together_unasked(booster, train, test, copied):
    X, y = train.X[:1000], train.y[:1000]
    rows = np.repeat(np.arange(1000), 1 + 4 * y if copied == "events" else 2)
    model = ln.LossClassifier(booster(max_depth=8, learning_rate=0.5))
    grouped = model.fit(X[rows], y[rows], groups=rows).calibration_
    assert model.fit(X[rows], y[rows]).calibration_ == grouped and grouped[0] < 0.8


@pytest.mark.parametrize("fixed_by_rule", [False, True])
def test_rows_that_are_equal_by_chance_are_dealt_singly(booster, train, fixed_by_rule):
    X = (2 * train.X[:, : 2 if fixed_by_rule else 4]).round()
    y = X.sum(axis=1) % 2 if fixed_by_rule else train.y
    model = ln.LossClassifier(booster())
    assert model.fit(X, y).calibration_ == model.fit(X, y, groups=range(3000)).calibration_


def test_weights_of_one_change_nothing(booster, train):
    X, model = (2 * train.X[:, :3]).round(), ln.LossClassifier(booster())
    assert model.fit(X, train.y).calibration_ == model.fit(X, train.y, np.ones(3000)).calibration_


def test_folds_that_reverse_the_model_are_refused(booster):
    time = np.linspace(0, 1, 3000)
    y = np.random.default_rng(0).random(3000) < time**2
    with pytest.raises(ValueError, match="Unshuffled folds of sorted rows"):
        ln.LossClassifier(booster(), cv=StratifiedKFold(5)).fit(time[:, None], y)


def test_a_splitter_in_time_order_skips_a_fold_with_no_events(booster, train, fits):
    y = train.y * (np.arange(3000) >= 750)
    ln.LossClassifier(booster(), cv=TimeSeriesSplit(3)).fit(train.X, y)
    assert [len(rows.y) for rows in fits] == [3000, 1500, 2250]


@pytest.mark.parametrize(
    ("rows", "prevalence", "cv", "folds"),
    [
        (3000, 0.1, None, 5),
        (60_000, 0.1, None, 1),
        (60_000, 0.015, None, 3),
        (60_000, 0.1, 2, 2),
        (100_000, 0.001, None, 3),
    ],
)
def test_large_data_needs_fewer_folds(booster, fits, rows, prevalence, cv, folds):
    data = datasets.simulate_logistic(rows, prevalence=prevalence, n_features=1)
    ln.LossClassifier(booster(n_estimators=2), cv=cv).fit(data.X, data.y)
    assert len(fits) == 1 + folds and len(fits[0].y) == rows


def stopping(booster, **settings):
    return booster(n_estimators=200, learning_rate=0.3, early_stopping_rounds=5, **settings)


def test_the_set_that_early_stopping_spent_is_used_in_one_fit(booster, train, test, fits):
    model, weight = ln.LossClassifier(stopping(booster), ln.Focal(2)), 1.0 + 2 * test.y
    watched = [(train.X, train.y), (test.X, test.y)]
    model.fit(train.X, train.y, eval_set=watched, eval_sample_weight=[None, weight])
    assert len(fits) == 1
    mean = np.average(positive(model, test.X), weights=weight)
    assert mean == pytest.approx(np.average(test.y, weights=weight), rel=0.01)


def test_a_validation_set_without_the_weights_does_not_undo_them(booster, train, test):
    fit, held = ((d.y == 1) | (np.arange(3000) % 5 == 0) for d in (train, test))
    model, validation = ln.LossClassifier(stopping(booster)), [(test.X[held], test.y[held])]
    model.fit(train.X[fit], train.y[fit], 5.0 - 4 * train.y[fit], eval_set=validation)
    assert positive(model, test.X).mean() == pytest.approx(train.y.mean(), rel=0.15)


def test_a_tiny_validation_set_hardly_moves_the_formula(booster, train, test):
    model = ln.LossClassifier(stopping(booster))
    model.fit(train.X, train.y, eval_set=[(test.X[:40], test.y[:40])])
    assert model.calibration_ == pytest.approx((1, 0), abs=0.1) and model.calibration_ != (1, 0)


def test_a_set_that_is_only_watched_changes_nothing(booster, train, test):
    model = ln.LossClassifier(booster())
    expected = positive(model.fit(train.X, train.y), test.X)
    model.fit(train.X, train.y, eval_set=[(test.X, 1 - test.y)])
    assert_array_equal(positive(model, test.X), expected)


@pytest.mark.parametrize("named", [None, "validation_0"])
def test_xgboost_calibrates_only_on_the_set_that_it_follows(train, test, named):
    sets = [
        (test.X[:1500], test.y[:1500]),
        (test.X[1500:], test.y[1500:] | (test.eta[1500:] > 0.2)),
    ]
    stop = xgboost.callback.EarlyStopping(5, data_name=named)
    model = ln.LossClassifier(XGBClassifier(n_jobs=1, callbacks=[stop]))
    model.fit(train.X, train.y, eval_set=sets)
    X, y = sets[0 if named else 1]
    assert positive(model, X).mean() == pytest.approx(y.mean(), rel=0.02)


def test_another_reason_to_stop_does_not_spend_the_validation_set(train, test):
    def out_of_time(env):
        if env.iteration == 9:
            raise lightgbm.callback.EarlyStopException(9, env.evaluation_result_list)

    model = ln.LossClassifier(LGBMClassifier(n_jobs=1, verbose=-1))
    model.fit(train.X, train.y, eval_set=[(test.X, 1 - test.y)], callbacks=[out_of_time])
    short = ln.LossClassifier(LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1))
    assert model.calibration_ == short.fit(train.X, train.y).calibration_


@pytest.mark.parametrize("leak", ["copy", "part", "mixed"])
def test_training_rows_in_the_validation_set_are_never_calibrated_on(booster, train, test, leak):
    X, y = {
        "copy": (train.X[::-1], train.y[::-1]),
        "part": (train.X[:500], train.y[:500]),
        "mixed": (np.r_[train.X[:1500], test.X[:300]], np.r_[train.y[:1500], test.y[:300]]),
    }[leak]
    model = ln.LossClassifier(booster(max_depth=8, learning_rate=0.5, early_stopping_rounds=5))
    model.fit(train.X, train.y, eval_set=[(X, y)])
    assert model.calibration_[0] < 0.8


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("width", [1, 4, 6, 8])
def test_rows_that_only_look_alike_are_no_leak(train, test, form, width):
    ours, fresh = (Rows(form((2 * d.X[:, :width]).round()), d.y, None) for d in (train, test))
    assert not ours.leaks_into(fresh)
    assert ours.leaks_into(ours.take(np.arange(3000)[::-1]))


def test_folds_follow_a_schedule_but_leave_no_trace(train, test, tmp_path):
    history, rates = {}, [1e-9] * 5 + [0.3] * 5
    callbacks = [lightgbm.reset_parameter(learning_rate=rates), lightgbm.record_evaluation(history)]
    light = ln.LossClassifier(LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1))
    light.fit(train.X, train.y, eval_set=[(test.X, test.y)], callbacks=callbacks)
    assert len(history["valid_0"]["loss"]) == 10
    save = xgboost.callback.TrainingCheckPoint(tmp_path, interval=9)
    callbacks = [xgboost.callback.LearningRateScheduler([*rates[1:], 0.3]), save]
    extreme = XGBClassifier(n_estimators=10, learning_rate=1e-9, n_jobs=1, callbacks=callbacks)
    extreme = ln.LossClassifier(extreme).fit(train.X, train.y)
    (saved,) = (xgboost.Booster(model_file=path) for path in tmp_path.iterdir())
    raw = saved.inplace_predict(test.X)
    assert raw.min() < 0  # plainly not probabilities
    assert np.corrcoef(raw, extreme.decision_function(test.X))[0, 1] > 1 - 1e-9
    for model in (light, extreme):
        short = ln.LossClassifier(model.estimator.set_params(n_estimators=5, learning_rate=0.3))
        short.estimator.callbacks = None
        assert model.calibration_ == pytest.approx(
            short.fit(train.X, train.y).calibration_, abs=1e-4
        )


def test_with_one_event_the_formula_is_all_there_is(booster, train):
    y = np.arange(3000) == train.eta.argmax()
    by_default, by_formula = (
        ln.LossClassifier(booster(), ln.LogLoss().weighted(20), calibration=how).fit(train.X, y)
        for how in ("auto", None)
    )
    assert_allclose(positive(by_default, train.X), positive(by_formula, train.X), rtol=1e-9)


def test_the_line_leans_on_the_formula_only_while_events_are_few():
    def slope(copies):  # scores that separate the classes perfectly
        raw, y = (
            np.tile([-0.2, -0.1, 0.1, 0.2], copies),
            np.tile([False, False, True, True], copies),
        )
        return fit_line(HeldOut(raw, y, np.ones(len(y))))[0]

    assert 1 < slope(1) < 1.5 < 30 < slope(1000)


def test_the_line_minimises_its_stated_objective(train):
    raw, weight = 40 * train.X[:, 0], np.arange(3000) % 3 * 1.0

    def objective(line):
        return (
            weight @ ln.LogLoss()(train.y, expit(line[0] * raw + line[1]))
            + line[0]
            - np.log(line[0])
        )

    best = optimize.minimize(objective, [0.01, -2], method="Nelder-Mead", tol=1e-10).x
    assert fit_line(HeldOut(raw, train.y == 1, weight)) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(
    "loss",
    [ln.LogLoss(), ln.Focal(0), ln.Beta(0, 0), ln.Loss(lambda y, q: -np.log2(1 - abs(y - q)))],
    ids=repr,
)
def test_logistic_regression_is_left_alone(train, loss):
    model = ln.LinearClassifier(loss).fit(train.X, train.y)
    assert model.calibration_ is None
    assert_allclose(model.decision_function(train.X), train.X @ model.coef_[0] + model.intercept_)


@pytest.mark.parametrize("loss", [ln.Beta(5, 5), ln.Loss(lambda y, q: abs(y - q))], ids=repr)
def test_a_linear_model_is_no_worse_than_a_constant(loans, loss):
    X, X_test, y, y_test = loans
    X, X_test = X.select_dtypes("number"), X_test.select_dtypes("number")
    p = ln.LinearClassifier(loss).fit(X, y).predict_proba(X_test)
    assert ln.score(y_test, p) < 1.001 * ln.LogLoss().entropy(np.mean(y_test == "bad"))


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"calibration": "isotonic"}, {}, "calibration must be 'auto' or None"),
        ({"cv": "time"}, {}, "cv must be a whole number"),
        ({"cv": 1}, {}, "cv must be a whole number"),
        ({"cv": [(np.arange(3000), np.arange(100))]}, {}, "also trains on"),
        ({"cv": [(np.arange(1), np.arange(1, 100))]}, {}, "no split with both classes"),
        ({}, {"groups": np.zeros(3000)}, "one group only"),
        ({}, {"groups": np.arange(10)}, "groups has 10 rows"),
    ],
)
def test_bad_arguments(booster, train, settings, options, message):
    for model in (ln.LossClassifier(booster(n_estimators=2)), ln.LinearClassifier(ln.Brier())):
        with pytest.raises(ValueError, match=message):
            model.set_params(**settings).fit(train.X, train.y, **options)
