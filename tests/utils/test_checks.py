import numpy as np
import pandas as pd
import polars as pl
import pytest

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.labels import parse


@pytest.mark.parametrize(
    ("y", "pos_label", "positive", "column"),
    [
        ([1, 0], None, [True, False], 1),
        ([False, True], None, [False, True], 1),
        ([-1.0, 1.0], None, [False, True], 1),
        ([0, 0], None, [False, False], 1),
        ([-1], None, [False], 1),
        ([1], None, [True], 1),
        ([1, 0], 0, [False, True], 0),
        ([2, 1], 2, [True, False], 1),
        (["good", "bad"], "bad", [False, True], 0),
        (["good"], "bad", [False], 0),
        (["bad"], "bad", [True], None),
    ],
)
def test_labels(y, pos_label, positive, column):
    labels = parse(y).with_positive(pos_label)
    place = labels.positive if len(labels.classes) == 2 else None
    assert (labels.is_positive.tolist(), place) == (positive, column)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2]}, "1 and 2.*pos_label"),
        ({"y": ["0", "1"]}, "'0' and '1'.*pos_label"),
        ({"y": ["bad", "good"], "pos_label": "Bad"}, "not among"),
        ({"y": [0, 0], "pos_label": "1"}, "not among"),
        ({"y": [0.2, 0.7, 0.9], "p": [0, 1, 1]}, "swapped"),
        ({"y": ["bad", None]}, "y has missing"),
        ({"y": [None, None]}, "y has missing"),
        ({"y": pd.Series(["bad", None])}, "y has missing"),
        ({"y": pd.Series([True, None], dtype="boolean")}, "y has missing"),
        ({"y": pl.Series([1, None])}, "y has missing"),
        ({"y": pl.Series(["bad", None])}, "y has missing"),
        ({"y": np.array([1, "bad"], object)}, "mixes text"),
        ({"y": [[0, 1], [1, 0]]}, "y must have one value per row"),
        ({"y": ["a", "a"], "p": np.eye(2), "pos_label": "a"}, "order of the columns"),
        ({"p": [0.2, None]}, "p has 1 missing"),
        ({"p": pl.Series([0.2, None])}, "p has 1 missing"),
        ({"p": pd.Series([0.2, None], dtype="Float64")}, "p .*missing"),
        ({"p": np.ma.array([0.2, 0.7], mask=[0, 1])}, "p has masked"),
        ({"p": ["low", "high"]}, "p must hold real numbers"),
        ({"p": [0.2, 0.7j]}, "p must hold real numbers"),
        ({"p": [[0.2, 0.3], [0.7, 0.8]]}, "different models"),
        ({"p": 0.5}, "p must have one value per row"),
        ({"sample_weight": [1]}, "sample_weight has 1 rows"),
        ({"sample_weight": [0, 0]}, "sample_weight is zero"),
        ({"sample_weight": [1, np.inf]}, "sample_weight.*finite"),
        ({"sample_weight": [1, np.nan]}, "sample_weight has 1 missing"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        forecasts.binary(**{"y": [0, 1], "p": [0.2, 0.7], **change})


def test_two_columns_spare_pos_label_only_if_it_cannot_matter():
    y, p = ["good", "bad"], [[0.25, 0.75], [0.5, 0.5]]
    positive, forecast, _ = forecasts.binary(y, p, symmetric=True)
    assert (positive.tolist(), forecast.tolist()) == ([True, False], [0.75, 0.5])
    for given, symmetric in ((p, False), ([0.75, 0.5], True)):
        with pytest.raises(ValueError, match="pos_label"):
            forecasts.binary(y, given, symmetric=symmetric)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_columns_are_sorted_unless_declared(form):
    y, p = form(["b", "c", "a"]), np.full((3, 3), 0.33)  # rounded, as in a spreadsheet
    assert parse(y).codes.tolist() == [1, 2, 0]
    assert parse(y, form(["c", "b", "a"])).codes.tolist() == [1, 0, 2]
    assert forecasts.per_class(p, parse(y)) is p


@pytest.mark.parametrize("scale", [5e-324, 1.0, 2.0**1021])
def test_rescaling_weights_is_exact(scale):
    assert arrays.rescaled(np.array([0, 1, 3]) * scale).tolist() == [0, 0.25, 0.75]


def test_parameters():
    assert arrays.number(np.float32(1), "c", 0, 1, closed=True) == 1
    assert arrays.count(np.int8(3), "bins", 1, 3) == 3
    for value in (1, np.nan):
        with pytest.raises(ValueError, match=r"c must.*\(0, 1\)"):
            arrays.number(value, "c", 0, 1)
    with pytest.raises(TypeError, match="c must be a number"):
        arrays.number("0.5", "c")
    for value in (2.5, 4):
        with pytest.raises(ValueError, match="bins must be a whole number from 1 to 3"):
            arrays.count(value, "bins", 1, 3)
