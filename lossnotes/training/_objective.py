"""A loss as an objective for `lightgbm.train` and `xgboost.train`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lossnotes._utils import arrays
from lossnotes.losses import Loss, check_loss
from lossnotes.training._boosters import LIGHTGBM, adapter_for, mean_loss
from lossnotes.training._table import Floats32, table
from lossnotes.training._tangent import Tangent, has_complete_link


@dataclass(frozen=True)
class Objective:
    r"""A custom objective for LightGBM's and XGBoost's native interfaces.

    Called as ``objective(z, dataset)``, it returns the loss's gradient and expected Hessian,
    times `scale` and the data set's weights. Train from `start`, and pass the raw predictions
    through ``loss.probability``. `LossClassifier` does all of that for you.

    Parameters
    ----------
    loss : Loss
        A smooth loss whose logits can be mapped back to probabilities.
    prevalence : float
        The training set's positive rate π, weighted by its sample weights.

    Examples
    --------
    >>> import lightgbm, xgboost
    >>> from lossnotes import Focal
    >>> X, y = np.arange(100.0)[:, None] // 10, np.arange(100) % 10 == 0  # no signal
    >>> objective = Objective(Focal(gamma=2), prevalence=y.mean())

    XGBoost stores its starting score, which is a logit when no objective is named:

    >>> params = {"base_score": objective.start, "disable_default_eval_metric": True}
    >>> data = xgboost.DMatrix(X, y)
    >>> booster = xgboost.train(params, data, obj=objective, custom_metric=objective.metric)
    >>> objective.loss.probability(booster.predict(data, output_margin=True)[:2]).round(4)
    array([0.1, 0.1])

    LightGBM needs it on every data set, validation sets too, and then forgets it:

    >>> params = {"objective": objective, "metric": "None", "verbose": -1}
    >>> data = lightgbm.Dataset(X, y, init_score=np.full(len(y), objective.start))
    >>> booster = objective.add_start(lightgbm.train(params, data, feval=objective.metric))
    >>> objective.loss.probability(booster.predict(X[:2])).round(4)
    array([0.1, 0.1])
    """

    loss: Loss
    prevalence: float

    def __post_init__(self) -> None:
        check_loss(self.loss)
        prevalence = arrays.number(self.prevalence, "prevalence, the share of positives,", 0, 1)
        object.__setattr__(self, "prevalence", prevalence)
        if not has_complete_link(self.loss):
            reason = self.loss.calculus.fault or "its logits stand for only some probabilities"
            raise ValueError(f"{self.loss!r} has no map back to probabilities: {reason}.")
        Tangent.at(self.loss, prevalence)  # which refuses a loss that is flat at the start

    def __getstate__(self) -> dict[str, Any]:
        return {"loss": self.loss, "prevalence": self.prevalence}

    @cached_property
    def _tangent(self) -> Tangent:
        return Tangent.at(self.loss, self.prevalence)

    @property
    def start(self) -> float:
        """The best constant logit, from which training starts."""
        return self._tangent.start

    @property
    def scale(self) -> float:
        """The factor that makes the expected Hessian at `start` π(1 − π), as for log-loss.

        With it, ``reg_lambda`` and ``min_child_weight`` mean the same under every loss. Settings
        that measure a gain or a step, such as ``gamma``, are in the units of the loss's own logit
        here; `LossClassifier` makes those mean the same too.
        """
        return self._tangent.scale

    def __call__(self, z: NDArray[Any], dataset: Any) -> tuple[Floats32, Floats32]:
        """Return the gradient and Hessian at the raw scores `z` of a Dataset or DMatrix."""
        y, weight = self._unpack(z, dataset)
        return table(self._tangent, on_logits=True)(y, z, weight)

    def metric(self, z: NDArray[Any], dataset: Any) -> tuple[Any, ...]:
        """Return the weighted mean loss, for LightGBM's ``feval`` or XGBoost's ``custom_metric``.

        XGBoost keeps six decimals, so there a loss that starts below 0.001 is multiplied by a
        power of ten, which its name states.
        """
        y, weight = self._unpack(z, dataset)
        adapter = adapter_for(dataset)
        name, factor = adapter.loss_metric(self._tangent)
        return adapter.metric_result(name, factor * mean_loss(self.loss, y == 1, z, weight))

    def add_start(self, booster: Any) -> Any:
        """Add `start` to the first tree of a LightGBM Booster, and return the booster.

        LightGBM does not store ``init_score``. Afterwards its raw predictions are whole logits,
        also when it is saved and loaded elsewhere. A second call changes nothing. Call it before
        you pass the booster as an ``init_model``.
        """
        LIGHTGBM.add_start(booster, self.start)
        return booster

    def _unpack(self, z: NDArray[Any], dataset: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """Return a data set's labels as 0 and 1, and its weights if it has any."""
        y, weight = dataset.get_label(), dataset.get_weight()
        if np.shape(z) != y.shape:
            raise ValueError(
                f"Expected one score per row, not shape {np.shape(z)}. Unset num_class."
            )
        if self.start:
            adapter_for(dataset).check_start(z, dataset)
        negatives = len(y) - np.count_nonzero(y == 1)
        if np.count_nonzero(y == 0) != negatives:
            if np.count_nonzero(y == -1) != negatives:
                raise ValueError(f"The labels must be 0/1 or ±1, but include {np.unique(y)[:5]}.")
            y = np.maximum(y, 0)
        if weight is None or not len(weight):  # LightGBM gives None, and XGBoost an empty array
            return y, None
        if not 0 <= weight.min() <= weight.max() < np.inf:
            raise ValueError("The data set's weights must be finite and not negative.")
        return y, weight
