"""Put numbers into a formula.

Plain floating point serves nearly every row. The few that overflow or underflow on the way are
done again in logarithms, and 0 · ∞ at q = 0 or 1 is settled by taking the limit.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import log_expit, logsumexp

from lossnotes._utils.arrays import Floats
from lossnotes._utils.blocks import blocks
from lossnotes.losses._engine.formula import Atom, Terms, all_factors
from lossnotes.losses._engine.incomplete_beta import incomplete_beta

_Recipes = dict[str, Callable[[Callable[[str], Floats]], Floats]]

# How to get each basic atom, given the others. "tail" is ln(1 + exp(−|z|)).
_FROM_LOGITS: _Recipes = {
    "q": lambda get: 1 / (1 + np.exp(-get("z"))),
    "u": lambda get: 1 / (1 + np.exp(get("z"))),
    "tail": lambda get: np.log1p(np.exp(-np.abs(get("z")))),
    "nlq": lambda get: get("tail") - np.minimum(get("z"), 0),
    "nlu": lambda get: get("tail") + np.maximum(get("z"), 0),
}
_FROM_PROBABILITIES: _Recipes = {
    "u": lambda get: 1 - get("q"),
    "nlq": lambda get: 0.0 - np.log(get("q")),
    "nlu": lambda get: 0.0 - np.log1p(-get("q")),
    "z": lambda get: get("nlu") - get("nlq"),
}
_TINY = 1e-290  # below this a number has lost, or is about to lose, digits to underflow
_OVERFLOW = 700  # exp of a larger logit overflows, or nearly
_NEGLIGIBLE = 40  # 1 + exp(−40) rounds to 1
_FAR = 2e5  # a logit at which exp(−z) has long vanished, but z still has ten good decimals
# A NaN marks its row to be done again in logarithms.
_FUNCTIONS: dict[str, Callable[[Floats], Any]] = {
    "sum": lambda x: np.where(np.abs(x) < _TINY, np.nan, x),
    "log": lambda x: np.log(np.where(x < _TINY, np.nan, x)),
    "step": lambda x: np.heaviside(x, 0.0),
    "exp": np.exp,
    "expm1": np.expm1,
    "log1p": np.log1p,
    "arcsin": np.arcsin,
}


def _choose(condition: Floats, chosen: Floats, otherwise: Floats) -> Floats:
    return np.where(np.isnan(condition), np.nan, np.where(condition > 0, chosen, otherwise))


class _Plain:
    """Ordinary arithmetic on one block of rows, which computes each atom once."""

    def __init__(self, given: str, block: Floats) -> None:
        self._values: dict[Atom, Floats] = {(given,): block}
        self._recipes = _FROM_LOGITS if given == "z" else _FROM_PROBABILITIES

    def get(self, *atom: Any) -> Floats:
        if atom not in self._values:
            match atom:
                case (name,):
                    value = self._recipes[name](self.get)
                case ("beta", a, b, side):
                    value = incomplete_beta(self.get("z") if side == "q" else -self.get("z"), a, b)
                case ("where", *parts):
                    value = _choose(*map(self.total, parts))
                case (function, inner):
                    value = _FUNCTIONS[function](self.total(inner))
            self._values[atom] = value
        return self._values[atom]

    def power(self, atom: Atom, exponent: float) -> Floats:
        if exponent == 1:
            return self.get(*atom)
        if (atom, exponent) not in self._values:
            self._values[atom, exponent] = self.get(*atom) ** exponent
        return self._values[atom, exponent]

    def total(self, terms: Terms) -> Any:
        products = []
        for coefficient, factors in terms:
            parts: list[Any] = [self.power(atom, exponent) for atom, exponent in factors]
            if coefficient != 1 or not parts:
                parts.append(np.float64(coefficient))
            products.append(reduce(np.multiply, parts))
        return reduce(np.add, products) if products else np.float64(0)


def terms_in_logs(terms: Terms, z: Floats) -> tuple[Floats, Floats]:
    """Return the logarithm of each term's size, and its sign: a row for each term."""
    shape = max(len(terms), 1), len(z)  # a formula with no terms is zero
    sizes, signs = np.full(shape, -np.inf), np.ones(shape)
    for row, (coefficient, factors) in enumerate(terms):
        sizes[row], signs[row] = np.log(abs(coefficient)), np.sign(coefficient)
        for atom, power in factors:
            size, sign = _atom_in_logs(atom, z)
            sizes[row] += power * size
            signs[row] *= np.where(sign < 0, sign**power, 1)
    return sizes, signs


def in_logs(terms: Terms, z: Floats) -> tuple[Floats, Floats]:
    """Return the logarithm of a formula's size, and its sign."""
    sizes, signs = terms_in_logs(terms, z)
    if len(sizes) == 1:
        size, sign = sizes[0], np.where(np.isnan(sizes[0]), np.nan, signs[0])
    else:
        size, sign = logsumexp(sizes, b=signs, axis=0, return_sign=True)
    return size, np.where(size == -np.inf, 0, sign)


def _atom_in_logs(atom: Atom, z: Floats) -> tuple[Floats, Floats]:
    positive = np.ones_like(z)
    side = z if atom[-1] in ("q", "nlq") else -z
    match atom:
        case ("q",) | ("u",):
            return log_expit(side), positive
        case ("nlq",) | ("nlu",):
            return np.where(side > _NEGLIGIBLE, -side, np.log(-log_expit(side))), positive
        case ("beta", a, b, _):
            return np.log(incomplete_beta(side, a, b)), positive
        case ("z",):
            return np.log(np.abs(z)), np.sign(z)
        case ("where", *parts):
            (_, holds), chosen, otherwise = (in_logs(part, z) for part in parts)
            return _choose(holds, chosen[0], otherwise[0]), _choose(holds, chosen[1], otherwise[1])
    function = atom[0]
    size, sign = in_logs(atom[1], z)
    inner = sign * np.exp(size)
    match function:
        case "sum":
            return size, sign
        case "exp":
            return inner, positive
        case "log":
            value = np.where(sign < 0, np.nan, size)
        case "step":
            value = np.heaviside(sign, 0.0)
        case "log1p":
            value = np.where(sign > 0, np.logaddexp(0, size), np.log1p(inner))
        case _:
            value = _FUNCTIONS[function](inner)
    if function in ("log1p", "expm1", "arcsin"):  # each is the identity near zero
        return np.where(size < -_NEGLIGIBLE, size, np.log(np.abs(value))), sign
    return np.log(np.abs(value)), np.sign(value)


def _carefully(terms: Terms, z: Floats) -> Floats:
    """Evaluate a formula in logarithms, and take its limits at infinite logits."""

    def at(logits: Floats) -> Floats:
        size, sign = in_logs(terms, logits)
        return sign * np.exp(size)

    distinct, place = np.unique(z, return_inverse=True)
    ends = np.isinf(distinct)
    # qᵏ falls as exp(kz), so the smallest power says how far out every exponential has vanished.
    slowest = min((abs(power) for _, power in all_factors(terms)), default=1)
    far = np.sign(distinct) * max(_FAR, 3 * _OVERFLOW / slowest)
    result = at(np.where(ends, far, distinct))
    if ends.any():
        still_growing = np.abs(result[ends]) > 1.01 * np.abs(at(far[ends] / 2))
        result[ends] *= np.where(still_growing, np.inf, 1)
    return result[place]


def evaluate_all(formulas: Sequence[Terms], x: Floats, given: str = "z") -> Floats:
    """Evaluate several formulas, a row each, sharing the work on their common atoms."""
    flat = x.ravel()
    results = np.empty((len(formulas), len(flat)))
    with np.errstate(all="ignore"):
        for rows in blocks(len(flat)):
            block = flat[rows]
            plain = _Plain(given, block)
            extreme = given == "z" and max(block.max(), -block.min()) > _OVERFLOW
            for terms, out in zip(formulas, results[:, rows], strict=True):
                out[:] = plain.total(terms)
                if extreme or not np.isfinite(out.sum()):
                    z = plain.get("z")
                    overflowed = np.isfinite(z) & (np.isinf(out) | (np.abs(z) > _OVERFLOW))
                    redo = np.isnan(out) | overflowed
                    if redo.any():
                        out[redo] = _carefully(terms, z[redo])
    return results.reshape(len(formulas), *x.shape)


def evaluate(terms: Terms, x: Floats, given: str = "z") -> Floats:
    """Evaluate a formula at logits, or at probabilities if `given` is "q"."""
    return evaluate_all([terms], x, given).reshape(x.shape)
