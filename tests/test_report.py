import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import average_precision_score, d2_log_loss_score, log_loss, roc_auc_score

import lossnotes as ln
from lossnotes._report._figure import draw

rng = np.random.default_rng(0)
GOOD = expit(2 * rng.normal(size=600) - 2)
Y = rng.random(600) < GOOD
POOR = (0.1 + 0.4 * GOOD + 0.3 * rng.random(600)).round(1)
MODELS = {"good": GOOD, "baseline": POOR}
COUNTS = rng.integers(0, 4, 600)


def test_numbers_match_their_references():
    weights = {"sample_weight": COUNTS}
    result = ln.report(Y, MODELS, **weights)
    for name in result:
        model, p = result[name], MODELS[name]
        metrics = log_loss, d2_log_loss_score, roc_auc_score, average_precision_score
        expected = [metric(Y, p, **weights) for metric in metrics]
        assert [model.score, model.skill, model.auc, model.average_precision] == pytest.approx(
            expected
        )
        for part, value in vars(ln.decompose(Y, p, ln.LogLoss(), **weights)).items():
            assert getattr(model, part) == pytest.approx(value)
        perfect = ln.compare(Y, p, Y, **weights)
        assert (model.low, model.high) == pytest.approx((perfect.low, perfect.high))
    assert result["good"].comparison == ln.compare(Y, GOOD, POOR, **weights)


def test_choice_of_baseline():
    assert ln.report(Y, MODELS)["baseline"].comparison is None
    assert ln.report(Y, {"x": POOR, "y": GOOD}).baseline == "x"
    assert "worse" in repr(ln.report(Y, MODELS, baseline="good"))


def test_counts_equal_repeated_rows_and_scale_changes_nothing():
    repeated = {name: p.repeat(COUNTS) for name, p in MODELS.items()}
    counted = ln.report(Y, MODELS, sample_weight=COUNTS, frequency_weights=True)
    assert repr(counted) == repr(ln.report(Y.repeat(COUNTS), repeated))
    tiny, huge = (ln.report(Y, MODELS, sample_weight=COUNTS * k) for k in (1e-300, 1e307))
    assert repr(tiny) == repr(huge) != repr(counted)


def test_ordinary_forms_of_input_agree():
    expected = repr(ln.report(Y, MODELS))
    for frame in (pd.DataFrame, pl.DataFrame):
        assert repr(ln.report(Y, frame(MODELS))) == expected
    text, columns = np.where(Y, "bad", "good"), np.c_[GOOD, 1 - GOOD]
    single = repr(ln.report(Y, {"model": GOOD}))
    for given in (GOOD, list(GOOD), pd.Series(GOOD), columns, pd.DataFrame(columns)):
        assert repr(ln.report(text, given, pos_label="bad")) == single
    assert "baseline" not in single


def test_infinite_scores_are_counted():
    result = ln.report(Y, MODELS | {"sure": np.append(1.0 - Y[:2], GOOD[2:])})
    sure = result["sure"]
    assert (sure.score, sure.miscalibration, sure.skill) == (np.inf, np.inf, -np.inf)
    assert (sure.low, sure.high, sure.infinite) == (None, None, 2)
    assert "rows with infinite loss" in repr(result)


@pytest.mark.parametrize(
    "y, p", [([0, 1], [0.2, 0.7]), ([0, 0], [0.2, 0.7]), ([0, 1], [1, 0]), ([0, 1], [0, 1])]
)
@pytest.mark.filterwarnings("error")
def test_degenerate_data_gives_no_nan(y, p):
    result = ln.report(y, {"a": p, "b": p, "c": [0.5, 0.5]})
    assert "nan" not in repr(result).split()
    draw(result, Figure).draw_without_rendering()


def test_text_fits_eighty_columns():
    names = [f"model {k}" for k in range(6)]
    text = repr(ln.report(Y, dict.fromkeys([*names, "long " * 40], GOOD)))
    assert max(map(len, text.splitlines())) <= 80
    assert all(name in text for name in names)


def test_only_meaningful_digits_are_printed():
    one, other = (ln.report(Y, {"good": GOOD * k, "poor": POOR}) for k in (1, 1 - 1e-9))
    assert (repr(one), one._repr_html_()) == (repr(other), other._repr_html_())
    assert f" {one['good'].score:.3f} " in repr(one)


def test_names_stay_text_in_html():
    names = ["$5 & <b>", "_private", "a$b$", 3]
    loss = ln.Loss(lambda y, q: (y - q) ** 2, name="<i>")
    page = ElementTree.fromstring(ln.report(Y, dict.fromkeys(names, GOOD), loss)._repr_html_())
    assert [cell.text for cell in page.findall(".//thead//th")] == list(map(str, names))
    assert page.find("p").text.startswith("<i>")
    assert "mathjax_ignore" in page.get("class")


def test_a_notebook_gets_the_table_and_then_an_image(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda data, **_: shown.append(data))
    ln.report(Y, MODELS)._ipython_display_()
    table, image = shown
    assert set(table) == {"text/plain", "text/html"}
    assert "base64" not in table["text/html"]
    assert image["image/png"].startswith(b"\x89PNG")


@pytest.mark.slow
def test_the_table_needs_no_matplotlib():
    code = """
import sys
sys.modules["matplotlib"] = None
import lossnotes as ln
result = ln.report([0, 1], [0.2, 0.7])
result._ipython_display_()
result.plot()
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Average precision" in run.stdout
    assert "'plots' extra" in run.stderr


def test_a_report_is_immutable_and_holds_no_rows():
    result = ln.report(np.tile(Y, 200), np.tile(GOOD, 200))
    state = pickle.dumps(result)
    assert len(state) < 60_000
    assert pickle.loads(state) == result
    with pytest.raises(AttributeError):
        result["model"].score = 0


@pytest.mark.parametrize(
    "change, message",
    [
        ({"forecasts": {}}, "number of models"),
        ({"forecasts": {"a": GOOD, "b": 100 * POOR}}, r"forecasts\['b'\].*percentages"),
        ({"forecasts": {"a": GOOD[1:]}}, r"forecasts\['a'\] has 599 rows"),
        ({"forecasts": np.c_[GOOD, POOR]}, "different models"),
        ({"forecasts": pd.DataFrame(np.c_[GOOD, POOR], columns=["a", "a"])}, "same name"),
        ({"baseline": "absent"}, "baseline='absent'"),
        ({"loss": ln.Focal()}, "proper"),
        ({"y": np.where(Y, "bad", "good")}, "pos_label"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        ln.report(**{"y": Y, "forecasts": MODELS} | change)


def test_a_higher_level_widens_the_intervals():
    usual, strict = (ln.report(Y, GOOD, level=level)["model"] for level in (0.95, 0.999))
    assert strict.low < usual.low < usual.high < strict.high


def words(result):
    return " ".join(repr(result).split())


def test_few_events_get_a_caution():
    nine = np.arange(600) >= 591
    assert "only 9 event(s), the intervals may be too narrow" in words(
        ln.report(nine, np.sort(GOOD))
    )
    assert "only 9 row(s) without" in ln.report(~nine, 1 - np.sort(GOOD))._repr_html_()
    assert "Caution" not in words(ln.report(Y, MODELS))


def test_one_exact_zero_is_explained_and_can_be_clipped():
    slip = GOOD.copy()
    slip[Y.argmax()] = 0
    models = {"baseline": np.full(600, Y.mean()), "<slip>": slip}
    result, clipped = (ln.report(Y, models, clip=clip) for clip in (None, 1e-6))
    assert "worse" not in words(result) and "wrong in 1 row(s)" in words(result)
    assert "<slip>" not in result._repr_html_()
    assert clipped["<slip>"].score == pytest.approx(ln.score(Y, slip, clip=1e-6))
    assert clipped["<slip>"].comparison == ln.compare(Y, slip, models["baseline"], clip=1e-6)
    assert "verdict better" in words(clipped) and "at least 1e-06 from 0" in words(clipped)
