"""The uncertainty of a jump, which has no slope to give it."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.breaks import gap_edges, nearby_gaps
from lsqsym.runtime.search.fit import AT_EDGE, SearchResult
from lsqsym.runtime.search.problem import Problem


def with_jumps(problem: Problem, result: SearchResult) -> SearchResult:
    """A jump's 95% interval holds the gaps where S_r is within 7.35 variances of its lowest."""
    best = result.minimum
    for k in problem.model.jumps:
        name, value, edges, place = (
            problem.model.searched[k],
            best.values[k],
            gap_edges(problem, k),
            k - len(best.values),
        )
        away, _, height = nearby_gaps(problem, best.values, k, edges, len(edges))
        if len(away) > 1 and np.ptp(height) <= 1e-10 * best.residual + best.rounding:
            raise FitError(
                f"The data has no jump for {name} to place: every value fits equally well."
            )
        within = away[
            height
            <= np.hypot(height[away == 0], 7.35**0.5 * best.deviation) + best.rounding
        ]
        gap = np.searchsorted(edges[1:-1], value)
        error = (
            max(value - edges[gap + within[0]], edges[gap + within[-1] + 1] - value)
            / 1.96
        )
        result.standard_errors[place], result.covariance[place, place] = error, error**2
        result.root[place, place] = error / best.deviation
        if problem.low[k] > -np.inf and gap in (0, len(edges) - 2):
            result.notes.append(AT_EDGE.format(name, value))
        result.notes.append(
            f"The curve jumps at {name}, which the data can place only between two rows. Its standard error is "
            "half the reach of its 95% interval, and intervals for the curve do not hold inside that reach."
        )
    return result
