"""The terms' norms from a fit's root, which is sparse for a category of many levels."""

from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import lengths
from lsqsym.runtime.iteration import MOST_NORM_INFLATION, measured_terms
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.solution import TINY

# So many random projections give a norm to about an eighth, which is a twentieth of a digit.
_PROBES = 32
# This share of the diagonal keeps rounding from making a pivot exactly zero.
_PIVOT_GUARD = 4 * EPSILON
# Normal equations square the condition number. A norm that a step of refinement moves by more than this share is lost.
_MOST_CORRECTION = 0.1


def measured_terms_of_any_root(root: Any) -> tuple[Array, Array]:
    """As `measured_terms`. For a sparse root, time and memory are in proportion to its entries."""
    if isinstance(root, np.ndarray):
        return measured_terms(root)
    from scipy.sparse import diags_array

    unit_errors = lengths(root)
    divisors = unit_errors + TINY
    inflations = _inflations(diags_array(1 / divisors) @ root)
    return unit_errors, np.where(inflations < MOST_NORM_INFLATION, inflations / divisors, np.inf)


def _inflations(unit_rows: Any) -> Array:
    """Estimate the norm of each column of the pseudo-inverse, from its products with seeded random signs."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    # With the columns that all levels share last, and no pivoting, elimination fills nothing in.
    columns = unit_rows.tocsc()
    columns = columns[:, np.argsort(np.diff(columns.indptr), kind="stable")]
    gram = columns.T @ columns
    gram += diags_array(_PIVOT_GUARD * gram.diagonal())
    factors = splu(gram.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)

    signs = np.random.default_rng(0).choice([-1.0, 1.0], (gram.shape[0], _PROBES))
    products = columns @ factors.solve(signs)
    corrections = columns @ factors.solve(signs - columns.T @ products)
    sizes = np.linalg.norm(products, axis=1)
    is_trusted = np.linalg.norm(corrections, axis=1) <= _MOST_CORRECTION * sizes
    return np.where(is_trusted, sizes / _PROBES**0.5, np.inf)
