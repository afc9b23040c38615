import numpy as np
import pytest
from model_diagnostics.scoring import ElementaryScore
from numpy.testing import assert_allclose

import lossnotes as ln

RNG = np.random.default_rng(0)
P = RNG.random(500).round(1)
Y = RNG.random(500) < P
WEIGHTS = RNG.integers(0, 4, 500) * RNG.random(500)
THRESHOLDS = [0.5, 0.1, 0.999, 0.25, 0.1, 1e-9]  # unsorted, repeated, and some equal to forecasts


@pytest.mark.parametrize("w", [None, WEIGHTS])
def test_murphy_is_the_cost_weighted_score(w):
    expected = [ln.score(Y, P, ln.CostWeighted(c), sample_weight=w) for c in THRESHOLDS]
    result = ln.murphy(Y, P, THRESHOLDS, sample_weight=w)
    assert_allclose(result.score, expected, rtol=1e-12)
    assert result.thresholds.tolist() == THRESHOLDS


def test_murphy_matches_model_diagnostics_between_forecasts():
    thresholds = np.arange(0.05, 1, 0.1)
    expected = [ElementaryScore(c)(Y.astype(float), P, WEIGHTS) for c in thresholds]
    assert_allclose(ln.murphy(Y, P, thresholds, sample_weight=WEIGHTS).score, expected)


def test_the_area_under_murphy_is_half_the_brier_score():
    curve = ln.murphy(Y, P, np.linspace(0, 1, 100_001))
    area = np.trapezoid(curve.score, curve.thresholds)
    assert 2 * area == pytest.approx(ln.score(Y, P, ln.Brier()), rel=1e-3)


@pytest.mark.parametrize("w", [None, WEIGHTS])
def test_net_benefit_by_brute_force(w):
    c = np.array(THRESHOLDS)[:, None]
    gain = np.where(Y, 1, -c / (1 - c))
    result = ln.net_benefit(Y, P, THRESHOLDS, sample_weight=w)
    assert_allclose(result.net_benefit, np.average(gain * (c < P), axis=1, weights=w))
    assert_allclose(result.treat_all, np.average(gain, axis=1, weights=w))


def test_thresholds_of_zero_and_one():
    result = ln.net_benefit([0, 1, 1, 0], [0.2, 0, 1, 1], [0, 1])
    assert result.net_benefit.tolist() == [0.25, 0]
    assert result.treat_all.tolist() == [0.5, -np.inf]


def test_tiny_forecasts_are_told_apart():
    assert ln.murphy([0, 1], [1e-300, 1e-200], 1e-250).score.tolist() == [0]


@pytest.mark.parametrize("rate", [1e-5, 0.01, 0.5, 0.99])
def test_the_default_grid_surrounds_any_base_rate(rate):
    grid = ln.murphy([0, 1], [0.2, 0.6], sample_weight=[1 - rate, rate]).thresholds
    assert min((grid < rate).sum(), (grid > rate).sum()) >= 30
    assert 0 < grid[0] < 0.01 < 0.99 < grid[-1] < 1
    assert np.diff(grid).max() < 0.03


def test_models_share_the_default_grid():
    assert_allclose(ln.murphy(Y, P, 17).thresholds, ln.net_benefit(Y, P / 9, 17).thresholds)


@pytest.mark.parametrize("thresholds", [1, 10**12, [], [0.1, np.nan], [5, 10], [[0.1, 0.2]]])
def test_bad_thresholds(thresholds):
    with pytest.raises(ValueError, match="thresholds"):
        ln.murphy(Y, P, thresholds)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_forecast_equal_to_the_threshold_is_not_above_it_in_any_precision(dtype):
    narrow = P.astype(dtype)
    for read in (
        lambda p: ln.net_benefit(Y, p, [0.1, 0.3, 0.6]).net_benefit,
        lambda p: ln.murphy(Y, P, np.unique(p)).score,
        lambda p: ln.score(Y, p, ln.CostWeighted(0.1)),
        lambda p: ln.reliability(Y, p, bins=10, band=None).share,
    ):
        assert_allclose(read(narrow), read(P))
