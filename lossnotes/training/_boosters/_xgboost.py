"""The adapter for XGBoost."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone

from lossnotes._utils.extras import require
from lossnotes.training._boosters._adapter import (
    CHOOSE_THE_LOSS,
    STARTS_ITSELF,
    TWO_CLASSES,
    WEIGH_THE_LOSS,
    Adapter,
    Array,
    Conflict,
    Options,
    RawObjective,
    Training,
    listed,
)
from lossnotes.training._rows import Rows
from lossnotes.training._tangent import Tangent

_RAW = "binary:logitraw"  # the objective under which XGBoost applies no sigmoid
_RAW_FROM_ZERO = {"objective": _RAW, "base_score": 0.0}
_LENT = ("eval_metric", "early_stopping_rounds", "callbacks")  # replaced for the length of a fit


class XGBoost(Adapter):
    """Fits, reads and exports an ``XGBClassifier``."""

    library, classifier = "xgboost", "XGBClassifier"
    forbidden = r"[][<]"
    log_loss_names = frozenset({"logloss"})
    ranking_names = frozenset({"auc", "aucpr"})
    conflicts = (
        Conflict("class_weight", (), WEIGH_THE_LOSS),
        Conflict("scale_pos_weight", (1,), WEIGH_THE_LOSS),
        Conflict("objective", ("binary:logistic",), CHOOSE_THE_LOSS),
        Conflict("num_class", (1,), TWO_CLASSES),
        Conflict("base_score base_margin base_margin_eval_set xgb_model", (), STARTS_ITSELF),
    )

    def fit(self, estimator: Any, tangent: Tangent, data: Training, options: Options) -> Any:
        """Return a fitted, local copy of `estimator`, whose scores are raw ones."""
        booster, options = self._fresh(estimator), {"verbose": False, **options}
        own = {name: getattr(booster, name) for name in _LENT}
        booster.objective, booster.base_score = RawObjective(tangent), 0.5  # a raw score of 0
        if booster.callbacks:  # which may save checkpoints
            booster.callbacks = [_raw_scores_callback()(), *booster.callbacks]
        self._describe_columns(booster, data)
        if data.validation:
            self._watch(booster, tangent, data)
            Xs, ys, weights = zip(*data.validation, strict=True)
            options["eval_set"] = list(zip(Xs, ys, strict=True))
            options["sample_weight_eval_set"] = list(weights)
        X, y, weight = data.rows
        booster.fit(X, y, sample_weight=weight, **options)
        booster.get_booster().set_param(_RAW_FROM_ZERO)
        vars(booster).update(own | _RAW_FROM_ZERO)  # plain again, so that it pickles
        if not self.is_distributed(estimator):
            return booster
        local = self.local(booster)
        local.load_model(booster.get_booster().save_raw())
        return local

    def _fresh(self, estimator: Any) -> Any:
        booster = clone(estimator)
        if self.is_distributed(estimator):
            booster.client = estimator.client
        return booster

    def local(self, estimator: Any) -> Any:
        """Return an unfitted classifier with the settings of a Dask one, and no client."""
        settings = estimator.get_params()
        settings.pop("coll_cfg", None)
        return require("xgboost", "boosters").XGBClassifier(**settings)

    def _describe_columns(self, booster: Any, data: Training) -> None:
        """Mark the categorical columns, and turn the constraints' names into positions."""
        width = data.rows.X.shape[1]
        if data.categorical:
            kinds = np.array(booster.feature_types or ["q"] * width, object)
            kinds[data.categorical] = "c"
            booster.feature_types, booster.enable_categorical = kinds.tolist(), True
        if isinstance(directions := booster.monotone_constraints, dict):
            by_place = np.zeros(width, int)
            places = self.places(directions, data, "monotone_constraints")
            by_place[places] = list(directions.values())
            booster.monotone_constraints = tuple(by_place.tolist())
        if not isinstance(groups := booster.interaction_constraints, str | None):
            allowed = [self.places(group, data, "interaction_constraints") for group in groups]
            booster.interaction_constraints = json.dumps(allowed)

    def _watch(self, booster: Any, tangent: Tangent, data: Training) -> None:
        """Set the metrics, and tell each early stopper which one to follow, and which way."""
        if booster.early_stopping_rounds:
            stopper = _callbacks().EarlyStopping(rounds=booster.early_stopping_rounds)
            booster.callbacks = [*(booster.callbacks or []), stopper]
            booster.early_stopping_rounds = None
        stoppers = _stoppers(booster)
        asked = listed(booster.eval_metric)
        if not asked and any(stopper.metric_name == "logloss" for stopper in stoppers):
            asked = ["logloss"]  # which XGBoost would have logged unasked
        metrics = [self.on_raw_scores(metric, tangent) for metric in asked or [None]]
        if sum(map(callable, metrics)) > 1:
            raise ValueError(
                "With a custom loss, XGBoost can take only one log-loss or function in eval_metric."
            )
        pairs = zip(asked, metrics, strict=False)
        functions = {wrapped.__name__: own for own, wrapped in pairs if callable(own)}
        for stopper in stoppers:
            # XGBoost follows a user's function if there is one, and otherwise the last name.
            last = next(iter(functions), getattr(metrics[-1], "__name__", metrics[-1]))
            stopper.metric_name = stopper.metric_name or last
            if stopper.maximize is None and stopper.metric_name in functions:
                labels = _followed(stopper, data).y
                stopper.maximize = _more_is_better(functions[stopper.metric_name], labels)
        # A list that holds only a function would be passed on as a metric's name.
        watched = metrics if len(metrics) > 1 else metrics[0]
        booster.set_params(eval_metric=watched, disable_default_eval_metric=True)

    def stopped_on(self, fitted: Any, data: Training, options: Options) -> list[Rows]:
        """Return the validation sets by which early stopping chose the number of rounds."""
        last = data.validation[-1:] if fitted.early_stopping_rounds else []
        return last + [_followed(stopper, data) for stopper in _stoppers(fitted)]

    def for_folds(self, estimator: Any, fitted: Any, options: Options) -> tuple[Any, Options]:
        """Return what grows a model like `fitted` with no validation, logs or checkpoints."""
        twin, schedule = self._fresh(estimator), _callbacks().LearningRateScheduler
        twin.callbacks = [c for c in twin.callbacks or [] if isinstance(c, schedule)] or None
        twin.early_stopping_rounds = twin.eval_metric = None
        kept = _rounds(fitted) or fitted.get_booster().num_boosted_rounds()
        if kept < twin.get_num_boosting_rounds():
            twin.n_estimators = kept
        return twin, options

    def scores(self, fitted: Any, X: Any) -> Array:
        """Return the sum of the trees, up to the best round if training stopped early."""
        if fitted.booster == "gblinear":
            return np.asarray(fitted.predict(X, output_margin=True, validate_features=False))
        # This is what `predict` calls, less set-up that weighs on a small batch.
        margins = fitted.get_booster().inplace_predict(
            X, iteration_range=(0, _rounds(fitted)), predict_type="margin", validate_features=False
        )
        return np.asarray(margins)

    def make_whole(self, fitted: Any, tangent: Tangent, data: Training) -> None:
        """Rewrite a booster's trees, so that its scores are the logits z."""
        booster = fitted.get_booster()
        booster.load_model(_rescaled(booster, 1 / tangent.slope, tangent.start))
        if fitted.booster != "gblinear":  # which would then refuse an array
            booster.feature_names = self.feature_names(data)

    def export(self, fitted: Any, slope: float, intercept: float) -> Any:
        """Return a native booster that predicts sigmoid(slope · score + intercept)."""
        booster = fitted.get_booster()
        learner = json.loads(booster.save_config())["learner"]
        base = float(learner["learner_model_param"]["base_score"].strip("[]"))
        start = base if learner["objective"]["name"] == _RAW else logit(base)
        if _rounds(fitted) and fitted.booster != "gblinear":
            booster = booster[: _rounds(fitted)]  # a native booster would use every round
        model = _rescaled(booster, slope, slope * start + intercept)
        exported = require("xgboost", "boosters").Booster(model_file=model)
        exported.set_param({"objective": "binary:logistic", "base_score": 0.5})
        exported.feature_names = None  # with names, XGBoost and ONNX both refuse a plain matrix
        return copy.copy(exported)  # a copy goes through a save, which applies the parameters

    def metric_result(self, name: str, value: float) -> tuple[Any, ...]:
        """Return a value of which less is better, as a native custom metric must."""
        return name, value

    def _estimator_metric_result(self, name: str, value: float) -> Any:
        return value

    def loss_metric(self, tangent: Tangent) -> tuple[str, float]:
        """Return a name and a factor for the mean loss, which XGBoost rounds to six decimals."""
        typical = float(tangent.loss.value(expit(tangent.log_odds), tangent.start))
        if not 0 < typical < 1e-3:
            return "loss", 1.0
        digits = -int(np.floor(np.log10(typical)))
        return f"loss_times_1e{digits}", 10.0**digits

    def wants_sparse(self, estimator: Any, X: Any) -> bool:
        """Say whether to train on sparse input, in which XGBoost takes a zero to be missing.

        That is harmless if it always does, unless other values are missing too, or a constraint
        needs zero to keep its place among the numbers.
        """
        return sparse.issparse(X) and not (np.isnan(X.data).any() or estimator.monotone_constraints)

    def matrix(self, estimator: Any, X: Any, as_sparse: bool | None) -> Any:
        """Return the form that was trained on, with NaN for the estimator's ``missing``."""
        if as_sparse:
            X = sparse.csr_matrix(X, copy=True)
            X.eliminate_zeros()
        elif as_sparse is not None and sparse.issparse(X):
            X = X.toarray()
        if np.isnan(estimator.missing):
            return X
        if not sparse.issparse(X):
            return np.where(estimator.missing == X, np.nan, X)
        values = np.where(X.data == estimator.missing, np.nan, X.data)
        return sparse.csr_matrix((values, X.indices, X.indptr), X.shape)


def _callbacks() -> Any:
    return require("xgboost.callback", "boosters")


@cache
def _raw_scores_callback() -> type:
    """Return a callback's class. It is made here because it needs XGBoost for its base."""

    class RawScores(_callbacks().TrainingCallback):  # type: ignore[misc]
        """Overrule the classifier's "binary:logistic", or checkpoints would apply a sigmoid."""

        def before_training(self, model: Any) -> Any:
            model.set_param(_RAW_FROM_ZERO)
            return model

    return RawScores


def _stoppers(estimator: Any) -> list[Any]:
    return [c for c in estimator.callbacks or [] if isinstance(c, _callbacks().EarlyStopping)]


def _followed(stopper: Any, data: Training) -> Rows:
    """Return the validation set that a stopper follows: the one that it names, or the last."""
    by_name = {f"validation_{place}": rows for place, rows in enumerate(data.validation)}
    return by_name.get(stopper.data, data.validation[-1])


def _rounds(fitted: Any) -> int:
    """Return how many rounds early stopping kept, or 0, which XGBoost takes to mean all."""
    return int(getattr(fitted, "best_iteration", -1)) + 1


def _more_is_better(metric: Callable[..., float], y: Array) -> bool:
    """Find a metric's direction by trying it. XGBoost would go by the first letters of its name."""
    right, wrong = (metric(y, np.where(y == label, 0.9, 0.1)) for label in (1, 0))
    if not (right > wrong or right < wrong):
        raise ValueError(
            f"Is more of {getattr(metric, '__name__', metric)} better? It scores right and wrong "
            "forecasts alike. Say which with "
            "callbacks=[xgboost.callback.EarlyStopping(rounds, maximize=...)]."
        )
    return bool(right > wrong)


def _arrays(model: bytearray, name: str) -> Iterator[Array]:
    """Yield a writable view of each array of this name in a model saved as UBJSON.

    Editing the bytes is many times quicker than parsing JSON. A typed array is written as "[$",
    its type, "#L", its length in eight bytes, and then its big-endian numbers.
    """
    key = re.escape(bytes([len(name)]) + name.encode())  # a key follows its own length
    for match in re.finditer(key + rb"\[\$([dl])#L(.{8})", model, re.DOTALL):
        kind = ">f4" if match[1] == b"d" else ">i4"
        yield np.frombuffer(model, kind, int.from_bytes(match[2]), match.end())


def _rescaled(booster: Any, factor: float, shift: float) -> bytearray:
    """Save a booster with its scores multiplied by `factor`, and `shift` added to them."""
    model: bytearray = booster.save_raw("ubj")
    for weights in _arrays(model, "weights"):  # a linear booster, whose last weight is its bias
        weights *= factor
        weights[-1] += shift
        return model
    # A leaf has no left child, and keeps its value where another node keeps its threshold.
    names = "left_children", "split_conditions", "base_weights"
    trees = list(zip(*(_arrays(model, name) for name in names), strict=True))
    if not trees:
        raise ValueError("The booster has no trees. Set n_estimators to at least 1.")
    # DART multiplies each tree by a weight, the first tree's shift included.
    dart = b"weight_drop" in model and re.search(
        rb'"weight_drop":\[([^],]+)', booster.save_raw("json")
    )
    first_weight = float(dart[1]) if dart else 1.0
    for place, (left_children, values, base_weights) in enumerate(trees):
        added = 0.0 if place else shift / first_weight
        is_leaf = left_children == -1
        values[is_leaf] = factor * values[is_leaf].astype(np.float64) + added
        base_weights[:] = factor * base_weights + added
    return model
