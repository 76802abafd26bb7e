"""Pairs of doubles, and matrices of them, against fractions."""

from fractions import Fraction

import numba
import numpy as np
import pytest
from oracle import exact

from lsqsym.codegen.groups import loops_of
from lsqsym.runtime import pairs
from lsqsym.runtime.groups import elimination, matrices
from lsqsym.runtime.pairs import PAIR_EPSILON

COUNT = 500


def draw(seed, *shape, decades=100):
    random = np.random.default_rng(seed)
    high = random.normal(size=shape) * 10 ** random.uniform(-decades, decades, shape)
    return np.array(pairs.exact_sum(high, high * random.uniform(-1, 1, shape) * 2.0**-53))


def value(pair):
    high, low = pair
    return (exact(high.ravel()) + exact(low.ravel())).reshape(high.shape)


@pytest.fixture(params=["numpy", "numba"])
def apply(request):
    """Applies a function of two pairs, or of two doubles, to whole arrays or as compiled code to each element."""
    if request.param == "numpy":
        return lambda function, left, right: function(left, right)
    loops_of("numba")

    def compiled(function, *operands):
        scalar = numba.njit(lambda left, right: function(left, right))
        elements = [each if each.ndim == 1 else map(tuple, each.T) for each in operands]
        return np.array([*map(scalar, *elements)]).T

    return compiled


def test_sums_and_products_of_doubles_are_exact(apply):
    left, right = draw(0, COUNT)[0], draw(1, COUNT)[0]
    assert (value(apply(pairs.exact_sum, left, right)) == exact(left) + exact(right)).all()
    assert (value(apply(pairs.exact_product, left, right)) == exact(left) * exact(right)).all()


@pytest.mark.parametrize("cancelling", [False, True])
def test_addition_errs_by_a_rounding_of_its_operands(apply, cancelling):
    left, right = draw(0, COUNT, decades=9), draw(1, COUNT, decades=9)
    if cancelling:
        right[0], right[1] = -left[0], left[1] / 3
    total = apply(pairs.add, left, right)
    errors = abs(value(total) - value(left) - value(right))
    assert (errors <= Fraction(PAIR_EPSILON) * (abs(value(left)) + abs(value(right)))).all()
    assert (total[0] == total[0] + total[1]).all()


def test_products_and_quotients_err_by_a_rounding(apply):
    left, right = draw(0, COUNT), draw(1, COUNT)
    for function, truth in (pairs.multiply, value(left) * value(right)), (pairs.divide, value(left) / value(right)):
        assert abs(value(apply(function, left, right)) / truth - 1).max() <= PAIR_EPSILON


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_product_of_matrices_passes_over_only_what_is_zero_in_every_fit(engine):
    left, right = draw(0, 3, 4, 20, decades=0), draw(1, 4, 2, 20, decades=0)
    left[:, 0, 1] = left[:, :, 2] = left[:, 0, 0, :-1] = right[:, 3, 0] = right[:, 0, 1, 1:] = 0
    truth = (value(left)[:, :, None] * value(right)).sum(axis=1)
    assert abs(value(loops_of(engine).times(left, right)) - truth).max() < 1e-30


def test_elimination_makes_the_system_diagonal():
    columns = draw(0, 4, 9, 5, decades=0)
    system = matrices.times(columns, matrices.transposed(columns))
    given = value(system)
    rows = value(elimination.orthogonalise(system))
    for fit in range(5):
        diagonal = np.diag(value(system)[..., fit].diagonal())
        assert abs(rows[..., fit].dot(given[..., fit]).dot(rows[..., fit].T) - diagonal).max() < 1e-28
