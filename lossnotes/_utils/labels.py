"""Labels, parsed once: which classes there are, which each row has, and which is positive."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools

_CONVENTIONS = ([0, 1], [-1, 1])  # labels among which 1 is understood to be the positive one


class Labels(NamedTuple):
    """The labels of some rows, of any number of classes.

    Attributes
    ----------
    classes : list
        The classes in the order of a forecast's columns: sorted, unless they were declared.
    codes : ndarray of int
        Each row's place in `classes`.
    positive : int or None
        The positive class's place, once `with_positive` has settled it.
    declared : bool
        Whether the caller gave the order of `classes`.
    """

    classes: list[Any]
    codes: NDArray[Any]
    positive: int | None = None
    declared: bool = False

    @property
    def is_positive(self) -> Bools:
        """Which rows are of the positive class."""
        return np.asarray(self.codes == self.positive)

    @property
    def order_is_obvious(self) -> bool:
        """Whether nobody could mistake the columns' order: it was declared, or 1 comes second."""
        return self.declared or (self.classes in _CONVENTIONS and self.positive == 1)

    def among(self, classes: list[Any]) -> "Labels":
        """Return the same rows, numbered by their places in a list that has all their classes."""
        if classes == self.classes:
            return self
        place = {label: code for code, label in enumerate(classes)}
        new_codes = np.array([place[label] for label in self.classes])
        return self._replace(classes=classes, codes=new_codes[self.codes])

    def with_positive(self, pos_label: Any, *, symmetric: bool = False) -> "Labels":
        """Settle which of two classes is positive.

        `symmetric` says that the caller's result is the same either way, so that `pos_label` is
        not needed. If the rows hold one class only, the other is added where it can be known.
        """
        found = self.classes
        if len(found) > 2:
            raise ValueError(
                f"y must hold two classes, but has {len(found):,} distinct values, such as "
                f"{found[:3]}. Are the labels and the forecasts swapped?"
            )
        convention = next((pair for pair in _CONVENTIONS if set(found) <= set(pair)), None)
        if pos_label is None:
            if not (convention or (symmetric and len(found) == 2)):
                raise ValueError(
                    f"y holds the labels {' and '.join(sorted(map(repr, found)))}. Say which class "
                    f"is positive, for example with pos_label={found[0]!r}."
                )
            pos_label = 1 if convention else found[-1]
        classes = found
        if len(found) == 1 and pos_label == found[0]:
            classes = convention or found
        elif len(found) == 1 and _could_be_the_other(pos_label, found[0]):
            classes = sorted([found[0], pos_label])
        if pos_label not in classes:
            raise ValueError(_not_among(pos_label, found))
        return self.among(classes)._replace(positive=classes.index(pos_label))


def parse(y: ArrayLike, declared: ArrayLike | None = None) -> Labels:
    """Check labels of any type. `declared` lists the classes, in place of the sorted labels."""
    rows = arrays.vector(arrays.as_array(y, "y"), "y")
    found, codes = _one_or_two(rows) or arrays.factorise(rows)
    try:
        classes = None if arrays.any_missing(found) else sorted(found)
    except TypeError:
        classes = None
    if classes is None:
        raise ValueError(
            "y has missing labels, or mixes text with numbers. Drop or mend those rows."
        )
    if declared is not None:
        classes = arrays.vector(arrays.as_array(declared, "labels"), "labels").tolist()
        if len(set(classes)) < len(classes):
            raise ValueError(f"labels names a class twice: {classes}.")
        if unknown := sorted(set(found) - set(classes)):
            raise ValueError(
                f"y holds {unknown[:3]}, which labels={classes} does not name. "
                "A forecast needs a column for each class."
            )
    return Labels(found, codes, declared=declared is not None).among(classes)


def _one_or_two(rows: NDArray[Any]) -> tuple[list[Any], NDArray[np.uint8]] | None:
    """Find the usual two classes by two comparisons, or return None if there are others."""
    try:
        is_first = rows == rows[0]
        other = int(is_first.argmin())
        if other == 0:
            return (rows[:1].tolist(), np.zeros(len(rows), np.uint8)) if is_first[0] else None
        is_other = rows == rows[other]
        if np.count_nonzero(is_first) + np.count_nonzero(is_other) < len(rows):
            return None
        first, second = rows.item(0), rows.item(other)
        if first < second:
            return [first, second], is_other.view(np.uint8)
        return [second, first], is_first.view(np.uint8)
    except TypeError:  # missing labels, or text among numbers, which `parse` reports
        return None


def _could_be_the_other(pos_label: Any, label: Any) -> bool:
    """Say whether `pos_label` can name an absent class, and is not just `label` mistyped."""
    same_kind = isinstance(pos_label, str) == isinstance(label, str)
    return same_kind and str(pos_label).strip().casefold() != str(label).strip().casefold()


def _not_among(pos_label: Any, found: list[Any]) -> str:
    message = f"pos_label={pos_label!r} is not among the labels in y, {found}."
    if found == [0, 1]:
        message += (
            " scikit-learn's cross_val_predict, StackingClassifier and VotingClassifier renumber "
            f"the classes in sorted order. Inside them, pass pos_label=0 if {pos_label!r} sorts "
            f"first and 1 if it sorts last, or train on y == {pos_label!r} with no pos_label."
        )
    return message
