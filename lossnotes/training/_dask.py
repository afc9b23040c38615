"""Dask collections: the features stay on the workers, and work is sent to their partitions."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from operator import getitem
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Floats, Indices
from lossnotes._utils.extras import require
from lossnotes._utils.labels import parse

_Method = TypeVar("_Method", bound=Callable[..., Any])


def is_lazy(data: Any) -> bool:
    """Say whether `data` is a Dask array or data frame."""
    return hasattr(data, "__dask_graph__")


def gather(data: Any) -> Any:
    """Bring a collection to the client. Anything else is already there."""
    return data.compute() if is_lazy(data) else data


def _parts(data: Any) -> list[Any]:
    """Return the partitions of the rows, each with all its columns."""
    if hasattr(data, "columns") or data.ndim == 1:
        return list(data.to_delayed())
    return list(data.rechunk({1: -1}).to_delayed().ravel())


def _joined(parts: Sequence[Any], lengths: Sequence[float], empty: NDArray[Any]) -> Any:
    """Join delayed arrays that are like `empty`. Those known to have no rows are left out."""
    array = require("dask.array", "dask")
    return array.concatenate(
        [
            array.from_delayed(part, (length, *empty.shape[1:]), meta=empty)
            for part, length in zip(parts, lengths, strict=True)
            if length != 0 or not any(lengths)
        ]
    )


def _on_partition(function: Callable[[Any], Any], empty: NDArray[Any], part: Any) -> Any:
    return function(part) if part.shape[0] else empty


def map_rows(
    function: Callable[[Any], Any],
    data: Any,
    empty: NDArray[Any],
    lengths: Sequence[float] | None = None,
) -> Any:
    """Apply a function to each partition, and return a lazy array whose chunks are like `empty`."""
    delayed, parts = require("dask", "dask").delayed, _parts(data)
    if lengths is None:
        lengths = data.chunks[0] if hasattr(data, "chunks") else [np.nan] * len(parts)
    # As a node of its own, a model travels once rather than with every partition.
    task = partial(delayed(_on_partition), delayed(function, traverse=False), empty)
    return _joined([task(part) for part in parts], lengths, empty)


def apply(function: Callable[[Any], Any], data: Any, empty: NDArray[Any]) -> Any:
    """Apply a function of rows to data that may be lazy. `empty` is its result on no rows."""
    return map_rows(function, data, empty) if is_lazy(data) else function(data)


def spread_like(vector: Any, values: NDArray[Any]) -> Any:
    """Cut local values into the partitions of `vector`, if that is lazy."""
    if not is_lazy(vector):
        return values
    return require("dask.array", "dask").from_array(values, chunks=vector.chunks)


def take(array: Any, chosen: Indices) -> Any:
    """Return some rows of a lazy array, leaving each in its partition."""
    starts = np.cumsum([0, *array.chunks[0]])
    within = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    pick = require("dask", "dask").delayed(getitem)
    parts = [
        pick(part, (rows - start).astype(np.uint32))
        for part, rows, start in zip(_parts(array), within, starts[:-1], strict=True)
    ]
    return _joined(parts, list(map(len, within)), np.empty((0, *array.shape[1:]), array.dtype))


def _summarise(y: Any, weight: Any) -> tuple[int, NDArray[Any], Floats]:
    """Return one partition's length, a row of each class, and each class's total weight."""
    if not len(y):
        return 0, np.ravel(np.asarray(y)), np.zeros(0)
    labels = parse(y)
    if weight is not None:
        weight = np.ravel(np.asarray(weight, np.float64))
        if weight.any():  # another partition may hold all the weight
            arrays.weights(weight, len(y))
    examples = np.array(labels.classes, np.asarray(y).dtype)
    totals = np.bincount(labels.codes, weight).astype(np.float64)
    return len(y), examples[:20], totals[:20]  # enough to refuse a third class


def class_totals(X: Any, y: Any, weight: Any) -> tuple[Sequence[int], NDArray[Any], Floats]:
    """Return the partitions' lengths, and labels and weights of a few rows that stand for all."""
    given = [X, y] if weight is None else [X, y, weight]
    if not all(map(is_lazy, given)) or len({len(_parts(data)) for data in given}) > 1:
        raise ValueError(
            "A Dask booster needs X, y and sample_weight as Dask collections with the same "
            "partitions of the rows."
        )
    dask, parts = require("dask", "dask"), _parts(y)
    weights = [None] * len(parts) if weight is None else _parts(weight)
    lengths, labels, totals = zip(
        *dask.compute(*map(dask.delayed(_summarise), parts, weights)), strict=True
    )
    return lengths, np.concatenate(labels), np.concatenate(totals)


def _first_appearances(frame: Any) -> Any:
    return frame[~np.all([frame[name].duplicated() for name in frame], axis=0)]


def sample(X: Any) -> Any:
    """Return a few local rows with the columns of `X`, and every level of those that are text."""
    if not hasattr(X, "columns"):
        return np.zeros((1, X.shape[1])) if isinstance(X._meta, np.ndarray) else X[:1].compute()
    text = [name for name, dtype in X.dtypes.items() if dtype.kind not in "biuf"]
    if not text:
        return require("pandas", "data").DataFrame(0.0, [0], X.columns)
    return (
        X[text]
        .map_partitions(_first_appearances, meta=X[text])
        .compute()
        .reindex(columns=X.columns)
    )


def by_partition(empty: Callable[[Any], NDArray[Any]]) -> Callable[[_Method], _Method]:
    """Make a method lazy when `X` is. `empty(self)` is its result on no rows."""

    def decorate(method: _Method) -> _Method:
        @wraps(method)
        def wrapper(self: Any, X: Any) -> Any:
            if is_lazy(X):
                return map_rows(getattr(self, method.__name__), X, empty(self))
            return method(self, X)

        return cast("_Method", wrapper)

    return decorate
