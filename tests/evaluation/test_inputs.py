"""Laws that every score, curve and decomposition obeys."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import lossnotes as ln

RNG = np.random.default_rng(0)
P = RNG.integers(1, 512, 900) / 512  # tied, and exact in float32
Y = (RNG.random(900) < P).astype(int)
COUNTS = RNG.integers(0, 4, 900)
WORDS = np.where(Y, "bad", "good")
COLUMNS = np.column_stack([1 - P, P])
FUNCTIONS = {
    "score": ln.score,
    "lopsided score": partial(ln.score, loss=ln.Beta(1, 4)),
    "decompose": ln.decompose,
    "murphy": ln.murphy,
    "net_benefit": ln.net_benefit,
    "isotonic": partial(ln.reliability, resamples=39),
    "confidence": partial(ln.reliability, resamples=39, band="confidence"),
    "width": partial(ln.reliability, resamples=39, bins=7),
    "count": partial(ln.reliability, resamples=39, bins=10, strategy="count", band="confidence"),
}


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return FUNCTIONS[request.param]


def numbers(result, skip=()):
    fields = {"score": result} if isinstance(result, float) else vars(result)
    kept = [v for k, v in fields.items() if isinstance(v, float | np.ndarray) and k not in skip]
    return np.hstack(kept)


def assert_same(a, b, skip=()):
    assert_allclose(numbers(a, skip), numbers(b, skip), rtol=1e-9, atol=1e-12, equal_nan=False)


FORMS = {
    "lists": (Y.tolist(), P.tolist(), None),
    "booleans and float32": (Y == 1, P.astype(np.float32), None),
    "signs": (2.0 * Y - 1, P, None),
    "column of labels": (Y[:, None], P, None),
    "column of forecasts": (Y, P[:, None], None),
    "two columns": (Y, COLUMNS, None),
    "strided": (Y.repeat(2)[::2], P.repeat(2)[::2], None),
    "big-endian": (Y, P.astype(">f8"), None),
    "pandas, unrelated indexes": (
        pd.Series(Y, index=np.arange(0, 1800, 2)[::-1]),
        pd.Series(P),
        None,
    ),
    "pandas, nullable": (pd.Series(Y, dtype="boolean"), pd.Series(P, dtype="Float64"), None),
    "pandas frames": (pd.DataFrame(Y), pd.DataFrame(COLUMNS), None),
    "pandas categories": (pd.Series(WORDS, dtype=pd.CategoricalDtype(["good", "bad"])), P, "bad"),
    "polars": (pl.Series(Y == 1), pl.Series(P), None),
    "polars frames": (pl.DataFrame(Y), pl.DataFrame(COLUMNS), None),
    "polars categories": (pl.Series(WORDS, dtype=pl.Enum(["good", "bad"])), P, "bad"),
    "words": (WORDS, P, "bad"),
    "words and two columns": (WORDS, COLUMNS[:, ::-1], "bad"),
    "zero is positive": (1 - Y, COLUMNS[:, ::-1], 0),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_agree(function, form):
    y, p, pos_label = FORMS[form]
    assert_same(function(y, p, pos_label=pos_label), function(Y, P))


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pl.DataFrame, np.float32, np.uint8])
def test_ordinary_forms_of_weights_agree(function, form):
    assert_same(function(Y, P, sample_weight=form(COUNTS)), function(Y, P, sample_weight=COUNTS))


def test_integer_weights_are_repeated_rows(function):
    repeated = function(Y.repeat(COUNTS), P.repeat(COUNTS))
    assert_same(function(Y, P, sample_weight=COUNTS), repeated, skip=("low", "high"))


@pytest.mark.parametrize("scale", [0.1, 7, 1e-300, 1e300, 5e307])
def test_the_scale_of_weights_does_not_matter(function, scale):
    assert_same(function(Y, P, sample_weight=COUNTS * scale), function(Y, P, sample_weight=COUNTS))


def test_rows_of_zero_weight_do_not_exist(function):
    padded = function([1, 0, *Y], [0, 1, *P], sample_weight=[0, 0, *COUNTS])
    kept = COUNTS > 0
    assert_same(padded, function(Y[kept], P[kept], sample_weight=COUNTS[kept]))


def test_the_order_of_rows_does_not_matter(function):
    assert_same(function(Y[::-1], P[::-1]), function(Y, P))


def test_inputs_are_left_alone(function):
    y, p, w = Y == 1, P.copy(), COUNTS.astype(float)
    function(y, p)
    function(y, p, sample_weight=w)
    for used, original in ((y, Y), (p, P), (w, COUNTS)):
        assert used.flags.writeable
        assert (used == original).all()


def test_extreme_input_gives_no_nan(function):
    rng = np.random.default_rng(0)
    for _ in range(60):
        rows = rng.choice([1, 2, 5, 300])
        y = rng.random(rows) < rng.choice([0, 0.1, 0.5, 1])
        p = rng.choice([-0.0, 5e-324, 1e-17, 0.5, 1 - 1e-16, 1], rows)
        p = p * rng.random(rows) if rng.random() < 0.5 else p
        for w in (None, 10 ** rng.uniform(-300, 300, rows)):
            assert not np.isnan(numbers(function(y, p, sample_weight=w))).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p": [0.2, np.nan]}, "p has 1 missing"),
        ({"p": [-1.2, 0.8]}, "p must.*logits"),
        ({"p": [0.2, 1.5]}, "p must.*percentages"),
        ({"p": [0.2, 0.3, 0.4]}, "p has 3 rows.*same split"),
        ({"y": [], "p": []}, "is empty"),
        ({"y": [0, np.nan]}, "y has missing"),
        ({"y": ["bad", "good"]}, "'bad' and 'good'.*pos_label"),
        ({"sample_weight": [1, -1]}, "sample_weight.*negative"),
    ],
)
def test_bad_input_is_named(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**{"y": [0, 1], "p": [0.2, 0.7], **change})
