"""Seeded hostile input for every public entry point.

The outcome must be a sound answer or a refusal that the test expects: never a NaN, a warning from
the arithmetic, or a changed input.
"""

import dataclasses
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from matplotlib.figure import Figure
from scipy import sparse, special
from xgboost import XGBClassifier

import lossnotes as ln


def seeded(examples):
    return settings(derandomize=True, deadline=None, database=None, max_examples=examples)


def awkward(array):
    """The same values, read-only and strided."""
    view = np.repeat(array, 2, axis=0)[::2]
    view.flags.writeable = False
    return view


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    n = draw(st.sampled_from([2, 3, 7, 60, 300]))
    y = rng.random(n) < draw(st.sampled_from([0.0, 0.1, 0.5, 1.0]))
    y[:2] = draw(st.sampled_from([(True, False), (True, False), tuple(y[:2])]))
    forecasts = [
        rng.random(n),
        np.full(n, draw(st.sampled_from([0, 1e-300, 0.3, 1]))),
        y * 1.0,
        1.0 - y,
        0.2 + 0.6 * y,
        rng.random(n).round(1).astype(np.float32),
        special.expit(rng.normal(0, 200, n)),
    ]
    weights = [
        None,
        rng.integers(0, 3, n) + np.eye(n, dtype=int)[0],
        10.0 ** rng.uniform(-12, 12, n),
        np.full(n, 1e-300),
        np.full(n, 1e300),
    ]
    p, rival = (awkward(forecasts[draw(st.integers(0, 6))]) for _ in range(2))
    weight = weights[draw(st.integers(0, 4))]
    return awkward(y), p, rival, None if weight is None else awkward(weight)


proper = st.one_of(
    st.sampled_from([ln.LogLoss(), ln.Brier(), ln.Exponential(), ln.CostWeighted(1e-9)]),
    st.builds(ln.Beta, *[st.sampled_from([-0.999, -0.3, 0, 1e-12, 4, 40])] * 2),
)
losses = proper | st.sampled_from([ln.Hinge(), *map(ln.Focal, [1e-9, 0.5, 2, 100])])
losses |= st.builds(ln.Loss.weighted, losses, st.sampled_from([1e-12, 9, 1e12]))


def numbers(result):
    if dataclasses.is_dataclass(result):
        for field in dataclasses.fields(result):
            yield from numbers(getattr(result, field.name))
    elif isinstance(result, float | np.ndarray):
        yield result


def attempt(call, *arguments, refusals=None, **options):
    """Return a result that is free of NaN, or None for a refusal that this input has earned.

    `refusals` maps a pattern of each permitted error to whether the input permits it.
    """
    try:
        result = call(*arguments, **options)
    except ValueError as error:
        if any(earned and re.search(text, str(error)) for text, earned in (refusals or {}).items()):
            return None
        raise
    assert not any(np.isnan(each).any() for each in numbers(result))
    return result


def has_one_class(y, weight):
    counted = y if weight is None else y[weight > 0]
    return counted.all() or not counted.any()


def has_no_link(loss):
    return isinstance(getattr(loss, "loss", loss), ln.Hinge | ln.CostWeighted)


def is_extreme(loss):
    """Whether a loss's derivatives can leave the range of floating point."""
    return max(loss.get_params().get(name, 0) for name in ("a", "b", "gamma")) >= 40


def assert_probabilities(p):
    assert p is None or ((p >= 0) & (p <= 1)).all()


@seeded(150)
@given(problems(), losses)
def test_loss_members(problem, loss):
    y, p, rival, _ = problem
    z, no_link = awkward(special.logit(p)), {"kink or a jump": has_no_link(loss)}
    assert (attempt(loss, y, p) >= 0).all()
    assert (attempt(loss.divergence, p, rival) >= 0).all()
    for member in (loss.value, loss.gradient, loss.hessian):
        assert attempt(member, y, z).shape == y.shape
    for member, at in ((loss.log_odds, z), (loss.expected_hessian, z), (loss.weight, p)):
        attempt(member, at, refusals=no_link)
    assert_probabilities(
        attempt(loss.probability, attempt(loss.optimal_logit, p), refusals=no_link)
    )


@seeded(150)
@given(problems(), proper)
def test_evaluation(problem, loss):
    y, p, rival, weight = problem
    weighted = {"sample_weight": weight}
    score, parts = (attempt(call, y, p, loss, **weighted) for call in (ln.score, ln.decompose))
    assert parts.score == pytest.approx(score, rel=1e-9)
    assert min(parts.miscalibration, parts.discrimination, parts.uncertainty) >= 0
    comparison = attempt(ln.compare, y, p, rival, loss, **weighted)
    if comparison.low is not None:
        assert comparison.low <= comparison.difference <= comparison.high
    assert_probabilities(attempt(ln.murphy, y, p, **weighted).score)
    attempt(ln.net_benefit, y, p, **weighted)
    for options in ({}, {"band": "confidence"}, {"bins": 10, "strategy": "count"}):
        curve = attempt(ln.reliability, y, p, resamples=50, **options, **weighted)
        assert_probabilities(curve.observed)
        assert (curve.low <= curve.high).all()


@seeded(25)
@given(problems(), proper)
@pytest.mark.slow
def test_report_and_plots(problem, loss):
    y, p, rival, weight = problem
    report = attempt(ln.report, y, {"a": p, "b": rival}, loss, sample_weight=weight)
    assert "nan" not in str(report).lower().split()
    figure = Figure()
    for draw, ax in zip(
        (ln.plots.reliability, ln.plots.roc, ln.plots.murphy, ln.plots.net_benefit),
        figure.subplots(4),
        strict=True,
    ):
        refusals = {"ROC curve needs both classes": has_one_class(y, weight)}
        attempt(draw, y, p, ax=ax, sample_weight=weight, refusals=refusals)
    figure.draw_without_rendering()


@seeded(100)
@given(problems(), st.sampled_from([1e-12, 0.3, 1 - 1e-12]))
def test_calibrators_and_priors(problem, prior):
    y, p, rival, weight = problem
    refusals = {"one class only": has_one_class(y, weight), "wrong way": (p == 1 - y).all()}
    for calibrator in (ln.Platt(), ln.Temperature(), ln.BetaCalibration(), ln.Isotonic()):
        if attempt(calibrator.fit, p, y, weight, refusals=refusals) is not None:
            calibrated = attempt(calibrator.predict, np.sort(rival))
            assert ((calibrated > 0) & (calibrated < 1)).all() and (np.diff(calibrated) >= 0).all()
    assert_probabilities(attempt(ln.shift_prior, p, prior, 0.5))
    uninformative = {"cannot identify": np.ptp(p) == 0 or weight is not None or prior != 0.3}
    estimate = attempt(ln.estimate_prior, p, prior, sample_weight=weight, refusals=uninformative)
    assert estimate is None or 0 <= estimate <= 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@seeded(80)
@given(problems(), losses, st.sampled_from([awkward, sparse.csr_array]))
def test_estimators(problem, loss, form):
    y, p, rival, weight = problem
    X = form(np.c_[p, rival])
    few = {"n_estimators": 5, "n_jobs": 1}
    for model in (
        ln.LinearClassifier(loss, max_iter=50),
        ln.LossClassifier(LGBMClassifier(verbose=-1, **few), loss),
        ln.LossClassifier(XGBClassifier(**few), loss),
    ):
        is_booster = isinstance(model, ln.LossClassifier)
        refusals = {
            "only one class": has_one_class(y, weight),
            "kink or a jump": has_no_link(loss),
            "is flat|non-finite gradient": is_extreme(loss),
            "float32": is_booster and weight is not None and not 1e-15 < weight.max() < 1e15,
        }
        if attempt(model.fit, X, y, weight, refusals=refusals) is not None:
            np.testing.assert_allclose(attempt(model.predict_proba, X).sum(axis=1), 1)


@pytest.mark.slow
def test_one_positive_in_a_million():
    n = 1_000_000
    y, p, X = np.arange(n) == 0, np.full(n, 1 / n), np.zeros((n, 1))
    entropy = -(special.xlogy(1 / n, 1 / n) + (1 - 1 / n) * np.log1p(-1 / n))
    assert ln.score(y, p) == pytest.approx(entropy, rel=1e-9)
    assert ln.decompose(y, p, ln.LogLoss()).miscalibration == pytest.approx(0, abs=1e-15)
    assert ln.reliability(y, p).observed == pytest.approx(1 / n)
    assert ln.compare(y, p, 2 * p).verdict == "inconclusive"
    for calibrator in (ln.Platt(), ln.BetaCalibration(), ln.Isotonic()):
        assert calibrator.fit(100 * p, y).predict([1e-4]) == pytest.approx(1 / n, rel=1e-4)
    for model in (
        ln.LinearClassifier(ln.Brier()),
        ln.LossClassifier(LGBMClassifier(verbose=-1, n_jobs=1), ln.Focal(2)),
        ln.LossClassifier(XGBClassifier(n_estimators=3, n_jobs=1)),
    ):
        assert model.fit(X, y).predict_proba(X[:1])[0, 1] == pytest.approx(1 / n, rel=1e-4)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (ln.murphy, "thresholds"),
        (ln.net_benefit, "thresholds"),
        (ln.reliability, "bins"),
        (ln.reliability, "resamples"),
    ],
)
def test_absurd_sizes_are_refused(function, name):
    with pytest.raises(ValueError, match=f"{name} must be a whole number"):
        function([0, 1], [0.2, 0.7], **{name: 10**12})
