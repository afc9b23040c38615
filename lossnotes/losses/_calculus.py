"""All that is derived from a loss's two formulas: what the rest of the package knows of a loss."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit

from lossnotes._utils.arrays import Bools, Floats
from lossnotes._utils.blocks import BLOCK, blocks
from lossnotes.losses._engine.evaluate import evaluate, evaluate_all
from lossnotes.losses._engine.formula import Formula, Terms
from lossnotes.losses._engine.grid import GRID
from lossnotes.losses._engine.pieces import smooth_form
from lossnotes.losses._link import Link

Pair = tuple[Terms, Terms]  # for y = 0 and for y = 1

_MODERATE = GRID[np.abs(GRID) < 10]  # logits whose probabilities keep their digits near 1


class Calculus:
    """A loss's derivatives, link and properties, each worked out when it is first needed.

    Nothing here checks its input, and nothing depends on how the loss was written.

    Attributes
    ----------
    values : pair of Terms
        The formulas of ℓ₀ and ℓ₁.
    """

    def __init__(self, values: Pair) -> None:
        self.values = values

    @cached_property
    def _smooth_forms(self) -> list[Formula | None]:
        return [smooth_form(Formula(terms)) for terms in self.values]

    @property
    def is_smooth(self) -> bool:
        """Whether the loss has no kink and no jump."""
        return all(form is not None for form in self._smooth_forms)

    @cached_property
    def gradients(self) -> Pair:
        """The formulas of ℓ₀′ and ℓ₁′."""
        negative, positive = (
            (Formula(terms) if form is None else form).derivative().terms
            for terms, form in zip(self.values, self._smooth_forms, strict=True)
        )
        return negative, positive

    @cached_property
    def hessians(self) -> Pair:
        """The formulas of ℓ₀″ and ℓ₁″."""
        negative, positive = (Formula(terms).derivative().terms for terms in self.gradients)
        return negative, positive

    @cached_property
    def link(self) -> Link | None:
        """The link, with whatever faults it has; None if the loss is not smooth."""
        negative, positive = map(Formula, self.gradients)
        return Link(negative, -positive) if self.is_smooth else None

    @cached_property
    def fault(self) -> str | None:
        """Why logits cannot be mapped to probabilities, or None if they can."""
        if self.link is not None:
            return self.link.fault
        return (
            "it has a kink or a jump, where many true probabilities share one best logit "
            "(any clipping of q makes one)"
        )

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether swapping the classes, and q with 1 − q, leaves the loss as it is."""
        positive, mirrored = (
            evaluate(self.values[1], _MODERATE),
            evaluate(self.values[0], -_MODERATE),
        )
        return _agree(positive, mirrored)

    @cached_property
    def is_proper(self) -> bool:
        """Whether reporting the true probability minimises the expected loss."""
        if self.link is not None and self.fault is None:
            return self.link.is_identity
        q = expit(_MODERATE)
        negative, positive = evaluate_all(self.values, q, "q")
        expected = np.outer(1 - q, negative) + np.outer(q, positive)  # a row for each truth
        return bool(np.allclose(expected.diagonal(), expected.min(axis=1), rtol=1e-9, atol=0))

    @cached_property
    def is_logistic(self) -> bool:
        """Whether this is log-loss, but for a factor on the loss or on its logit."""
        if self.link is None or self.link.line is None or self.link.line[1] != 0:
            return False
        # Among losses with such a link, only log-loss has gradients that differ by a constant.
        negative, positive = evaluate_all(self.gradients, _MODERATE / self.link.line[0])
        return _agree(negative - positive, np.full(len(_MODERATE), negative[0] - positive[0]))

    @cached_property
    def judges_true_class_only(self) -> bool:
        """Whether, among many classes, the loss is ℓ₁ of the true class's probability alone.

        Otherwise it is summed over the classes, each against the rest. A proper loss needs that
        sum to stay proper, except for log-loss. So the formula decides, and equal losses agree.
        """
        return self.is_smooth and (self.is_logistic or not self.is_proper)


def _agree(a: Floats, b: Floats) -> bool:
    """Compare two curves, allowing for rounding in terms as large as their middle values."""
    return bool(np.allclose(a, b, rtol=1e-9, atol=1e-13 * abs(a[len(a) // 2])))


@lru_cache(maxsize=256)
def derive(values: Pair) -> Calculus:
    """Return the calculus of two formulas, which equal losses share."""
    return Calculus(values)


def per_row(partials: Pair, y: Floats | Bools, x: Floats, given: str = "z") -> Floats:
    """Mix two formulas in the shares 1 − y and y. No share means nothing, not even infinity."""
    shape, y, x = y.shape, y.ravel(), x.ravel()
    result = np.zeros(len(y))
    for block in blocks(len(y), 2 * BLOCK):
        if y.dtype == bool:  # labels, whose shares need no arithmetic
            for terms, has_label in zip(partials, (y[block] == 0, y[block]), strict=True):
                rows = np.flatnonzero(has_label)
                result[block][rows] = evaluate(terms, x[block][rows], given)
            continue
        shares = 1 - y[block], y[block]
        present = [share > 0 for share in shares]
        if present[0].all() and present[1].all():  # expected losses: both formulas on every row
            negative, positive = evaluate_all(partials, x[block], given)
            result[block] = shares[0] * negative + shares[1] * positive
            continue
        for terms, share, has_share in zip(partials, shares, present, strict=True):
            rows = np.flatnonzero(has_share)
            result[block][rows] += share[rows] * evaluate(terms, x[block][rows], given)
    return result.reshape(shape)[()]
