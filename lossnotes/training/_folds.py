"""Choose the rows on which a model is calibrated, so that it has seen nothing of them."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools, Floats, Indices
from lossnotes.training._rows import Rows

Split = tuple[Indices, Indices]  # rows to train on, and rows to hold out

LARGE = 100_000  # rows, from which two thirds of them make nearly the same model as all
# With this much held out, the noise in the line costs under a thousandth of the log-loss.
ENOUGH_ROWS, ENOUGH_EVENTS = 10_000, 500


def check_cv_argument(cv: Any) -> None:
    """Check what can be known of `cv` before there are rows to split."""
    gives_splits = not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    if cv is not None and not gives_splits:
        arrays.count(cv, "cv", 2, 1000)


def is_splitter(cv: Any) -> bool:
    """Say whether `cv` gives the splits, and not just their number."""
    return cv is not None and not isinstance(cv, Integral)


def folds_of(rows: Rows, cv: Any, groups: ArrayLike | None) -> Iterable[tuple[Rows, Rows]]:
    """Return each fold's training and held-out rows, one at a time."""
    positive, weight = rows.outcomes()
    units = arrays.group_numbers(groups, len(positive))
    if units is not None and not units.any():
        raise ValueError("groups holds one group only, so no group can be held out.")
    if is_splitter(cv):
        return _taken(rows, _given(cv, positive, weight, groups), positive, weight)
    usual = 3 if len(positive) >= LARGE else 5
    folds = usual if cv is None else int(cv)
    if units is None and (cells := _Cells.of(rows, positive, weight)) is not None:
        if np.ptp(weight[weight > 0]) > 0 and cells.have_both_classes():
            if not (weight % 1).any():
                return _dealt_cases(rows, folds)
            if cells.are_listed_once():  # shares of a population, or soft labels
                return []  # there are no cases to hold out
        units = cells.copies()
    return _taken(rows, _dealt(positive, weight, units, folds, cv is None), positive, weight)


def events(positive: Bools, weight: Floats) -> float:
    """Return the effective number of rows in the rarer class."""
    sides = weight[positive], weight[~positive]
    return min(arrays.effective_size(side) if side.any() else 0.0 for side in sides)


class _Cells:
    """The sets of rows that have equal features. Dealing those one by one can mislead in two ways.

    In a table of counts, holding out a cell's positives leaves its negatives to train on, and the
    held-out scores point the wrong way. Copies, as from oversampling, vouch for each other, and
    the scores look too good.
    """

    def __init__(self, cell: Indices, positive: Bools, weight: Floats) -> None:
        self._cell = cell
        # Each has a row for each cell, and a column for each class.
        self._rows, self._weights = (
            np.bincount(2 * cell + positive, each, 2 * cell.max() + 2).reshape(-1, 2)
            for each in (weight > 0, weight / weight.max())
        )
        self._is_mixed = self._rows.min(axis=1) > 0

    @classmethod
    def of(cls, rows: Rows, positive: Bools, weight: Floats) -> "_Cells | None":
        """Return the cells, or None if every row is different."""
        fingerprints = rows.fingerprints()
        if np.diff(np.sort(fingerprints)).all():
            return None
        return cls(np.unique(fingerprints, return_inverse=True)[1], positive, weight)

    def have_both_classes(self) -> bool:
        """Say whether most of a class's weight shares its cell with the other class."""
        return bool((2 * self._weights[self._is_mixed].sum(0) > self._weights.sum(0)).any())

    def are_listed_once(self) -> bool:
        """Say whether a cell has, with few exceptions, at most one row of each class."""
        return bool(np.count_nonzero(self._rows) > 0.9 * self._rows.sum())

    def copies(self) -> Indices | None:
        """Give copies of a row one number, or return None if rows are equal only by chance.

        Rows that are equal by chance often differ in their labels. Copies never do.
        """
        rarer = np.count_nonzero(self._rows, axis=0).argmin()
        repeated = (self._rows[:, rarer] > 0) & (self._rows.sum(axis=1) > 1)
        # A few cells with one class each are more likely a rule that fixes the label.
        if len(self._rows) < 200 or not repeated.any() or self._is_mixed[repeated].mean() > 0.1:
            return None
        own_number = len(self._rows) + np.arange(len(self._cell))
        return np.where(self._is_mixed[self._cell], own_number, self._cell)


def _taken(
    rows: Rows, splits: Iterable[Split], positive: Bools, weight: Floats
) -> Iterator[tuple[Rows, Rows]]:
    """Copy out one split's rows at a time."""
    for train, test in splits:
        if _is_usable(train, test, positive, weight):
            yield rows.take(train), rows.take(test)


def _is_usable(train: Indices, test: Indices, positive: Bools, weight: Floats) -> bool:
    """Say whether a split can be fitted. An early one of rows in time order may have no events."""
    return len(test) > 0 and events(positive[train], weight[train]) > 0


def _given(cv: Any, positive: Bools, weight: Floats, groups: ArrayLike | None) -> list[Split]:
    """Return a user's splits, as sorted positions."""
    everything, splits = np.arange(len(positive)), []
    for chosen in check_cv(cv).split(everything[:, None], positive, groups):
        train, test = (np.sort(everything[part]) for part in chosen)
        if np.isin(test, train).any():
            raise ValueError("A split in cv holds out rows that it also trains on.")
        splits.append((train, test))
    if not any(_is_usable(*split, positive, weight) for split in splits):
        raise ValueError("cv gives no split with both classes to train on, and rows to hold out.")
    return splits


def _dealt(
    positive: Bools, weight: Floats, groups: Indices | None, folds: int, stop_early: bool
) -> Iterator[Split]:
    """Shuffle the rows, or the groups, and deal each class's in turn to the folds, like cards.

    One shuffle serves both classes, so the folds do not depend on which is called positive.
    """
    counted = np.flatnonzero(weight > 0)  # a row of no weight is never held out
    if groups is None:
        unit, kind = np.arange(len(counted)), positive[counted].astype(np.intp)
    else:
        unit = arrays.factorise(groups[counted])[1]
        # A group has negatives only (0), positives only (1) or both (2).
        share = np.bincount(unit, positive[counted]) / np.bincount(unit)
        kind = np.where(share % 1 == 0, share, 2)
    shuffled = np.random.default_rng(0).permutation(len(kind))
    fold_of_unit = np.empty(len(kind), np.intp)
    for each in range(3):
        members = shuffled[kind[shuffled] == each]
        fold_of_unit[members] = np.arange(len(members)) % folds
    fold = np.full(len(weight), folds)
    fold[counted] = fold_of_unit[unit]
    for latest in range(folds):
        yield np.flatnonzero(fold != latest), np.flatnonzero(fold == latest)
        so_far = np.flatnonzero(fold <= latest)
        has_rows = stop_early and len(so_far) >= ENOUGH_ROWS
        if has_rows and events(positive[so_far], weight[so_far]) >= ENOUGH_EVENTS:
            return


def _dealt_cases(tally: Rows, folds: int) -> Iterator[tuple[Rows, Rows]]:
    """Share out each row's count among the folds at random, as if its cases were rows."""
    positive, counts = tally.outcomes()
    shares = np.full(folds, 1 / folds)
    for held in np.random.default_rng(0).multinomial(counts.astype(np.int64), shares).T:
        if held.any() and events(positive, counts - held):
            yield tally.reweighted(counts - held), tally.reweighted(held.astype(np.float64))
