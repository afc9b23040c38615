"""Colours that readers with any common colour blindness can tell apart."""

# Okabe and Ito's palette, with Tol's wine and indigo in place of its yellow and black.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288"]

_COLOURS = {
    "LogLoss": PALETTE[0],
    "Focal": PALETTE[1],
    "Brier": PALETTE[2],
    "Exponential": PALETTE[3],
    "Hinge": PALETTE[4],
    "Weighted": PALETTE[5],
    "Beta": PALETTE[6],
    "CostWeighted": PALETTE[7],
    "Loss": "#8C6D31",
    "truth": "#222222",
    "baseline": "#888888",
}


def colour(loss_or_name: object) -> str:
    """Return the colour that a loss has in every figure.

    Parameters
    ----------
    loss_or_name : Loss or str
        A loss, the name of its class, ``"truth"`` or ``"baseline"``.

    Examples
    --------
    >>> colour("Focal")
    '#D55E00'
    """
    if isinstance(loss_or_name, str):
        names = [loss_or_name]
    else:
        names = [kind.__name__ for kind in type(loss_or_name).__mro__]
    for name in names:
        if name in _COLOURS:
            return _COLOURS[name]
    raise ValueError(f"No colour for {loss_or_name!r}: pass a loss or one of {list(_COLOURS)}.")
