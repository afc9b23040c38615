import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse, stats
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import lossnotes as ln
from benchmarks import coverage_intervals
from lossnotes._utils import progress as _progress

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
A, B = expit(2 * X[:, 0] - 1), expit(X[:, 0] + X[:, 1] - 1).round(1).clip(0.05, 0.95)
Y = rng.random(400) < A
TEXT = np.where(Y, "bad", "good")
COUNTS = rng.integers(0, 4, 400)
LOGISTIC, DUMMY = LogisticRegression(), DummyClassifier()


def ends(result):
    return result.difference, result.low, result.high


def test_difference_matches_scikit_learn():
    result = ln.compare(Y, A, B, sample_weight=COUNTS)
    a, b = (log_loss(Y, p, sample_weight=COUNTS) for p in (A, B))
    assert (result.score_a, result.score_b, result.difference) == pytest.approx((a, b, a - b))
    assert "test rows" in repr(result)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_interval_holds_the_t_interval_and_tends_to_it(level):
    y, a, b = (np.tile(column, 500) for column in (Y, A, B))
    t = stats.ttest_rel((y - a) ** 2, (y - b) ** 2).confidence_interval(level)
    result = ln.compare(y, a, b, ln.Brier(), level=level)
    assert result.low <= t.low < t.high <= result.high
    assert result.high - result.low == pytest.approx(t.high - t.low, rel=0.01)


def test_a_rare_count_closes_most_of_the_gap_to_the_exact_poisson_limit():
    y = np.arange(100_000) < 20
    result = ln.compare(y, np.zeros(len(y)), y, ln.Brier())
    exact, wald = stats.gamma.ppf(0.975, 21), 20 + 1.96 * np.sqrt(20)
    assert (exact + wald) / 2 < result.high * len(y) < exact


def test_swapping_the_models_mirrors_the_result():
    flat = np.full(400, Y.mean())
    one, other = ln.compare(Y, A, flat), ln.compare(Y, flat, A)
    assert ends(other) == pytest.approx((-one.difference, -one.high, -one.low))
    assert (one.verdict, other.verdict) == ("a is better", "b is better")


def test_counts_equal_repeated_rows():
    repeated = ln.compare(*(column.repeat(COUNTS) for column in (Y, A, B)))
    counted = ln.compare(Y, A, B, sample_weight=COUNTS, frequency_weights=True)
    sampled = ln.compare(Y, A, B, sample_weight=COUNTS)
    assert ends(counted) == pytest.approx(ends(repeated))
    assert sampled.high - sampled.low > 1.3 * (counted.high - counted.low)


@pytest.mark.parametrize("scale", [1e-300, 7, 1e307])
def test_the_scale_of_sampling_weights_changes_nothing(scale):
    for weights, plain in ((COUNTS, COUNTS), (np.ones(400), None)):
        scaled = ln.compare(Y, A, B, sample_weight=weights * scale)
        assert ends(scaled) == pytest.approx(ends(ln.compare(Y, A, B, sample_weight=plain)))


def test_infinite_scores_are_counted():
    wrong = np.where(np.arange(400) < 3, 1.0 - Y, A)
    one, both = ln.compare(Y, wrong, B), ln.compare(Y, wrong, wrong)
    assert (*ends(one), one.verdict) == (np.inf, None, None, "b is better")
    assert (one.infinite_a, one.infinite_b) == (3, 0)
    assert (*ends(both), both.verdict) == (None, None, None, "inconclusive")
    ignored = ln.compare(Y, wrong, B, sample_weight=1.0 * (np.arange(400) >= 3))
    assert ends(ignored) == pytest.approx(ends(ln.compare(Y[3:], A[3:], B[3:])))


def test_huge_losses_do_not_overflow():
    result = ln.compare(Y, np.where(Y, 1e-300, A), B, ln.Exponential())
    assert 0 < result.low < result.difference < result.high < np.inf


def test_identical_forecasts():
    result = ln.compare(Y, A, A)
    assert (*ends(result), result.verdict) == (0, 0, 0, "inconclusive")


@pytest.mark.parametrize(
    "y, a, b, weights",
    [
        ([0, 1], [0.1, 0.9], [0.2, 0.8], None),
        ([1], [0.9], [0.8], None),
        (0 * Y, A / 2, A, None),
        (Y, A, B, np.append(1e9, np.ones(399))),
    ],
    ids=["two rows", "one row", "no events", "one weight dominates"],
)
def test_too_little_data_is_inconclusive(y, a, b, weights):
    result = ln.compare(y, a, b, sample_weight=weights)
    assert (result.low, result.high, result.verdict) == (-np.inf, np.inf, "inconclusive")


def test_ordinary_forms_of_input_agree():
    expected = pytest.approx(ends(ln.compare(Y, A, B)))
    two_a, two_b = np.c_[A, 1 - A], np.c_[B, 1 - B]
    assert ends(ln.compare(TEXT, two_a, two_b)) == expected
    assert ends(ln.compare(pl.Series(TEXT), two_a, pl.Series(B), pos_label="bad")) == expected
    assert (
        ends(ln.compare(2 * Y[:, None] - 1, list(A), pd.Series(B, index=-np.arange(400))))
        == expected
    )


def test_a_column_that_rounds_to_one_is_scored_as_score_does():
    p = [[1e-20, 1.0], [0.5, 0.5]]
    assert ln.compare([0, 1], p, p).score_a == pytest.approx(ln.score([0, 1], p))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"p_b": B * 100}, "p_b.*percentages"),
        ({"p_a": X[:, 0]}, "p_a.*logits"),
        ({"p_a": A * np.nan}, "p_a.*NaN"),
        ({"p_b": B[1:]}, "p_b has 399 rows"),
        ({"y": []}, "y is empty"),
        ({"y": TEXT}, "pos_label"),
        ({"level": 95}, "level"),
        ({"sample_weight": -COUNTS}, "sample_weight"),
        ({"sample_weight": A, "frequency_weights": True}, "whole counts"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        ln.compare(**{"y": Y, "p_a": A, "p_b": B} | change)


@pytest.mark.parametrize("pair", coverage_intervals.PAIRS)
@pytest.mark.parametrize("weighting", coverage_intervals.WEIGHTINGS)
@pytest.mark.slow
def test_coverage_with_fifty_rare_events(pair, weighting):
    assert 0.92 <= coverage_intervals.paired(pair, ln.LogLoss(), 0.01, 50, weighting, 1000) < 0.995


@pytest.mark.parametrize("loss", [ln.LogLoss(), ln.Brier()], ids=repr)
def test_coverage_when_a_dozen_negatives_carry_most_of_the_weight(loss):
    design = "one overconfident", loss, 0.3, 50, "a tenth of the negatives"
    assert coverage_intervals.paired(*design, 1000) >= 0.92


def test_cross_validation_follows_nadeau_and_bengio():
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    a, b = (-cross_val_score(m, X, Y, cv=cv, scoring="neg_log_loss") for m in (LOGISTIC, DUMMY))
    mean, error = np.mean(a - b), np.std(a - b, ddof=1) * np.sqrt(1 / 25 + 1 / 4)
    result = ln.compare_estimators(LOGISTIC, DUMMY, X, Y)
    assert ends(result) == pytest.approx((mean, *stats.t.interval(0.95, 24, mean, error)))
    assert "training" in result.covers
    assert not hasattr(LOGISTIC, "coef_")


def test_weights_reach_fit_and_score():
    splits = list(KFold(3).split(X))
    copies = np.arange(400).repeat(COUNTS)
    repeated = [[np.flatnonzero(np.isin(copies, rows)) for rows in split] for split in splits]
    a, b = LogisticRegression(C=0.1, tol=1e-10), make_pipeline(make_pipeline(DUMMY))
    weighted = ln.compare_estimators(a, b, X, Y, cv=splits, sample_weight=COUNTS)
    plain = ln.compare_estimators(a, b, X[copies], Y[copies], cv=repeated)
    assert (weighted.score_a, weighted.score_b) == pytest.approx((plain.score_a, plain.score_b))


def test_weights_follow_metadata_routing():
    def run(step):
        model = make_pipeline(step)
        return ln.compare_estimators(model, DUMMY, X, Y, repeats=1, sample_weight=COUNTS)

    with sklearn.config_context(enable_metadata_routing=True):
        routed = run(LogisticRegression().set_fit_request(sample_weight=True))
    assert routed == run(LOGISTIC)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, sparse.coo_matrix, np.ndarray.tolist])
def test_frames_and_text_labels(form):
    a, loss = make_pipeline(StandardScaler(with_mean=False), LOGISTIC), ln.Beta(1, 3)
    expected = ln.compare_estimators(a, DUMMY, X, Y, loss, repeats=1)
    y = pd.Series(TEXT, index=np.arange(0, 800, 2)[::-1], dtype="category")
    result = ln.compare_estimators(a, DUMMY, form(X), y, loss, repeats=1, pos_label="bad")
    assert ends(result) == pytest.approx(ends(expected), rel=1e-4)


def test_groups_reach_the_splitter():
    groups = np.arange(400) % 8
    result = ln.compare_estimators(LOGISTIC, DUMMY, X, Y, cv=GroupKFold(4), groups=groups)
    splits = GroupKFold(4).split(X, Y, groups)
    assert result == ln.compare_estimators(LOGISTIC, DUMMY, X, Y, cv=splits)


def test_an_estimator_with_infinite_loss():
    result = ln.compare_estimators(DecisionTreeClassifier(random_state=0), DUMMY, X, Y)
    assert (*ends(result), result.verdict) == (np.inf, None, None, "b is better")
    assert 0 < result.infinite_a < 400


@pytest.mark.parametrize(
    "change, message",
    [
        ({"b": LinearSVC()}, "b must have predict_proba"),
        ({"X": X[1:]}, "inconsistent numbers"),
        ({"y": np.arange(400) < 3}, "rarer class in y has 3"),
        ({"repeats": 10**9}, "repeats"),
        ({"groups": COUNTS}, "groups"),
        ({"cv": [(np.arange(300), np.arange(300, 400))]}, "two splits"),
        ({"cv": KFold(2), "y": np.arange(400) < 50}, "both classes"),
        ({"y": TEXT, "loss": ln.Beta(1, 3)}, "pos_label"),
    ],
)
def test_bad_cross_validation_is_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ln.compare_estimators(**{"a": LOGISTIC, "b": DUMMY, "X": X, "y": Y} | change)


@pytest.mark.parametrize("patience, progress", [(1e9, True), (0, False), (0, True)])
def test_progress_appears_only_on_long_runs(monkeypatch, capsys, patience, progress):
    monkeypatch.setattr(_progress, "PATIENCE", patience)
    ln.compare_estimators(DUMMY, DUMMY, X, Y, repeats=1, progress=progress)
    out, err = capsys.readouterr()
    assert out == ""
    assert err.endswith("5 of 5\n") if progress and not patience else err == ""


def test_rounded_columns_give_the_same_score_everywhere():
    y, p = [0, 1, 1], [[0.33, 0.66], [0.2, 0.79], [1e-20, 1.0]]
    assert ln.compare(y, p, p).score_a == pytest.approx(ln.score(y, p), rel=1e-12)
