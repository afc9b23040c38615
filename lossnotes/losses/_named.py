"""The losses that the book names. Each is its formula and nothing more."""

from functools import lru_cache
from typing import Any

import numpy as np

from lossnotes._utils import arrays
from lossnotes._utils.arrays import Floats
from lossnotes.losses._calculus import Pair
from lossnotes.losses._engine.formula import Formula, Q, Z, exp, incomplete_beta, lift, log, maximum
from lossnotes.losses._loss import Loss


class _Named(Loss):
    """A loss whose formula depends on its parameters alone, so that it is recorded only once."""

    def __init__(self) -> None:
        pass

    def _partials(self) -> Pair:
        kind: Any = type(self)
        if kind.__module__ != __name__:  # a reader's subclass may depend on anything
            return super()._partials()
        return _recorded(kind, **self.get_params())


@lru_cache(maxsize=256)
def _recorded(kind: Any, **parameters: float) -> Pair:
    loss = kind(**parameters)
    return loss.formula(0, Q).terms, loss.formula(1, Q).terms


class LogLoss(_Named):
    r"""Log-loss, the negative log-likelihood of a Bernoulli label. Strictly proper.

    .. math:: \ell(y, q) = -y \ln q - (1-y) \ln(1-q)

    Examples
    --------
    >>> LogLoss()([1, 1, 1], [1.0, 0.5, 0.0]).round(4)
    array([0.    , 0.6931,    inf])
    """

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        return -log(q if y else 1 - q)


class Brier(_Named):
    r"""The Brier score, or squared error of a probability. Strictly proper.

    .. math:: \ell(y, q) = (y - q)^2

    Examples
    --------
    >>> Brier()([1, 0], [0.9, 0.9])
    array([0.01, 0.81])
    """

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        return (y - q) ** 2


class Exponential(_Named):
    r"""AdaBoost's exponential loss, on half the logit so that it is strictly proper.

    .. math:: \ell_1 = e^{-z/2} = \sqrt{(1-q)/q}, \qquad \ell_0 = e^{z/2}

    Examples
    --------
    >>> Exponential()([1, 0], [0.8, 0.8])
    array([0.5, 2. ])
    """

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        return exp(-Z / 2 if y else Z / 2)


class Hinge(_Named):
    r"""The hinge loss of the support vector machine. Not proper.

    .. math:: \ell_1 = \max(0, 1 - z), \qquad \ell_0 = \max(0, 1 + z)

    Its best logit is +1 for every probability above one half and −1 for every one below, so it
    has no `probability`. At the kink its gradient is taken to be 0.

    Examples
    --------
    >>> Hinge().value(1, [-1.0, 0.5, 2.0])
    array([2. , 0.5, 0. ])
    """

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        return maximum(1 - Z if y else 1 + Z, lift(0))

    def _optimum(self, log_odds: Floats) -> Floats:
        return np.asarray(np.sign(log_odds))


class Focal(_Named):
    r"""Focal loss, which plays down the rows that a model already gets right. Not proper.

    .. math:: \ell(y, q) = -y (1-q)^\gamma \ln q - (1-y)\, q^\gamma \ln(1-q)

    For the α-balanced form, use ``Focal(gamma).weighted(alpha, 1 - alpha)``.

    Parameters
    ----------
    gamma : float
        The focusing parameter γ, from 0 (log-loss) to 100.

    Examples
    --------
    >>> from scipy.special import expit
    >>> expit(Focal(gamma=2).optimal_logit([0.01, 0.1])).round(4)
    array([0.1536, 0.3058])
    """

    def __init__(self, gamma: float = 2.0) -> None:
        self.gamma = arrays.number(gamma, "gamma", 0, 100, closed=True)

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        right, wrong = (q, 1 - q) if y else (1 - q, q)
        return -(wrong**self.gamma) * log(right)


class Beta(_Named):
    r"""The strictly proper loss with weight function :math:`\omega(c) = c^{a-1} (1-c)^{b-1}`.

    .. math::

        \ell_1(q) = \int_q^1 (1-c)\, \omega(c)\, dc, \qquad \ell_0(q) = \int_0^q c\, \omega(c)\, dc

    ``Beta(0, 0)`` is log-loss, ``Beta(1, 1)`` half of Brier and ``Beta(-0.5, -0.5)`` twice the
    exponential loss. Large parameters concentrate the weight near the threshold a / (a + b).

    Parameters
    ----------
    a, b : float
        Each above −1 and below 200.

    Examples
    --------
    >>> Beta(1, 1)([1, 0], [0.9, 0.9]).round(6)
    array([0.005, 0.405])
    """

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = arrays.number(a, "a", -1, 200), arrays.number(b, "b", -1, 200)

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        if y:
            return incomplete_beta("u", self.b + 1, self.a)
        return incomplete_beta("q", self.a + 1, self.b)


class CostWeighted(_Named):
    r"""The cost of the errors made by acting when q > c. Proper, but not strictly.

    .. math:: \ell_1(q) = (1-c)\, [q \le c], \qquad \ell_0(q) = c\, [q > c]

    Every report on the right side of c is optimal: `optimal_logit` returns the honest one,
    and there is no `probability`. All its weight lies at c, so it has no weight function.

    Parameters
    ----------
    c : float
        The threshold, strictly between 0 and 1.

    Examples
    --------
    >>> CostWeighted(0.2)([1, 0, 1], [0.1, 0.3, 0.3])
    array([0.8, 0.2, 0. ])
    """

    def __init__(self, c: float) -> None:
        self.c = arrays.number(c, "c", 0, 1)

    def formula(self, y: int, q: Formula) -> Formula:
        """Return the loss of one row, for a `q` that records what is done to it."""
        return (1 - self.c) * (q <= self.c) if y else self.c * (q > self.c)

    def _optimum(self, log_odds: Floats) -> Floats:
        return log_odds
