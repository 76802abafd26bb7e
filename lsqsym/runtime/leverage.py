"""A fit's terms at any points, for intervals and diagnostics."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import Array
from lsqsym.runtime.solution import Result


def orthonormal_terms(result: Result, *inputs: ArrayLike) -> Array:
    """The terms, recombined along a last axis so that their squares add up to a point's leverage.

    The inputs must be the model's first variables. No term depends on the rest.
    """
    model, unused = result.model, [0.0] * (len(result.model.variables) - len(inputs))
    points = np.broadcast_arrays(*inputs, *unused)
    with np.errstate(all="ignore"):
        columns = model.columns(model.factors([each.astype(float).ravel() for each in points]), result.origin)
        return np.asarray(result.whitener.dot(columns[:-1]).T.reshape(*points[0].shape, len(result.whitener)))
