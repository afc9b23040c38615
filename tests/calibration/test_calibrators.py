"""Laws that hold for every calibrator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError

import lossnotes as ln

WITH_INTERCEPT = [ln.Platt, ln.BetaCalibration, ln.Isotonic]
SMOOTH = [ln.Platt, ln.BetaCalibration, ln.Temperature]
every = pytest.mark.parametrize("kind", [*SMOOTH, ln.Isotonic])
GRID = np.concatenate([[0, 1e-300, 1e-17], np.linspace(0.001, 0.999, 41), [1 - 1e-12, 1]])

HARD = {
    "separable": (np.linspace(0.01, 0.99, 1000), np.arange(1000) >= 500),
    "anti-correlated by luck": (np.linspace(0.01, 0.99, 30), np.arange(30) < 3),
    "constant": (np.full(100, 0.3), np.arange(100) < 10),
    "constant but for rounding": ([0.3] * 5 + [0.1 + 0.2] * 5, [0] * 5 + [1] * 5),
    "one half": (np.full(10, 0.5), np.arange(10) < 3),
    "two rows": ([0.4, 0.6], [0, 1]),
    "certain and right": ([0, 0, 1, 1], [0, 0, 1, 1]),
    "certain and wrong": ([0, 0, 1, 1], [1, 1, 0, 0]),
    "all zero": ([0, 0, 0], [0, 0, 1]),
    "tiny": ([5e-324, 1e-320, 1e-310, 1e-305], [0, 1, 0, 1]),
}


def sample(rows=2000, seed=0):
    """Overconfident forecasts with ties, zeros and ones; labels; whole weights with zeros."""
    rng = np.random.default_rng(seed)
    z = rng.normal(-1, 1.5, rows)
    return expit(2 * z).round(2), (rng.random(rows) < expit(z)) * 1, rng.integers(0, 4, rows)


@every
@pytest.mark.parametrize("case", HARD)
def test_hard_cases_give_rising_probabilities_short_of_certainty(kind, case):
    p, y = HARD[case]
    calibrated = kind().fit(p, y).predict(np.union1d(GRID, p))
    assert calibrated.min() > 0
    assert calibrated.max() < 1
    assert (np.diff(calibrated) >= 0).all()


@pytest.mark.parametrize("kind", SMOOTH)
@pytest.mark.parametrize("case", [case for case in HARD if case != "tiny"])
def test_smooth_calibrators_keep_the_ranking(kind, case):
    grid = np.linspace(0, 1, 101)
    assert (np.diff(kind().fit(*HARD[case]).predict(grid)) > 0).all()


@pytest.mark.parametrize("kind", WITH_INTERCEPT)
@pytest.mark.parametrize("case", ["constant", "anti-correlated by luck"])
def test_useless_forecasts_become_the_base_rate(kind, case):
    assert_allclose(kind().fit(*HARD[case]).predict([0.1, 0.3, 0.9]), 0.1, atol=1e-6)


@pytest.mark.parametrize("kind", WITH_INTERCEPT)
def test_sample_weights_are_never_undone(kind):
    p, y = np.full(100, 0.5), np.arange(100) % 2
    assert_allclose(kind().fit(p, y, sample_weight=1 + 8 * y).predict([0.5]), 0.9)


@pytest.mark.parametrize("kind", WITH_INTERCEPT)
@pytest.mark.parametrize("events", [1, 3, 30])
@pytest.mark.parametrize("weighted", [False, True])
def test_smoothing_leaves_a_rare_rate_unbiased(kind, events, weighted):
    rng = np.random.default_rng(events)
    p, y = expit(rng.normal(-8, 2, 200_000)), np.zeros(200_000)
    y[rng.choice(len(p), events, replace=False, p=p / p.sum())] = 1
    w = rng.lognormal(size=len(p)) if weighted else None
    calibrated = kind().fit(p, y, w).predict(p)
    assert_allclose(np.average(calibrated, weights=w), np.average(y, weights=w), rtol=1e-6)


@pytest.mark.parametrize("kind", WITH_INTERCEPT)
def test_many_light_events_are_not_smoothed_as_if_they_were_few(kind):
    # A case-control sample: 1,000 events, together as heavy as one of the other rows.
    p = np.repeat([0.1, 0.9, 0.1, 0.9], [900, 100, 100, 900])
    y, w = np.repeat([0, 1], 1000), np.repeat([1000, 1], 1000)
    expected = [100 / 900_100, 900 / 100_900]
    assert_allclose(kind().fit(p, y, w).predict([0.1, 0.9]), expected, rtol=0.01)


@every
@pytest.mark.parametrize("factor", [1e-300, 0.37, 1e300])
def test_rescaling_the_weights_changes_nothing(kind, factor):
    p, y, w = sample()
    assert_allclose(kind().fit(p, y, w * factor).predict(GRID), kind().fit(p, y, w).predict(GRID))
    equal = np.full(len(p), factor)
    assert_allclose(kind().fit(p, y, equal).predict(GRID), kind().fit(p, y).predict(GRID))


@every
@pytest.mark.parametrize("rows", [30, 2000, 100_000])
def test_counts_equal_repeated_rows(kind, rows):
    p, y, w = sample(rows)
    counted = kind(frequency_weights=True).fit(p, y, w)
    repeated = kind().fit(p.repeat(w), y.repeat(w))
    assert_allclose(counted.predict(GRID), repeated.predict(GRID), rtol=1e-6)


@every
def test_rows_of_zero_weight_do_not_exist(kind):
    p, y, w = sample()
    p = np.where(w > 0, p.clip(0.01, 0.99), 0)
    without = kind().fit(p[w > 0], y[w > 0], w[w > 0])
    assert_allclose(kind().fit(p, y, w).predict(GRID), without.predict(GRID))


@every
@pytest.mark.parametrize("frequency_weights", [False, True])
@pytest.mark.parametrize("spread", [1, 10, 100])
def test_wildly_unequal_weights_still_give_probabilities(kind, frequency_weights, spread):
    for seed in range(10):
        p, y, _ = sample(50, seed)
        w = np.random.default_rng(seed).lognormal(0, spread, 50)
        calibrated = kind(frequency_weights=frequency_weights).fit(p, y, w).predict(GRID)
        assert 0 < calibrated[0] <= calibrated[-1] < 1
        assert (np.diff(calibrated) >= 0).all()


@every
def test_ordinary_forms_of_input_agree(kind):
    p, y, w = sample()
    expected = kind().fit(p, y, w).predict(p)
    index = np.arange(len(p))[::-1]
    for forecast, labels, weights in [
        (p.tolist(), y.tolist(), w.tolist()),
        (p[:, None], y[:, None], w[:, None]),
        (p, 2 * y - 1, w),
        (p.repeat(2)[::2], y == 1, w),
        (np.column_stack([1 - p, p]), y, w),
        (pd.Series(p, index), pd.Series(y, index, "category"), pd.Series(w, index)),
        (pl.DataFrame({"no": 1 - p, "yes": p}), pl.Series(y), pl.Series(w)),
    ]:
        assert_allclose(kind().fit(forecast, labels, weights).predict(forecast), expected)
    assert_allclose(kind().fit(p.astype("f4"), y, w).predict(p.astype("f4")), expected, rtol=1e-4)


@every
@pytest.mark.parametrize("margins", [False, True])
def test_text_labels_need_pos_label_and_columns_are_sorted(kind, margins):
    p, y, _ = sample()
    words = np.where(y, "bad", "good")
    one = logit(p.clip(0.01, 0.99)) if margins else p
    two = np.column_stack([one / 2 + 1, 1 - one / 2] if margins else [p, 1 - p])
    expected = kind(margins=margins).fit(one, y).predict(one)
    calibrator = kind(margins=margins, pos_label="bad")
    assert_allclose(calibrator.fit(one, words).predict(two), expected)
    assert_allclose(calibrator.fit(two, words).predict(one), expected)
    with pytest.raises(ValueError, match=r"'bad' and 'good'.*pos_label"):
        kind(margins=margins).fit(two, words)


@every
def test_swapping_the_classes_gives_the_complement(kind):
    p, y, w = sample()
    swapped = kind(pos_label=0).fit(1 - p, y, w).predict(1 - p)
    assert_allclose(1 - swapped, kind().fit(p, y, w).predict(p), rtol=1e-6)


@every
def test_logits_given_as_margins_equal_their_probabilities(kind):
    p, y, _ = sample()
    from_margins = kind(margins=True).fit(logit(p), y).predict(logit(p))
    assert_allclose(from_margins, kind().fit(p, y).predict(p))


@pytest.mark.parametrize("kind", [ln.Platt, ln.Temperature, ln.Isotonic])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_margins_does_not_matter(kind, scale):
    p, y, _ = sample()
    z = p - 0.5
    scaled = kind(margins=True).fit(z * scale, y).predict(z * scale)
    assert_allclose(scaled, kind(margins=True).fit(z, y).predict(z))


@every
def test_behaves_as_an_estimator(kind):
    p, y, w = sample(50_000)
    w = w.astype(float)
    for array in (p, y, w):
        array.flags.writeable = False
    fitted = kind(pos_label=1, frequency_weights=True).fit(p, y, w)
    stored = pickle.dumps(fitted)
    assert len(stored) < 4000
    assert_array_equal(pickle.loads(stored).predict(p), fitted.predict(p))
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(p)


@every
@pytest.mark.parametrize(
    ("p", "y", "w", "message"),
    [
        ([0.2, np.nan], [0, 1], None, "p has 1 missing"),
        ([-1.2, 0.8], [0, 1], None, "p must lie.*logits.*margins=True"),
        ([20, 80], [0, 1], None, "p must lie.*percentages"),
        ([0.2, 1.5], [0, 1], None, "p must lie"),
        ([0.2, 0.8, 0.5], [0, 1], None, "p has 3 rows"),
        ([], [], None, "is empty"),
        ([0.2, 0.8], [0, 1], [1, -1], "sample_weight"),
        ([0.2, 0.8], [1, 1], None, "one class only"),
        ([0.2, 0.8], [0, 1], [0, 1], "one class only"),
        ([0, 1, 1], [0.2, 0.8, 0.7], None, "swapped"),
    ],
)
def test_bad_input_is_named(kind, p, y, w, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(p, y, w)


@pytest.fixture(scope="module", params=["forest", "booster"])
def overfitted(request):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 5))
    y = rng.random(len(X)) < expit(1.5 * X[:, 0] + X[:, 1] - 2.5)
    model = {
        "forest": RandomForestClassifier(10, random_state=0),
        "booster": LGBMClassifier(learning_rate=0.3, n_jobs=1, verbose=-1),
    }[request.param]
    return model.fit(X[:2000], y[:2000]).predict_proba(X[2000:]), y[2000:]


@every
def test_repairs_real_models_on_held_out_rows(kind, overfitted):
    p, y = overfitted
    calibrated = kind().fit(p[:2000], y[:2000]).predict(p[2000:])
    assert ln.score(y[2000:], calibrated) < 0.8 * ln.score(y[2000:], p[2000:], clip=1e-6)
    if kind in WITH_INTERCEPT:  # a temperature cannot mend the base rate
        parts = ln.decompose(y[2000:], calibrated, ln.LogLoss())
        assert parts.miscalibration < 0.1 * parts.discrimination
