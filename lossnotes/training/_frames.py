"""Turn any library's data frame into the numeric matrix that a model was trained on.

A categorical or text column becomes codes: each level's place in the list that training recorded.
Levels are sorted, as pandas sorts them by default, so that their declared order cannot change a
model. Only an ordered category keeps its own order.
"""

import re
from contextlib import suppress
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Floats, Indices

Frame = nw.DataFrame[Any]
Column = nw.Series[Any]
Levels = dict[Any, list[Any]]  # by the column's name

_MISSING_MARKS = {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
_WHOLE_NUMBER = re.compile(r"[+-]?\d+")
# As in "1,200.5", "12 %", "$3", "(40)", "40-" and "<0.1".
_WRITTEN_NUMBER = re.compile(r"[-−+(<>$€£\s]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[-%)$€£\s]*")
_MANY = 20  # distinct numbers, beyond which a column is unlikely to be a list of codes


def as_frame(X: Any) -> Frame | None:
    """Return a pandas, Polars or PyArrow frame behind one interface, and None for anything else."""
    return nw.from_native(X, eager_only=True) if nw.dependencies.is_into_dataframe(X) else None


def learn_levels(frame: Frame) -> Levels:
    """Return the levels of each categorical or text column."""
    found = {}
    for name, dtype in frame.schema.items():
        if dtype.is_numeric() or dtype == nw.Boolean:
            continue
        column = frame.get_column(name)
        levels = [value for value in _distinct(column)[0] if not arrays.any_missing([value])]
        with suppress(TypeError):  # levels of several types stay in order of appearance
            levels = sorted(levels)
        if dtype in (nw.Categorical, nw.Enum):
            found[name] = column.cat.get_categories().to_list() if is_ordered(column) else levels
        elif all(isinstance(level, str) for level in levels):
            _refuse_numbers_as_text(name, levels)
            found[name] = sorted({level.strip() for level in levels})  # padding means nothing
    return found


def is_ordered(column: Column) -> bool:
    """Say whether a column's levels have an order. A Polars Enum is just a fixed set of them."""
    if column.implementation.is_pandas_like():
        return bool(getattr(column.to_native().dtype, "ordered", False))
    return column.implementation.is_pyarrow() and nw.is_ordered_categorical(column)


def to_matrix(frame: Frame, names: list[Any] | None, categories: Levels) -> NDArray[Any]:
    """Return the columns that `names` lists, in that order, as numbers with NaN for missing."""
    if names is not None and frame.columns != names:
        missing, extra = set(names) - set(frame.columns), set(frame.columns) - set(names)
        if missing or extra:
            raise ValueError(
                "The feature names should match those that were passed during fit. "
                f"Missing: {sorted(map(str, missing))}. Unexpected: {sorted(map(str, extra))}."
            )
    if not all(frame.shape):
        raise ValueError(f"X is empty: its shape is {frame.shape}. Did a filter remove every row?")
    if not categories and frame.implementation.is_pandas():
        # Plain numbers need no work column by column, which weighs on a wide frame.
        native = frame.to_native()
        dtypes = set(native.dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            ordered = native if names in (None, frame.columns) else native[names]
            return np.asarray(ordered.to_numpy(np.result_type(np.float32, *dtypes)))
    columns = [
        _codes(frame.get_column(name), categories[name])
        if name in categories
        else _numbers(frame.get_column(name))
        for name in names or frame.columns
    ]
    return np.array(columns, np.result_type(np.float32, *{each.dtype for each in columns})).T


def _distinct(column: Column) -> tuple[list[Any], Indices]:
    """Return a column's values in order of appearance, and each row's place among them."""
    if column.implementation.is_pandas_like():
        return arrays.factorise(column.to_native())
    return arrays.factorise(np.fromiter(column.to_list(), object, len(column)))


def _numbers(column: Column) -> NDArray[Any]:
    if column.dtype.is_temporal():
        raise ValueError(f"Column {column.name!r} holds dates or times. Turn it into numbers.")
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        numbers = column.to_numpy()
        if numbers.dtype.kind in "biuf":
            return numbers
    values, places = _distinct(column)
    converted = np.full(len(values), np.nan)
    for place, value in enumerate(values):
        try:
            converted[place] = np.nan if arrays.any_missing([value]) else float(value)
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {column.name!r} mixes text with numbers, or was numeric in training: "
                f"it holds {value!r}. If that means missing, read the file with na_values."
            ) from None
    return converted[places]


def _refuse_numbers_as_text(name: Any, levels: list[str]) -> None:
    """Refuse a column of numbers that a stray mark, or their spelling, has turned into text."""
    numbers = [level for level in levels if _WRITTEN_NUMBER.fullmatch(level)]
    strays = [level for level in levels if not _WRITTEN_NUMBER.fullmatch(level)]
    marks = [stray for stray in strays if stray.strip().lower() in _MISSING_MARKS]
    mostly_numbers = len(numbers) > _MANY and len(numbers) > 9 * len(strays)
    spelled = [number for number in numbers if not _WHOLE_NUMBER.fullmatch(number.strip())]
    if numbers and strays and (strays == marks or mostly_numbers):
        cause = f"because of {strays[0]!r}. Read the file with na_values={strays[:5]!r}"
    elif mostly_numbers and spelled:
        cause = f"such as {spelled[0]!r}. Convert them, minding the decimal mark and any units"
    else:
        return
    raise ValueError(
        f"Column {name!r} holds numbers as text, {cause}. If they really are codes, give the "
        "column a categorical type."
    )


def _spelling(value: Any) -> Any:
    """Return what is left of a level once a file has lost its type, its case or its padding."""
    text = str(value).strip().casefold()
    try:
        number = int(text) if _WHOLE_NUMBER.fullmatch(text) else float(text)
    except ValueError:
        return text
    return number if number % 1 == 0 else float(f"{number:.7g}")  # the digits that float32 keeps


def _codes(column: Column, levels: list[Any]) -> NDArray[np.float32]:
    """Return each row's code. A level that training did not see counts as missing."""
    values, places = _distinct(column)
    code_of = {level: code for code, level in enumerate(levels)}
    codes: Floats = np.array([code_of.get(value, np.nan) for value in values])
    unseen = [k for k in np.flatnonzero(np.isnan(codes)) if not arrays.any_missing([values[k]])]
    if unseen and levels:
        alike: dict[Any, list[Any]] = {}
        for level in levels:
            alike.setdefault(_spelling(level), []).append(level)
        for place in unseen:
            bare = str(values[place]).strip()
            matches = [bare] if bare in code_of else alike.get(_spelling(values[place]), [])
            if len(matches) > 1:
                raise ValueError(
                    f"Column {column.name!r} holds {values[place]!r}, which could be any of the "
                    f"trained levels {matches}. Spell it as in training."
                )
            codes[place] = code_of[matches[0]] if matches else np.nan
        still_new = [place for place in unseen if np.isnan(codes[place])]
        if still_new and not _declares(column, levels):
            rows = np.bincount(places)
            _refuse_a_new_coding(
                column, {values[place]: rows[place] for place in still_new}, levels
            )
    return codes.astype(np.float32)[places]


def _declares(column: Column, levels: list[Any]) -> bool:
    """Say whether a column's type lists every trained level, so that its coding is the same."""
    if column.implementation.is_pandas_like():
        return set(levels) <= set(getattr(column.to_native().dtype, "categories", ()))
    return column.dtype == nw.Enum and set(levels) <= set(column.cat.get_categories().to_list())


def _refuse_a_new_coding(column: Column, new: dict[Any, int], levels: list[Any]) -> None:
    """Refuse a column that is in another coding, given how many rows each new level has."""
    rows, example = sum(new.values()), max(new, key=new.__getitem__)
    numbers_for_words = isinstance(example, Real) and all(
        isinstance(_spelling(level), str) for level in levels
    )
    # One new level may fill a batch, and so may identifiers that are each new.
    several_common = len(new) > 1 and rows >= 4 * len(new)
    nearly_all = rows > 0.9 * (len(column) - column.null_count())
    if nearly_all and (several_common or numbers_for_words):
        raise ValueError(
            f"Nearly all of column {column.name!r} holds levels that training never saw, such as "
            f"{example!r}, where it saw {levels[:3]}. Spell them as in training. If they really "
            "are new, give the column a categorical type that lists the old levels and the new."
        )
