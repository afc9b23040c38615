"""Training through the boosters' own Dask back ends, on two worker processes."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from lightgbm import DaskLGBMClassifier, LGBMClassifier
from sklearn.model_selection import TimeSeriesSplit
from xgboost import XGBClassifier
from xgboost.dask import DaskXGBClassifier

import lossnotes as ln

pytestmark = pytest.mark.slow
SETTINGS = {"n_estimators": 20, "max_depth": 3, "learning_rate": 0.2, "reg_lambda": 1, "n_jobs": 1}
OWN = ln.Loss(lambda y, q: -y * np.log(q) - (1 - y) * q**2 * np.log(1 - q), "own")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=["lightgbm", "xgboost"])
def pair(request, client):
    """The same booster for the cluster and for one process."""
    if request.param == "xgboost":
        return DaskXGBClassifier(**SETTINGS), XGBClassifier(**SETTINGS)
    # Across workers LightGBM only estimates a leaf's row count, so that limit is lifted.
    settings = SETTINGS | {"verbose": -1, "min_child_samples": 0}
    return DaskLGBMClassifier(client=client, tree_learner="data", **settings), LGBMClassifier(
        **settings
    )


def spread(client, *arrays, cut):
    """Put the rows before `cut` on one worker, and the rest on the other."""
    workers = list(client.nthreads())
    return [
        da.concatenate(
            [
                da.from_delayed(
                    client.scatter(part, workers=[worker], hash=False), part.shape, part.dtype
                )
                for part, worker in zip((array[:cut], array[cut:]), workers, strict=True)
            ]
        )
        for array in arrays
    ]


def assert_same_model(many, one, X):
    np.testing.assert_allclose(many.predict_uncorrected(X), one.predict_uncorrected(X), atol=1e-4)
    # Across workers LightGBM can split a fold's tree differently, which moves the line a little.
    folds_may_differ = many.calibration and isinstance(one.estimator, LGBMClassifier)
    tolerance = 0.01 if folds_may_differ else 1e-4
    np.testing.assert_allclose(many.predict_proba(X), one.predict_proba(X), atol=tolerance)


def coarse(data):
    """Few distinct values, so that every worker finds the same bins as one process."""
    return np.clip(data.X.round(), -1, 1) + 2


@pytest.mark.parametrize("loss", [ln.Focal(2).weighted(3), OWN], ids=repr)
@pytest.mark.parametrize("calibration", ["auto", None])
def test_two_workers_match_one_process(client, pair, train, loss, calibration):
    # Sorted by label: one worker has only negatives and the other only positives.
    order = np.argsort(train.y, kind="stable")
    X, y = coarse(train)[order], train.y[order]
    weight = np.random.default_rng(0).integers(1, 5, len(y)).astype(float)
    lazy = spread(client, X, y, weight, cut=int((y == 0).sum()))
    many, one = (ln.LossClassifier(booster, loss, calibration=calibration) for booster in pair)
    many.fit(*lazy), one.fit(X, y, weight)
    for method in (
        "predict_proba",
        "decision_function",
        "predict_uncorrected",
        "predict",
        "encode",
    ):
        found = getattr(many, method)(lazy[0])
        assert isinstance(found, da.Array)
        np.testing.assert_array_equal(found.compute(), getattr(many, method)(X))
    assert_same_model(many, one, X)
    reloaded = pickle.loads(pickle.dumps(many))
    np.testing.assert_array_equal(reloaded.predict_proba(X), many.predict_proba(X))
    if calibration is None:
        return
    native = many.to_booster()
    exported = (
        native.inplace_predict(X) if hasattr(native, "inplace_predict") else native.predict(X)
    )
    np.testing.assert_allclose(exported, many.predict_proba(X)[:, 1], atol=1e-6)


@pytest.mark.parametrize("how", ["groups", "time order", "tally"])
def test_the_folds_are_those_of_one_process(client, pair, train, how):
    X, y, options = coarse(train), train.y, {}
    if how == "groups":
        options = {"groups": np.arange(len(y)) // 50}
    elif how == "tally":
        cells, counts = np.unique(np.c_[X[:, :4], y], axis=0, return_counts=True)
        if isinstance(pair[1], LGBMClassifier):  # with none, LightGBM's own objective crashes here
            for booster in pair:
                booster.set_params(min_child_samples=1)
        order = np.random.default_rng(0).permutation(len(counts))  # every value on each worker
        cells, counts = cells[order], counts[order]
        X, y, options = cells[:, :4], cells[:, 4], {"sample_weight": counts.astype(float)}
    cv = TimeSeriesSplit(2) if how == "time order" else 2
    many, one = (ln.LossClassifier(booster, cv=cv) for booster in pair)
    lazy_X, lazy_y, *rest = spread(client, X, y, *options.values(), cut=len(y) // 2)
    many.fit(lazy_X, lazy_y, **dict(zip(options, rest, strict=True)))
    assert_same_model(many, one.fit(X, y, **options), X)
    assert many.calibration_ != (1, 0)


def test_frames_with_text_columns_and_labels(client, pair, train):
    frame = pd.DataFrame(coarse(train), columns=list("abcdefgh"))
    frame["a"] = frame["a"].map({1: "low", 2: "middle", 3: "high"})
    frame["label"] = np.where(train.y, "bad", "good")
    lazy = dd.from_pandas(frame, npartitions=4)
    many, one = (
        ln.LossClassifier(booster, pos_label="bad").fit(data.drop(columns="label"), data["label"])
        for booster, data in zip(pair, (lazy, frame), strict=True)
    )
    columns = list("hgfedcba")
    assert many.categories_ == one.categories_ == {"a": ["high", "low", "middle"]}
    assert_same_model(many, one, frame[columns])
    np.testing.assert_array_equal(
        many.predict_proba(lazy[columns]).compute(), many.predict_proba(frame[columns])
    )
    marked = lazy.assign(b=lazy["b"].astype(str).where(lazy["c"] > 1, "?"))
    with pytest.raises(ValueError, match=r"'b' holds numbers as text, because of '\?'"):
        many.fit(marked.drop(columns="label"), marked["label"])


def test_no_signal_gives_the_global_weighted_rate(client, pair):
    y = (np.arange(200) < 10).astype(int)
    lazy = spread(client, np.zeros((200, 2)), y, 1.0 + 18 * y, cut=100)
    model = ln.LossClassifier(pair[0], ln.Focal(2)).fit(*lazy)
    assert model.predict_proba(np.zeros((1, 2)))[0, 1] == pytest.approx(0.5, abs=1e-5)


def test_errors(client, pair, train):
    X, y = spread(client, train.X, train.y, cut=1000)
    model = ln.LossClassifier(pair[0])
    for arguments, options, message in [
        ((X, train.y), {}, "Dask collections"),
        ((X, y * 0), {}, "only one class"),
        ((X, y, y - 1), {}, "sample_weight"),
        ((X, y), {"eval_set": [(X, y)]}, "eval_set cannot be honoured"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments, **options)
    with pytest.raises(TypeError, match="DaskLGBMClassifier"):
        ln.LossClassifier(pair[1]).fit(X, y)
