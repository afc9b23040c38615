"""Maximum likelihood for the smooth calibrators.

Shrinking the labels only adds to log-loss a term that is linear in the parameters, the
`penalty`. It keeps the optimum finite on separable data.
"""

import numpy as np
from numpy.typing import NDArray

from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes._utils.newton import Derivatives, minimise
from lossnotes.calibration._base import smoothing

LEAST_RISE = 1e-6  # in log-odds over a feature's range: no practical effect, but the order stays
PILOT = 8_192  # rows of each class in the fit that gives a large one its start


def logistic(
    features: Floats, positive: Bools, weights: Floats | None, unit: float | None, intercept: bool
) -> tuple[Floats, float]:
    """Return positive slopes for the rows of `features`, and the intercept."""
    low, high = features.min(axis=1), features.max(axis=1)
    size = np.maximum(high, -low)
    centre = features.mean(axis=1) if intercept else np.zeros(len(features))
    spread = high - low if intercept else size
    varies = spread > 1e-12 * size + 1e-290  # by more than rounding
    scale = np.where(varies, spread, 1.0)

    # Standardised, and signed so that parameters @ design is the log-odds of the wrong label.
    design = np.empty((len(features) + intercept, len(positive)))
    for rows in blocks(len(positive)):
        sign = 1.0 - 2.0 * positive[rows]
        design[-1, rows] = sign
        standard = (features[:, rows] - centre[:, None]) * (varies / scale)[:, None]
        np.multiply(standard, sign, out=design[: len(features), rows])
    lower = np.array([LEAST_RISE] * len(features) + [-np.inf] * intercept)
    fitted = _solve(design, positive, weights, unit, lower)
    slopes = fitted[: len(features)] / scale
    return slopes, float(fitted[-1] - slopes @ centre) if intercept else 0.0


def _solve(
    design: Floats, positive: Bools, weights: Floats | None, unit: float | None, lower: Floats
) -> Floats:
    shares, fraction = smoothing(positive, weights, unit)
    total = len(positive) if weights is None else weights.sum()
    parts = [
        (design[:, rows], positive[rows], None if weights is None else weights[rows])
        for rows in blocks(len(positive))
    ]
    penalty = np.zeros(len(design))
    for x, y, w in parts:
        penalty -= (x if w is None else x * w) @ (y * shares[0] + ~y * shares[1]) * fraction

    def derivatives(parameters: Floats) -> Derivatives:
        value, gradient = float(penalty @ parameters), penalty.copy()
        hessian = np.zeros((len(design), len(design)))
        for x, _, w in parts:
            wrong = np.dot(parameters, x)
            odds = np.exp(wrong.clip(-700, 40))
            loss = np.maximum(np.log1p(odds), wrong, out=wrong)
            right = 1 / (1 + odds)
            residual = odds * right if w is None else odds * right * w
            value += loss.sum() if w is None else loss @ w
            gradient += x @ residual
            right *= residual
            hessian += [x @ (feature * right) for feature in x]
        return value / total, gradient / total, hessian / total

    start = np.where(lower > 0, lower, np.log(shares[1]) - np.log(shares[0]))
    if len(positive) > 8 * PILOT:
        members = [np.flatnonzero(side) for side in (~positive, positive)]
        members = [rows[:: len(rows) // PILOT + 1] for rows in members]
        masses = [np.ones(len(rows)) if weights is None else weights[rows] for rows in members]
        mass = np.concatenate(
            [m / m.sum() * share for m, share in zip(masses, shares, strict=True)]
        )
        pilot = np.concatenate(members)
        start = _solve(design.take(pilot, axis=1), positive[pilot], mass, None, lower)
    return minimise(derivatives, start, lower)


def softmax_slope(
    gaps: Floats, y: NDArray[np.intp], weights: Floats | None, unit: float | None
) -> float:
    """Return the best positive factor for (K, n) logits whose largest in each column is 0."""
    shares, fraction = smoothing(y, weights, unit, len(gaps))
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    target = w @ ((1 - fraction) * gaps[y, np.arange(len(y))] + fraction * (shares @ gaps))

    def derivatives(slope: Floats) -> Derivatives:
        sums = np.array([-slope[0] * target, -target, 0.0])
        for rows in blocks(len(y), 4 * BLOCK // len(gaps) + 1):
            z = gaps[:, rows]
            odds = np.exp(slope[0] * z)
            total = odds.sum(axis=0)
            odds *= z
            mean = odds.sum(axis=0) / total
            variance = np.einsum("kn,kn->n", odds, z) / total - mean**2
            sums += [term @ w[rows] for term in (np.log(total), mean, variance)]
        return sums[0], sums[1:2], sums[2:, None]

    lower = np.array([LEAST_RISE / (-gaps.min() or LEAST_RISE)])
    return float(minimise(derivatives, lower, lower)[0])
