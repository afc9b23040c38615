"""Every public function and method at three sizes, on plain input and on awkward input."""

import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit, logit
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from xgboost import DMatrix

import lossnotes as ln
from benchmarks.timing import side_by_side
from benchmarks.training import own

SIZES = (1_000, 100_000, 10_000_000)


def _saved(draw: Callable[..., object]) -> None:
    figure = Figure()
    draw(ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), format="svg")


def jobs(rows: int, awkward: bool) -> dict[str, Callable[[], object]]:
    """Return the calls to time.

    Awkward input is weighted, rounded to three decimals, float32 and held in pandas, with groups
    as text. It is judged by a Beta loss, or by a reader's own where any will do.
    """
    rng = np.random.default_rng(1)
    z = rng.normal(-3, 1.5, rows)
    p, rival, y = expit(z), expit(0.8 * z), (rng.random(rows) < expit(z)).astype(int)
    X, weight, loss, proper = (
        np.c_[z, rng.standard_normal((rows, 3))],
        None,
        ln.Focal(2),
        ln.LogLoss(),
    )
    if awkward:
        p, rival = (
            pd.Series(each.round(3).clip(0.001, 0.999), dtype="float32") for each in (p, rival)
        )
        y, z, X = pd.Series(y), logit(p), pd.DataFrame(X, dtype="float32")
        weight, loss, proper = pd.Series(rng.lognormal(size=rows)), ln.Loss(own), ln.Beta(-0.3, 2)
    weighted = {"sample_weight": weight}

    calls = {
        "loss(y, q)": partial(loss, y, p),
        "Loss.divergence": partial(proper.divergence, p, rival),
    }
    for arguments, names in [
        ((y, z), "value gradient hessian"),
        ((z,), "probability log_odds expected_hessian"),
        ((p,), "optimal_logit weight entropy"),
    ]:
        calls |= {
            f"Loss.{name}": partial(getattr(loss, name), *arguments) for name in names.split()
        }
    for function in (ln.score, ln.decompose):
        calls[function.__name__] = partial(function, y, p, proper, **weighted)
    for function in (ln.reliability, ln.murphy, ln.net_benefit):
        calls[function.__name__] = partial(function, y, p, **weighted)
    calls["compare"] = partial(ln.compare, y, p, rival, proper, **weighted)
    days = pd.Series(rng.integers(rows // 20, size=rows))
    groups = "day " + days.astype(str) if awkward else days.to_numpy()
    calls["compare, with groups"] = partial(calls["compare"], groups=groups)
    calls["report, two models"] = partial(ln.report, y, {"a": p, "b": rival}, proper, **weighted)
    for name in ("reliability", "roc", "murphy", "net_benefit"):
        calls[f"plots.{name}"] = partial(_saved, partial(getattr(ln.plots, name), y, p, **weighted))
    for model in (ln.Platt(), ln.Temperature(), ln.BetaCalibration(), ln.Isotonic()):
        calls[f"{type(model).__name__}.fit"] = partial(model.fit, p, y, weight)
        calls[f"{type(model).__name__}.predict"] = partial(model.predict, p)
    calls["shift_prior"] = partial(ln.shift_prior, p, 0.1, 0.02)
    calls["estimate_prior"] = partial(ln.estimate_prior, p, 0.1, **weighted)
    linear = ln.LinearClassifier(proper, calibration=None)
    calls["LinearClassifier.fit"] = partial(linear.fit, X, y, weight)
    for name in ("predict_proba", "predict", "decision_function", "predict_uncorrected"):
        calls[f"LinearClassifier.{name}"] = partial(getattr(linear, name), X)
    rivals = DummyClassifier(), GaussianNB()
    calls["compare_estimators, two folds"] = partial(
        ln.compare_estimators, *rivals, X, y, proper, cv=2, repeats=1, progress=False, **weighted
    )
    objective, matrix = ln.Objective(loss, 0.1), DMatrix(np.zeros((rows, 1)), y, weight=weight)
    calls["Objective"] = partial(objective, np.asarray(z), matrix)
    calls["Objective.metric"] = partial(objective.metric, np.asarray(z), matrix)
    return calls


def run(sizes: tuple[int, ...] = SIZES) -> dict[str, list[float]]:
    """Return each call's seconds at each size: plain, then awkward."""
    times: dict[str, list[float]] = {}
    for rows in sizes:
        for awkward in (False, True):
            large = rows > 10**6
            found = side_by_side(jobs(rows, awkward), 1 if large else 3, 0.01, warm=not large)
            for name, seconds in found.items():
                times.setdefault(name, []).append(seconds)
    return times


_WHOLE_REPORT = """
import io, re, time, numpy as np, lossnotes as ln
rng = np.random.default_rng(2)
p = rng.beta(0.5, 10, 10_000_000)
y, rival, weight = rng.random(len(p)) < p, p**0.9, rng.lognormal(size=len(p))
start = time.perf_counter()
ln.report(y, {"a": p, "b": rival}, sample_weight=weight).plot().savefig(io.BytesIO(), format="svg")
seconds = time.perf_counter() - start
# ru_maxrss would include the peak of the process that started this one.
print(seconds, int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""


def _python(code: str) -> str:
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout


def whole_report() -> tuple[float, float]:
    """Return the seconds and peak gigabytes (on Linux) of a drawn, weighted report on 10⁷ rows."""
    seconds, gigabytes = map(float, _python(_WHOLE_REPORT).split())
    return seconds, gigabytes


def imports() -> dict[str, float]:
    """Return the seconds that a new process takes to import us, and what we stand on."""
    return side_by_side(
        {name: partial(_python, f"import {name}") for name in ("lossnotes", "sklearn.base")}, 5
    )


if __name__ == "__main__":
    for name, seconds in run(tuple(map(int, sys.argv[1:])) or SIZES).items():
        print(f"{name:32}", *(f"{1000 * each:10.2f}" for each in seconds))
