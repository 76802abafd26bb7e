"""Rewrites a grid's weights as orthogonal rows, where the usual ones would cancel."""

from dataclasses import replace

import numpy as np
import sympy as sp

from lsqsym.algebra.grid import GridWeights, exact_matrix, weights_of
from lsqsym.model import Model
from lsqsym.runtime.core import eliminate, invert


def orthogonalised(found: GridWeights) -> GridWeights:
    """The same fit by orthogonal rows of weights, and a back substitution.

    The inverse holds the products of the rows, so eliminating it is Gram-Schmidt. That goes from the last row up, so
    the core sees each matrix flipped.
    """
    size = len(found.terms)
    products = np.array(found.inverse.to_list(), object)
    # Nothing remains of a row that the constraints fix. A pivot of 1 in place of its 0 changes no other row.
    fixed = _fixed_by_later(found.model)
    products[fixed, fixed] += 1

    remainders, multiples, undoing = np.full((3, size, size), sp.QQ.zero, object)
    eliminate(size - 1, np.flip(products), np.flip(remainders), np.flip(multiples))
    remainders[fixed, fixed] -= 1
    invert(size, np.flip(multiples), [sp.QQ.one] * size, np.flip(undoing))

    weights = weights_of(exact_matrix(remainders.T.tolist()), found.terms, bool(found.rounded))
    carries = exact_matrix(undoing.T.tolist()).to_Matrix() - sp.eye(size)
    return replace(found, weights=weights, carries=tuple(map(tuple, carries.tolist())))


def _fixed_by_later(model: Model) -> list[int]:
    """The coefficients that the constraints give in terms of later ones."""
    _, pivots = sp.Matrix([row[:-1] for row in model.constraints]).rref()
    return [*pivots]
