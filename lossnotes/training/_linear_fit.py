"""Minimise a penalised loss over linear models, by L-BFGS in a basis that suits the features."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import assert_all_finite
from threadpoolctl import ThreadpoolController

from lossnotes._utils.arrays import Floats
from lossnotes._utils.blocks import blocks
from lossnotes.losses import Loss
from lossnotes.losses._engine.evaluate import evaluate_all
from lossnotes.training._rows import Rows

_MOST_TO_WHITEN = 500  # features; beyond this the Gram matrix costs more than it saves
_CELLS = 2**18  # of X at a time, so that a block is still in the cache when it is needed again


class Line(NamedTuple):
    """A fitted linear model."""

    coef: Floats
    intercept: float
    iterations: int


@cache
def _pools() -> Any:
    return ThreadpoolController()


def fit_linear(
    rows: Rows, loss: Loss, start: float, scale: float, penalty: float, max_iter: int
) -> Line:
    """Minimise Σ w · scale · ℓ(y, b + xβ) + penalty · ‖β‖² / 2, from b = `start` and β = 0."""
    # A trial step may overshoot. NumPy's and SciPy's thread pools would fight for the cores.
    with np.errstate(over="ignore", invalid="ignore"), _pools().limit(limits=1, user_api="blas"):
        problem = _Problem(rows, loss, start, scale, penalty)
        result = optimize.minimize(
            problem.value_and_gradient,
            np.zeros(1 + problem.basis.shape[1]),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": max_iter, "ftol": 1e-14, "gtol": 1e-7},
        )
    if not np.isfinite(result.jac).all():
        raise ValueError(
            f"{loss!r} has a non-finite gradient on these data. Lower C, or look for outliers in X."
        )
    if result.status and np.abs(result.jac).max() > 1e-5:
        message = f"L-BFGS stopped early ({result.message}). Raise max_iter or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    coef = problem.basis @ result.x[1:]
    return Line(coef, float(start + result.x[0] - problem.centre @ coef), result.nit)


class _Problem:
    """The objective, in parameters whose Hessian at the start is near the identity."""

    def __init__(self, rows: Rows, loss: Loss, start: float, scale: float, penalty: float) -> None:
        if rows.weight is not None and not rows.weight.all():
            rows = rows.take(np.flatnonzero(rows.weight))
        X, positive = rows.X, rows.y == 1
        weight = np.ones(len(positive)) if rows.weight is None else rows.weight
        share = weight / weight.max()
        total = share.sum()
        share /= total
        # Dividing by the curvature at the start makes the tolerances suit any size of problem.
        curvature = (share @ positive) * (share @ ~positive)
        self.start, self.penalty = start, penalty / (curvature * total * weight.max())
        self.centre, spread, self.basis = _whiten(X, share, self.penalty)
        # Centring is done on the coefficients, which spares a copy of X, unless it would cancel.
        self.offset = self.centre
        if (np.abs(self.centre) > 1000 * spread).any():
            X, self.offset = X - self.centre, np.zeros(X.shape[1])

        # Each block is judged as if it were all of the commoner class, and the others then redone.
        common = int(2 * np.count_nonzero(positive) > len(positive))
        calculus = loss.calculus
        self.formulas = [(calculus.values[y], calculus.gradients[y]) for y in (common, 1 - common)]
        share *= scale / curvature
        size = len(share) if sparse.issparse(X) else max(_CELLS // X.shape[1], 8192)
        self.blocks = [
            (X[block], np.flatnonzero(positive[block] != common), share[block])
            for block in blocks(len(share), size)
        ]

    def value_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        coef = self.basis @ theta[1:]
        intercept = self.start + theta[0] - self.offset @ coef
        value, total_slope, gradient = self.penalty * (coef @ coef) / 2, 0.0, self.penalty * coef
        for X, others, share in self.blocks:
            z = X @ coef
            z += intercept
            both = evaluate_all(self.formulas[0], z)
            both[:, others] = evaluate_all(self.formulas[1], z[others])
            losses, slopes = both
            slopes *= share
            value += share @ losses
            total_slope += slopes.sum()
            gradient += slopes @ X
        gradient -= total_slope * self.offset
        return value, np.append(total_slope, self.basis.T @ gradient)


def _whiten(X: Any, share: Floats, penalty: float) -> tuple[Floats, Floats, Any]:
    """Return the columns' centres and spreads, and a basis for β that decorrelates them."""
    width = X.shape[1]
    if sparse.issparse(X):
        centre, gram, squares = np.zeros(width), None, X.power(2).T @ share
    else:
        # Measuring from a typical value keeps the digits, and makes a constant column exactly 0.
        typical = np.sort(X[:: len(X) // 16 + 1], axis=0)
        origin, mean = typical[len(typical) // 2], np.zeros(width)
        gram, squares = np.zeros((width, width)) if width <= _MOST_TO_WHITEN else None, mean.copy()
        for block in blocks(len(X), max(_CELLS // 8 // width, 256)):
            root = np.sqrt(share[block])
            scaled = X[block] - origin
            scaled *= root[:, None]
            mean += root @ scaled
            if gram is None:
                squares += np.einsum("ij,ij->j", scaled, scaled)
            else:
                gram += scaled.T @ scaled
        centre, squares = origin + mean, (squares if gram is None else gram.diagonal()) - mean**2
    if not np.isfinite(squares).all():
        assert_all_finite(X, input_name="X", estimator_name="LinearClassifier")
        raise ValueError("X holds numbers too large to square. Rescale its columns.")
    spread = np.sqrt(np.maximum(squares, 0) + penalty)
    spread[spread == 0] = 1
    if gram is None:
        return centre, spread, sparse.diags_array(1 / spread)
    covariance = gram - np.outer(mean, mean) + penalty * np.eye(width)
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    informative = values > 1e-13  # the rest are directions in which the features are collinear
    return centre, spread, vectors[:, informative] / np.sqrt(values[informative]) / spread[:, None]
