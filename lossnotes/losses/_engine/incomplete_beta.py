"""The incomplete beta function, also for the b ≤ 0 at which SciPy's is NaN.

In the logit z, B(x; a, b) is the integral of qᵃ uᵇ up to z = logit(x). That integrand is smooth
and positive, so a running total at close knots plus one short Gauss–Legendre step loses nothing
to cancellation, even as x → 1. Beyond ±EDGE it is an exponential to within rounding.
"""

from functools import lru_cache

import numpy as np
from scipy.special import exprel

from lossnotes._utils.arrays import Floats

EDGE = 44.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


def _integral(low: Floats, high: Floats, a: float, b: float) -> Floats:
    half = (high - low) / 2
    z = (low + half) + half * _NODES[:, None]
    shared = (a + b) * np.log1p(np.exp(-np.abs(z)))
    return half * (_WEIGHTS @ np.exp(np.where(z < 0, a, -b) * z - shared))


@lru_cache(maxsize=32)
def _running_total(a: float, b: float) -> tuple[float, Floats]:
    """Return the knots' spacing, and the integral up to each knot."""
    spacing = 2.0 ** -np.ceil(np.log2(16 * max(2.0, a + abs(b))))
    knots = np.arange(-EDGE, EDGE + spacing, spacing)
    totals = np.append(np.exp(-a * EDGE) / a, _integral(knots[:-1], knots[1:], a, b))
    # Summing in doubling strides keeps the rounding error at log n, where cumsum's grows with n.
    for stride in 2 ** np.arange(len(totals).bit_length()):
        totals[stride:] = totals[stride:] + totals[:-stride]
    return spacing, totals


def incomplete_beta(z: Floats, a: float, b: float) -> Floats:
    """Return B(sigmoid(z); a, b) for a > 0 and any b."""
    spacing, totals = _running_total(a, b)
    inside = np.clip(z, -EDGE, EDGE)
    knot = ((inside + EDGE) / spacing).astype(np.intp)
    result = totals[knot] + _integral(knot * spacing - EDGE, inside, a, b)
    below, above = z < -EDGE, z > EDGE
    result[below] = np.exp(a * z[below]) / a
    beyond = z[above] - EDGE
    tail = np.where(np.isinf(beyond), 1 / b if b > 0 else np.inf, beyond * exprel(-b * beyond))
    result[above] += np.exp(-b * EDGE) * tail
    return result
