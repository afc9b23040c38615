"""One table and three plots that say whether forecasts can be trusted, and which is best."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from io import BytesIO
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from lossnotes._report._figure import draw
from lossnotes._report._numbers import ModelReport, Numbers, by_model, measure
from lossnotes._report._table import as_html, as_text
from lossnotes._utils import arrays
from lossnotes._utils.extras import require
from lossnotes._utils.labels import parse
from lossnotes.evaluation._scores import check_clip
from lossnotes.losses import LogLoss, Loss, check_loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["ModelReport", "Report", "report"]


class Report(Numbers):
    """What `report` returns. ``result[name]`` is that model's `ModelReport`.

    It prints as a table. A notebook shows the plots too, if Matplotlib is installed.
    """

    def plot(self) -> Figure:
        """Draw the reliability, ROC and Murphy plots on a new figure, and return it."""
        return draw(self, require("matplotlib.pyplot", "plots").figure)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def _ipython_display_(self) -> None:
        display = require("IPython.display", "book").display
        display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
        if find_spec("matplotlib"):
            image = BytesIO()
            draw(self, require("matplotlib.figure", "plots").Figure).savefig(
                image, format="png", dpi=120
            )
            text = "Reliability, ROC and Murphy plots"
            display(
                {"image/png": image.getvalue(), "text/plain": text},
                raw=True,
                metadata={"image/png": {"alt": text}},
            )


def report(
    y: ArrayLike,
    forecasts: Mapping[Any, ArrayLike] | ArrayLike,
    loss: Loss = LogLoss(),
    *,
    baseline: Any = None,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    pos_label: Any = None,
    clip: float | None = None,
) -> Report:
    """Score, decompose and compare forecasts of the same test rows.

    Parameters
    ----------
    y : array-like
        The labels.
    forecasts : dict, data frame or array-like
        Up to 100 models' probabilities by name, a column for each model, or one model's array.
        A data frame whose columns are named after the two classes is one model.
    loss : Loss
        A proper loss.
    baseline : optional
        The model that the others are compared with: by default the one named "baseline", or else
        the first. Intervals are not adjusted for the number of comparisons.
    groups : array-like, optional
        As in `compare`. The reliability plot then has no bands, which need independent rows.
    level, sample_weight, frequency_weights, pos_label, clip
        As in `compare`.

    Examples
    --------
    >>> result = report([0, 0, 1, 1] * 50, {"old": [0.3] * 200, "new": [0.1, 0.6, 0.4, 0.9] * 50})
    >>> result["new"].auc, result["new"].comparison.verdict
    (0.75, 'a is better')
    """
    loss, level, clip = check_loss(loss), arrays.number(level, "level", 0, 1), check_clip(clip)
    labels = parse(y).with_positive(pos_label)
    given = by_model(forecasts, labels)
    arrays.count(len(given), "The number of models in forecasts", 1, 100)
    if baseline is None:
        baseline = "baseline" if "baseline" in given else next(iter(given))
    if baseline not in given:
        raise ValueError(f"baseline={baseline!r} is not among the models, {list(given)}.")
    named = {f"forecasts[{name!r}]": p for name, p in given.items()}
    arrays.same_order(y=y, groups=groups, sample_weight=sample_weight, **named)
    weights = arrays.weights(sample_weight, len(labels.codes))
    clusters = arrays.group_numbers(groups, len(labels.codes))
    numbers = measure(
        labels, given, loss, baseline, weights, frequency_weights, clusters, level, clip
    )
    return Report(**vars(numbers))
