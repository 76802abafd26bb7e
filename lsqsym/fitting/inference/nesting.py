"""Whether one fitted model lies within another, and the test of what the larger one adds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.inference.diagnostics import blocks
from lsqsym.fitting.inference.estimates import VANISHED, Estimates
from lsqsym.model import Model
from lsqsym.model.markers import split, stands_for_levels

# A function lies in a model if the model misses this share of its sum of squares, which is 8 digits of its values.
_MISSED_SHARE = 1e-16
# The fitted values also have the rounding of the left side, which is allowed 13 digits.
_ROUNDED_SHARE = 1e-26


class Nesting(NamedTuple):
    """A smaller model, as multiples of a larger one's orthonormal terms."""

    terms: Array  # A row for each.
    difference: Array  # Its fitted curve less the larger one's.


def nesting(larger: Estimates, smaller: Estimates) -> Nesting | None:
    """None unless, on these rows, the larger model can make every curve of the smaller, however each is written."""

    def pairs() -> Iterator[tuple[Array, Array, float]]:
        for large, small in zip(blocks(larger), blocks(smaller), strict=True):
            # With errors in x, each model has its own weights and nearest points, and these must be shared.
            small.weights = large.weights
            small.nearest = large.nearest = None
            size = np.square(small.weighted(small.observed)).sum()
            yield large.terms, np.vstack([small.terms, small.weighted(small.fitted - large.fitted)]), size

    # The terms are orthonormal only as far as their factors are free of rounding, which x + 1e9 is not.
    products: Any = sum(np.vstack([terms, wanted]) @ terms.T for terms, wanted, _ in pairs())
    shares = products[larger.free :] @ np.linalg.pinv(products[: larger.free])
    missed = np.zeros(smaller.free + 1)
    squares = 0.0
    for terms, wanted, size in pairs():
        missed += np.square(wanted - shares @ terms).sum(axis=1)
        squares += size
    has_terms = missed[:-1].max() < _MISSED_SHARE
    has_curve = missed[-1] <= _MISSED_SHARE * smaller.s_r + _ROUNDED_SHARE * squares
    return Nesting(shares[:-1], shares[-1]) if has_terms and has_curve else None


def contains(larger: Model, smaller: Model) -> bool:
    """Whether one searched model is another with more terms, or with more of its unknowns by level.

    Both must search for the same parameters. A parameter that only the larger had would mean nothing where the smaller
    is true, and F would not have its usual distribution.
    """
    is_same_search = {*larger.searched} == {*smaller.searched} and {*smaller.by_level} <= {*larger.by_level}
    if not is_same_search or larger.offset != smaller.offset or larger.constraints:
        return False
    rests = [split(term).rest for term in larger.terms if stands_for_levels(term)]
    return {*smaller.terms} <= {*larger.terms, *rests}


def wald_squares(larger: Estimates, inner: Nesting) -> float | None:
    """The squared distance to the smaller model, in the larger fit's standard errors. None if one of them vanishes."""
    _, _, directions = np.linalg.svd(inner.terms)
    added = directions[len(inner.terms) :]
    axes, errors, _ = np.linalg.svd(larger.scaled(added), full_matrices=False)
    if len(errors) < len(added) or not errors.min() > VANISHED * larger.deviation:
        return None
    return float(np.square(inner.difference @ added.T @ axes / errors).sum())
