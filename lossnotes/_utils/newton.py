"""Newton's method for a convex function of a few parameters with lower bounds."""

from collections.abc import Callable

import numpy as np

from lossnotes._utils.arrays import Floats

Derivatives = tuple[float, Floats, Floats]  # value, gradient, Hessian


def minimise(
    derivatives: Callable[[Floats], Derivatives],
    start: Floats,
    lower: Floats,
    tolerance: float = 1e-10,
) -> Floats:
    """Return the minimiser, taking a last step once it gains under `tolerance` of the value."""
    point = np.maximum(start, lower)
    value, gradient, hessian = derivatives(point)
    for _ in range(500):
        step = _bounded_step(gradient, hessian, lower - point)
        while True:
            trial, gain = np.maximum(point + step, lower), -(gradient @ step)
            if not gain > tolerance * abs(value):
                return trial
            new = derivatives(trial)
            # By convexity, still going downhill proves a fall too small to see in the value.
            if new[0] <= value - 1e-4 * gain or new[1] @ step <= 0:
                break
            step /= 2
        point, (value, gradient, hessian) = trial, new
    raise RuntimeError("The fit did not converge. Do the inputs or weights hold huge outliers?")


def _bounded_step(gradient: Floats, hessian: Floats, room: Floats) -> Floats:
    """Minimise the quadratic model over steps of at least `room`, by principal pivoting."""
    # The ridge leaves a parameter where it is when the data say nothing about it.
    hessian = hessian + np.diag(1e-13 * hessian.diagonal() + 1e-200)
    held = np.zeros(len(room), dtype=bool)  # which parameters sit on their bound
    step = np.linalg.solve(hessian, -gradient)
    for attempt in range(100 + 10 * len(room)):
        pulls_inwards, oversteps = gradient + hessian @ step < 0, step < room
        misplaced = np.flatnonzero(np.where(held, pulls_inwards, oversteps))
        if not misplaced.size:
            break
        # Switching them all is quick, but can cycle. Switching only the first cannot.
        switched = misplaced if attempt < 10 else misplaced[:1]
        held[switched] = ~held[switched]
        step, free = np.where(held, room, 0.0), ~held
        step[free] = np.linalg.solve(hessian[free][:, free], -(gradient + hessian @ step)[free])
    return np.asarray(np.maximum(step, room))
