"""Measure how often the 95% intervals of `compare` and `compare_estimators` hold the truth.

Run it with ``python -m benchmarks.coverage_intervals``.

One test set: true logits are normal with spread 1.5, and a population of 400,000 rows fixes the
true difference. Every pair of models meets every loss, event rate and weighting. Each line gives
the worst of its six pairings of models and loss. (Keeping a tenth of the negatives at a rate of
30% leaves about 12 of them.)

Cross-validation: the truth is the mean difference, on fresh rows, between the models fitted to
as many rows as a training split has.
"""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import lossnotes as ln
from lossnotes._utils.arrays import Floats

Row = tuple[str, str, float, int]

PAIRS = ("two noisy models", "one overconfident", "against the base rate")
WEIGHTINGS = ("no weights", "log-normal weights", "a tenth of the negatives")


def population(pair: str, rate: float, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Return the true probabilities and two models' forecasts."""
    signal, noise_a, noise_b = rng.normal(size=(3, 400_000)) * [[1.5], [0.5], [0.5]]
    offset = brentq(lambda shift: expit(signal + shift).mean() - rate, -20, 20)
    rivals = (expit(offset + signal + noise_b), expit(offset + 2 * signal), 0 * signal + rate)
    return expit(offset + signal), expit(offset + signal + noise_a), rivals[PAIRS.index(pair)]


def paired(
    pair: str, loss: ln.Loss, rate: float, events: int, weighting: str, simulations: int
) -> float:
    """Return the coverage of `compare` on test sets that have `events` events on average."""
    rng = np.random.default_rng(0)
    eta, a, b = population(pair, rate, rng)
    truth = np.mean(loss(eta, a) - loss(eta, b))
    covered = 0
    for _ in range(simulations):
        rows = rng.integers(len(eta), size=round(events / rate))
        y, weights = rng.random(len(rows)) < eta[rows], None
        if weighting == "log-normal weights":
            weights = rng.lognormal(size=len(y))
        elif weighting == "a tenth of the negatives":
            weights = np.where(y, 1.0, 10.0 * (rng.random(len(y)) < 0.1))
        result = ln.compare(y, a[rows], b[rows], loss, sample_weight=weights)
        covered += result.low <= truth <= result.high
    return float(covered / simulations)


def cross_validated(rows: int, offset: float, simulations: int) -> float:
    """Return the coverage of `compare_estimators`, with its default splits."""
    rng = np.random.default_rng(0)
    a, b = LinearDiscriminantAnalysis(), GaussianNB()

    def draw(size: int) -> tuple[Floats, Floats, Floats]:
        X = rng.normal(size=(size, 5)) + 0.5 * rng.normal(size=(size, 1))
        eta = expit(offset + X @ [1, 0.5, 0.5, 0, 0])
        return X, rng.random(size) < eta, eta

    differences = []
    for _ in range(500):
        (X, y, _), (fresh, _, eta) = draw(rows * 4 // 5), draw(5000)
        p_a, p_b = (model.fit(X, y).predict_proba(fresh)[:, 1] for model in (a, b))
        differences.append(np.mean(ln.LogLoss()(eta, p_a) - ln.LogLoss()(eta, p_b)))
    truth = np.mean(differences)
    results = [
        ln.compare_estimators(a, b, *draw(rows)[:2], progress=False) for _ in range(simulations)
    ]
    return float(np.mean([result.low <= truth <= result.high for result in results]))


def run(simulations: int = 1000) -> list[Row]:
    """Return (what, setting, coverage, number of simulations)."""
    rows = []
    groups = [(50, weighting) for weighting in WEIGHTINGS]
    groups += [(20, "no weights"), (5, "no weights")]
    for (events, weighting), rate in product(groups, (0.01, 0.3)):
        coverage, pair, loss = min(
            (paired(pair, loss, rate, events, weighting, simulations), pair, repr(loss))
            for pair, loss in product(PAIRS, (ln.LogLoss(), ln.Brier()))
        )
        setting = f"{events} events at {rate:.0%}, {weighting}; worst of 6: {pair}, {loss}"
        rows.append(("compare", setting, coverage, simulations))
    for size, offset, events in ((300, -1.0, 100), (1000, -4.0, 50)):
        coverage = cross_validated(size, offset, simulations // 10)
        setting = f"{size:,} rows, about {events} events; LDA against naive Bayes"
        rows.append(("compare_estimators", setting, coverage, simulations // 10))
    return rows


if __name__ == "__main__":
    for what, setting, coverage, simulations in run():
        print(f"{coverage:6.1%} of {simulations:>5,}  {what}: {setting}")
