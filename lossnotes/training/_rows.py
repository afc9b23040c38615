"""Checked rows for training: features, labels and weights that belong together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lossnotes._utils.arrays import Bools, Floats, Indices, hash_rows
from lossnotes.training import _dask


class Rows(NamedTuple):
    """A numeric matrix, labels of 0 and 1, and weights or None. All may be Dask arrays."""

    X: Any
    y: Any
    weight: Any

    def outcomes(self) -> tuple[Bools, Floats]:
        """Return which rows are positive, and every row's weight, on this machine."""
        positive = _dask.gather(self.y) == 1
        weight = np.ones(len(positive)) if self.weight is None else _dask.gather(self.weight)
        return positive, weight

    def reweighted(self, weight: Floats) -> "Rows":
        """Return the rows with other weights, less those that are left with none."""
        return self._replace(weight=_dask.spread_like(self.y, weight)).take(np.flatnonzero(weight))

    def take(self, chosen: Indices) -> "Rows":
        """Return the rows at some positions, which must be in rising order."""
        return Rows(*(None if each is None else _take(each, chosen) for each in self))

    def equals(self, other: "Rows") -> bool:
        """Say whether two sets have the same features and labels, in the same order."""
        if self.X.shape != other.X.shape or not np.array_equal(self.y, other.y):
            return False
        return self.X is other.X or np.array_equal(self.fingerprints(), other.fingerprints())

    def can_be_judged_by(self, other: "Rows") -> bool:
        """Say whether `other` is fresh, and is weighted if these rows are, to have their rate."""
        lacks_weights = other.weight is None and self.weight is not None and np.ptp(self.weight) > 0
        return not (lacks_weights or self.leaks_into(other))

    def leaks_into(self, other: "Rows") -> bool:
        """Say whether `other` holds some of these very rows, and not just rows that look alike.

        With few distinct rows, fresh ones match by chance. Good and Turing's estimate says how
        often: if n₂ values occur twice among our n rows, a fresh row has a chance of 2 n₂ / n of
        equalling one of those that occur once.
        """
        ours, theirs = (rows.fingerprints() + rows.y.astype(np.uint64) for rows in (self, other))
        values, counts = np.unique(ours, return_counts=True)
        if np.array_equal(values.repeat(counts), np.sort(theirs)):
            return True
        matches = np.count_nonzero(np.isin(theirs, values[counts == 1]))
        by_chance = len(theirs) * 2 * (np.count_nonzero(counts == 2) + 1) / len(self.y)
        return bool(matches > 1.5 * by_chance + 4 * np.sqrt(by_chance))

    def fingerprints(self) -> NDArray[np.uint64]:
        """Return a number for each row, which only rows with equal features share."""
        return np.asarray(_dask.gather(_dask.apply(_hashed, self.X, np.empty(0, np.uint64))))


def validation_sets(
    eval_set: Any, eval_X: Any, eval_y: Any, weights: Any, weights_by_xgboosts_name: Any
) -> list[Rows]:
    """Return the validation sets, unchecked, from whichever booster's arguments gave them."""
    if (eval_X is None) != (eval_y is None):
        raise TypeError("eval_X and eval_y must be given together.")
    for name, spellings in (
        ("eval_set", (eval_set, eval_X)),
        ("eval_sample_weight", (weights, weights_by_xgboosts_name)),
    ):
        if all(each is not None for each in spellings):
            raise TypeError(f"{name} is given twice, once under the booster's own name for it.")
    if eval_X is not None:
        pairs = (
            list(zip(eval_X, eval_y, strict=True)) if type(eval_X) is tuple else [(eval_X, eval_y)]
        )
    elif isinstance(eval_set, tuple) and not isinstance(eval_set[0], tuple):
        pairs = [eval_set]
    else:
        pairs = list(eval_set or [])
    weights = weights_by_xgboosts_name if weights is None else weights
    weights = [None] * len(pairs) if weights is None else weights
    if len(weights) != len(pairs):
        raise ValueError("eval_sample_weight must be a list with one entry for each of eval_set.")
    return [Rows(X, y, weight) for (X, y), weight in zip(pairs, weights, strict=True)]


def storable(weight: Floats | None) -> Floats | None:
    """Check that weights suit a booster."""
    if weight is not None and not 1e-15 <= weight.max() <= 1e15:
        raise ValueError(
            f"The largest sample_weight is {weight.max():g}, but boosters work in float32. "
            "Rescale the weights so that it lies between 1e-15 and 1e15."
        )
    return weight


def _take(array: Any, chosen: Indices) -> Any:
    if _dask.is_lazy(array):
        return _dask.take(array, chosen)
    # `take` is the quicker, except that it would first copy an array that is stored by columns.
    by_rows = isinstance(array, np.ndarray) and array.flags.c_contiguous
    return array.take(chosen, axis=0) if by_rows else array[chosen]


def _hashed(X: Any) -> NDArray[np.uint64]:
    """Hash each row by the bits of its values in float32, which is all that XGBoost sees."""
    with np.errstate(over="ignore"):
        values = (X.data if sparse.issparse(X) else X).astype(np.float32)
    values[np.isnan(values)] = np.nan  # which has many spellings
    bits = values.view(np.uint32)
    if sparse.issparse(X):
        bits = sparse.csr_matrix((bits, X.indices, X.indptr), X.shape)
    return hash_rows(bits)
