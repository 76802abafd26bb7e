"""The exact least-squares fit, in Python's own fractions, and the accuracy promise against it."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


def exact(values):
    """An array whose arithmetic is exact."""
    return np.array([Fraction(value) for value in np.asarray(values).tolist()], object)


def _dot(*columns):
    integers, denominator = [], 1
    for common, numerators in columns:
        integers.append(numerators)
        denominator *= common
    return Fraction(sum(map(math.prod, zip(*integers, strict=True))), denominator)


def _scaled(column):
    fractions = [Fraction(value) for value in column]
    common = math.lcm(*{value.denominator for value in fractions})
    return common, [value.numerator * (common // value.denominator) for value in fractions]


def root(value):
    """The square root of a fraction of any size, as a float."""
    half = (value.numerator.bit_length() - value.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(value / Fraction(4) ** half), half)


@dataclass
class Reference:
    coefficients: list
    inverse: list
    standard_errors: np.ndarray
    s_r: Fraction
    s_t: Fraction
    squares: Fraction
    scales: np.ndarray
    n: int
    norms: np.ndarray  # Of the terms.
    unit_errors: np.ndarray  # The standard errors for noise of unit variance.
    condition: float  # The most by which a term is larger than what is left of it after the others.

    def errors(self, coefficients):
        return np.array([float(abs(Fraction(a) - b)) for a, b in zip(coefficients, self.coefficients, strict=True)])

    def digits(self, coefficients):
        return -math.log10(max((self.errors(coefficients) / self.scales).max(), 1e-17))


def reference(terms, response, weights=None):
    """`terms` are columns, or numbers for constant ones. Returns None if they are dependent."""
    rows, size = len(response), len(terms)
    columns = [_scaled(np.broadcast_to(np.asarray(term, object), rows)) for term in (*terms, response)]
    weight = [] if weights is None else [_scaled(np.asarray(weights).tolist())]
    gram = [[_dot(*weight, left, right) for right in columns[: j + 1]] for j, left in enumerate(columns)]
    gram = [[gram[max(j, k)][min(j, k)] for k in range(size + 1)] for j in range(size + 1)]
    work = [[*gram[j], *(Fraction(j == k) for k in range(size))] for j in range(size)]
    for k in range(size):
        if not work[k][k]:
            return None
        work[k] = [value / work[k][k] for value in work[k]]
        for j in set(range(size)) - {k}:
            work[j] = [value - work[j][k] * pivot for value, pivot in zip(work[j], work[k], strict=True)]
    solution, inverse = [row[size] for row in work], [row[size + 1 :] for row in work]
    squares = gram[size][size]
    s_r = squares - sum(a * b for a, b in zip(solution, gram[size], strict=False))
    ones = (1, [1] * rows)
    s_t = squares - _dot(*weight, columns[-1]) ** 2 / _dot(*weight, ones)
    n = rows if weights is None else int(np.count_nonzero(weights))
    errors = [root(inverse[k][k] * s_r / (n - size)) if n > size else math.nan for k in range(size)]
    scales = [max(abs(float(a)), 1e-3 * root(squares / gram[k][k]), 1e-300) for k, a in enumerate(solution)]
    condition = max(root(inverse[k][k] * gram[k][k]) for k in range(size))
    norms, unit_errors = (np.array([root(matrix[k][k]) for k in range(size)]) for matrix in (gram, inverse))
    errors, scales = np.array(errors), np.array(scales)
    return Reference(solution, inverse, errors, s_r, s_t, squares, scales, n, norms, unit_errors, condition)


def residuals_moved(truth, exact=True):
    """To first order, what four roundings of each term and of y can do to the residuals. Short exact fits get none."""
    if exact and truth.n <= 1000:
        return 0.0
    return 4 * 2.0**-53 * (root(truth.squares) + np.abs(np.array(truth.coefficients, float)).dot(truth.norms))


def assert_promise(coefficients, standard_errors, s_r, truth, digits=None, exact=True):
    """`exact` is the promise of the library and of `--with exact`. Without it, short data is held as long data is."""
    allowed, residual, moved, turned = 1e-12 * truth.scales, root(truth.s_r), residuals_moved(truth, exact), 0.0
    if truth.n > 1000 or not exact:
        turned = 4 * 2.0**-53 * truth.unit_errors.dot(truth.norms)  # What the same does to the terms' span.
        allowed = np.fmax(allowed, 1e-6 * truth.standard_errors)
        allowed = np.fmax(allowed, truth.unit_errors * (moved + turned * residual))
    assert (truth.errors(coefficients) <= allowed).all(), truth.errors(coefficients) / allowed
    if truth.s_r > truth.squares / 10**40:
        if 1e-300 < truth.s_r < 1e300:
            assert abs(math.sqrt(s_r) - residual) <= max(5e-9 * residual, moved)
        rtol = max(1e-8 if exact else 1e-5, moved / residual + turned)
        np.testing.assert_allclose(standard_errors, truth.standard_errors, rtol=rtol)
    else:
        assert 0 <= s_r <= max(truth.squares / 10**39, moved * moved)
    if digits is not None:
        assert digits <= truth.digits(coefficients), (digits, truth.digits(coefficients))


def assert_result(result, truth, exact=True):
    """Hold a generated module's result to the promise."""
    assert result.n == truth.n
    assert_promise(result.coefficients, result.standard_errors, result.s_r, truth, result.digits, exact)
    if truth.s_t:  # r² inherits the error that the promise allows S_r.
        inherited = 2 * residuals_moved(truth, exact) * root(truth.s_r / truth.s_t) / root(truth.s_t)
        np.testing.assert_allclose(result.r2, float(1 - truth.s_r / truth.s_t), rtol=1e-7, atol=max(1e-7, inherited))
