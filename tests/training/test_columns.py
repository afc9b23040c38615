"""Features as people hold them. Each level has 100 rows, with exactly its stated event rate."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from xgboost import XGBClassifier

import lossnotes as ln

RATES = np.array([0.1, 0.3, 0.6, 0.9])
GROUP = np.repeat(np.arange(4), 100)
Y = np.tile(np.arange(100), 4) < 100 * RATES[GROUP]


@pytest.fixture
def model(booster):
    light = {"min_data_per_group": 1} if isinstance(booster(), LGBMClassifier) else {}
    return ln.LossClassifier(booster(n_estimators=40, learning_rate=0.5, **light), calibration=None)


def frame(levels, dtype=None):
    return pd.DataFrame({"x": pd.Series(levels, dtype=dtype).take(GROUP).reset_index(drop=True)})


def assert_rates(model, X, rates=RATES[GROUP]):
    assert_allclose(model.predict_proba(X)[:, 1], rates, atol=2e-3)


def through_parquet(X):
    return pd.read_parquet(io.BytesIO(X.to_parquet()), dtype_backend="pyarrow")


WORDS = ["b", "d", None, "a"]
FORMS = {
    "Cyrillic": frame([*"абвг"]),
    "objects": frame(WORDS, object),
    "bands": pd.DataFrame({"x": pd.cut(GROUP, [-1, 0, 1, 2, 3])}),
    "float categories": frame([0.5, 2.5, 1.5, np.nan], "category"),
    "Int64 categories": frame([7, None, -1, 3], "Int64").astype("category"),
    "Int64": frame([7, None, -1, 3], "Int64"),
    "boolean categories": pd.DataFrame({"a": GROUP > 1, "b": GROUP % 2 > 0}, dtype="category"),
    "nullable booleans": frame([True, None, False, True], "boolean").assign(b=GROUP > 1),
    "an empty text column": frame(WORDS).assign(b=None, c=pd.Series(dtype="string")),
    "numbered columns": frame(WORDS).set_axis([5], axis=1),
    "PyArrow text": pa.Table.from_pandas(frame(WORDS)),
    "PyArrow dictionary": pa.Table.from_pandas(frame(WORDS, "category")),
    "PyArrow bands": pa.Table.from_pandas(frame([*"dbca"], pd.CategoricalDtype([*"dbca"], True))),
    "PyArrow numbers": pa.table({"x": pa.array([[3, None, 1, 2][k] for k in GROUP])}),
    "Parquet dictionary": through_parquet(frame(WORDS, "category")),
    "Parquet text": through_parquet(frame(WORDS)),
    "Polars text": pl.from_pandas(frame(WORDS)),
    "Polars categories": pl.from_pandas(frame(WORDS, "category")),
    "Polars Enum": pl.from_pandas(frame(WORDS)).cast(pl.Enum([*"dcba"])),
    "Polars decimals": pl.DataFrame({"x": GROUP}).cast(pl.Decimal(4, 2)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_rates(model, form):
    assert_rates(model.fit(FORMS[form], Y), FORMS[form])


def test_a_model_trained_on_one_library_reads_the_others(model):
    model.fit(frame(WORDS), Y)
    for form in FORMS:
        if form.endswith(("text", "dictionary", "Enum")) or form == "Polars categories":
            assert_rates(model, FORMS[form])


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["10", "20", "3A", "B"], [10, 20]),
        (["010", "20", "3A", "B"], [10.0, 20.0]),
        (pd.Categorical([10, 20, 3, 4]), ["10", "20"]),
        (pd.Categorical(np.float32([0.1, 0.2, 0.3, 0.4])), [0.1, 0.2]),
        (["True", "False", "maybe", "B"], [True, False]),
        (["rent", "own", "other", "B"], ["RENT", " Own "]),
        (pd.cut([1, 2, 3, 4], range(5)), ["(0, 1]", "(1, 2]"]),
    ],
)
def test_levels_survive_a_trip_through_a_file(model, trained, given):
    assert_rates(model.fit(frame(trained), Y), pd.DataFrame({"x": given}), RATES[:2])


def test_padding_makes_no_new_level(model):
    X = frame([*"abAc"])
    X.loc[::3, "x"] += " "
    assert_rates(model.fit(X, Y), X)
    assert model.categories_ == {"x": [*"Aabc"]}


def test_a_new_level_is_missing_but_a_new_coding_is_refused(model):
    model.fit(frame(WORDS), Y)
    assert_rates(model, frame(["b", "d", "new", "a"]))
    assert_rates(model, pd.DataFrame({"x": [f"id {k}" for k in range(50)]}), RATES[2])
    for recoded in (["beta"] * 40 + ["delta"] * 4, [0, 1, None], [0]):
        with pytest.raises(ValueError, match=r"Nearly all of column 'x' .* never saw"):
            model.predict(pd.DataFrame({"x": recoded}))
    declared = pd.CategoricalDtype([*"abdyz"])
    assert_rates(model, frame([*"yzyz"], declared), RATES[2])
    assert_rates(model, frame([*"yzyb"]), RATES[[2, 2, 2, 0]][GROUP])  # as later months would be
    with pytest.raises(ValueError, match=r"'AB', which could be any of .*\['Ab', 'ab'\]"):
        model.fit(frame(["ab", "Ab", "c", "d"]), Y).predict(pd.DataFrame({"x": ["AB"]}))


@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (lambda k: "?" if k == 399 else str(k / 7), r"'\?'"),
        (lambda k: "?" if k == 399 else str(k % 3), r"'\?'"),
        (lambda k: " " if k == 399 else str(k % 3), "' '"),
        (lambda k: "refused" if k == 399 else str(k), "'refused'"),
        (lambda k: f"{k},5", "'0,5'"),
        (lambda k: f"${k}.00", r"'\$0.00'"),
        (lambda k: f"{k} %", "'0 %'"),
        (lambda k: str(k) if k else "−1", "'−1'"),
        (lambda k: str(k) if k else "(1)", r"'\(1\)'"),
    ],
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_numbers_read_as_text_are_refused(model, spell, message, library):
    with pytest.raises(ValueError, match=f"'debt' holds numbers as text.*{message}"):
        model.fit(library({"debt": list(map(spell, range(400)))}), Y)


def test_codes_that_look_like_numbers_can_be_declared(model):
    X = frame(["1", "2", "?", "4"], "category")
    assert_rates(model.fit(X, Y), X)


def test_text_in_a_numeric_column_is_named(model):
    marked = frame([1.0, 2.0, "?", 4.0], object)
    for call in (model.fit(frame([1, 2, 3, 4]), Y).score, model.fit, ln.LinearClassifier().fit):
        with pytest.raises(ValueError, match=r"Column 'x'.*'\?'"):
            call(marked, Y)
    with pytest.raises(ValueError, match="'x' holds dates"):
        model.fit(frame(pd.date_range("2020", periods=4)), Y)


def test_rows_with_the_same_index_in_another_order_are_refused(model):
    X, y = frame([1, 2, 3, 4]), pd.Series(Y)
    for arguments, options in [
        ((X, y[::-1]), {}),
        ((X, y, y[::-1] + 1.0), {}),
        ((X, y), {"groups": y[::-1]}),
        ((X, y), {"eval_set": [(X, y[::-1])]}),
    ]:
        with pytest.raises(ValueError, match="same index in different orders"):
            model.fit(*arguments, **options)


def with_stored_zeros(X):
    stored = sparse.csr_matrix(np.ones_like(X))
    stored.data = X.ravel().copy()
    return stored


@pytest.mark.parametrize("values", [[0, 1, -1, 2], [0, np.nan, 1, 2]], ids=str)
@pytest.mark.parametrize("trained", [np.asarray, sparse.csr_array, with_stored_zeros])
def test_a_zero_is_a_zero_whether_it_is_stored_or_not(model, values, trained):
    X = np.array(values, float)[GROUP, None]
    model.fit(trained(X), Y)
    for form in (np.asarray, sparse.csr_array, sparse.coo_matrix, with_stored_zeros):
        assert_rates(model, form(X))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_xgboosts_constraints_take_any_column_name(library):
    X = library({"noise": np.zeros(400), "debt [k]": GROUP, "age<5": GROUP % 2})
    settings = {"monotone_constraints": {"debt [k]": -1}, "n_estimators": 10, "n_jobs": 1}
    settings["interaction_constraints"] = [["debt [k]"], ["age<5", "noise"]]
    model = ln.LossClassifier(XGBClassifier(**settings), calibration=None).fit(X, Y)
    p = model.predict_proba(X)[::100, 1]
    assert_array_equal(p[:2], p[2:])  # the rates rise with debt, which the constraint forbids
    assert p[1] > p[0]
    with pytest.raises(ValueError, match="names 'debt', which is not a column"):
        model.set_params(estimator__monotone_constraints={"debt": 1}).fit(X, Y)


def test_a_constraint_holds_through_the_zeros_of_a_sparse_matrix():
    X = np.array([-1.0, 1, 2, 0])[GROUP, None]
    model = ln.LossClassifier(XGBClassifier(monotone_constraints=(1,), n_jobs=1), calibration=None)
    p = model.fit(sparse.csr_array(X), Y).predict_proba(np.arange(-1.0, 3)[:, None])[:, 1]
    assert (np.diff(p) >= 0).all()
