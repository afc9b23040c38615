"""Time scores, decompositions, Murphy curves and bands against the fastest peers.

Run it with ``python -m benchmarks.evaluation``. Input checks are included on both sides.
"""

import numpy as np
import scoringrules
from matplotlib.figure import Figure
from model_diagnostics.calibration import plot_reliability_diagram
from model_diagnostics.scoring import ElementaryScore, SquaredError, decompose

import lossnotes as ln
from benchmarks.timing import UNTUNED, Result, side_by_side


def measure(rows: int) -> list[Result]:
    """Time each job on forecasts without ties, with about as many positives as negatives."""
    rng = np.random.default_rng(0)
    p = rng.random(rows)
    y = (rng.random(rows) < p).astype(np.int64)
    thresholds = np.linspace(0.005, 0.995, 100)
    large = rows >= 1_000_000
    resamples = 40 if large else 100  # more would favour us, and keep the peer busy for minutes
    ours, theirs = Figure().subplots(2)

    def draw_band() -> None:
        """Draw as well as compute, because the peer does both in one call."""
        result = ln.reliability(y, p, band="confidence", resamples=resamples)
        ours.plot(result.forecast, result.observed)
        ours.fill_between(result.band_at, result.low, result.high)

    jobs = {
        ("mean log-loss", "scoringrules", 3): (
            lambda: ln.score(y, p, ln.LogLoss()),
            lambda: scoringrules.log_score(y, p).mean(),
        ),
        ("decomposition", "model-diagnostics", 10): (
            lambda: ln.decompose(y, p, loss=ln.Brier()),
            lambda: decompose(y, p, scoring_function=SquaredError()),
        ),
        ("Murphy curve, 100 thresholds", "model-diagnostics", 20): (
            lambda: ln.murphy(y, p, thresholds),
            lambda: [ElementaryScore(c)(y, p) for c in thresholds],
        ),
        (f"reliability bands, {resamples} resamples", "model-diagnostics", 10): (
            draw_band,
            lambda: plot_reliability_diagram(y, p, n_bootstrap=resamples, ax=theirs),
        ),
    }
    results = []
    for (job, peer, target), calls in jobs.items():
        if draw_band in calls and rows in UNTUNED:
            continue  # the peer would take minutes, to show a lead of over twentyfold again
        rounds = 3 if draw_band in calls else 7
        times = side_by_side(dict(zip(("ours", "theirs"), calls, strict=True)), rounds)
        results.append(Result(job, rows, peer, *times.values(), target if large else 2))
    return results


def run() -> list[Result]:
    """Time every job at four sizes."""
    return [result for rows in sorted([8_000, 1_300_000, *UNTUNED]) for result in measure(rows)]


if __name__ == "__main__":
    for result in run():
        print(
            f"{result.job:<34} {result.rows:>9,} rows {result.ours * 1e3:9.3f} ms "
            f"{result.theirs / result.ours:6.1f}× {result.peer} (target {result.target}×)"
        )
