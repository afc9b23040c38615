"""Turn what users pass into clean arrays, or say what is wrong with it.

Rows are matched by position. Results may share memory with the input: never write to them.
"""

from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lossnotes._utils.blocks import blocks

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]


def number(
    value: Any, name: str, low: float = -np.inf, high: float = np.inf, *, closed: bool = False
) -> float:
    """Check a finite parameter between `low` and `high`, which only `closed` includes."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    result = float(value)
    if not (np.isfinite(result) and (low <= result <= high if closed else low < result < high)):
        interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
        raise ValueError(f"{name} must be a finite number in {interval}, not {result!r}.")
    return result


def count(value: Any, name: str, low: int, high: int) -> int:
    """Check a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Convert values of any type and shape."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries. Drop or fill those rows.")
    array = np.asarray(values)
    if array.size == 0:
        raise ValueError(f"{name} is empty. Did a filter remove every row?")
    return array


def floats(values: ArrayLike, name: str) -> Floats:
    """Convert numbers of any shape, without looking at their values."""
    array = as_array(values, name)
    try:
        return array.astype(
            np.float64, copy=False, casting="unsafe" if array.dtype == object else "same_kind"
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold real numbers, with no text or missing values."
        ) from error


def _range(array: Floats, name: str) -> tuple[float, float]:
    low, high = float(array.min()), float(array.max())
    if np.isnan(low):
        raise ValueError(
            f"{name} has {np.isnan(array).sum():,} missing (NaN) value(s). Drop or fill those rows."
        )
    return low, high


def vector(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Accept a vector or a single column, and return a vector."""
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one value per row, but its shape is {array.shape}.")
    return array


def same_length(array: NDArray[Any], name: str, length: int) -> None:
    """Check that `array` has `length` rows."""
    if len(array) != length:
        raise ValueError(
            f"{name} has {len(array):,} rows where {length:,} are expected. "
            "Do the arguments come from the same split?"
        )


def same_order(**given: Any) -> None:
    """Refuse pandas objects whose indexes hold the same rows in different orders.

    pandas would align them, and we would not. Unrelated indexes say nothing, and are ignored.
    """
    indexed = [(name, data.index) for name, data in given.items() if hasattr(data, "iat")]
    for (first, index), (second, other) in combinations(indexed, 2):
        if not index.equals(other) and index.isin(other).all() and other.isin(index).all():
            raise ValueError(
                f"{first} and {second} have the same index in different orders. Align them with "
                "reindex or, if their rows already match by position, pass .to_numpy()."
            )


def reals(values: ArrayLike, name: str) -> Floats:
    """Check numbers of any shape, such as logits. They may be infinite but not NaN."""
    array = floats(values, name)
    _range(array, name)
    return array


def probabilities(values: ArrayLike, name: str) -> Floats:
    """Check probabilities of any shape."""
    given = as_array(values, name)
    array = floats(given, name)
    low, high = _range(array, name)
    if low < 0 or high > 1:
        if low < 0:
            cause = (
                "If these are logits or margins, apply the sigmoid, or use predict_proba. "
                "A calibrator takes them with margins=True."
            )
        else:
            cause = "If these are percentages, divide by 100."
        raise ValueError(f"{name} must lie in [0, 1], but runs from {low!r} to {high!r}. {cause}")
    if given.dtype.kind == "f" and given.itemsize < 8:
        return _as_decimals(given)
    return array


def _as_decimals(narrow: NDArray[Any]) -> Floats:
    """Widen float32 or float16. Where a short decimal is stored as the same number, use that.

    Otherwise the float32 nearest to 0.1 would become 0.10000000149, above a threshold of 0.1.
    """
    flat = narrow.ravel()
    wide = flat.astype(np.float64)
    for rows in blocks(len(flat)):
        decimal = wide[rows].round(np.finfo(flat.dtype).precision)
        np.putmask(wide[rows], decimal.astype(flat.dtype) == flat[rows], decimal)
    return wide.reshape(narrow.shape)


def sums_to_one(p: Floats, name: str) -> None:
    """Check that each row of an (n, K) forecast sums to 1, up to rounding to two decimals."""
    totals = p @ np.ones(p.shape[1])
    if max(totals.max() - 1, 1 - totals.min()) > 0.005 * p.shape[1] + 1e-9:
        raise ValueError(
            f"Each row of {name} must sum to 1, with one column per class, but the sums run from "
            f"{totals.min():.3g} to {totals.max():.3g}. Are the columns different models?"
        )


def weights(values: ArrayLike | None, length: int) -> Floats | None:
    """Check `sample_weight`: finite, not negative and not all zero."""
    if values is None:
        return None
    array = vector(floats(values, "sample_weight"), "sample_weight")
    same_length(array, "sample_weight", length)
    low, high = _range(array, "sample_weight")
    if low < 0 or high == np.inf:
        raise ValueError(
            "sample_weight says how many cases a row stands for, so it must be finite and not "
            f"negative, but it runs from {low:g} to {high:g}."
        )
    if high == 0:
        raise ValueError("sample_weight is zero for every row, so no weighted rows remain.")
    return array


def whole_counts(weights: Floats) -> None:
    """Check that frequency weights could be numbers of rows."""
    if weights.max() > 1e11 or (weights % 1).any():
        raise ValueError("With frequency_weights, sample_weight must be whole counts up to 1e11.")


def rescaled(weights: Floats | None) -> Floats | None:
    """Bring the largest weight near 1 without rounding, so that no sum of them overflows."""
    return None if weights is None else np.ldexp(weights, -np.frexp(weights.max())[1])


def mean(values: Floats, weights: Floats | None) -> float:
    """Return a weighted mean. An infinite value counts however light, unless its weight is 0."""
    if weights is None:
        return float(values.mean())
    with np.errstate(invalid="ignore", over="ignore"):
        total, weight = np.einsum("i,i->", values, weights), weights.sum()
    if np.isfinite(total) and 1e-100 < weight < 1e100:
        return float(total / weight)
    infinite = np.isinf(values)
    if (counted := values[infinite & (weights > 0)]).size:
        return float(counted.mean())
    return float(np.average(np.where(infinite, 0, values), weights=rescaled(weights)))


def effective_size(weights: Floats) -> float:
    """Return Kish's (Σw)² / Σw², the number of equal rows that would give as precise a mean."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / np.square(shares).sum())


def factorise(values: Any) -> tuple[list[Any], Indices]:
    """Return a vector's distinct values in order of appearance, and each row's place among them."""
    if hasattr(values, "factorize"):  # a pandas column, which need not turn its text into objects
        # Asked to number missing values too, pandas 2.2 muddles those of an Arrow dictionary.
        codes, distinct = values.factorize()
        missing = codes < 0
        found = [*distinct.tolist(), None] if missing.any() else distinct.tolist()
        return found, np.where(missing, len(distinct), codes)
    if values.dtype.kind in "OST":  # hashing text is ten times as quick as sorting it
        rows = values.tolist()
        place = {value: code for code, value in enumerate(dict.fromkeys(rows))}
        return list(place), np.fromiter(map(place.__getitem__, rows), np.intp, len(rows))
    keys = values
    if values.dtype.kind == "U":  # fixed-width text is a table of 32-bit characters
        keys = hash_rows(np.ascontiguousarray(values).view(np.uint32).reshape(len(values), -1))
    distinct, codes = np.unique(keys, return_inverse=True)
    first_row = np.full(len(distinct), len(codes))
    np.minimum.at(first_row, codes, np.arange(len(codes)))
    order = np.argsort(first_row)
    return values[first_row[order]].tolist(), np.argsort(order)[codes]


def hash_rows(words: Any) -> NDArray[np.uint64]:
    """Return a number for each row of 32-bit integers, which unequal rows all but never share.

    It is their sum under random 64-bit multipliers. Unlike floats, they add up in any order.
    """
    mix = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    return np.concatenate([words[rows].astype(np.uint64) @ mix for rows in blocks(words.shape[0])])


def any_missing(values: list[Any]) -> bool:
    """Say whether a list holds None, NaN, NaT or pandas.NA."""
    try:
        return any(value is None or value != value for value in values)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def group_numbers(groups: ArrayLike | None, length: int) -> Indices | None:
    """Check `groups`, and number them from 0 in order of appearance."""
    if groups is None:
        return None
    given: Any = groups
    if not hasattr(groups, "factorize"):
        given = vector(as_array(groups, "groups"), "groups")
    same_length(given, "groups", length)
    names, numbers = factorise(given)
    if any_missing(names) or len({isinstance(name, str) for name in names}) > 1:
        raise ValueError("groups has missing values or mixed types. Give every row a group.")
    return numbers
