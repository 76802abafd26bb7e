"""Bounds what rounding can cost the code for a grid.

The code takes differences from an origin: the number nearest zero in the range of the values. Each value is then the
sum of two parts of its own sign, so no model or data can lose by it, and values that are close subtract exactly.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy as sp

from lsqsym.algebra.grid import GridWeights
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.targets import Array
from lsqsym.errors import LsqError

# The usual weights are the ones that a reader knows, so they stay unless they could cost more than two digits.
_MOST_CANCELLATION = 100


def floats(numbers: Sequence[Fraction | sp.Rational]) -> Array:
    try:
        return np.array([each.numerator / each.denominator for each in numbers])
    except OverflowError:
        raise LsqError("A term or a weight on this grid is outside the range of a double. Use other units.") from None


def _sizes(rows: Sequence[Sequence[Fraction | sp.Rational]]) -> Array:
    return np.abs([floats(row) for row in rows])


def reach(found: GridWeights, values: Sequence[Fraction]) -> Array:
    """For each coefficient, the sizes of the multiples of these values that the code adds up."""
    return _reaches(found, [values])[:, 0]


def _reaches(found: GridWeights, series: Sequence[Sequence[Fraction]]) -> Array:
    """The reach of each series, in a column."""
    origins = [min(max(Fraction(0), min(values)), max(values)) for values in series]
    differences = [[value - origin for value in values] for values, origin in zip(series, origins, strict=True)]
    sizes = _sizes(found.weights) @ _sizes(differences).T
    for k in reversed(range(len(found.carries))):
        # A later coefficient brings its own error, and one more from the product.
        sizes[k] += 2 * np.abs(floats(found.carries[k])) @ sizes
    return np.asarray(sizes + np.abs(np.outer(floats(found.gains), floats(origins))))


@np.errstate(all="ignore")
def weights_cancel(found: GridWeights) -> bool:
    """Whether the terms are so alike that each row of weights is mostly there to undo the other terms."""
    return not _growth(found, _sizes(found.weights) @ _sizes(found.terms).T) <= _MOST_CANCELLATION


@np.errstate(all="ignore")
def digits_left(found: GridWeights, precision: str) -> float:
    """The digits that the coefficients keep, at least, for values that lie on any one term."""
    growth = _growth(found, _reaches(found, found.terms))
    return float(-np.log10(growth * np.finfo(REALS[precision]).eps))


def _growth(found: GridWeights, reaches: Array) -> float:
    """How many roundings a coefficient can be out, from the reach of each term's own values.

    An error counts by what it adds to the fitted values.
    """
    norms = np.hypot.reduce(_sizes(found.terms), axis=1)
    return float(np.max(reaches * norms[:, None] / norms, where=norms > 0, initial=1))
