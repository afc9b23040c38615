"""Known values, readers' formulas, and ordinary and bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imxgboost.focal_loss import Focal_Binary_Loss
from scipy.special import expit
from xgboost import DMatrix

import lossnotes as ln


def test_known_values():
    assert ln.LogLoss()(1, 1e-17) == pytest.approx(39.14, abs=0.005)
    assert ln.LogLoss()(0, 1e-17) == 1e-17
    for dtype in (np.float16, np.float32, np.float64, int):
        assert ln.LogLoss()(1, np.zeros(1, dtype))[0] == np.inf
    assert ln.Focal(2).hessian([0, 1], [0, 0]) == pytest.approx(0.399, abs=5e-4)
    assert ln.Focal(2).value(1, np.float32([-1000, 1000])) == pytest.approx([1000, 0])
    assert ln.Beta(0, 0).value(1, -30) == pytest.approx(30)
    assert ln.Brier().weight([0, 0.3, 1]) == pytest.approx(2)
    assert ln.LogLoss().weight([0, 0.5, 1]).tolist() == [np.inf, 4, np.inf]
    assert ln.CostWeighted(0.1)([1, 0], [0.1, 0.1]).tolist() == [0.9, 0]  # a tie is no action


def test_log_odds_survive_where_the_probability_rounds_to_one():
    # ln(q − γu ln u) − ln(u − γq ln q) tends to z − ln(1 + γ).
    assert ln.Focal(5).log_odds([200.0, 900.0]) == pytest.approx(
        np.array([1200, 5400]) - np.log(6), rel=1e-13
    )


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_focal_derivatives_match_imbalance_xgboost(gamma):
    z, y = np.tile(np.linspace(-5, 5, 41), 2), np.repeat([0, 1], 41)
    gradient, hessian = Focal_Binary_Loss(gamma).focal_binary_object(z, DMatrix(z[:, None], y))
    np.testing.assert_allclose(ln.Focal(gamma).gradient(y, z), gradient, atol=1e-6)
    np.testing.assert_allclose(ln.Focal(gamma).hessian(y, z), hessian, atol=1e-6)


FORMULAS = [
    lambda y, q: 1 - (y * q + (1 - y) * (1 - q)) / np.sqrt(q**2 + (1 - q) ** 2),
    lambda y, q: np.arcsin(np.sqrt(abs(y - q))) - np.sqrt(q * (1 - q)),
    lambda y, q: -np.log2(np.where(y == 1, q, 1 - q)),
    lambda y, q: np.square(np.log(1 - abs(y - q))) + np.tanh(q) + 2**q + q**q,
    lambda y, q: np.logaddexp(0, 3 * q - y) + expit(q) + np.expm1(q) / (2 + q),
    lambda y, q: np.minimum(abs(q - 0.3), 0.25) + np.maximum(q, 0.6) ** 2,
    lambda y, q: np.where(q > 0.5, q**2, 1 - q) + (q <= 0.2) * y + (np.float64(2) - q) ** 1.5,
    lambda y, q: (-np.log(q)) ** 1.5 * y + (np.log(q) ** 2) ** 0.5,
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_readers_formula_means_what_numpy_means(formula):
    loss, z, h = ln.Loss(formula), np.linspace(-3.1, 3.1, 30), 1e-4
    for y in (0, 1):
        low, middle, high = (formula(y, expit(z + k * h)) for k in (-1, 0, 1))
        np.testing.assert_allclose(loss(y, expit(z)), middle, rtol=1e-11)
        np.testing.assert_allclose(loss.gradient(y, z), (high - low) / (2 * h), atol=1e-6)
        np.testing.assert_allclose(loss.hessian(y, z), (high - 2 * middle + low) / h**2, atol=1e-5)
        assert not np.isnan(loss.value(y, [-1000, -100, 100, 1000])).any()


def test_spherical_and_arcsine_scores_are_found_to_be_proper():
    assert ln.Loss(FORMULAS[0]).is_proper
    arcsine = ln.Loss(FORMULAS[1])
    assert arcsine.is_proper
    assert arcsine.weight(0.2) == pytest.approx(ln.Beta(0.5, 0.5).weight(0.2))


@pytest.mark.parametrize("epsilon", [1e-7, 1e-9, 1e-15])
def test_an_epsilon_in_focal_loss_leaves_the_probabilities(epsilon):
    def pasted(y, q):
        right = np.where(y == 1, q, 1 - q)
        return -np.where(y == 1, 0.25, 0.75) * (1 - right) ** 2 * np.log(right + epsilon)

    z = np.linspace(-800, 800, 3201)
    expected = ln.Focal(2).weighted(0.25, 0.75).probability(z)
    np.testing.assert_allclose(ln.Loss(pasted).probability(z), expected, atol=1e-6)


def test_zero_times_infinity_takes_its_limit():
    assert ln.Loss(lambda y, q: -q * np.log(q))(1, [0, 1]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda y, q: -np.log(np.clip(q, 1e-7, 1)), "without clipping"),
        (lambda y, q: ((y - q) ** 2).mean(), "or a mean"),
        (lambda y, q: max(0, q - 0.5), "np.maximum"),
        (lambda y, q: np.sin(q), "sin is not supported"),
        (lambda q: q, r"formula\(y, q\)"),
        (lambda y, q: np.log(q - 0.5), "not finite"),
    ],
)
def test_a_formula_that_cannot_be_followed_says_why(formula, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ln.Loss(formula)


@pytest.mark.parametrize("member", ["probability", "log_odds", "expected_hessian", "weight"])
@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        (ln.Hinge(), "kink"),
        (ln.CostWeighted(0.3), "jump"),
        (ln.Loss(lambda y, q: abs(y - q)), "does not rise"),
        (ln.Loss(lambda y, q: -np.log(np.maximum(1 - abs(y - q), 1e-7))), "clipping"),
        (ln.Loss(lambda y, z: np.logaddexp(0, z) - (0.9 * y + 0.05) * z, on="logit"), "smooth"),
    ],
)
def test_a_missing_member_says_why(loss, reason, member):
    with pytest.raises(ValueError, match=reason):
        getattr(loss, member)(0.4)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: ln.Focal(-1), "gamma"),
        (lambda: ln.Focal(np.nan), "gamma"),
        (lambda: ln.Focal("2"), "gamma"),
        (lambda: ln.Beta(-1, 0), "a must"),
        (lambda: ln.Beta(0, np.inf), "b must"),
        (lambda: ln.CostWeighted(1), "c must"),
        (lambda: ln.Brier().weighted(0), "positive"),
        (lambda: ln.Brier().weighted(negative=-1), "negative"),
    ],
)
def test_impossible_parameters(make, name):
    with pytest.raises((TypeError, ValueError), match=name):
        make()


def test_ordinary_forms_of_input_agree():
    y, q = np.array([1, 0, 1]), np.array([0.9, 0.2, 0.4])
    labels = [y, y == 1, 2 * y - 1, y[:, None], pd.Series(y, index=[7, 5, 6]), pl.Series(y)]
    reports = [q.tolist(), q[:, None], np.c_[1 - q, q], pd.Series(q), pl.Series(q)]
    for each_y in labels:
        for each_q in reports:
            assert ln.Brier()(each_y, each_q) == pytest.approx([0.01, 0.04, 0.36])


@pytest.mark.parametrize(
    ("y", "q", "message"),
    [
        ([1, 0], [0.5, np.nan], "q has 1 missing"),
        ([1, 0], [50, 20], "percentages"),
        ([1, 0], [-2, 1], "logits"),
        ([1, 0, 1], [0.5, 0.5], "q has 2 rows"),
        ([], [], "empty"),
        ([1, 2], [0.5, 0.5], "y must hold labels"),
        (["bad", "good"], [0.5, 0.5], "y == 'bad'"),
    ],
)
def test_bad_input(y, q, message):
    with pytest.raises(ValueError, match=message):
        ln.LogLoss()(y, q)


@pytest.mark.parametrize(
    "formula", [lambda y, q: (q > 0.5) != y, lambda y, q: 1 - np.equal(y, q > 0.5)]
)
def test_the_zero_one_loss_written_with_equality(formula):
    assert ln.Loss(formula)([1, 1, 0, 0], [0.2, 0.8, 0.2, 0.8]).tolist() == [1, 0, 0, 1]
