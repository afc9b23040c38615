"""The numbers in a report, and how they are computed."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, forecasts, isotonic
from lossnotes._utils.arrays import Floats
from lossnotes._utils.labels import Labels
from lossnotes._utils.records import Record
from lossnotes.evaluation import Comparison, Murphy, Reliability, decompose, murphy
from lossnotes.evaluation._compare import TEST_GROUPS, TEST_ROWS, counted_losses, paired
from lossnotes.evaluation._intervals import interval
from lossnotes.evaluation._reliability import diagram
from lossnotes.evaluation._roc import Roc, trace
from lossnotes.losses import Loss


class ModelReport(Record):
    """One model's numbers in a `Report`. Those that do not exist are None.

    Attributes
    ----------
    score, low, high : float
        The mean loss and its interval, made as in `compare`.
    skill : float
        1 − score / uncertainty: 0 for a forecast of the base rate, 1 for a perfect one.
    miscalibration, discrimination, uncertainty : float
        The parts of the score, from `decompose`.
    auc, average_precision, mean_forecast : float
        Two measures of ranking, and what the model expects the base rate to be.
    infinite : int
        How many rows have an infinite loss.
    comparison : Comparison
        This model (a) against the baseline (b).
    """

    score: float
    low: float | None
    high: float | None
    skill: float | None
    miscalibration: float
    discrimination: float
    uncertainty: float
    auc: float | None
    average_precision: float | None
    mean_forecast: float
    infinite: int
    comparison: Comparison | None = field(repr=False)


class Numbers(Record):
    """All that a report knows. Its table and its figure are drawn from this."""

    names: tuple[Any, ...]
    baseline: Any
    loss: Loss
    level: float
    rows: int
    events: int
    base_rate: float
    covers: str
    _models: tuple[ModelReport, ...]
    _curves: tuple[tuple[Reliability, Roc | None, Murphy], ...]
    clip: float | None = None

    def __getitem__(self, name: Any) -> ModelReport:
        """Return one model's numbers."""
        return dict(zip(self.names, self._models, strict=True))[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)


def by_model(given: Any, labels: Labels) -> dict[Any, ArrayLike]:
    """Return each model's forecasts. A frame's columns are models, unless named after classes."""
    if not nw.dependencies.is_into_dataframe(given):
        return dict(given) if isinstance(given, Mapping) else {"model": given}
    names = forecasts.column_names(given)
    if names is None and given.shape[1] == 2:  # as unnamed as an array, so read as one
        return {"model": given}
    if forecasts.places_by_name(names, labels.classes) is not None:
        return {"model": given}
    return {name: given[name] for name in names or given.columns}


def measure(
    labels: Labels,
    given: dict[Any, ArrayLike],
    loss: Loss,
    baseline: Any,
    weights: Floats | None,
    frequency_weights: bool,
    groups: arrays.Indices | None,
    level: float,
    clip: float | None,
) -> Numbers:
    """Compute a report from checked labels, weights and groups, and unchecked forecasts."""
    positive = labels.is_positive

    def checked(name: Any) -> Floats:
        p = forecasts.of_positive(given[name], labels, weights, f"forecasts[{name!r}]")
        return p if clip is None else p.clip(clip, 1 - clip)

    for name in given:  # fail before the slow part, without holding a copy of every model
        checked(name)
    sample = positive, weights, frequency_weights, level, groups
    band, covers = ("consistency", TEST_ROWS) if groups is None else (None, TEST_GROUPS)
    reference = counted_losses(loss, positive, checked(baseline), given[baseline], weights, clip)
    models, curves = [], []
    for name in given:
        p = checked(name)
        parts = decompose(positive, p, loss, sample_weight=weights)
        losses = counted_losses(loss, positive, p, given[name], weights, clip)
        score, infinite = arrays.mean(losses, weights), int(np.isinf(losses).sum())
        low, high = (None, None) if infinite else interval(losses, *sample)
        if low is not None and losses.min() >= 0:
            low = max(low, 0.0)
        comparison = None if name == baseline else paired(losses, reference, *sample)
        del losses
        ranked = isotonic.pool(p, positive, arrays.rescaled(weights))
        roc = trace(ranked)
        models.append(
            ModelReport(
                score=score,
                low=low,
                high=high,
                skill=1 - score / parts.uncertainty if parts.uncertainty > 0 else None,
                miscalibration=max(score + parts.discrimination - parts.uncertainty, 0.0),
                discrimination=parts.discrimination,
                uncertainty=parts.uncertainty,
                auc=ranked.auc() if roc else None,
                average_precision=ranked.average_precision() if roc else None,
                mean_forecast=arrays.mean(p, weights),
                infinite=infinite,
                comparison=comparison,
            )
        )
        del ranked
        calibration = diagram(
            positive, p, band=band, sample_weight=weights, frequency_weights=frequency_weights
        )
        curves.append((calibration, roc, murphy(positive, p, sample_weight=weights)))
    cases: Any = np.ones(len(positive), bool) if weights is None else weights
    if not frequency_weights:
        cases = cases > 0
    rows, events = int(cases.sum()), int(cases[positive].sum())
    summary = tuple(given), baseline, loss, level, rows, events, calibration.base_rate, covers
    return Numbers(*summary, tuple(models), tuple(curves), clip)
