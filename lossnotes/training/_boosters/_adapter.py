"""What an adapter must do, and the parts of that which are the same for both libraries."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from lossnotes._utils import arrays
from lossnotes.losses import LogLoss, Loss
from lossnotes.losses._calculus import per_row
from lossnotes.training._rows import Rows
from lossnotes.training._table import Floats32, table
from lossnotes.training._tangent import Tangent

Array = NDArray[Any]
Options = dict[str, Any]  # the keyword arguments of a booster's `fit`

WEIGH_THE_LOSS = "Put class weights in the loss, which undoes them: loss.weighted(positive=...)"
STARTS_ITSELF = "LossClassifier starts from the loss's best constant. Remove it"
CHOOSE_THE_LOSS = "Remove it, and choose the objective with LossClassifier(loss=...)"
TWO_CLASSES = "Only two classes are supported. Remove it"


class Conflict(NamedTuple):
    """A setting that a custom objective would silently ignore or defeat."""

    names: str  # with its aliases, between spaces
    harmless: tuple[Any, ...]
    advice: str


@dataclass(frozen=True)
class Training:
    """The checked data for one fit."""

    rows: Rows
    validation: list[Rows]
    columns: list[Any] | None  # as the user named them
    categorical: list[int]  # the columns whose numbers are codes with no order


class RawObjective:
    """The objective on raw scores, in the form that both boosters' scikit-learn classes call.

    A fitted LightGBM model keeps it, so pickles hold its name and its attributes.
    """

    def __init__(self, tangent: Tangent) -> None:
        self.tangent = tuple(tangent)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "objective" in state:  # format 1
            objective = state["objective"]
            state = {"tangent": tuple(Tangent.at(objective.loss, objective.prevalence))}
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"<objective of {self.tangent[0]!r}>"

    # LightGBM passes the weights to a third parameter, and XGBoost to one with this name.
    def __call__(
        self, y: Array, raw: Array, sample_weight: Array | None = None
    ) -> tuple[Floats32, Floats32]:
        """Return the gradient and Hessian."""
        return table(Tangent._make(self.tangent))(y, raw, sample_weight)


class Adapter(ABC):
    """How one library's scikit-learn classifier is fitted, read and exported."""

    library: ClassVar[str]
    classifier: ClassVar[str]
    forbidden: ClassVar[str]  # a pattern for what a column's name may not hold
    conflicts: ClassVar[tuple[Conflict, ...]]
    log_loss_names: ClassVar[frozenset[str]]
    ranking_names: ClassVar[frozenset[str]]  # metrics that no rising map of the scores can change

    @abstractmethod
    def fit(self, estimator: Any, tangent: Tangent, data: Training, options: Options) -> Any:
        """Return a fitted, local copy of `estimator`, whose scores are raw ones."""

    @abstractmethod
    def local(self, estimator: Any) -> Any:
        """Return an unfitted classifier with the settings of a Dask one, and no client."""

    @abstractmethod
    def stopped_on(self, fitted: Any, data: Training, options: Options) -> list[Rows]:
        """Return the validation sets by which early stopping chose the number of rounds."""

    @abstractmethod
    def for_folds(self, estimator: Any, fitted: Any, options: Options) -> tuple[Any, Options]:
        """Return what grows a model like `fitted` with no validation, logs or checkpoints."""

    @abstractmethod
    def scores(self, fitted: Any, X: Any) -> Array:
        """Return the sum of the trees, up to the best round if training stopped early."""

    @abstractmethod
    def make_whole(self, fitted: Any, tangent: Tangent, data: Training) -> None:
        """Rewrite a booster's trees, so that its scores are the logits z."""

    @abstractmethod
    def export(self, fitted: Any, slope: float, intercept: float) -> Any:
        """Return a native booster that predicts sigmoid(slope · score + intercept)."""

    @abstractmethod
    def metric_result(self, name: str, value: float) -> tuple[Any, ...]:
        """Return a value of which less is better, as a native custom metric must."""

    def loss_metric(self, tangent: Tangent) -> tuple[str, float]:
        """Return the name under which the mean loss is logged, and a factor on it."""
        return "loss", 1.0

    def check_start(self, z: Array, dataset: Any) -> None:  # noqa: B027
        """Refuse a native data set that does not start from `Objective.start`, if that shows."""

    def wants_sparse(self, estimator: Any, X: Any) -> bool | None:
        """Say whether a model trained on `X` must always see sparse input, or dense, or either."""
        return None

    def matrix(self, estimator: Any, X: Any, as_sparse: bool | None) -> Any:
        """Return a numeric array or CSR matrix in the form that the booster must see."""
        return X

    def is_classifier(self, estimator: Any) -> bool:
        """Say whether this is the library's classifier, its Dask twin, or a subclass of either."""
        return bool(self._ancestors(estimator) & {self.classifier, f"Dask{self.classifier}"})

    def is_distributed(self, estimator: Any) -> bool:
        """Say whether a classifier trains on a Dask cluster."""
        return f"Dask{self.classifier}" in self._ancestors(estimator)

    def _ancestors(self, estimator: Any) -> set[str]:
        kinds = type(estimator).__mro__
        return {kind.__name__ for kind in kinds if kind.__module__.split(".")[0] == self.library}

    def refuse_conflicts(self, settings: Mapping[str, Any]) -> None:
        """Raise an error for the first setting that cannot be honoured."""
        for names, harmless, advice in self.conflicts:
            for name in names.split():
                value = settings.get(name)
                spelled = value.lower() if isinstance(value, str) else value
                if value is not None and not (harmless and spelled in harmless):
                    shown = f"{name}={value!r}" if isinstance(value, str | int | float) else name
                    raise ValueError(f"{shown} cannot be honoured with a custom loss. {advice}.")

    def feature_names(self, data: Training) -> list[str] | None:
        """Return the columns' names with "_" for what the library forbids, and still distinct."""
        if data.columns is None:
            return None
        names = list(map(str, data.columns))
        taken = set(names)
        for place, name in enumerate(names):
            if (safe := re.sub(self.forbidden, "_", name)) != name:
                while safe in taken:
                    safe += "_"
                taken.add(safe)
                names[place] = safe
        return names

    def places(self, wanted: Any, data: Training, setting: str) -> list[int]:
        """Return the positions of columns that a setting gives by name, or already by position."""
        known = {name: place for place, name in enumerate(self.feature_names(data) or ())}
        known |= {str(name): place for place, name in enumerate(data.columns or ())}
        if unknown := [name for name in wanted if isinstance(name, str) and name not in known]:
            raise ValueError(f"{setting} names {unknown[0]!r}, which is not a column of X.")
        return [known[name] if isinstance(name, str) else int(name) for name in wanted]

    def on_raw_scores(self, metric: Any, tangent: Tangent) -> Any:
        """Return a metric, a name or a function, that is right on raw scores. None is the loss."""
        if callable(metric):
            return wraps(metric)(
                lambda y, raw, *rest, **named: metric(
                    y, expit(tangent.forecast(raw)), *rest, **named
                )
            )
        if metric in self.ranking_names:
            return metric
        if metric in self.log_loss_names:
            return self._mean_of(LogLoss(), tangent.forecast, metric, 1.0)
        if metric is None:
            return self._mean_of(tangent.loss, tangent.logits, *self.loss_metric(tangent))
        raise ValueError(
            f"The booster would compute the metric {metric!r} on uncorrected scores. Use "
            "log-loss, AUC, average precision, or a function of labels and probabilities."
        )

    def _mean_of(
        self, loss: Loss, logits: Callable[[Array], Array], name: str, factor: float
    ) -> Callable[..., Any]:
        def metric(y: Array, raw: Array, sample_weight: Array | None = None) -> Any:
            value = factor * mean_loss(loss, y == 1, logits(raw), sample_weight)
            return self._estimator_metric_result(name, value)

        metric.__name__ = name
        return metric

    def _estimator_metric_result(self, name: str, value: float) -> Any:
        """Return what the scikit-learn classifier wants from a metric function."""
        return self.metric_result(name, value)


def listed(*settings: Any) -> list[Any]:
    """Flatten settings, each None, a function, comma-separated names or a list of those."""
    found: list[Any] = []
    for setting in settings:
        if isinstance(setting, str):
            found += filter(None, map(str.strip, setting.lower().split(",")))
        elif setting is not None:
            found += [setting] if callable(setting) else listed(*setting)
    return list(dict.fromkeys(found))


def mean_loss(loss: Loss, positive: Array, z: Array, weight: Array | None) -> float:
    """Return the weighted mean of a loss on logits."""
    losses = per_row(loss.calculus.values, positive, np.asarray(z, np.float64))
    return arrays.mean(losses, None if weight is None else weight.astype(np.float64))
