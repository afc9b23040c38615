"""Save this release's objects, for later releases to open: ``python tests/saved/write.py``.

Files that exist are kept, because their age is what they test. Each pickle has a JSON file beside
it, with calls and the numbers that they gave.
"""

import dataclasses
import json
import pickle
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit, softmax
from xgboost import XGBClassifier

import lossnotes as ln

PREDICTIONS = ["predict_proba", "predict_uncorrected", "decision_function", "predict"]
LOGITS = [-40, -3, -0.5, 0.25, 2, 40]
FORECASTS = [0, 0.05, 0.3, 0.6, 0.95, 1]


def plain(value):
    """Return a result as JSON would hold it."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, ln.Loss):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(each) for each in value] if isinstance(value, tuple) else value


def answer(saved, method, arguments):
    """Make one recorded call. No method stands for a result's own fields."""
    if method is None:
        return plain(saved)

    def rebuilt(argument):
        if not isinstance(argument, dict):
            return argument
        return sparse.csr_matrix(argument["csr"]) if "csr" in argument else pd.DataFrame(argument)

    member = getattr(saved, method)
    return plain(member(*map(rebuilt, arguments)) if callable(member) else member)


def own(y, q):
    right = np.where(y == 1, q, 1 - q)
    return -(1 + y) * np.log(right) + np.expm1(1 - right) + np.log1p((1 - right) ** 2)


def kinked(y, q):
    return np.where(q > 0.3, abs(y - q), np.maximum(q, 0.1) ** 2) + np.arcsin(q / 2) + (q <= 0.6)


def taylor(y, q):
    return sum(abs(y - q) ** k / k for k in range(1, 5))


def losses():
    smooth = {
        "logloss": ln.LogLoss(),
        "brier": ln.Brier(),
        "exponential": ln.Exponential(),
        "focal": ln.Focal(1.5),
        "beta": ln.Beta(-0.3, 2),
        "weighted": ln.Focal(2).weighted(0.25, 0.75),
        "own": ln.Loss(own),
        "own-logit": ln.Loss(lambda y, z: np.logaddexp(0, 3 * (1 - 2 * y) * z), "3z", on="logit"),
    }
    others = {"hinge": ln.Hinge(), "costweighted": ln.CostWeighted(0.3), "kinked": ln.Loss(kinked)}
    for name, loss in (smooth | others).items():
        calls = [("__repr__", []), ("is_proper", [])]
        for y in (0, 1):
            calls += [("__call__", [y, FORECASTS]), ("gradient", [y, LOGITS])]
        if name in smooth:
            calls += [("log_odds", [LOGITS]), ("entropy", [FORECASTS])]
        yield f"loss-{name}", loss, calls
    yield "objective", ln.Objective(ln.Focal(2), 0.1), [("start", []), ("scale", [])]


def estimators(x, job, y):
    rng = np.random.default_rng(1)
    grades = pd.cut(x + rng.normal(size=300), [-9, -1, 0, 9], labels=["low", "mid", "high"])
    shuffled = pd.Categorical(job, ["pilot", "unused", "clerk", "nurse"])
    frame = pd.DataFrame(
        {"debt [k]": np.where(x > 1.5, np.nan, x), "job": shuffled, "tier": grades}
    )
    rows = {"tier": ["high", "low", "mid", None], "job": ["nurse", "clerk", "new", "pilot"]}
    rows["debt [k]"] = [0.5, -1.0, 0.1, float("nan")]
    column, zeros = x[:, None], np.maximum(x, 0)[:, None]
    small = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1}
    light = {"verbose": -1, "min_data_per_group": 10, **small}

    def case(name, model, X, rows, **options):
        calls = [(method, [rows]) for method in PREDICTIONS]
        return name, model.fit(X, y, **options), calls

    for library, make, settings in (
        ("lightgbm", LGBMClassifier, light),
        ("xgboost", XGBClassifier, small),
    ):
        default = ln.LossClassifier(make(**settings))
        yield case(f"{library}-default", default, column, column[:6].tolist())
        focal = ln.LossClassifier(make(**settings), ln.Focal(2).weighted(3), pos_label="bad")
        yield case(f"{library}-frame", focal, frame, rows)
        stopped = make(**settings | {"n_estimators": 50, "learning_rate": 0.5})
        stopped = ln.LossClassifier(stopped.set_params(early_stopping_rounds=2), ln.Brier())
        validation = {"eval_set": [(column[:80] + 0.5, y[:80])]}
        yield case(f"{library}-stopped", stopped, column, column[:6].tolist(), **validation)
        thin = ln.LossClassifier(make(**settings), ln.Loss(taylor))
        yield case(f"{library}-sparse", thin, sparse.csr_matrix(zeros), {"csr": zeros[:6].tolist()})
    # These two keep part of their starting score in offset_.
    linear_trees = ln.LossClassifier(LGBMClassifier(linear_tree=True, **light), ln.Exponential())
    yield case("lightgbm-offset", linear_trees, column, column[:6].tolist())
    heavy = ln.LossClassifier(XGBClassifier(**small), ln.LogLoss().weighted(1e6), pos_label="bad")
    yield case("xgboost-offset", heavy, column, column[:6].tolist())
    yield case("linear-default", ln.LinearClassifier(), column, column[:6].tolist())
    named = pd.DataFrame({"a": x, "b": x**2})
    rows = named[["b", "a"]][:6].to_dict("list")
    yield case("linear-frame", ln.LinearClassifier(ln.Beta(1, 3), pos_label="bad"), named, rows)


def calibrators(p, y):
    for make in (ln.Platt, ln.BetaCalibration, ln.Temperature, ln.Isotonic):
        name = make.__name__.lower()
        columns = make(pos_label="bad").fit(np.c_[p, 1 - p], y)
        yield f"{name}-columns", columns, [("predict", [[[c, 1 - c] for c in FORECASTS]])]
        margins = make(margins=True).fit(4 * p - 1, y == "bad")
        yield f"{name}-margins", margins, [("predict", [LOGITS])]
    rng = np.random.default_rng(2)
    z, names = rng.normal(size=(300, 3)), np.array(["fox", "cat", "dog"])
    three = ln.Temperature(labels=names.tolist())
    three.fit(softmax(2 * z, axis=1), names[(z + rng.gumbel(size=z.shape)).argmax(axis=1)])
    yield "temperature-multiclass", three, [("predict", [[[0.2, 0.3, 0.5], [0.9, 0.1, 0]]])]


def results(p, y):
    bad, rival, fields = y == "bad", p.round(1).clip(0.05, 0.95), [(None, [])]
    yield "report", ln.report(bad[:60], {"baseline": rival[:60], "new": p[:60].round(2)}), fields
    yield "comparison", ln.compare(bad, p, rival), fields
    yield "decomposition", ln.decompose(bad, p), fields
    yield "reliability", ln.reliability(bad, p, bins=5), fields
    yield "murphy", ln.murphy(bad, p, 5), fields
    yield "netbenefit", ln.net_benefit(bad, p, 5), fields


def everything():
    """Yield each object's name, the object, and the calls to record."""
    rng = np.random.default_rng(0)
    x, job = rng.normal(size=300).round(2), rng.choice(["clerk", "nurse", "pilot"], 300)
    p = expit(x + (job == "nurse") - 1)
    y = np.where(rng.random(300) < p, "bad", "good")
    for cases in (losses(), estimators(x, job, y), calibrators(p, y), results(p, y)):
        yield from cases


if __name__ == "__main__":
    for name, saved, calls in everything():
        path = Path(__file__).with_name(f"{name}-{version('lossnotes')}.pkl")
        if not path.exists():
            library = name.split("-")[0]
            is_booster = isinstance(saved, ln.LossClassifier)
            needs = {library: __import__(library).__version__} if is_booster else {}
            answers = [[method, given, answer(saved, method, given)] for method, given in calls]
            path.write_bytes(pickle.dumps(saved, protocol=5))
            case = json.dumps({"needs": needs, "calls": answers})
            path.with_suffix(".json").write_text(case + "\n", encoding="utf-8")
