"""Formulas as readers write them: steep, branching, cancelling, or in a subclass."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.base import clone

import lossnotes as ln

Z = np.linspace(-30, 30, 121)  # with 0, where the branches below meet


@pytest.mark.parametrize(
    "formula",
    [
        lambda y, q: y * expit(1000 * (0.9 - q)),
        lambda y, q: y * expit(1000 * (q - 0.9)),
        lambda y, q: y * np.logaddexp(0, 5000 * (q - 0.9)),
        lambda y, q: 1 + np.tanh(800 * (q - 0.9)),
        lambda y, q: expit(2000 * np.log(q / 0.9)),
        lambda y, q: expit(900 * (np.log(q / (1 - q)) - 2.2)),
        lambda y, q: np.where(q > 0.9, np.sqrt(q - 0.9), np.log(0.9 / q)),
        lambda y, q: np.where(q > 0.5, np.where(np.sqrt(q - 0.5) > 0.65, 1, q), 2),
    ],
)
def test_steep_and_guarded_formulas_mean_what_numpy_means(formula):
    q = np.array([0.01, 0.4, 0.899, 0.901, 0.99])
    with np.errstate(invalid="ignore"):
        expected = formula(1, q)
    assert_allclose(ln.Loss(formula)(1, q), expected, rtol=1e-9, atol=1e-15)
    assert np.isfinite(ln.Loss(formula).gradient(1, logit(q))).all()


@pytest.mark.parametrize("power", [1, 1e-3, 1e-6, 1e-12])
def test_any_power_beats_a_logarithm_in_the_limit(power):
    assert ln.Loss(lambda y, q: -(q**power) * np.log(q))(1, 0) == 0


@pytest.mark.parametrize(
    "formula",
    [
        lambda y, z: np.maximum(z, 0) - z * y + np.log1p(np.exp(-abs(z))),
        lambda y, z: np.maximum(-z, 0) + z * (1 - y) + np.log1p(np.exp(-abs(z))),
        lambda y, z: np.where(z >= 2, z + np.log1p(np.exp(-z)), np.log1p(np.exp(z))) - y * z,
    ],
)
def test_stable_forms_of_log_loss_are_log_loss(formula):
    loss = ln.Loss(formula, on="logit")
    assert loss.is_proper
    for y in (0, 1):
        assert_allclose(loss.value(y, Z), ln.LogLoss().value(y, Z), atol=1e-13)
        assert_allclose(loss.gradient(y, Z), ln.LogLoss().gradient(y, Z), rtol=1e-12)
    assert_allclose(loss.expected_hessian(Z), expit(Z) * expit(-Z), rtol=1e-12)


def huber(y, q):
    return np.where(abs(y - q) <= 0.6, (y - q) ** 2 / 2, 0.6 * (abs(y - q) - 0.3))


def test_hubers_loss_has_a_link_and_trains():
    loss, q = ln.Loss(huber), expit(Z[40:80])
    rise, fall = np.minimum(q, 0.6), np.minimum(1 - q, 0.6)
    assert_allclose(loss.probability(Z[40:80]), rise / (rise + fall))
    X, y = np.repeat([[0], [1]], 10, axis=0), [1] + [0] * 9 + [1] * 6 + [0] * 4
    model = ln.LinearClassifier(loss, C=np.inf, calibration=None).fit(X, y)
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.1, 0.6], abs=1e-5)


@pytest.mark.parametrize(
    "formula",
    [
        lambda y, q: (y - q) ** 2 + 0.01 * (q > 0.3),
        lambda y, q: (y - q) ** 2 + 0.01 * abs(q - 0.3),
        lambda y, q: -np.log(np.maximum(1 - abs(y - q), 1e-100)),
    ],
)
def test_a_small_or_distant_kink_is_still_one(formula):
    with pytest.raises(ValueError, match="kink or a jump"):
        ln.Loss(formula).probability(0)


@pytest.mark.parametrize("k", [1.5, 3, 7])
def test_pseudospherical_scores_are_proper_though_their_terms_cancel(k):
    def formula(y, q, power=k - 1):
        return 1 - (q if y else 1 - q) ** power / (q**k + (1 - q) ** k) ** ((k - 1) / k)

    loss = ln.Loss(formula)
    assert loss.is_proper and not loss.weighted(2).is_proper
    assert not ln.Loss(lambda y, q: formula(y, q, k - 0.999)).is_proper
    X, y = np.repeat([[0], [1]], 10, axis=0), [1] * 3 + [0] * 7 + [1] * 6 + [0] * 4
    model = ln.LinearClassifier(loss, C=np.inf, calibration=None).fit(X, y)
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.3, 0.6], abs=1e-5)


def staircase(branches):
    def formula(y, q):
        result = 0 * q
        for k in range(1, branches + 1):
            result = np.where(q > k / (branches + 1), k * q, result)
        return result

    return formula


def test_nested_branches_grow_in_a_straight_line():
    sizes = [len(repr(ln.Loss(staircase(branches)).terms)) for branches in (10, 20, 40)]
    assert sizes[2] < 2.2 * sizes[1] < 2.2**2 * sizes[0]
    q = np.linspace(0.003, 0.997, 50)
    assert_allclose(ln.Loss(staircase(40))(1, q), staircase(40)(1, q))


def test_an_enormous_formula_is_refused():
    def doubling(y, q):
        for _ in range(40):
            q = np.sqrt(q + 1) * np.log(q + 2)
        return q

    with pytest.raises(ValueError, match="over 300,000 characters"):
        ln.Loss(doubling)
    with pytest.raises(ValueError, match="nested too deeply"):
        ln.Loss(staircase(2000))


@pytest.mark.parametrize("loss", [ln.Focal(2), ln.Focal(30).weighted(7), ln.Loss(huber)], ids=str)
def test_a_long_array_is_inverted_as_a_short_one_is(loss):
    p = np.append(expit(np.linspace(-40, 36, 20_000)), [0, 1])
    by_newton = np.concatenate([loss.optimal_logit(part) for part in np.array_split(p, 4)])
    assert_allclose(loss.optimal_logit(p), by_newton, rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("named", "twins"),
    [
        (ln.LogLoss(), [ln.Beta(0, 0), ln.Focal(0), ln.Loss(lambda y, q: -np.log(1 - abs(y - q)))]),
        (ln.Brier(), [ln.Beta(1, 1).weighted(2, 2), ln.Loss(lambda y, q: (q - y) ** 2)]),
        (ln.Focal(2), [ln.Loss(lambda y, q: -((y - q) ** 2) * np.log(1 - abs(y - q)))]),
    ],
    ids=str,
)
def test_equal_losses_score_many_classes_equally(named, twins):
    y, p = [0, 1, 2], [[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.4, 0.3, 0.3]]
    assert [ln.score(y, p, twin) for twin in twins] == pytest.approx(
        [ln.score(y, p, named)] * len(twins)
    )


class ByMethod(ln.Loss):
    def __init__(self, gamma):
        self.gamma = gamma

    def formula(self, y, q):
        return -(abs(y - q) ** self.gamma) * np.log(1 - abs(y - q))


class ByArgument(ln.Loss):
    def __init__(self, gamma):
        self.gamma = gamma
        super().__init__(lambda y, q: -(abs(y - q) ** self.gamma) * np.log(1 - abs(y - q)))
        self.twice = 2 * gamma


@pytest.mark.parametrize("family", [ByMethod, ByArgument])
def test_an_ordinary_subclass_is_a_loss_like_any_other(family):
    loss = family(2)
    assert_allclose(loss.probability(Z), ln.Focal(2).probability(Z))
    assert pickle.loads(pickle.dumps(loss)) == clone(loss) == loss != family(3)
    assert repr(loss) == f"{family.__name__}(gamma=2)" and hash(loss) == hash(family(2))
    tuned = ln.LinearClassifier(loss).set_params(loss__gamma=3).loss
    assert_allclose(tuned.probability(Z), ln.Focal(3).probability(Z))
    with pytest.raises(AttributeError, match="immutable"):
        loss.gamma = 3


def test_equal_losses_share_what_is_derived_from_them():
    assert ln.Brier().calculus is ln.Brier().calculus is ln.Loss(lambda y, q: (y - q) ** 2).calculus
