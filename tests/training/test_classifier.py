"""`LossClassifier` with no calibration, against the real LightGBM and XGBoost."""

import pickle
import subprocess
import sys
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

import lossnotes as ln
from lossnotes import datasets

by_formula = partial(ln.LossClassifier, calibration=None)
SMOOTH = [
    ln.LogLoss(),
    ln.Brier(),
    ln.Exponential(),
    ln.Focal(2),
    ln.Beta(2, 18),
    ln.Beta(-0.7, 0.5),
    ln.Focal(1).weighted(9),
]


def positive(model, X):
    return model.predict_proba(X)[:, 1]


def validated(model, train, X, y, weight=None, patience=None, metric=None):
    """Fit with a validation set, in the booster's own idiom. Return the metric histories."""
    options = {}
    if isinstance(model.estimator, XGBClassifier):
        model.estimator.set_params(early_stopping_rounds=patience, eval_metric=metric)
    else:
        options = {
            "eval_metric": metric,
            "callbacks": [lightgbm.early_stopping(patience, verbose=False)] if patience else [],
        }
    model.fit(
        train.X,
        train.y,
        eval_set=[(X, y)],
        eval_sample_weight=None if weight is None else [weight],
        **options,
    )
    return next(iter(model.estimator_.evals_result_.values()))


@pytest.mark.parametrize("weighted", [False, True])
def test_log_loss_matches_the_built_in_objective(booster, train, test, weighted):
    weight = np.random.default_rng(0).integers(0, 5, len(train.y)) if weighted else None
    ours = by_formula(booster()).fit(train.X, train.y, sample_weight=weight)
    theirs = booster().fit(train.X, train.y, sample_weight=weight)
    np.testing.assert_allclose(positive(ours, test.X), positive(theirs, test.X), atol=1e-4)


@pytest.mark.parametrize(
    "load", [datasets.load_lending_club, datasets.load_credit, datasets.load_caravan]
)
@pytest.mark.slow
def test_held_out_log_loss_on_real_data(booster, load):
    data = load()
    X, X_test, y, y_test = train_test_split(data.X, data.y, stratify=data.y, random_state=0)
    settings = {"n_estimators": 100, "learning_rate": 0.05, "reg_lambda": 10}
    built_in = booster(**settings)
    if isinstance(built_in, XGBClassifier):
        built_in.set_params(enable_categorical=True)
    second = np.unique(y)[1]
    theirs = built_in.fit(X, y == second).predict_proba(X_test)
    ours = by_formula(booster(**settings)).fit(X, y).predict_proba(X_test)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    for loss in (ln.Focal(2), ln.Brier()):
        p = by_formula(booster(**settings), loss).fit(X, y).predict_proba(X_test)
        assert log_loss(y_test, p) < 1.05 * log_loss(y_test, theirs)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
@pytest.mark.parametrize(
    "X", [np.zeros((100, 2)), np.arange(100)[:, None] // 10], ids=["constant", "useless"]
)
@pytest.mark.parametrize("calibration", ["auto", None])
def test_no_signal_gives_the_base_rate(booster, loss, X, calibration, capfd):
    model = ln.LossClassifier(booster(), loss, calibration=calibration).fit(
        X, np.arange(100) % 10 == 0
    )
    assert positive(model, X) == pytest.approx(0.1, abs=1e-5)
    assert capfd.readouterr() == ("", "")


def test_sample_weights_stay_and_class_weights_are_undone(booster):
    X, y = np.arange(100)[:, None] // 10, np.arange(100) % 2
    by_row = by_formula(booster()).fit(X, y, sample_weight=1 + 8 * y)
    assert positive(by_row, X) == pytest.approx(0.9, abs=1e-5)
    by_class = by_formula(booster(), ln.LogLoss().weighted(positive=9)).fit(X, y)
    assert positive(by_class, X) == pytest.approx(0.5, abs=1e-5)
    assert by_class.predict_uncorrected(X)[:, 1] == pytest.approx(0.9, abs=1e-5)


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_extreme_starting_scores(booster, factor):
    X, y = np.arange(100)[:, None] // 10, np.arange(100) % 10 == 0
    model = by_formula(booster(), ln.LogLoss().weighted(factor)).fit(X, y)
    assert positive(model, X) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
def test_every_loss_learns_at_one_percent(booster, loss):
    train, test = (
        datasets.simulate_logistic(20_000, prevalence=0.01, seed=seed) for seed in (1, 2)
    )
    p = positive(by_formula(booster(reg_lambda=10), loss).fit(train.X, train.y), test.X)
    excess = [ln.LogLoss().divergence(test.eta, q).mean() for q in (p, 0.01)]
    assert excess[0] < 0.5 * excess[1]


@pytest.mark.slow
def test_a_typed_in_loss_reloads_in_a_new_process(booster, train, test, tmp_path):
    own = ln.Loss(lambda y, q: -y * (1 - q) * np.log(q) - (1 - y) * q**3 * np.log(1 - q))
    model = by_formula(booster(), own)
    validated(model, train, test.X, test.y, patience=5)
    flat = by_formula(booster(), own).fit(np.zeros((100, 8)), np.arange(100) < 10)
    (tmp_path / "in").write_bytes(pickle.dumps(([model, flat], test.X)))
    script = "import pickle, numpy; ms, X = pickle.load(open('in', 'rb'))\n"
    script += "numpy.save('p', [m.predict_proba(X) for m in ms])"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    reloaded = np.load(tmp_path / "p.npy")
    np.testing.assert_array_equal(reloaded[0], model.predict_proba(test.X))
    assert reloaded[1][:, 1] == pytest.approx(0.1, abs=1e-5)
    assert len(pickle.dumps(model)) < 200_000  # the look-up table, 2 MB, stays behind


def test_the_validation_metric_is_the_weighted_mean_loss(booster, train, test):
    weight = np.random.default_rng(0).exponential(size=len(test.y)) * (1 + 4 * test.y)
    model = by_formula(booster(), ln.Focal(2))
    history = validated(model, train, test.X, test.y, weight)
    losses = ln.Focal(2)(test.y, model.predict_uncorrected(test.X))
    assert list(history) == ["loss"]
    assert history["loss"][-1] == pytest.approx(np.average(losses, weights=weight), abs=1e-6)


@pytest.mark.parametrize(
    "loss", [ln.Focal(2), ln.Beta(6, 12)], ids=repr
)  # the second is about 1e-7
def test_early_stopping_keeps_the_best_round(booster, train, test, loss):
    model = by_formula(booster(n_estimators=500, max_depth=5), loss)
    (history,) = validated(model, train, test.X, test.y, patience=10).values()
    best = int(np.argmin(history))
    assert 10 < best == len(history) - 11
    short = by_formula(booster(n_estimators=best + 1, max_depth=5), loss).fit(train.X, train.y)
    np.testing.assert_allclose(positive(model, test.X), positive(short, test.X), atol=1e-7)


def test_named_and_own_metrics_see_probabilities(booster, train, test):
    model = by_formula(booster(), ln.Focal(2))
    history = validated(model, train, test.X, test.y, metric=["auc", "logloss"])
    p = positive(model, test.X)
    assert history["logloss"][-1] == pytest.approx(log_loss(test.y, p), abs=1e-6)
    assert history["auc"][-1] > 0.7

    def mean(y, p):
        return p.mean() if isinstance(model.estimator, XGBClassifier) else ("mean", p.mean(), False)

    assert validated(model, train, test.X, test.y, metric=mean)["mean"][-1] == pytest.approx(
        p.mean(), abs=1e-6
    )
    with pytest.raises(ValueError, match="'rmse' on uncorrected scores"):
        validated(model, train, test.X, test.y, metric="rmse")


def test_string_labels_and_pos_label(booster, train, test):
    words, loss = np.where(train.y, "bad", "good"), ln.Focal(2).weighted(5)
    with pytest.raises(ValueError, match="'bad' and 'good'"):
        by_formula(booster(), loss).fit(train.X, words)
    model = by_formula(booster(), loss, pos_label="bad")
    model.fit(train.X, pd.Series(words), eval_set=[(test.X, np.where(test.y, "bad", "good"))])
    p = positive(by_formula(booster(), loss).fit(train.X, train.y), test.X)
    assert model.classes_.tolist() == ["bad", "good"]
    np.testing.assert_allclose(model.predict_proba(test.X), np.c_[p, 1 - p], atol=1e-12)
    np.testing.assert_allclose(model.decision_function(test.X), -logit(p), atol=1e-9)
    assert (model.predict(test.X) == np.where(p > 0.5, "bad", "good")).all()
    assert model.predict_uncorrected(test.X)[:, 0].mean() > 2 * p.mean()


def test_frames_as_people_hold_them(booster):
    data = datasets.load_credit()  # categories and missing values
    model = by_formula(booster(), ln.Focal(2))
    expected = model.fit(data.X, data.y).predict_proba(data.X)
    names = list(data.X.select_dtypes("category"))
    text = data.X.astype(dict.fromkeys(names, object))
    shuffled = data.X.assign(
        **{n: data.X[n].cat.reorder_categories(data.X[n].cat.categories[::-1]) for n in names}
    )
    polars = pl.DataFrame({n: [None if pd.isna(v) else v for v in text[n]] for n in text})
    before = text.copy()
    for X in (
        data.X[data.X.columns[::-1]],
        shuffled,
        text,
        text.astype(object),
        text.convert_dtypes(),
        polars,
        polars[polars.columns[::-1]],
    ):
        np.testing.assert_array_equal(model.predict_proba(X), expected)
    np.testing.assert_array_equal(model.predict_proba(text[:1]), expected[:1])
    for X in (text, polars):
        np.testing.assert_allclose(
            clone(model).fit(X, data.y).predict_proba(data.X), expected, atol=1e-6
        )
    pd.testing.assert_frame_equal(text, before)
    unseen, missing = (model.predict_proba(text.assign(Job=job)) for job in ("astronaut", None))
    np.testing.assert_array_equal(unseen, missing)
    with pytest.raises(ValueError, match=r"Missing: \['Job'\]"):
        model.predict(data.X.drop(columns="Job"))
    with pytest.raises(ValueError, match="must be a data frame"):
        model.predict(np.zeros(data.X.shape))
    with pytest.raises(ValueError, match="'Age' mixes text"):
        model.predict(text.assign(Age="old"))


def test_any_column_names_and_arrow_columns(booster, train):
    X = pd.DataFrame(train.X[:, :4]).mask(train.X[:, :4] > 2)
    expected = positive(by_formula(booster()).fit(X, train.y), X)
    for frame in (
        X.set_axis(["mass [kg]", "age<5", 'a: "b", {c}', "two\nlines"], axis=1),
        X.set_axis(["a b", "a_b", "a[b", "a]b"], axis=1),
        X.astype("float64[pyarrow]"),
    ):
        names = list(frame)
        model = by_formula(booster()).fit(frame, train.y, eval_set=[(frame, train.y)])
        np.testing.assert_array_equal(positive(model, frame[names[::-1]]), expected)
        assert list(frame) == names == model.columns_


def test_naming_one_categorical_feature_leaves_text_categorical():
    rng = np.random.default_rng(0)
    shop, job = rng.integers(8, size=2000), rng.choice([*"abcdef"], 2000)
    X = pd.DataFrame({"shop [id]": shop, "job": job})
    y = rng.random(2000) < 0.1 + 0.4 * (X["shop [id]"] % 2) + 0.4 * X.job.isin([*"bdf"])
    model = by_formula(LGBMClassifier(n_estimators=3, num_leaves=4, verbose=-1, n_jobs=1))
    expected = positive(clone(model).fit(X.astype("category"), y), X)
    for listed in (["shop [id]"], [0], X.columns):
        model.fit(X, y, categorical_feature=listed)
        np.testing.assert_array_equal(positive(model, X), expected)


def test_either_boosters_names_for_validation_data(booster, train, test):
    def history(**options):
        model = by_formula(booster(n_estimators=3)).fit(train.X, train.y, **options)
        return model.estimator_.evals_result_

    weights = [1 + test.y]
    expected = history(eval_set=[(test.X, test.y)], eval_sample_weight=weights)
    assert history(eval_X=test.X, eval_y=test.y, sample_weight_eval_set=weights) == expected
    assert history(eval_X=(test.X,), eval_y=(test.y,), eval_sample_weight=weights) == expected
    with pytest.raises(TypeError, match="together"):
        history(eval_X=test.X)
    with pytest.raises(TypeError, match="twice"):
        history(eval_X=test.X, eval_y=test.y, eval_set=[(test.X, test.y)])


def test_importances_serve_feature_selection(booster, train):
    X = np.c_[np.zeros(len(train.y)), train.X[:, 0]]
    selector = SelectFromModel(by_formula(booster())).fit(X, train.y)
    assert selector.get_support().tolist() == [False, True]


def test_sparse_and_numeric_frames(booster, train):
    expected = positive(by_formula(booster()).fit(train.X, train.y), train.X)
    for X in (sparse.csc_array(train.X), pd.DataFrame(train.X), pl.DataFrame(train.X)):
        model = by_formula(booster()).fit(X, train.y)
        np.testing.assert_allclose(positive(model, X), expected, atol=1e-6)


def test_the_fitted_booster_is_whole(booster, train):
    model = by_formula(booster(), ln.Focal(2)).fit(train.X, train.y)
    raw = {"output_margin" if isinstance(model.estimator, XGBClassifier) else "raw_score": True}
    z = model.estimator_.predict(train.X, **raw)
    np.testing.assert_allclose(expit(z), model.predict_uncorrected(train.X)[:, 1], atol=1e-6)
    assert not callable(model.estimator.objective)  # the user's own booster is untouched


@pytest.mark.parametrize(
    "settings", [{"linear_tree": True}, {"boosting_type": "dart"}, {"colsample_bytree": 0.5}]
)
def test_lightgbms_other_modes_keep_the_start(train, test, settings):
    model = by_formula(
        LGBMClassifier(verbose=-1, n_jobs=1, num_leaves=6, reg_lambda=5, **settings), ln.Focal(2)
    )
    p = positive(model.fit(train.X, train.y), test.X)
    assert p.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("estimator", "advice"),
    [
        (LGBMClassifier(class_weight="balanced"), "class_weight.*weighted"),
        (LGBMClassifier(is_unbalance=True), "is_unbalance.*weighted"),
        (LGBMClassifier(unbalanced_sets=True), "unbalanced_sets.*weighted"),
        (LGBMClassifier(scale_pos_weight=9), "scale_pos_weight.*weighted"),
        (LGBMClassifier(neg_bagging_fraction=0.1), "neg_bagging_fraction.*weighted"),
        (LGBMClassifier(objective="cross_entropy"), "objective.*loss="),
        (LGBMClassifier(boosting_type="rf"), "random forest"),
        (LGBMClassifier(boost_from_average=False), "best constant"),
        (XGBClassifier(scale_pos_weight=9), "scale_pos_weight.*weighted"),
        (XGBClassifier(objective="binary:hinge"), "objective.*loss="),
        (XGBClassifier(objective=print), "objective.*loss="),
        (XGBClassifier(base_score=0.5), "best constant"),
        (ln.LinearClassifier(), "LGBMClassifier or an XGBClassifier"),
    ],
)
def test_settings_that_cannot_be_honoured(estimator, advice, train):
    with pytest.raises((TypeError, ValueError), match=advice):
        by_formula(estimator).fit(train.X, train.y)


def test_bad_fits(booster, train):
    X, y = train.X, train.y
    start = "init_score" if isinstance(booster(), LGBMClassifier) else "base_margin"
    cases = [
        (ln.Hinge(), y, {}, "kink"),
        (ln.CostWeighted(0.1), y, {}, "jump"),
        ("focal", y, {}, "loss must be a Loss"),
        (
            ln.Loss(lambda y, z: np.exp(np.exp(np.exp((1 - 2 * y) * z / 4))), on="logit"),
            y,
            {},
            "non-finite gradient",
        ),
        (ln.LogLoss(), np.zeros_like(y), {}, "only one class"),
        (ln.LogLoss(), y, {"sample_weight": y}, "only one class"),
        (ln.LogLoss(), np.arange(len(y)) % 3, {}, "3 classes"),
        (ln.LogLoss(), np.where(y, 1, np.nan), {}, "missing labels"),
        (ln.LogLoss(), y[1:], {}, "y has 2,999 rows"),
        (ln.LogLoss(), y, {"sample_weight": 1 - 2 * y}, "sample_weight"),
        (ln.LogLoss(), y, {"sample_weight": 1e40 + y}, "float32"),
        (
            ln.LogLoss(),
            y,
            {start: y},
            "best constant",
        ),
        (ln.LogLoss(), y, {"eval_set": [(X, y + 1)]}, r"labels that y does not: \[2\]"),
    ]
    for loss, labels, options, message in cases:
        with pytest.raises((TypeError, ValueError), match=message):
            by_formula(booster(), loss).fit(X, labels, **options)


@pytest.mark.parametrize(
    "settings", [{"booster": "gblinear"}, {"booster": "dart", "rate_drop": 0.2}, {"missing": 0.0}]
)
def test_xgboosts_other_modes_predict_as_xgboost_does(train, settings):
    X = train.X.round()
    model = by_formula(XGBClassifier(n_estimators=10, n_jobs=1, **settings)).fit(X, train.y)
    theirs = XGBClassifier(n_estimators=10, n_jobs=1, base_score=train.y.mean(), **settings)
    expected = theirs.fit(X, train.y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)
