"""Formulas in q that can be differentiated with respect to the logit z.

A formula is a sum of terms, each a coefficient times powers of atoms. Its plain-tuple form is
what a pickled `Loss` stores. Keeping u = 1 − q, −ln q and −ln u as atoms of their own is what
preserves every digit in the tails: 1 − q is never computed from a rounded q.

=====================  ======================================================
Atom                   Meaning
=====================  ======================================================
("q",), ("u",)         sigmoid(z), sigmoid(−z)
("nlq",), ("nlu",)     −ln q, −ln u
("z",)                 the logit
(function, terms)      "sum" (brackets), "exp", "expm1", "log", "log1p",
                       "arcsin" or "step" (1 if positive, else 0) of a formula
("where", c, a, b)     formula a where formula c is positive, and b elsewhere
("beta", a, b, side)   the incomplete beta function B(x; a, b) at x = q or u
=====================  ======================================================
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

Atom = tuple[Any, ...]
Factors = tuple[tuple[Atom, float], ...]
Terms = tuple[tuple[float, Factors], ...]

_NEVER_NEGATIVE = {"q", "u", "nlq", "nlu", "exp", "step", "beta"}
LONGEST = 300_000  # characters in a formula's plain-tuple form: some thousands of operations
_STEEPEST = 30  # the largest k for which exp(kz) is written as powers of q and u


def _product(*factors: tuple[Atom, float]) -> Factors:
    powers: dict[Atom, float] = {}
    for atom, power in factors:
        powers[atom] = powers.get(atom, 0.0) + power
    return tuple(sorted(((atom, k) for atom, k in powers.items() if k != 0), key=repr))


def _merge_one_pair(terms: dict[Factors, float]) -> bool:
    """Apply q + u = 1 to one pair of terms, as in T − Tq = Tu. Say whether there was one."""
    q, u = ("q",), ("u",)
    # Each rule: the partner's sign, what T is multiplied by in the partner, and in the result.
    rules = (
        (-1, [(q, 1.0)], [(u, 1.0)]),  # T − Tq = Tu
        (-1, [(u, 1.0)], [(q, 1.0)]),  # T − Tu = Tq
        (1, [(q, 1.0), (u, -1.0)], [(u, -1.0)]),  # T + Tq/u = T/u
    )
    for factors, coefficient in terms.items():
        for sign, to_partner, to_result in rules:
            if not coefficient or sign * coefficient not in terms.values():
                continue
            partner = _product(*factors, *to_partner)
            if terms.get(partner) == sign * coefficient:
                del terms[factors], terms[partner]
                merged = _product(*factors, *to_result)
                terms[merged] = terms.get(merged, 0.0) + coefficient
                return True
    return False


class Formula:
    """An expression that records the arithmetic and NumPy functions applied to it."""

    def __init__(self, terms: Iterable[tuple[float, Factors]]) -> None:
        collected: dict[Factors, float] = {}
        for coefficient, factors in terms:
            collected[factors] = collected.get(factors, 0.0) + coefficient
        while len(collected) > 1 and _merge_one_pair(collected):
            pass
        # Sorting by the written form makes equal formulas equal tuples.
        written = {repr(factors): factors for factors in collected if collected[factors]}
        if sum(map(len, written)) > LONGEST:
            raise ValueError(
                f"The formula or its derivative takes over {LONGEST:,} characters to write out in "
                "full. Simplify it: a result that is used twice is also written out twice."
            )
        self.terms: Terms = tuple((collected[f], f) for _, f in sorted(written.items()))

    def __add__(self, other: "Formula | float") -> "Formula":
        total = Formula(self.terms + lift(other).terms)
        match total.terms:
            # 1 − q^k and 1 − exp(x) would cancel as they approach zero.
            case ((a, factors), (b, ())) | ((b, ()), (a, factors)) if a == -b and all(
                atom[0] in ("q", "u", "exp") for atom, _ in factors
            ):
                return a * _apply("expm1", log(Formula([(1.0, factors)])))
        return total

    def __mul__(self, other: "Formula | float") -> "Formula":
        return Formula(
            (a * b, _product(*left, *right))
            for a, left in self.terms
            for b, right in lift(other).terms
        )

    def __pow__(self, exponent: "Formula | float") -> "Formula":
        if isinstance(exponent, Formula):
            if (power := exponent.constant) is None:
                return exp(exponent * log(self))
            exponent = power
        if exponent == 1:
            return self
        if len(self.terms) == 1 and (float(exponent).is_integer() or self._never_negative):
            coefficient, factors = self.terms[0]
            powers = ((atom, k * float(exponent)) for atom, k in factors)
            return Formula([(math.pow(coefficient, exponent), _product(*powers))])
        return Formula([(1.0, _product((("sum", self.terms), float(exponent))))])

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Formula":
        return self * -1.0

    def __sub__(self, other: "Formula | float") -> "Formula":
        return self + -lift(other)

    def __rsub__(self, other: float) -> "Formula":
        return -self + other

    def __truediv__(self, other: "Formula | float") -> "Formula":
        return self * lift(other) ** -1

    def __rtruediv__(self, other: float) -> "Formula":
        return self**-1 * other

    def __rpow__(self, base: float) -> "Formula":
        return lift(base) ** self

    def __abs__(self) -> "Formula":
        for signed in (self, -self):
            if signed._never_negative:
                return signed
        return maximum(self, -self)

    def __gt__(self, other: "Formula | float") -> "Formula":
        return _apply("step", self - other)

    def __lt__(self, other: "Formula | float") -> "Formula":
        return lift(other) > self

    def __le__(self, other: "Formula | float") -> "Formula":
        return 1 - (self > other)

    def __ge__(self, other: "Formula | float") -> "Formula":
        return 1 - (self < other)

    def __ne__(self, other: "Formula | float") -> "Formula":  # type: ignore[override]
        return (self > other) + (self < other)

    def __eq__(self, other: "Formula | float") -> "Formula":  # type: ignore[override]
        return 1 - (self != other)

    def __bool__(self) -> NoReturn:
        raise TypeError("`if`, max and min cannot be followed. Use np.where or np.maximum")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any) -> "Formula":
        if method != "__call__" or ufunc.__name__ not in FUNCTIONS:
            raise TypeError(f"{ufunc.__name__} is not supported")
        return FUNCTIONS[ufunc.__name__](*map(lift, inputs))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "Formula":
        if function.__name__ != "where":
            raise TypeError(f"np.{function.__name__} is not supported")
        return where(*map(lift, args))

    @property
    def constant(self) -> float | None:
        """The formula's value, if it does not depend on q."""
        return None if any(factors for _, factors in self.terms) else sum(c for c, _ in self.terms)

    @property
    def _never_negative(self) -> bool:
        return all(
            coefficient > 0 and all(atom[0] in _NEVER_NEGATIVE for atom, _ in factors)
            for coefficient, factors in self.terms
        )

    def bracketed(self) -> "Formula":
        """Return the same formula as one term, so that products with it are not multiplied out."""
        return self if len(self.terms) < 2 else _apply("sum", self)

    def derivative(self) -> "Formula":
        """Differentiate with respect to z, by the product and chain rules."""
        return Formula(
            term
            for coefficient, factors in self.terms
            for atom, power in factors
            for term in (
                Formula([(coefficient * power, factors)]) * (_slope(atom) / _atom(*atom))
            ).terms
        )


def lift(value: "Formula | float") -> Formula:
    """Treat a number as a constant formula."""
    return value if isinstance(value, Formula) else Formula([(float(value), ())])


def _atom(*atom: Any) -> Formula:
    return Formula([(1.0, ((atom, 1.0),))])


def _apply(function: str, argument: Formula) -> Formula:
    return _atom(function, argument.terms)


Q, U, Z, NLQ, NLU = _atom("q"), _atom("u"), _atom("z"), _atom("nlq"), _atom("nlu")
_BASIC_SLOPES = {"q": Q * U, "u": -Q * U, "z": lift(1), "nlq": -U, "nlu": Q}


def _slope(atom: Atom) -> Formula:
    """Return an atom's derivative with respect to z."""
    match atom:
        case (name,):
            return _BASIC_SLOPES[name]
        case ("beta", float(a), float(b), side):
            return Q**a * U**b if side == "q" else -(U**a) * Q**b
        case ("where", condition, chosen, otherwise):
            slopes = Formula(chosen).derivative(), Formula(otherwise).derivative()
            return where(Formula(condition), *slopes)
    inner = Formula(atom[1])
    outer: dict[str, Callable[[], Formula]] = {
        "sum": lambda: lift(1),
        "exp": lambda: exp(inner),
        "expm1": lambda: exp(inner),
        "log": lambda: 1 / inner,
        "log1p": lambda: 1 / (1 + inner),
        "arcsin": lambda: (1 - inner**2) ** -0.5,
        "step": lambda: lift(0),
    }
    return outer[atom[0]]() * inner.derivative()


def exp(x: Formula) -> Formula:
    """Return exp(x), as powers of q and u where that is possible.

    exp(a + b) is exp(a) exp(b) on paper, but one factor can overflow while the other underflows.
    So only parts of modest size are split off.
    """
    known = {
        formula.terms[0][1]: exponential
        for formula, exponential in (
            (lift(1), lift(math.e)),
            (Z, Q / U),
            (NLQ, 1 / Q),
            (NLU, 1 / U),
        )
    }
    if any(factors in known and abs(c) > _STEEPEST for c, factors in x.terms):
        return _apply("exp", x)
    result, rest = lift(1), []
    for coefficient, factors in x.terms:
        if factors in known:
            result *= known[factors] ** coefficient
        else:
            rest.append((coefficient, factors))
    return result * _apply("exp", Formula(rest)) if rest else result


def log(x: Formula) -> Formula:
    """Return ln x, as a sum of logarithms where that is possible."""
    if len(x.terms) == 1 and x._never_negative:
        coefficient, factors = x.terms[0]
        known = {("q",): -NLQ, ("u",): -NLU}
        result = lift(math.log(coefficient))
        for atom, power in factors:
            inverse = Formula(atom[1]) if atom[0] == "exp" else _apply("log", _atom(*atom))
            result += power * known.get(atom, inverse)
        return result
    if (1.0, ()) in x.terms:
        return _apply("log1p", Formula(term for term in x.terms if term[1]))
    return _apply("log", x)


def where(condition: Formula, chosen: Formula, otherwise: Formula) -> Formula:
    """Return one of two formulas. The other has no effect, even where it is not finite."""
    if condition.constant is not None or chosen.terms == otherwise.terms:
        return chosen if condition.constant else otherwise
    return _atom("where", condition.terms, chosen.terms, otherwise.terms)


def maximum(a: Formula, b: Formula) -> Formula:
    """Return the larger of two formulas."""
    return where(a > b, a, b)


def incomplete_beta(side: str, a: float, b: float) -> Formula:
    """Return B(x; a, b), the integral of t^(a−1) (1−t)^(b−1) from 0 to x = q or u."""
    return _atom("beta", a, b, side)


def all_factors(terms: Terms) -> Iterator[tuple[Atom, float]]:
    """Yield every atom of a formula with its power, those inside other atoms included."""
    for _, factors in terms:
        for atom, power in factors:
            yield atom, power
            for part in atom[1:]:
                if isinstance(part, tuple):
                    yield from all_factors(part)


# What a reader's formula may call, by the name of the NumPy or SciPy ufunc.
FUNCTIONS: dict[str, Callable[..., Formula]] = {
    "add": Formula.__add__,
    "subtract": Formula.__sub__,
    "multiply": Formula.__mul__,
    "divide": Formula.__truediv__,
    "power": Formula.__pow__,
    "negative": Formula.__neg__,
    "absolute": Formula.__abs__,
    "greater": Formula.__gt__,
    "less": Formula.__lt__,
    "greater_equal": Formula.__ge__,
    "less_equal": Formula.__le__,
    "equal": Formula.__eq__,
    "not_equal": Formula.__ne__,
    "maximum": maximum,
    "minimum": lambda a, b: where(a < b, a, b),
    "square": lambda x: x**2,
    "sqrt": lambda x: x**0.5,
    "exp": exp,
    "expm1": lambda x: exp(x) - 1,
    "log": log,
    "log1p": lambda x: log(1 + x),
    "log2": lambda x: log(x) / math.log(2),
    "logaddexp": lambda a, b: log(exp(a) + exp(b)),
    "expit": lambda x: 1 / (1 + exp(-x)),
    "tanh": lambda x: 1 - 2 / (1 + exp(2 * x)),
    "arcsin": lambda x: _apply("arcsin", x),
}
