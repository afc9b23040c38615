"""Every entry point reads the class that the caller means, or says that it cannot tell."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax

import lossnotes as ln

RNG = np.random.default_rng(0)
P = expit(RNG.normal(-3, 1.5, 2000))
BAD = RNG.random(2000) < P
WORDS = np.where(BAD, "bad", "good")
CALIBRATORS = [ln.Platt, ln.BetaCalibration, ln.Temperature, ln.Isotonic]
READERS = {
    "score": partial(ln.score, loss=ln.Beta(1, 3)),
    "decompose": lambda y, p, **k: ln.decompose(y, p, **k).miscalibration,
    "reliability": lambda y, p, **k: ln.reliability(y, p, band=None, **k).ece,
    "murphy": lambda y, p, **k: ln.murphy(y, p, **k).score,
    "net_benefit": lambda y, p, **k: ln.net_benefit(y, p, **k).net_benefit,
    "compare": lambda y, p, **k: ln.compare(y, P / 2, p, **k).difference,
    "report": lambda y, p, **k: ln.report(y, p, **k)["model"].auc,
    **{
        kind.__name__: lambda y, p, kind=kind, pos_label=None, **k: (
            kind(pos_label=pos_label).fit(p, y, **k).predict(p)
        )
        for kind in CALIBRATORS
    },
}
every_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)
words = st.text("abcXYZé -1", min_size=1, max_size=4)


@every_reader
@settings(derandomize=True, deadline=None, database=None, max_examples=6)
@given(
    st.lists(words, min_size=2, max_size=2, unique=True)
    | st.permutations([-1, 1])
    | st.permutations([1.0, 2.0]),
    st.sampled_from([pd.DataFrame, pl.DataFrame, pa.table]),
    st.booleans(),
)
def test_renaming_classes_and_reordering_their_columns(read, classes, frame, swapped):
    negative, positive = classes
    y, columns = np.where(BAD, positive, negative), [(str(negative), 1 - P), (str(positive), P)]
    p = frame(dict(columns[::-1] if swapped else columns))
    assert_allclose(read(y, p, pos_label=positive), read(BAD, P), rtol=1e-9)


@every_reader
@pytest.mark.parametrize("pattern", ["p_{}", "P({})", ".pred_{}", "{} probability", "Prob {}"])
def test_columns_may_be_named_as_probabilities_of_the_classes(read, pattern):
    p = pd.DataFrame({pattern.format("good"): 1 - P, pattern.format("bad"): P})
    assert_allclose(read(WORDS, p, pos_label="bad"), read(BAD, P), rtol=1e-9)


@every_reader
def test_unnamed_columns_in_the_wrong_order_are_refused(read):
    with pytest.raises(ValueError, match=r"read in the order \['bad', 'good'\]"):
        read(WORDS, np.c_[1 - P, P], pos_label="bad")


def test_a_model_that_is_simply_bad_can_be_scored():
    expected = ln.score(BAD, 1 - P)
    assert ln.score(BAD, np.c_[P, 1 - P]) == pytest.approx(expected)
    assert ln.score(WORDS, np.c_[1 - P, P], labels=["bad", "good"]) == pytest.approx(expected)


def test_declared_labels_must_agree_with_the_columns_names():
    p = pd.DataFrame({"good": 1 - P, "bad": P})
    assert ln.score(WORDS, p, labels=["good", "bad"]) == pytest.approx(ln.score(BAD, P))
    with pytest.raises(ValueError, match="gives another order"):
        ln.score(WORDS, p, labels=["bad", "good"])


@every_reader
def test_the_same_index_in_another_order_is_refused(read):
    y, p = pd.Series(BAD), pd.Series(P)
    for arguments, options in [((y, p[::-1]), {}), ((y, p), {"sample_weight": p[::-1]})]:
        with pytest.raises(ValueError, match="same index in different orders"):
            read(*arguments, **options)


@pytest.mark.parametrize("kind", CALIBRATORS)
def test_margins_of_the_other_class_are_refused(kind):
    calibrator = kind(margins=True, pos_label="bad")
    with pytest.raises(ValueError, match="decision_function gives the margin of 'good'"):
        calibrator.fit(-logit(P), WORDS)
    assert calibrator.fit(logit(P), WORDS).predict(logit(P)).max() > 0.3
    with pytest.raises(ValueError, match="points the wrong way"):
        kind().fit(1 - P, BAD, 1 + P)


def test_useless_scores_are_not_taken_for_reversed_ones():
    rng = np.random.default_rng(1)
    for _ in range(200):
        ln.Isotonic().fit(rng.random(300), np.arange(300) < 30, rng.lognormal(size=300))


@pytest.mark.parametrize("kind", CALIBRATORS)
@pytest.mark.parametrize("names", [["bad", "good"], ["default", "repay"], None])
def test_a_calibrator_finds_its_columns_by_name(kind, names):
    fitted = np.c_[P, 1 - P] if names is None else pd.DataFrame(np.c_[P, 1 - P], columns=names)
    swapped = pd.DataFrame(np.c_[1 - P, P], columns=(names or ["bad", "good"])[::-1])
    calibrator = kind(pos_label="bad").fit(fitted, WORDS)
    assert_allclose(calibrator.predict(swapped), calibrator.predict(P))


def test_many_named_columns_may_come_in_any_order():
    z, names = RNG.normal(size=(500, 3)), np.array(["ant", "bee", "cat"])
    y, p = names[(z + RNG.gumbel(size=z.shape)).argmax(axis=1)], softmax(2 * z, axis=1)
    frame = pd.DataFrame(p, columns=names)
    assert ln.score(y, frame.iloc[:, [2, 0, 1]]) == ln.score(y, p)
    found = ln.Temperature().fit(frame.iloc[:, [2, 0, 1]], y).predict(frame.iloc[:, [1, 0, 2]])
    assert_allclose(found, ln.Temperature().fit(p, y).predict(p))


def test_a_prevalence_that_describes_the_first_column_is_refused():
    for call in (ln.estimate_prior, partial(ln.shift_prior, new=0.1)):
        with pytest.raises(ValueError, match=r"second column.*p\[:, 0\]"):
            call(np.c_[P, 1 - P], P.mean())
        named = pd.DataFrame({"p_1": P, "p_0": 1 - P})
        assert_allclose(call(named, P.mean()), call(P, P.mean()))


@pytest.mark.parametrize("typo", ["Bad", "bad ", "BAD"])
def test_a_mistyped_pos_label_is_not_a_second_class(typo):
    with pytest.raises(ValueError, match="not among the labels"):
        ln.score(["bad"] * 3, [0.9] * 3, pos_label=typo)


@pytest.mark.parametrize("names", [["old", "new"], ["model_0", "model_1"]])
def test_two_models_whose_forecasts_sum_to_one_are_two(names):
    result = ln.report(BAD, pd.DataFrame(np.c_[P, 1 - P], columns=names))
    assert [result[name].auc > 0.5 for name in result] == [True, False]
    assert f"{names[1]} ranks the rows far worse than chance" in " ".join(repr(result).split())
