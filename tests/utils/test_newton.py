import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from lossnotes._utils.newton import minimise


@pytest.mark.parametrize("seed", range(20))
def test_bounded_least_squares_equals_scipy(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(12, 8)) + rng.normal(size=(12, 1)) * 3, rng.normal(size=12)

    def derivatives(x):
        return ((A @ x - b) ** 2).sum() / 2, A.T @ (A @ x - b), A.T @ A

    assert_allclose(minimise(derivatives, np.ones(8), np.zeros(8)), nnls(A, b)[0], atol=1e-9)


def test_converges_where_full_steps_diverge():
    def derivatives(x):
        root = np.hypot(1, x - 3)
        return root[0], (x - 3) / root, root[None] ** -3

    assert_allclose(minimise(derivatives, np.array([100.0]), np.array([-np.inf])), 3)


def test_a_function_without_a_minimum_is_an_error():
    def derivatives(x):
        return -np.log(x[0]), -1 / x, x[None] ** -2

    with pytest.raises(RuntimeError, match="did not converge"):
        minimise(derivatives, np.array([1e-100]), np.zeros(1))
