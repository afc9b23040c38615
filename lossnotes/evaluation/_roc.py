"""The ROC curve, thinned for drawing."""

import numpy as np

from lossnotes._utils.arrays import Floats
from lossnotes._utils.isotonic import Groups
from lossnotes._utils.records import Record

# Where to mark a threshold, most useful first. The two rates' sum runs from 0 to 2 along the curve.
_MARKED = [0.75, 1.05, 0.45, 1.35, 0.2, 1.65]


class Roc(Record):
    """Rows of (false positive rate, true positive rate, threshold), a few hundred at most."""

    path: Floats
    marks: Floats
    base_rate: float


def trace(groups: Groups) -> Roc | None:
    """Follow the ROC curve, which exists only if both classes do."""
    forecast, events, total = groups
    # Entry k is for acting on the k highest forecasts.
    false, true = (np.append(0, sums[::-1].cumsum()) for sums in (total - events, events))
    if not (false[-1] and true[-1]):
        return None
    base_rate = float(true[-1] / (true[-1] + false[-1]))
    false /= false[-1]
    true /= true[-1]
    travelled, last = false + true, len(forecast)
    after = np.searchsorted(travelled, np.linspace(0, 2, 250)[1:])
    kept = np.unique(np.concatenate([[0, last], after - 1, after]))
    path = np.column_stack([false[kept], true[kept], forecast[np.maximum(last - 1 - kept, 0)]])
    marks = []
    for exact in np.searchsorted(travelled, _MARKED).clip(max=last - 1):
        for digits in range(6):  # the roundest threshold that lands nearby
            c = float(f"{forecast[last - 1 - exact]:.{digits}e}")
            k = last - np.searchsorted(forecast, c, side="right")
            if abs(travelled[k] - travelled[exact]) < 0.1:
                marks.append((false[k], true[k], c))
                break
    return Roc(path, np.reshape(marks, (-1, 3)), base_rate)
