"""Measure how often the 95% bands of `reliability` hold what they should.

Run it with ``python -m benchmarks.coverage_bands``.

True logits are normal with spread 1.5, and a sample has the stated number of events on average.
A consistency band should hold the curve of the true probabilities. A confidence band should hold
the true rate, for a forecast whose logits are 1.5 times too large.

Bands are pointwise, so coverage is the mean over nine points: the deciles of the events'
forecasts. Deciles of all rows would flatter a band, since with rare events most lie where both it
and the curve are zero. With bins, coverage is the mean over the ten bins of equal count.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

import lossnotes as ln
from lossnotes._utils.arrays import Floats

Row = tuple[str, str, float, int]


class Design(NamedTuple):
    """One simulated setting."""

    band: str
    events: int
    rate: float
    variant: str = ""


VARIANTS = ("tied forecasts", "ten bins", "log-normal weights", "a tenth of the negatives kept")
DESIGNS = [
    design
    for band in ("consistency", "confidence")
    for design in (
        Design(band, 50, 0.5),
        Design(band, 50, 0.01),
        Design(band, 1000, 0.1),
        *(Design(band, 50, 0.05, variant) for variant in VARIANTS),
        Design(band, 20, 0.05),
        Design(band, 5, 0.05),
    )
]


def coverage(design: Design, simulations: int, resamples: int = 199) -> Floats:
    """Return the share of simulations in which the band held, at each point."""
    band, events, rate, variant = design
    rng = np.random.default_rng(0)
    logits = 1.5 * ndtri(np.arange(0.5, 100_000) / 100_000)
    logits += brentq(lambda shift: expit(logits + shift).mean() - rate, -20, 20)
    truth = expit(logits.round() if variant == "tied forecasts" else logits)
    stretch = 1.0 if band == "consistency" else 1.5
    forecast = expit(stretch * logit(truth))
    deciles = forecast[np.searchsorted(truth.cumsum() / truth.sum(), np.arange(1, 10) / 10)]
    binning = {"bins": 10, "strategy": "count"} if variant == "ten bins" else {}
    held = []
    for _ in range(simulations):
        rows = rng.integers(len(truth), size=round(events / rate))
        y, p, weights = rng.random(len(rows)) < truth[rows], forecast[rows], None
        if variant == "log-normal weights":
            weights = rng.lognormal(size=len(y))
        elif variant == "a tenth of the negatives kept":
            weights = np.where(y, 1.0, 10.0 * (rng.random(len(y)) < 0.1))
        result = ln.reliability(
            y, p, band=band, resamples=resamples, seed=rng, sample_weight=weights, **binning
        )
        if band == "consistency":
            target = np.interp(result.band_at, result.forecast, result.observed)
        elif binning:
            target = np.array([part.mean() for part in np.split(np.sort(truth[rows]), 10)])
        else:
            target = expit(logit(result.band_at) / stretch)
        inside = (result.low - 1e-12 <= target) & (target <= result.high + 1e-12)
        nearest = np.abs(result.band_at - deciles[:, None]).argmin(axis=1)
        held.append(inside if binning else inside[nearest])
    return np.mean(held, axis=0)


def run(simulations: int = 200) -> list[Row]:
    """Return (what, setting, coverage, number of simulations) for each design."""
    return [
        (
            f"{design.band} band",
            f"{design.events:,} events, rate {design.rate:.0%}, {design.variant}".rstrip(", "),
            float(coverage(design, simulations).mean()),
            simulations,
        )
        for design in DESIGNS
    ]


if __name__ == "__main__":
    for what, setting, share, simulations in run():
        print(f"{what:<17} {setting:<52} {share:6.1%} of {simulations}")
