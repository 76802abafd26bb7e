"""Makes a search prefer the minima whose coefficients meet some bounds.

S_r often has several minima, such as those with an amplitude of either sign, and the
lowest of them all need not be the lowest that meets the bounds.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import inverse_or_nan, residuals_of_triangles


def ranked_within(bounds: Array, plain: SearchProblem) -> SearchProblem:
    """Raise each draw, and the end of each descent, by how far it breaks the bounds.

    A bound has a number for each multiplier, and then the least that their sum may be.
    """
    width = plain.model.n_free + 1

    def descend(problem: SearchProblem, start: Array) -> Minimum:
        minimum: Minimum = plain.descend(problem, start)
        point = minimum.point
        if point.residual < np.inf:
            triangles = point.triangle[None, :width, :width]
            point.residual = raised_residuals(bounds, triangles).item()
        return minimum

    return plain._replace(descend=descend, heights=partial(raised_residuals, bounds))


def raised_residuals(bounds: Array, triangles: Array) -> Array:
    """Give each root of S_r, with what it would cost to meet each bound by itself."""
    residuals = residuals_of_triangles(triangles)
    is_finite = residuals < np.inf
    terms = triangles[is_finite, :-1, :-1]
    fitted = triangles[is_finite, :-1, -1]

    # How each bound's sum changes with the fitted values, in the triangle's axes.
    slopes = bounds[:, :-1] @ inverse_or_nan(terms)
    shortfalls = bounds[:, -1] - np.sum(slopes * fitted[:, None], axis=2)
    distances = shortfalls.clip(0) / np.hypot.reduce(np.abs(slopes), axis=2)
    raised = np.hypot(residuals[is_finite], np.hypot.reduce(distances, axis=1))
    residuals[is_finite] = np.where(np.isnan(raised), np.inf, raised)
    return residuals
