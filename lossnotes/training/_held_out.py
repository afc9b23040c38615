"""Calibrate a model on rows that it did not see: choose those rows, and fit a line to them."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from sklearn.model_selection import check_cv

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Bools, Floats, Indices
from lossnotes._utils.newton import Derivatives, minimise
from lossnotes.losses import LogLoss
from lossnotes.losses._calculus import per_row
from lossnotes.training import _dask
from lossnotes.training._rows import Rows

Scorer = Callable[[Any], Any]  # a fitted model, as a function from a matrix to raw scores
Split = tuple[Indices, Indices]  # rows to train on, and rows to hold out

LARGE = 100_000  # rows, from which two thirds of them make nearly the same model as all
# With this much held out, the noise in the line costs under a thousandth of the log-loss.
ENOUGH_ROWS, ENOUGH_EVENTS = 10_000, 500


class HeldOut(NamedTuple):
    """Raw scores of rows that the model which scored them never saw."""

    raw: Floats
    positive: Bools
    weight: Floats

    @classmethod
    def scored(cls, rows: Rows, scorer: Scorer) -> "HeldOut":
        """Score some rows where they are, and gather the results."""
        raw = _dask.gather(_dask.apply(scorer, rows.X, np.empty(0)))
        return cls(np.asarray(raw, np.float64), *rows.outcomes())


def cross_fit(
    rows: Rows, cv: Any, groups: ArrayLike | None, final: Scorer, fit: Callable[[Rows], Scorer]
) -> list[HeldOut]:
    """Fit a model to each split's training rows, and score the rest. `final` saw every row."""
    positive, weight = rows.outcomes()
    groups = _dask.gather(groups)
    numbers = arrays.group_numbers(groups, len(positive))
    if numbers is not None and not numbers.any():
        raise ValueError("groups holds one group only, so no group can be held out.")
    if cv is not None and not isinstance(cv, Integral):
        splits = _taken(rows, _given(cv, positive, weight, groups), positive, weight)
    else:
        usual = 3 if len(positive) >= LARGE else 5
        folds = usual if cv is None else arrays.count(cv, "cv", 2, 1000)
        if groups is not None or not _is_tally(rows, positive, weight):
            chosen = _dealt(positive, weight, numbers, folds, stop_early=cv is None)
            splits = _taken(rows, chosen, positive, weight)
        elif (weight % 1).any():  # shares of a population, or soft labels: no cases to hold out
            return []
        else:
            splits = _dealt_cases(rows, folds)
    # A model that found no signal already forecasts the base rate. Small folds would add noise.
    if len(positive) <= ENOUGH_ROWS and np.ptp(HeldOut.scored(rows, final).raw) < 1e-5:
        return []
    return [HeldOut.scored(held, fit(train)) for train, held in splits]


def _taken(
    rows: Rows, splits: Iterable[Split], positive: Bools, weight: Floats
) -> Iterator[tuple[Rows, Rows]]:
    """Copy out one split's rows at a time."""
    for train, test in splits:
        if _is_usable(train, test, positive, weight):
            yield rows.take(train), rows.take(test)


def _events(positive: Bools, weight: Floats) -> float:
    """Return the effective number of rows in the rarer class."""
    sides = weight[positive], weight[~positive]
    return min(arrays.effective_size(side) if side.any() else 0.0 for side in sides)


def _is_usable(train: Indices, test: Indices, positive: Bools, weight: Floats) -> bool:
    """Say whether a split can be fitted. An early one of rows in time order may have no events."""
    return len(test) > 0 and _events(positive[train], weight[train]) > 0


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
        if has_rows and _events(positive[so_far], weight[so_far]) >= ENOUGH_EVENTS:
            return


def _is_tally(rows: Rows, positive: Bools, weight: Floats) -> bool:
    """Say whether the rows are a tally, with one weighted row for each class in a cell.

    Holding out one such row would leave its cell with only the other class to train on, and the
    held-out scores would point the wrong way.
    """
    if rows.weight is None:
        return False
    cell = np.unique(rows.fingerprints(), return_inverse=True)[1]
    if np.bincount(2 * cell + positive).max() > 1:
        return False
    has_twin = np.bincount(cell, weight > 0)[cell] == 2
    twinned = max(
        np.average(has_twin[side], weights=weight[side]) for side in (positive, ~positive)
    )
    return bool(twinned > 0.5)


def _dealt_cases(tally: Rows, folds: int) -> Iterator[tuple[Rows, Rows]]:
    """Share out each row's count among the folds at random, as if its cases were rows."""
    positive, counts = tally.outcomes()
    shares = np.full(folds, 1 / folds)
    for held in np.random.default_rng(0).multinomial(counts.astype(np.int64), shares).T:
        if held.any() and _events(positive, counts - held):
            yield tally.reweighted(counts - held), tally.reweighted(held.astype(np.float64))


def fit_line(parts: list[HeldOut]) -> tuple[float, float] | None:
    """Return the slope a and intercept that turn raw scores into log-odds, if the rows can tell.

    This is logistic regression, plus a − ln a. That penalty is least at the slope of 1 which the
    loss's formula implies. It weighs about as much as one event, so the fit leans on the formula
    only where events are lacking, and it keeps the slope positive, and so the ranking as it was.
    """
    if not parts:
        return None
    raw, positive, weight = map(np.concatenate, zip(*parts, strict=True))
    if _events(positive, weight) < 2:
        return None
    # Weights count cases, but here a row is worth from one case to ten, however they are scaled.
    rows, shares = arrays.effective_size(weight), weight / weight.max()
    cases = np.clip(shares.sum() * min(weight.max(), 1e100), rows, 10 * rows)
    weight = shares * (cases / shares.sum())
    design, log_loss = np.array([raw, np.ones(len(raw))]), LogLoss().calculus

    def derivatives(line: Floats) -> Derivatives:
        slope, z = line[0], line @ design
        losses, gradients, hessians = (
            weight * per_row(formulas, positive, z)
            for formulas in (log_loss.values, log_loss.gradients, log_loss.hessians)
        )
        value = losses.sum() + slope - np.log(slope)
        gradient = np.einsum("in,n->i", design, gradients) + np.array([1 - 1 / slope, 0])
        hessian = np.einsum("in,jn->ij", design * hessians, design) + np.diag([slope**-2, 0])
        return value, gradient, hessian

    start = np.array([1 / max(1, np.abs(raw).max()), logit(np.average(positive, weights=weight))])
    slope, intercept = minimise(derivatives, start, np.array([1e-6 * start[0], -np.inf]), 1e-13)
    return float(slope), float(intercept)
