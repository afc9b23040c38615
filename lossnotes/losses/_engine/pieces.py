"""Formulas with branches: where they switch, and whether the pieces join smoothly.

`abs`, `maximum` and `np.where` need not make a kink. Huber's loss and the stable form of log-loss
switch branches without one.
"""

from itertools import pairwise

import numpy as np

from lossnotes._utils.arrays import Floats
from lossnotes.losses._engine.evaluate import evaluate_all, in_logs
from lossnotes.losses._engine.formula import (
    FUNCTIONS,
    Atom,
    Formula,
    Terms,
    Z,
    all_factors,
    lift,
    where,
)
from lossnotes.losses._engine.grid import GRID

_HAIR = 1e-10  # relative distance within which two switches are one
_NEARBY = 0.01  # relative distance over which a piece's slope is judged


def _holds(condition: Terms, z: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(in_logs(condition, z)[1] > 0)


def _switches(condition: Terms) -> list[float]:
    """Return the logits at which a condition changes sign."""
    found = []
    for cell in np.flatnonzero(np.diff(_holds(condition, GRID))):
        low, high = GRID[cell], GRID[cell + 1]
        for _ in range(5):  # each round narrows the bracket 400-fold
            z = np.linspace(low, high, 401)
            change = np.diff(_holds(condition, z)).argmax()
            low, high = z[change], z[change + 1]
        found.append(float(high))
    return found


def _piece(terms: Terms, z: float) -> Formula:
    """Rebuild a formula from only the branches that it takes at `z`."""

    def rebuilt(atom: Atom) -> Formula:
        match atom:
            case ("step", condition):
                return lift(_holds(condition, np.array([z]))[0])
            case ("where", condition, chosen, otherwise):
                return _piece(chosen if _piece(condition, z).constant else otherwise, z)
            case ("sum", inner):
                return _piece(inner, z)
            case (function, inner):
                return FUNCTIONS[function](_piece(inner, z))
        return Formula([(1.0, ((atom, 1.0),))])

    total = lift(0)
    for coefficient, factors in terms:
        product = lift(coefficient)
        for atom, power in factors:
            product *= rebuilt(atom) ** power
        total += product
    return total


def _joins_smoothly(left: Formula, right: Formula, z: float) -> bool:
    """Say whether two pieces have the same value and the same slope at `z`."""
    steps = (1 + abs(z)) * np.array([_HAIR, _NEARBY])
    (left_value, _), left_slopes = evaluate_all([left.terms, left.derivative().terms], z - steps)
    (right_value, _), right_slopes = evaluate_all(
        [right.terms, right.derivative().terms], z + steps
    )
    # Both slopes may be zero at the join, so they are measured against those nearby.
    tolerance = 1e-3 * np.abs([left_slopes, right_slopes]).max()
    jump, kink = abs(left_value - right_value), abs(left_slopes[0] - right_slopes[0])
    return bool(kink <= tolerance and jump <= tolerance * _NEARBY + 1e-12 * abs(left_value))


def smooth_form(formula: Formula) -> Formula | None:
    """Return the formula as pieces side by side, or None if it has a kink or a jump.

    Within a piece the branches are gone, so that terms can cancel exactly. At a join, every part
    of the formula takes the same side, which two separate conditions would not.
    """
    conditions = {atom[1] for atom, _ in all_factors(formula.terms) if atom[0] == "step"}
    if not conditions:
        return formula
    joins: list[float] = []
    for z in sorted(z for condition in conditions for z in _switches(condition)):
        if not joins or z - joins[-1] > 4 * _HAIR * (1 + abs(z)):
            joins.append(z)
    edges = [joins[0] - 1, *joins, joins[-1] + 1] if joins else [0.0, 1.0]
    inside = [(low + high) / 2 for low, high in pairwise(edges)]
    glued = left = _piece(formula.terms, inside[0])
    for join, z in zip(joins, inside[1:], strict=True):
        right = _piece(formula.terms, z)
        if not _joins_smoothly(left, right, join):
            return None
        glued, left = where(join < Z, right, glued), right
    return glued
