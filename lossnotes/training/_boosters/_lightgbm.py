"""The adapter for LightGBM."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import effective_n_jobs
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

# LightGBM's names for one setting.
_METRIC = "metric metrics metric_types"
_PATIENCE = "early_stopping_round early_stopping_rounds early_stopping n_iter_no_change"
_ROUNDS = (
    "n_estimators num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds "
    "nrounds num_boost_round max_iter"
)
_CATEGORICAL = "categorical_feature cat_feature categorical_column cat_column categorical_features"
_THREADS = "num_threads num_thread nthread nthreads n_jobs"
_NO_METRIC = {"none", "na", "null", "custom"}

# LightGBM marks a tree that holds the starting score with a shrinkage of 1, and predictions never
# use that number. A learning rate of 1 would look the same, so our mark is a little different.
_HOLDS_START = "shrinkage=1.00001"


class LightGBM(Adapter):
    """Fits, reads and exports an ``LGBMClassifier``."""

    library, classifier = "lightgbm", "LGBMClassifier"
    forbidden = r'[][{}":,\s]'  # LightGBM itself would turn a space into "_"
    log_loss_names = frozenset({"logloss", "binary_logloss", "binary"})
    ranking_names = frozenset({"auc", "average_precision"})
    conflicts = (
        Conflict("class_weight eval_class_weight", (), WEIGH_THE_LOSS),
        Conflict("is_unbalance unbalance unbalanced_sets", (False, "false", "-"), WEIGH_THE_LOSS),
        Conflict("scale_pos_weight", (1,), WEIGH_THE_LOSS),
        Conflict(
            "pos_bagging_fraction pos_bagging pos_sub_row pos_subsample", (1,), WEIGH_THE_LOSS
        ),
        Conflict(
            "neg_bagging_fraction neg_bagging neg_sub_row neg_subsample", (1,), WEIGH_THE_LOSS
        ),
        Conflict("objective objective_type app application loss", ("binary",), CHOOSE_THE_LOSS),
        Conflict("num_class num_classes", (1,), TWO_CLASSES),
        Conflict("sigmoid", (1,), "Remove it, and write the slope into the loss's formula"),
        Conflict(
            "boosting_type boosting boost",
            ("gbdt", "gbrt", "dart", "goss"),
            "LightGBM's random forest takes no custom objective. Use 'gbdt'",
        ),
        Conflict("boost_from_average", (True, "true", "+"), STARTS_ITSELF),
        Conflict("init_score eval_init_score init_model", (), STARTS_ITSELF),
    )

    def fit(self, estimator: Any, tangent: Tangent, data: Training, options: Options) -> Any:
        """Return a fitted, local copy of `estimator`, whose scores are raw ones."""
        booster, options = self._fresh(estimator), dict(options)
        asked = listed(options.pop("eval_metric", None), *_given(booster, _METRIC).values())
        metrics = [metric for metric in asked if callable(metric) or metric not in _NO_METRIC]
        # Unless told "None", LightGBM also watches binary_logloss of the raw scores.
        booster.set_params(metric="None", **dict.fromkeys(_given(booster, "metrics metric_types")))
        options |= self._column_options(booster, data, options)
        options["callbacks"] = [*(options.get("callbacks") or []), _stop_if_nothing_to_split]
        if data.validation:
            options |= self._validation_options(booster, tangent, data, options, metrics)
        X, y, weight = data.rows
        objective = RawObjective(tangent)
        try:
            booster.set_params(objective=objective).fit(X, y, sample_weight=weight, **options)
        except _NothingToSplit:
            # A built-in objective survives, and given a start it leaves one leaf of 0.
            options["callbacks"].remove(_stop_if_nothing_to_split)
            booster.set_params(objective="regression").fit(X, y, init_score=0.0 * y, **options)
            booster.set_params(objective=objective)
        return booster.to_local() if self.is_distributed(estimator) else booster

    def _fresh(self, estimator: Any) -> Any:
        if self.is_distributed(estimator):
            # The classifier numbers the labels on each worker, so a worker that holds only
            # positives would call them 0. The regressor passes them on as they are.
            return require("lightgbm", "boosters").DaskLGBMRegressor(**estimator.get_params())
        return clone(estimator)

    def local(self, estimator: Any) -> Any:
        """Return an unfitted classifier with the settings of a Dask one, and no client."""
        return estimator.to_local()

    def _column_options(self, booster: Any, data: Training, options: Options) -> Options:
        """Name the columns, and add our categorical ones to any that the user lists."""
        settings, own = _given(booster, _CATEGORICAL), []
        booster.set_params(**dict.fromkeys(settings))
        for given in (options.get("categorical_feature", "auto"), *settings.values()):
            if not isinstance(given, str):
                own += list(given)
            elif given.startswith("name:"):
                own += given.removeprefix("name:").split(",")
            elif given != "auto":
                own += map(int, listed(given))
        places = {*self.places(own, data, "categorical_feature"), *data.categorical}
        names = options.get("feature_name", "auto")
        return {
            "categorical_feature": sorted(places) or "auto",
            "feature_name": (self.feature_names(data) or names)
            if isinstance(names, str)
            else names,
        }

    def _validation_options(
        self, booster: Any, tangent: Tangent, data: Training, options: Options, metrics: list[Any]
    ) -> Options:
        is_training = [rows is data.rows for rows in data.validation]
        usual = ["training" if same else f"valid_{k}" for k, same in enumerate(is_training)]
        names = [*(options.get("eval_names") or []), *usual[len(options.get("eval_names") or []) :]]
        training = names[is_training.index(True)] if any(is_training) else None
        named = [metric for metric in metrics if isinstance(metric, str)]
        Xs, ys, weights = zip(*data.validation, strict=True)
        takes_x_and_y = "eval_X" in inspect.signature(booster.fit).parameters  # from LightGBM 4.7
        sets = (
            {"eval_X": Xs, "eval_y": ys}
            if takes_x_and_y
            else {"eval_set": [*zip(Xs, ys, strict=True)]}
        )
        return sets | {
            "eval_names": names,
            "eval_sample_weight": list(weights),
            "eval_metric": [self.on_raw_scores(metric, tangent) for metric in metrics or [None]],
            "callbacks": [*options["callbacks"], _as_lightgbm_would(names, named, training)],
        }

    def stopped_on(self, fitted: Any, data: Training, options: Options) -> list[Rows]:
        """Return the validation sets by which early stopping chose the number of rounds."""
        stoppers = [c for c in options.get("callbacks") or [] if hasattr(c, "stopping_rounds")]
        stops = stoppers or any(_given(fitted, _PATIENCE).values())
        return data.validation if stops and fitted.best_iteration_ else []  # it heeds them all

    def for_folds(self, estimator: Any, fitted: Any, options: Options) -> tuple[Any, Options]:
        """Return what grows a model like `fitted` with no validation, logs or checkpoints."""
        settings: Options = dict.fromkeys(_given(estimator, f"{_PATIENCE} verbosity"))
        if fitted.best_iteration_:
            settings |= dict.fromkeys(_given(estimator, _ROUNDS), fitted.best_iteration_)
        twin = type(estimator)(**estimator.get_params()).set_params(verbose=-1, **settings)
        # Callbacks that run before a round, as `reset_parameter` does, are part of the recipe.
        steering = [c for c in options.get("callbacks") or [] if getattr(c, "before_iteration", 0)]
        kept = {name: value for name, value in options.items() if not name.startswith("eval_")}
        return twin, kept | {"callbacks": steering}

    def scores(self, fitted: Any, X: Any) -> Array:
        """Return the sum of the trees, up to the best round if training stopped early."""
        # The classifier's own `predict` would check the matrix again, and miss its column names.
        threads = next(iter(_given(fitted, _THREADS).values()), 0)  # 0 is OpenMP's default
        threads = effective_n_jobs(threads) if threads < 0 else threads
        return np.asarray(fitted.booster_.predict(X, raw_score=True, num_threads=threads))

    def make_whole(self, fitted: Any, tangent: Tangent, data: Training) -> None:
        """Rewrite a booster's trees, so that its scores are the logits z."""
        text = _rescaled(fitted.booster_.model_to_string(), 1 / tangent.slope, tangent.start)
        fitted.booster_.model_from_string(text)

    def export(self, fitted: Any, slope: float, intercept: float) -> Any:
        """Return a native booster that predicts sigmoid(slope · score + intercept)."""
        text = _rescaled(fitted.booster_.model_to_string(), slope, intercept)
        text = re.sub(r"(?m)^feature_names=", "objective=binary sigmoid:1\n\\g<0>", text, count=1)
        text = re.sub(r"(?m)^\[objective: .*", "[objective: binary]", text)
        return require("lightgbm", "boosters").Booster(model_str=text)

    def metric_result(self, name: str, value: float) -> tuple[Any, ...]:
        """Return a value of which less is better, as a native custom metric must."""
        return name, value, False

    def check_start(self, z: Array, dataset: Any) -> None:
        """Refuse a training set, or a validation set of it, that was given no ``init_score``."""
        if dataset.get_init_score() is not None:
            return
        training = dataset.reference
        if not z.any() or (training is not None and training.get_init_score() is not None):
            raise ValueError(
                "LightGBM would start from 0. Give every Dataset, validation sets too, "
                "init_score=np.full(len(y), objective.start), and call "
                "objective.add_start(booster) after training."
            )

    def add_start(self, booster: Any, start: float) -> None:
        """Add the start to a native booster, unless it has it already."""
        if _HOLDS_START in booster.model_to_string(num_iteration=1):
            return
        # Training on from an init_model replaces init_score by that model's own scores. Only this
        # private attribute records that it happened.
        if getattr(booster, "_Booster__init_predictor", None) is not None:
            raise ValueError(
                "This booster was trained on from an init_model, whose scores replaced the start. "
                "Call add_start on the first booster before you train on from it. If its scores "
                "were already whole, as under a built-in objective, don't call add_start at all."
            )
        text = _rescaled(booster.model_to_string(num_iteration=-1), 1.0, start)
        booster.model_from_string(text).free_dataset()


def _given(estimator: Any, aliases: str) -> Options:
    """Return an estimator's values for one setting, by the names under which it has them."""
    settings = vars(estimator)  # extra keywords are attributes too, and get_params is slow
    return {name: settings[name] for name in aliases.split() if settings.get(name) is not None}


def _rescaled(text: str, factor: float, shift: float) -> str:
    """Return a model's text with every score multiplied by `factor`, and `shift` added to it."""

    def rewritten(trees: str, shift: float) -> str:
        def line(match: re.Match[str]) -> str:
            name, numbers = match.groups()
            added = 0.0 if name == "leaf_coeff" else shift  # the slopes within a linear leaf
            values = (factor * float(number) + added for number in numbers.split())
            return f"\n{name}={' '.join(map(repr, values))}"

        return re.sub(r"\n(leaf_value|internal_value|leaf_const|leaf_coeff)=(.*)", line, trees)

    header, first, *rest = re.split(r"\n(?=Tree=\d+\n)", text, maxsplit=2)
    first = re.sub(r"shrinkage=.*", _HOLDS_START, rewritten(first, shift), count=1)
    rest = rest if factor == 1 else [rewritten(trees, 0.0) for trees in rest]
    # tree_sizes counts characters, and LightGBM can read a model without it. With no objective,
    # the booster's predictions are plainly raw scores.
    header = re.sub(r"\n(tree_sizes|objective)=.*", "", header)
    return "\n".join([header, first, *rest])


class _NothingToSplit(Exception):
    """No feature can be split, on which LightGBM crashes if the objective is custom."""


def _stop_if_nothing_to_split(env: Any) -> None:
    data = env.model.train_set
    if not env.iteration and all(data.feature_num_bin(i) < 2 for i in range(data.num_feature())):
        env.model.free_network()  # or a Dask worker would wait on it in the next fit
        raise _NothingToSplit


_stop_if_nothing_to_split.before_iteration = True  # type: ignore[attr-defined]


def _as_lightgbm_would(
    sets: list[str], metrics: list[str], training: str | None
) -> Callable[[Any], None]:
    """Return a callback that shows early stopping what it would see under a built-in objective.

    It must know which set is the training data, and find the metrics in the user's order, though
    LightGBM puts our functions after its own.
    """

    def place(result: tuple[Any, ...]) -> tuple[int, int]:
        dataset, metric = result[:2]
        return sets.index(dataset), metrics.index(metric) if metric in metrics else len(metrics)

    def callback(env: Any) -> None:
        if training is not None:
            env.model.set_train_data_name(training)
        env.evaluation_result_list.sort(key=place)

    callback.order = -1000  # type: ignore[attr-defined]  # before every other callback
    return callback
