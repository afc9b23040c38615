"""The `Loss` class: everything that follows from a loss's formula."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from lossnotes._utils import arrays, forecasts
from lossnotes._utils.arrays import Floats
from lossnotes.losses._calculus import Calculus, Pair, derive, per_row
from lossnotes.losses._engine.describe import describe
from lossnotes.losses._engine.evaluate import evaluate, evaluate_all
from lossnotes.losses._engine.formula import Formula, Q, Terms, Z, lift
from lossnotes.losses._link import Link
from lossnotes.losses._value import Value


class Loss(Value):
    r"""A binary classification loss, defined by its formula alone.

    Derivatives, the weight function, the map back to probabilities and the boosters' objective
    all follow from the two partial losses :math:`\ell_0` and :math:`\ell_1`. The formula is
    recorded as plain data, so a loss typed into a notebook pickles like any other.

    Parameters
    ----------
    formula : callable
        ``formula(y, q)``, the loss of one row with label ``y`` (0 or 1). It may use arithmetic,
        comparisons, ``abs``, SciPy's ``expit``, and NumPy's ``log``, ``log1p``, ``log2``,
        ``exp``, ``expm1``, ``logaddexp``, ``sqrt``, ``square``, ``tanh``, ``arcsin``,
        ``maximum``, ``minimum`` and ``where``. It needs no clipping and no epsilon. Written out in
        full it may take 300,000 characters, which is some thousands of operations.
    name : str, optional
        What the loss prints as; by default, its formula.
    on : {"probability", "logit"}
        Whether the formula's second argument is q or z.

    Examples
    --------
    >>> def cubic(y, q):
    ...     return abs(y - q) ** 3
    >>> loss = Loss(cubic)
    >>> loss
    Loss(y=1: (1-q)**3; y=0: q**3)
    >>> loss([1, 0], [0.9, 0.9])
    array([0.001, 0.729])
    >>> loss.is_proper
    False
    >>> print(loss.probability(logit(0.25)).round(6))  # a report of 0.25 means 0.1
    0.1

    For a family of losses, write a subclass with a `formula` method. Its parameters can then be
    tuned in a scikit-learn grid, here as ``loss__power``.

    >>> class Power(Loss):
    ...     def __init__(self, power):
    ...         self.power = power
    ...
    ...     def formula(self, y, q):
    ...         return abs(y - q) ** self.power
    >>> Power(2).is_proper, Power(2).replace(power=3)
    (True, Power(power=3))
    """

    def __init__(
        self,
        formula: Callable[[Any, Any], Any] | None = None,
        name: str | None = None,
        *,
        on: Literal["probability", "logit"] = "probability",
    ) -> None:
        if on not in ("probability", "logit"):
            raise ValueError(f"on must be 'probability' or 'logit', not {on!r}.")
        if formula is not None or type(self) is Loss:
            self.terms, self.name = _record(formula or self.formula, on), name

    def formula(self, y: int, q: Any) -> Any:
        """Return the loss of one row. A subclass defines this in place of passing `formula`."""
        raise TypeError("there is none. Pass one to Loss, or define formula(self, y, q)")

    def _partials(self) -> Pair:
        """Return the formulas of ℓ₀ and ℓ₁."""
        return self.terms if "terms" in vars(self) else _record(self.formula)

    @cached_property
    def calculus(self) -> Calculus:
        """The derivatives, link and properties on which the rest of the package relies.

        :meta private:
        """
        return derive(self._partials())

    def __hash__(self) -> int:
        return hash((type(self), self.calculus.values))

    def __repr__(self) -> str:
        if vars(self).get("name"):
            return str(self.name)
        if type(self) is not Loss:
            return super().__repr__()
        negative, positive = map(describe, self.terms)
        return f"Loss(y=1: {positive}; y=0: {negative})"

    def _link(self) -> Link:
        """Return the link, or say why there is none."""
        link, fault = self.calculus.link, self.calculus.fault
        if link is None or fault is not None:
            raise ValueError(f"{self!r} has no map between logits and probabilities: {fault}.")
        return link

    def _optimum(self, log_odds: Floats) -> Floats:
        """Return the best logit. A loss with no link may know it all the same."""
        return self._link().logit(log_odds)

    def __call__(self, y: ArrayLike, q: ArrayLike) -> Floats:
        r"""Return each row's loss :math:`y\,\ell_1(q) + (1-y)\,\ell_0(q)`, on probabilities.

        It is exact at 0 and 1. A fractional `y` gives the expected loss.
        """
        return per_row(self.calculus.values, *_rows(y, q, "q"), "q")

    def value(self, y: ArrayLike, z: ArrayLike) -> Floats:
        """Return each row's loss, on logits."""
        return per_row(self.calculus.values, *_rows(y, z, "z"))

    def gradient(self, y: ArrayLike, z: ArrayLike) -> Floats:
        """Return each row's first derivative with respect to the logit."""
        return per_row(self.calculus.gradients, *_rows(y, z, "z"))

    def hessian(self, y: ArrayLike, z: ArrayLike) -> Floats:
        """Return each row's exact second derivative with respect to the logit, even if negative."""
        return per_row(self.calculus.hessians, *_rows(y, z, "z"))

    def log_odds(self, z: ArrayLike) -> Floats:
        r"""Return the log-odds of `probability`, :math:`\ln(-\ell_0'/\ell_1')`, in log space."""
        result = _at(self._link().log_odds, z)
        if np.isnan(result).any():
            # An epsilon in a formula can turn a slope round far out, where η has reached 0 or 1.
            limit = np.copysign(np.inf, arrays.reals(z, "z"))
            return np.where(np.isnan(result), limit, result)[()]
        return result

    def probability(self, z: ArrayLike) -> Floats:
        r"""Return the η for which `z` is the best logit, :math:`\ell_0' / (\ell_0' - \ell_1')`."""
        return expit(self.log_odds(z))  # type: ignore[no-any-return]

    def optimal_logit(self, p: ArrayLike) -> Floats:
        """Return the logit with the least expected loss when the true probability is `p`."""
        return self._optimum(_log_odds(arrays.probabilities(p, "p")))[()]

    def expected_hessian(self, z: ArrayLike) -> Floats:
        r"""Return :math:`\eta\,\ell_1'' + (1-\eta)\,\ell_0''` at η = ``probability(z)``.

        Unlike `hessian`, it is never negative.
        """
        return _at(self._link().expected_hessian, z)

    def weight(self, c: ArrayLike) -> Floats:
        r"""Return the weight function :math:`\omega(c) = -H''(c)`, where H is the `entropy`.

        For an improper loss this is the weight of the proper loss that remains once its
        reports are mapped back to probabilities.
        """
        log_odds = _log_odds(arrays.probabilities(c, "c"))
        return evaluate(self._link().weight, self._optimum(log_odds))[()]

    def entropy(self, p: ArrayLike) -> Floats:
        """Return the least expected loss H(p) when the true probability is `p`."""
        truth = arrays.probabilities(p, "p")
        return per_row(self.calculus.values, truth, self._optimum(_log_odds(truth)))

    def divergence(self, p: ArrayLike, q: ArrayLike) -> Floats:
        """Return how far the expected loss of reporting `q` exceeds ``entropy(p)``."""
        arrays.same_order(p=p, q=q)
        truth, report = _rows(arrays.probabilities(p, "p"), q, "q")
        return np.maximum(self(truth, report) - self.entropy(truth), 0.0)

    @property
    def is_proper(self) -> bool:
        """Whether reporting the true probability minimises the expected loss."""
        return self.calculus.is_proper

    def weighted(self, positive: float = 1.0, negative: float = 1.0) -> "Loss":
        r"""Return the loss with class weights: :math:`w_1 \ell_1` and :math:`w_0 \ell_0`.

        Its `probability` undoes the weights.

        Examples
        --------
        >>> from lossnotes import LogLoss
        >>> print(LogLoss().weighted(positive=9).probability(0.0).round(6))
        0.1
        """
        return Weighted(self, positive, negative)


class Weighted(Loss):
    """A loss with class weights; `Loss.weighted` makes one."""

    def __init__(self, loss: Loss, positive: float, negative: float) -> None:
        self.loss = loss
        self.positive = arrays.number(positive, "The positive class's weight", 0)
        self.negative = arrays.number(negative, "The negative class's weight", 0)

    def __repr__(self) -> str:
        return f"{self.loss!r}.weighted(positive={self.positive!r}, negative={self.negative!r})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the weights, and the parameters of the loss that they multiply."""
        return self.loss.get_params() | {"positive": self.positive, "negative": self.negative}

    def replace(self, **changes: Any) -> Self:
        """Return the loss with other weights, or other parameters."""
        weights = changes.pop("positive", self.positive), changes.pop("negative", self.negative)
        return type(self)(self.loss.replace(**changes), *weights)

    def _partials(self) -> Pair:
        negative, positive = map(Formula, self.loss.calculus.values)
        return (self.negative * negative).terms, (self.positive * positive).terms

    def _optimum(self, log_odds: Floats) -> Floats:
        shift = np.log(self.positive) - np.log(self.negative)
        return self.loss._optimum(np.asarray(log_odds + shift))


def check_loss(loss: Any) -> Loss:
    """Check a `loss` argument."""
    if not isinstance(loss, Loss):
        raise TypeError(
            f"loss must be a Loss, such as LogLoss(), Focal(2) or Loss(formula), not {loss!r}."
        )
    return loss


def _record(formula: Callable[[Any, Any], Any], on: str = "probability") -> Pair:
    """Run a reader's function once for each label, on a q or z that records what is done to it."""
    try:
        negative, positive = (lift(formula(y, Q if on == "probability" else Z)) for y in (0, 1))
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"The loss's formula could not be followed: {error}. Write formula(y, q) for one "
            "row, without clipping or a mean, using the NumPy functions listed in help(Loss)."
        ) from error
    except RecursionError:
        raise ValueError("The loss's formula is nested too deeply. Keep to 50 levels.") from None
    partials = negative.terms, positive.terms
    for terms, values in zip(partials, evaluate_all(partials, np.linspace(-3, 3, 14)), strict=True):
        if np.isnan(values).any() or np.isinf(values).all():  # a steep loss may overflow in places
            raise ValueError(f"The loss is not finite for all 0 < q < 1: {describe(terms)}.")
    return partials


def _log_odds(p: Floats) -> Floats:
    return np.asarray(logit(p))


def _at(terms: Terms, z: ArrayLike) -> Floats:
    return evaluate(terms, arrays.reals(z, "z"))[()]


def _rows(y: ArrayLike, outputs: ArrayLike, name: str) -> tuple[Floats, Floats]:
    """Line up labels, which may be fractional, with outputs. Either may be one number."""
    arrays.same_order(**{"y": y, name: outputs})
    x = arrays.probabilities(outputs, name) if name == "q" else arrays.reals(outputs, name)
    if np.asarray(y).dtype.kind in "OUS" and isinstance(np.ravel(y)[0], str):
        raise ValueError("y must be numeric here. Pass, say, y == 'bad' to mark the positives.")
    target = arrays.reals(y, "y")
    if target.min() == -1 and (np.abs(target) == 1).all():
        target = np.asarray((target + 1) / 2)
    if target.min() < 0 or target.max() > 1:
        raise ValueError("y must hold labels 0/1 or ±1, or fractions between 0 and 1.")
    if name == "q" and forecasts.places_by_name(forecasts.column_names(outputs), [0, 1]) == [1, 0]:
        x = x[:, ::-1]
    if target.shape[1:] == (1,) and x.shape in ((len(target), 1), (len(target), 2)):
        target = target[:, 0]
    if {target.ndim, x.ndim} == {1, 2} or target.ndim == x.ndim == 1:
        target = arrays.vector(target, "y")
        x = forecasts.positive_column(x, name, 1) if name == "q" else arrays.vector(x, name)
        arrays.same_length(x, name, len(target))
    target, x = np.broadcast_arrays(target, x)
    return target, x
