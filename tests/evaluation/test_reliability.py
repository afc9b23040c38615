import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binom, binomtest
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import lossnotes as ln
from benchmarks.coverage_bands import DESIGNS, coverage
from lossnotes._utils import progress as _progress


def sample(rows, offset=0.0):
    rng = np.random.default_rng(0)
    p = expit(offset + 1.5 * rng.normal(size=rows))
    return rng.random(rows) < p, p


@pytest.mark.parametrize("decimals", [1, 12])
def test_the_curve_is_scikit_learns_isotonic_regression(decimals):
    y, p = sample(2000)
    p, w = p.round(decimals), np.arange(2000) % 3 * 0.7
    result = ln.reliability(y, p, sample_weight=w, band=None)
    expected = IsotonicRegression(out_of_bounds="clip").fit(p, y, w).predict(p)
    assert_allclose(np.interp(p, result.forecast, result.observed), expected, atol=1e-12)
    assert result.base_rate == pytest.approx(np.average(y, weights=w))
    assert result.band_at is result.low is result.high is None


@pytest.mark.parametrize(("ours", "theirs"), [("width", "uniform"), ("count", "quantile")])
def test_bins_match_scikit_learn(ours, theirs):
    y, p = sample(2000, -3)
    observed, forecast = calibration_curve(y, p, n_bins=20, strategy=theirs)
    result = ln.reliability(y, p, bins=20, strategy=ours)
    assert_allclose([result.observed, result.forecast], [observed, forecast])


def test_ece_by_brute_force():
    y, p = sample(2000)
    p, w = p.round(2), np.arange(2000) % 3 * 0.7
    place = np.maximum(np.ceil((10 * p).round(9)), 1).astype(int)  # closed on the right
    result = ln.reliability(y, p, bins=10, sample_weight=w)
    assert result.ece == pytest.approx(np.abs(np.bincount(place, w * (y - p))).sum() / w.sum())
    assert_allclose(result.share, np.bincount(place, w)[1:] / w.sum())


def test_a_forecast_of_one_gets_no_bin_of_its_own():
    assert ln.reliability([1, 0], [0.95, 1.0], bins=10).ece == pytest.approx(0.475)


def test_equal_counts_keep_ties_together():
    result = ln.reliability([0, 1, 0, 1, 1], [0.2] * 4 + [0.9], bins=50, strategy="count")
    assert_allclose([result.share, result.observed], [[0.8, 0.2], [0.5, 1]])


def test_the_histogram_spans_small_forecasts():
    y, p = sample(2000)
    result = ln.reliability(y, p / 50, sample_weight=1 + y)
    expected = np.histogram(p / 50, result.histogram_edges, weights=1 + y)[0]
    assert_allclose(result.histogram, expected / (1 + y).sum(), atol=1e-12)
    assert result.histogram_edges[-1] < 0.02


def test_one_forecast_value_gives_the_binomial_quantiles_and_interval():
    y, p = np.arange(200) < 9, np.full(200, 0.1)
    result = ln.reliability(y, p, resamples=20_000)
    assert_allclose(
        [*result.low, *result.high], binom(200, 0.1).ppf([0.025, 0.975]) / 200, atol=0.0051
    )
    for events in (0, 9):
        result = ln.reliability(np.arange(200) < events, p, band="confidence", resamples=20_000)
        assert_allclose(
            [*result.low, *result.high], binomtest(events, 200).proportion_ci(), rtol=0.03
        )


def test_resampling_cells_agrees_with_resampling_rows():
    y, p = sample(5000, -2)
    result, rng = ln.reliability(y, p, resamples=2000), np.random.default_rng(1)
    curves = [
        IsotonicRegression().fit(p, rng.random(len(p)) < p).predict(result.band_at)
        for _ in range(1000)
    ]
    low, high = np.quantile(curves, [0.025, 0.975], axis=0)
    for ours, theirs in ((result.low, low), (result.high, high)):
        assert np.abs(ours - theirs).mean() < 0.04 * (high - low).mean()


@pytest.mark.parametrize("band", ["consistency", "confidence"])
@pytest.mark.parametrize("bins", [None, 5])
def test_counts_narrow_a_band_and_sampling_weights_do_not(band, bins):
    y, p = sample(500)
    counts, options = np.arange(500) % 4 * 20, {"band": band, "bins": bins, "resamples": 99}
    counted = ln.reliability(y, p, sample_weight=counts, frequency_weights=True, **options)
    assert counted == ln.reliability(y.repeat(counts), p.repeat(counts), **options)
    plain = ln.reliability(y, p, **options)
    sampled = ln.reliability(y, p, sample_weight=np.full(500, 30), **options)
    assert_allclose([sampled.low, sampled.high], [plain.low, plain.high], atol=1e-12)
    assert np.mean(counted.high - counted.low) < 0.7 * np.mean(plain.high - plain.low)


@pytest.mark.parametrize("design", [d for d in DESIGNS if d.events >= 50], ids=str)
@pytest.mark.slow
def test_coverage(design):
    assert 0.92 <= coverage(design, simulations=100, resamples=79).mean() < 0.995


def test_the_consistency_band_holds_at_every_point_when_negatives_are_sampled():
    design = next(d for d in DESIGNS if "negatives" in d.variant)
    assert coverage(design, simulations=300, resamples=79).min() > 0.88  # 95% less noise


def test_miscalibration_leaves_the_consistency_band():
    y, p = sample(20_000, -5)
    result = ln.reliability(y, p / 2)
    assert np.mean(np.interp(result.band_at, result.forecast, result.observed) > result.high) > 0.3


def test_the_seed_fixes_the_band():
    y, p = sample(300)
    assert ln.reliability(y, p) == ln.reliability(y, p) != ln.reliability(y, p, seed=1)


def test_the_result_stays_small():
    assert len(pickle.dumps(ln.reliability(*sample(1_000_000), resamples=39))) < 20_000


def test_only_long_resampling_shows_progress(capsys, monkeypatch):
    ln.reliability(*sample(50), resamples=50)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(_progress, "PATIENCE", 0)
    ln.reliability(*sample(50), resamples=50)
    out, err = capsys.readouterr()
    assert not out
    assert err.endswith("50 of 50\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": 0}, "bins"),
        ({"bins": 10**9}, "bins"),
        ({"resamples": 10**9}, "resamples"),
        ({"resamples": 10_000, "bins": 10_000}, "resamples"),
        ({"level": 0.9999}, "too few"),
        ({"level": 95}, "level"),
        ({"band": "both"}, "band"),
        ({"bins": 5, "strategy": "quantile"}, "strategy"),
        ({"strategy": "count"}, "bins"),
        ({"sample_weight": [0.5, 1], "frequency_weights": True}, "whole counts"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        ln.reliability([0, 1], [0.2, 0.7], **options)
