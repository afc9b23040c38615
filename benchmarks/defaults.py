"""Are the default probabilities right? Held-out log-loss and mean forecast on real data.

Each data set is cut into five shuffled, stratified folds, and every row is forecast by models that
were fitted to the other four. Boosters keep their default settings, and rows their file's order.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold
from xgboost import XGBClassifier

import lossnotes as ln
from benchmarks.real_data import LOADERS

BOOSTERS = {
    "LightGBM": LGBMClassifier(verbose=-1, n_jobs=1),
    "XGBoost": XGBClassifier(enable_categorical=True, n_jobs=1),
}
LOSSES = {"log-loss": ln.LogLoss(), "focal": ln.Focal(2), "weight 20": ln.LogLoss().weighted(20)}
PEERS = "CalibratedClassifierCV", "CalibratedClassifierCV, shuffled"


@dataclass(frozen=True)
class Outcome:
    """How one way of fitting did on one data set."""

    data: str
    library: str
    arm: str
    log_loss: float  # over the plain booster's
    mean_forecast: float  # over the event rate


def arms(booster: Any) -> dict[str, Any]:
    """Return every way of fitting. The formula and the shuffled peer are the controls."""
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    return {
        "plain": booster,
        **{name: ln.LossClassifier(booster, loss) for name, loss in LOSSES.items()},
        **{
            f"{name}, calibration=None": ln.LossClassifier(booster, loss, calibration=None)
            for name, loss in LOSSES.items()
        },
        PEERS[0]: CalibratedClassifierCV(booster),
        PEERS[1]: CalibratedClassifierCV(booster, cv=shuffled),
    }


def measure(name: str, library: str) -> list[Outcome]:
    """Cross-validate every arm on one data set."""
    data = LOADERS[name]()
    X, y, weight = data.X, data.y == data.pos_label, data.sample_weight
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    found = {}
    for arm, estimator in arms(BOOSTERS[library]).items():
        p = np.empty(len(y))
        for train, test in splits:
            options = {} if weight is None else {"sample_weight": weight[train]}
            with warnings.catch_warnings(action="ignore"):
                model = clone(estimator).fit(X.iloc[train], y[train], **options)
                p[test] = model.predict_proba(X.iloc[test])[:, 1]
        # Clipping spares an arm that forecasts exactly 0 or 1 an infinite score.
        log_loss = ln.score(y, p, sample_weight=weight, clip=1e-15)
        found[arm] = log_loss, np.average(p, weights=weight) / np.average(y, weights=weight)
    return [
        Outcome(name, library, arm, log_loss / found["plain"][0], mean)
        for arm, (log_loss, mean) in found.items()
    ]


def run() -> list[Outcome]:
    """Measure every data set with both boosters, the largest first."""
    names = sorted(LOADERS, key=lambda name: name != "Flights")
    jobs = (delayed(measure)(name, library) for name in names for library in BOOSTERS)
    return [outcome for outcomes in Parallel(-1)(jobs) for outcome in outcomes]
