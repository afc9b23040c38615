"""Intervals for rows that come in dependent groups."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import lossnotes as ln
from lossnotes._report._figure import draw


def forecasts(n=120, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0.1, 0.9, (2, n))
    return rng.random(n) < a, a, b


def ends(result):
    return result.difference, result.low, result.high


def test_groups_of_one_change_nothing():
    data = forecasts()
    assert ends(ln.compare(*data, groups=range(120))) == pytest.approx(ends(ln.compare(*data)))


def test_copies_within_a_group_add_no_evidence():
    data = forecasts()
    copied = ln.compare(*(np.tile(x, 10) for x in data), groups=np.tile(np.arange(120), 10))
    assert ends(copied) == pytest.approx(ends(ln.compare(*data)))
    assert "groups" in copied.covers


@pytest.mark.parametrize("counts", [False, True])
def test_weights_act_as_copies_within_their_group(counts):
    data, groups = forecasts(), np.arange(120) // 4
    weights = np.random.default_rng(1).integers(0, 4, 120) * (groups != 3)
    weighted = ln.compare(*data, groups=groups, sample_weight=weights, frequency_weights=counts)
    copied = ln.compare(*(x.repeat(weights) for x in data), groups=groups.repeat(weights))
    assert ends(weighted) == pytest.approx(ends(copied))


def test_groups_restore_coverage_when_rows_share_a_shock():
    rng = np.random.default_rng(0)
    nodes, masses = np.polynomial.hermite_e.hermegauss(60)
    rate = np.average(expit(nodes - 2), weights=masses)
    truth = ln.LogLoss()(rate, 0.1) - ln.LogLoss()(rate, 0.2)
    covered = np.zeros(2)
    for _ in range(400):
        day = np.arange(60).repeat(rng.integers(20, 80, 60))
        y = rng.random(len(day)) < expit(rng.normal(-2, 1, 60))[day]
        for side, groups in enumerate((None, day)):
            result = ln.compare(y, np.full(len(y), 0.1), np.full(len(y), 0.2), groups=groups)
            covered[side] += (result.low < truth < result.high) / 400
    assert covered[0] < 0.7 and 0.92 < covered[1] < 0.99


def test_groups_may_be_text_dates_or_categories():
    data, day = forecasts(), np.arange(120) // 4
    expected = ends(ln.compare(*data, groups=day))
    text = pd.Series(day).astype(str)
    for groups in (
        text,
        text.astype("category"),
        pd.to_datetime(day, unit="D"),
        list(text),
        text.to_numpy(object),
    ):
        assert ends(ln.compare(*data, groups=groups)) == pytest.approx(expected)


def test_too_few_groups_give_no_verdict():
    result = ln.compare(*forecasts(), groups=np.arange(120) % 3)
    assert (result.low, result.high, result.verdict) == (-np.inf, np.inf, "inconclusive")


@pytest.mark.parametrize(
    "groups",
    [[1, 2], np.ones((120, 2)), [np.nan] + [1.0] * 119, [None] + ["a"] * 119, [pd.NA] * 120],
)
def test_bad_groups_are_named(groups):
    with pytest.raises(ValueError, match="groups"):
        ln.compare(*forecasts(), groups=groups)


def test_report_uses_the_groups_and_drops_the_bands():
    y, a, b = forecasts()
    groups = np.arange(120) // 4
    result = ln.report(y, {"b": b, "a": a}, groups=groups)
    assert result["a"].comparison == ln.compare(y, a, b, groups=groups)
    assert result["a"].low != ln.report(y, {"a": a})["a"].low
    assert "test groups" in " ".join(repr(result).split())
    reliability = draw(result, Figure).axes[0]
    assert not reliability.collections and reliability.get_title("left") == "Reliability"
