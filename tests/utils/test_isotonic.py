import numpy as np
import pytest
from numpy.testing import assert_allclose

from lossnotes._utils import isotonic


def by_min_max(p, y, w, at):
    """The isotonic fit at one forecast, from its definition by windows."""

    def rate(low, high):
        return np.average(y, weights=w * (low <= p) * (p <= high))

    values = np.unique(p[w > 0])
    return max(min(rate(a, b) for b in values[values >= at]) for a in values[values <= at])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "values",
    [[-0.0, 0.0, 5e-324, 1e-300, 0.3, np.nextafter(0.3, 1), 1], [-np.inf, -2, 0, 3, np.inf]],
)
def test_both_routes_match_the_definition(values, weighted):
    rng = np.random.default_rng(0)
    for rows in rng.integers(1, 25, 100):
        p, y = rng.choice(values, rows), rng.random(rows) < rng.random()
        w = np.append(1.0, rng.integers(0, 3, rows - 1)) if weighted else np.ones(rows)
        given = p, y, w if weighted else None
        blocks = isotonic.regress(*given)
        assert_allclose(blocks, isotonic.fit(*isotonic.pool(*given)))
        rates = blocks.positive / blocks.total
        assert (np.diff(rates) > 0).all()
        assert blocks.total.sum() == w.sum()
        for ends in (blocks.lowest, blocks.highest):
            assert_allclose(rates, [by_min_max(p, y, w, at) for at in ends])
