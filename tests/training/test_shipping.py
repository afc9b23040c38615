"""`to_booster`: the same probabilities with no lossnotes, through ONNX, and as SHAP values."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from scipy.special import logit
from xgboost import XGBClassifier

import lossnotes as ln
from lossnotes import datasets

LOSS = ln.Focal(2).weighted(5)


def native(booster, X, **options):
    if isinstance(booster, xgboost.Booster):
        return booster.predict(xgboost.DMatrix(X), **options)
    return booster.predict(X, **options)


@pytest.fixture(scope="module")
def credit():
    return datasets.load_credit()  # categories, missing values, and "bad" as the first class


@pytest.fixture
def model(booster, credit):
    return ln.LossClassifier(booster(max_depth=5), LOSS, "bad", cv=2).fit(credit.X, credit.y)


@pytest.mark.slow
def test_a_native_file_needs_no_lossnotes(model, credit, tmp_path):
    is_xgboost = isinstance(model.estimator, XGBClassifier)
    model.to_booster().save_model(tmp_path / "model.json")
    np.save(tmp_path / "X", model.encode(credit.X))
    predict = (
        "xgboost.Booster(model_file='model.json').predict(xgboost.DMatrix(X))"
        if is_xgboost
        else "lightgbm.Booster(model_file='model.json').predict(X)"
    )
    script = f"""
import sys
sys.modules.update(lossnotes=None, sklearn=None, pandas=None, dask=None)
import numpy, {predict.partition(".")[0]}
X = numpy.load("X.npy")
numpy.save("p", {predict})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_allclose(np.load(tmp_path / "p.npy"), model.predict_proba(credit.X)[:, 0], atol=1e-5)
    assert b"lossnotes" not in pickle.dumps(model.to_booster())


def test_onnx_gives_the_same_probabilities(model, credit):
    import onnxmltools
    import onnxruntime
    from onnxmltools.convert.common.data_types import FloatTensorType

    X, booster = model.encode(credit.X).astype(np.float32), model.to_booster()
    inputs = [("X", FloatTensorType([None, X.shape[1]]))]
    if isinstance(booster, xgboost.Booster):
        converted = onnxmltools.convert_xgboost(booster, initial_types=inputs)
    else:
        converted = onnxmltools.convert_lightgbm(booster, initial_types=inputs, zipmap=False)
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    (p,) = session.run(["probabilities"], {"X": X})
    assert_allclose(p[:, 1], model.predict_proba(credit.X)[:, 0], atol=1e-5)


def test_shap_values_add_up_to_the_calibrated_log_odds(model, credit):
    booster, X = model.to_booster(), credit.X[:300]
    option = "pred_contribs" if isinstance(booster, xgboost.Booster) else "pred_contrib"
    parts = native(booster, model.encode(X), **{option: True})
    assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 0]), atol=1e-5)
    assert np.abs(parts[:, :-1]).mean() > 0.01


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(verbose=-1, linear_tree=True),
        LGBMClassifier(verbose=-1, boosting_type="dart"),
        LGBMClassifier(verbose=-1, early_stopping_round=2, learning_rate=0.8),
        XGBClassifier(booster="gblinear"),
        XGBClassifier(booster="dart", rate_drop=0.3),
        XGBClassifier(num_parallel_tree=3, subsample=0.5),
        XGBClassifier(early_stopping_rounds=2, learning_rate=0.8),
        XGBClassifier(missing=0.0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_every_mode_exports(estimator, train, test):
    model = ln.LossClassifier(estimator.set_params(n_estimators=15, n_jobs=1), LOSS, cv=2)
    model.fit(train.X.round(1), train.y, eval_set=[(test.X.round(1), test.y)])
    X = test.X.round(1)
    before = model.predict_proba(X)[:, 1]
    assert before.mean() == pytest.approx(0.1, abs=0.02)
    assert_allclose(native(model.to_booster(), model.encode(X)), before, atol=1e-5)
    assert (model.predict_proba(X)[:, 1] == before).all()


@pytest.mark.parametrize("name", ["lightgbm-default", "xgboost-default", "xgboost-offset"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_models_of_the_first_release_export(name):
    model = pickle.loads((Path(__file__).parents[1] / f"saved/{name}-0.1.0.pkl").read_bytes())
    X, column = np.linspace(-2, 2, 9)[:, None], list(model.classes_).index(model.pos_label_)
    assert_allclose(native(model.to_booster(), X), model.predict_proba(X)[:, column], atol=1e-5)


def test_without_calibration_only_a_straight_link_exports(booster, train):
    model = ln.LossClassifier(booster(), ln.Brier().weighted(9), calibration=None)
    p = model.fit(train.X, train.y).predict_proba(train.X)[:, 1]
    assert_allclose(native(model.to_booster(), train.X), p, atol=1e-5)
    with pytest.raises(ValueError, match=r"not a straight line.*calibration='auto'"):
        model.set_params(loss=ln.Focal(2)).fit(train.X, train.y).to_booster()


@pytest.mark.parametrize("signal", [True, False])
def test_the_inner_booster_gives_plainly_raw_scores(booster, train, signal, tmp_path):
    X = train.X * signal
    model = ln.LossClassifier(booster(), ln.Focal(2), cv=2).fit(X, train.y)
    inner = getattr(model.estimator_, "booster_", None) or model.estimator_.get_booster()
    inner.save_model(tmp_path / "model.json")
    z = logit(model.predict_uncorrected(X)[:, 1])
    assert_allclose(native(type(inner)(model_file=tmp_path / "model.json"), X), z, atol=1e-5)
    assert model.estimator_.predict_proba(X).min() < 0


def test_encode_gives_codes_in_the_training_order(booster):
    X = pd.DataFrame({"job": ["pilot", "clerk", None, "nurse"] * 10, "age": range(40)})
    model = ln.LossClassifier(booster()).fit(X, np.arange(40) % 2)
    assert model.categories_ == {"job": ["clerk", "nurse", "pilot"]}
    assert_allclose(model.encode(X[["age", "job"]][:4]), [[2, 0], [0, 1], [np.nan, 2], [1, 3]])
