"""One adapter for each boosting library. It owns all that we know about that library."""

from typing import Any

from lossnotes.training._boosters._adapter import Adapter, RawObjective, Training, mean_loss
from lossnotes.training._boosters._lightgbm import LightGBM
from lossnotes.training._boosters._xgboost import XGBoost

__all__ = ["LIGHTGBM", "Adapter", "Training", "adapter_for", "check_estimator", "mean_loss"]

LIGHTGBM, XGBOOST = LightGBM(), XGBoost()
OffsetObjective = RawObjective  # its name in format 1 pickles


def adapter_for(thing: Any) -> Adapter:
    """Return the adapter of an estimator, booster or data set, without importing its library."""
    libraries = {ancestor.__module__.partition(".")[0] for ancestor in type(thing).__mro__}
    return LIGHTGBM if "lightgbm" in libraries else XGBOOST


def check_estimator(estimator: Any) -> Adapter:
    """Check the `estimator` argument, and return its adapter."""
    adapter = adapter_for(estimator)
    if not adapter.is_classifier(estimator):
        raise TypeError(
            "estimator must be an LGBMClassifier or an XGBClassifier, not "
            f"{type(estimator).__name__}. Both come with the 'boosters' extra. For a linear model, "
            "use LinearClassifier."
        )
    return adapter
