"""Forecasts: which column belongs to which class, and whether they point the right way.

Columns that are named after the classes are read by name. Any others are read by position, in
the order of `Labels.classes`.
"""

import re
from collections import Counter
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils import arrays, isotonic
from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.labels import Labels, parse

# What may stand around a class in its column's name: "p_bad", "P(bad)", ".pred_bad", "bad prob".
_FILLER = r"(?:probability|proba|prob|pred|pr|p|class|y|of|[ _.:=()\[\]])*"


class Sample(NamedTuple):
    """Checked rows of two classes."""

    positive: Bools
    p: Floats
    weights: Floats | None


def column_names(p: Any) -> list[Any] | None:
    """Return a data frame's column names. pandas' default 0, 1, ... are not names."""
    if isinstance(p, np.ndarray) or not nw.dependencies.is_into_dataframe(p):
        return None
    names = list(getattr(p, "column_names", None) or p.columns)
    if max(Counter(names).values(), default=0) > 1:
        raise ValueError("The forecasts have two columns of the same name.")
    return None if names == list(range(len(names))) else names


def places_by_name(names: list[Any] | None, classes: list[Any]) -> list[int] | None:
    """Return the column of each class, or None unless the names pair off with the classes."""
    if names is None or len(names) != len(classes):
        return None
    spellings = [str(name) for name in names]
    for pattern, flags in (("{}", 0), (f"{_FILLER}(?:{{}}){_FILLER}", re.IGNORECASE)):
        places = []
        for label in classes:
            # A label of 1.0 may head its column as "1".
            spelled = "|".join(map(re.escape, {str(label), str(label).removesuffix(".0")}))
            names_it = re.compile(pattern.format(spelled), flags).fullmatch
            places += [place for place, name in enumerate(spellings) if names_it(name)]
        if sorted(places) == list(range(len(classes))):
            return places
    return None


def in_class_order(p: Any, table: Floats, labels: Labels, name: str) -> Floats:
    """Put the columns of `table`, the numbers in `p`, in the order of the classes."""
    places = places_by_name(column_names(p), labels.classes)
    if places is None or places == sorted(places):
        return table
    if labels.declared:
        raise ValueError(
            f"The columns of {name} are named {column_names(p)}, but labels={labels.classes} "
            "gives another order. Leave out labels, or make the two agree."
        )
    return table[:, places]


def positive_column(table: Floats, name: str, place: int | None) -> Floats:
    """Return one probability per row. Of two columns it is the one at `place`, if that is known."""
    if table.shape[1:] != (2,):
        return arrays.vector(table, name)
    arrays.sums_to_one(table, name)
    if place is None:
        raise ValueError(
            f"y holds one label only, so the order of the columns of {name} is unknown. "
            "Pass the one column that belongs to pos_label."
        )
    return table[:, place]


def of_positive(p: ArrayLike, labels: Labels, weights: Floats | None, name: str = "p") -> Floats:
    """Check a forecast of one column or two, and return the positive class's probability."""
    table = in_class_order(p, arrays.probabilities(p, name), labels, name)
    forecast = positive_column(table, name, labels.positive if len(labels.classes) == 2 else None)
    arrays.same_length(forecast, name, len(labels.codes))
    if table.shape[1:] == (2,) and not labels.order_is_obvious:
        by_position = places_by_name(column_names(p), labels.classes) is None
        if by_position and points_the_wrong_way(forecast, labels.is_positive, weights):
            raise ValueError(
                f"The columns of {name} are read in the order {labels.classes}, and then they rank "
                "the rows far worse than chance. Swap them, name them after their classes, or "
                "pass only the column of pos_label."
            )
    return forecast


def binary(
    y: ArrayLike,
    p: ArrayLike,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    *,
    symmetric: bool = False,
) -> Sample:
    """Check labels, a binary forecast and weights together.

    `symmetric` spares `pos_label` only when `p` has a column for each class.
    """
    arrays.same_order(y=y, p=p, sample_weight=sample_weight)
    labels = parse(y).with_positive(pos_label, symmetric=symmetric and np.shape(p)[1:] == (2,))
    weights = arrays.weights(sample_weight, len(labels.codes))
    return Sample(labels.is_positive, of_positive(p, labels, weights), weights)


def per_class(p: ArrayLike, labels: Labels, *, margins: bool = False) -> Floats:
    """Check a forecast with a column for each class, and return it in the classes' order."""
    table = arrays.reals(p, "p") if margins else arrays.probabilities(p, "p")
    arrays.same_length(np.atleast_1d(table), "p", len(labels.codes))
    if len(labels.classes) < 2 or table.shape[1:] != (len(labels.classes),):
        raise ValueError(
            f"p must have a column for each class, but its shape is {table.shape} and "
            f"{'labels' if labels.declared else 'y'} holds {len(labels.classes):,}. Name the class "
            "of each column with labels=[...], or that of a single column with pos_label."
        )
    if not margins:
        arrays.sums_to_one(table, "p")
    return in_class_order(p, table, labels, "p")


def worse_than_chance(auc: float, positives: float, negatives: float) -> bool:
    """Say whether an AUC is well below one half, by more than luck would put it there.

    This is the Mann–Whitney test. Useless scores fail it once in 4,000 tries at most.
    """
    standard_error = np.sqrt((positives + negatives + 1) / (12 * positives * negatives))
    return bool(auc < min(0.45, 0.5 - 3.5 * standard_error))


def points_the_wrong_way(scores: Floats, positive: Bools, weights: Floats | None) -> bool:
    """Say whether the positives clearly have the lower scores."""
    events = np.count_nonzero(positive)
    with np.errstate(invalid="ignore", over="ignore"):  # margins may be infinite
        # Nearly always the positives' mean is the higher, and that spares us a sort.
        if np.einsum("i,i->", scores, positive) >= events * scores.mean():
            return False
    weights = arrays.rescaled(weights)
    rows = np.ones(len(scores)) if weights is None else weights
    if not (rows[positive].any() and rows[~positive].any()):
        return False
    groups = isotonic.pool(scores, positive, weights)
    sizes = [arrays.effective_size(rows[side]) for side in (positive, ~positive)]
    return groups.has_both_classes and worse_than_chance(groups.auc(), *sizes)
