"""Objectives, whole fits and predictions against their peers."""

from functools import partial

import numpy as np
import xgboost
from imxgboost.focal_loss import Focal_Binary_Loss
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression

import lossnotes as ln
from benchmarks.timing import UNTUNED, Result, side_by_side
from lossnotes import datasets
from lossnotes.training._table import table


def own(y: int, q: np.ndarray) -> np.ndarray:
    """Return a loss that a reader might type in."""
    return -y * (1 - q) * np.log(q) - (1 - y) * q**3 * np.log(1 - q)


# Each timed call makes its loss afresh, as people do.
LOSSES = {
    "log-loss": ln.LogLoss,
    "Brier": ln.Brier,
    "exponential": ln.Exponential,
    "focal": lambda: ln.Focal(2),
    "Beta(−0.3, 2)": lambda: ln.Beta(-0.3, 2),
    "weighted focal": lambda: ln.Focal(1).weighted(9),
    "own formula": lambda: ln.Loss(own),
}
SHARED = {"n_estimators": 100, "learning_rate": 0.1, "reg_lambda": 1, "n_jobs": 2}
BOOSTERS = {
    "LightGBM": LGBMClassifier(verbose=-1, force_col_wise=True, **SHARED),
    "XGBoost": xgboost.XGBClassifier(**SHARED),
}


def objective_calls(rows: int, names: list[str]) -> list[Result]:
    """Time making an objective and calling it, here and for imbalance-xgboost's focal loss."""
    data = datasets.simulate_logistic(rows, prevalence=0.05)
    matrix = xgboost.DMatrix(data.X[:, :1], data.y)
    z = np.log(data.eta / (1 - data.eta)).astype(np.float32)

    def ours(name: str) -> None:
        ln.Objective(LOSSES[name](), 0.05)(z, matrix)

    calls = {name: partial(ours, name) for name in names}
    times = side_by_side(calls | {"": lambda: Focal_Binary_Loss(2).focal_binary_object(z, matrix)})
    return [
        Result(f"Objective call, {name}", rows, "imbalance-xgboost", times[name], times[""], 30)
        for name in names
    ]


def _fit(
    booster: object, name: str, calibration: str | None, data: datasets.Simulation
) -> ln.LossClassifier:
    table.cache_clear()  # a first fit has to build its table
    return ln.LossClassifier(booster, LOSSES[name](), calibration=calibration).fit(data.X, data.y)


def fits(rows: int, names: list[str], rounds: int) -> list[Result]:
    """Time uncalibrated fits on 24 features, and each booster's built-in log-loss fit."""
    data = datasets.simulate_nonlinear(rows, prevalence=0.05, n_features=24)
    results = []
    for library, booster in BOOSTERS.items():
        calls = {name: partial(_fit, booster, name, None, data) for name in names}
        times = side_by_side(calls | {"": partial(clone(booster).fit, data.X, data.y)}, rounds)
        results += [
            Result(f"Fit, {name}", rows, library, times[name], times[""], 1 / 1.2) for name in names
        ]
    return results


def calibrated(rows: int) -> list[Result]:
    """Time the default's fit and prediction, and those of scikit-learn's calibrated classifier."""
    data = datasets.simulate_nonlinear(rows, prevalence=0.05, n_features=24)
    results = []
    for library, booster in BOOSTERS.items():
        models = {"ours": ln.LossClassifier(booster), "": CalibratedClassifierCV(booster)}
        fitting = {name: partial(model.fit, data.X, data.y) for name, model in models.items()}
        predicting = {name: partial(model.predict_proba, data.X) for name, model in models.items()}
        for job, calls, target in (("fit", fitting, 2), ("predict_proba", predicting, 4)):
            times = side_by_side(calls, 3, warm=False)
            job = f"Calibrated {job}, {library}"
            results.append(Result(job, rows, "CalibratedClassifierCV", *times.values(), target))
    return results


def predictions(sizes: tuple[int, ...] = (1_000, 100_000, 10_000_000)) -> list[Result]:
    """Time `predict_proba` of a focal model, and the raw scores of the same trees."""
    train = datasets.simulate_nonlinear(50_000, prevalence=0.05)
    X = np.random.default_rng(0).standard_normal((max(sizes), 8), np.float32)
    results = []
    for library, booster in BOOSTERS.items():
        model = ln.LossClassifier(booster, ln.Focal(2), calibration=None).fit(train.X, train.y)
        # LightGBM gives only raw scores after a custom objective: less than its usual work.
        bare = partial(
            model.estimator_.predict_proba, **{"raw_score": True} if library == "LightGBM" else {}
        )
        for rows in sizes:
            calls = {"ours": partial(model.predict_proba, X[:rows]), "": partial(bare, X[:rows])}
            times = side_by_side(calls, 1 if rows > 10**6 else 7, warm=rows <= 10**6)
            results.append(
                Result("predict_proba, focal", rows, library, times["ours"], times[""], 1 / 1.2)
            )
    return results


def linear_fits(rows: int) -> list[Result]:
    """Time logistic regression, against the faster of two of scikit-learn's solvers."""
    data = datasets.simulate_nonlinear(rows, prevalence=0.05, n_features=24)
    models = {
        solver: LogisticRegression(solver=solver, tol=1e-8)
        for solver in ("lbfgs", "newton-cholesky")
    }
    models["ours"] = ln.LinearClassifier()
    times = side_by_side(
        {name: partial(model.fit, data.X, data.y) for name, model in models.items()}, 3
    )
    ours = times.pop("ours")
    return [Result("Linear fit, log-loss", rows, "scikit-learn", ours, min(times.values()), 2)]


def run() -> list[Result]:
    """Run every comparison."""
    return [
        *objective_calls(400_000, ["focal", "Beta(−0.3, 2)", "own formula"]),
        *(result for rows in UNTUNED for result in objective_calls(rows, ["focal"])),
        *fits(400_000, list(LOSSES), rounds=5),
        *fits(UNTUNED[0], ["focal"], rounds=5),
        *fits(5_000, ["focal"], rounds=7),
        *calibrated(400_000),
        *calibrated(UNTUNED[0]),
        *predictions(),
        *(result for rows in (10_000, 400_000, *UNTUNED) for result in linear_fits(rows)),
    ]


if __name__ == "__main__":
    print(*run(), sep="\n")
