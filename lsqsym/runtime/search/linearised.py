"""A start from an exact linearisation, such as the logarithm of a power law."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.search.problem import Problem


def with_linearised_start(problem: Problem) -> Problem:
    """It minimises another S_r, so it is only a start. Rows outside the transformation's domain are left out."""
    sample = problem.sample(min(problem.n, 1024)).data[: len(problem.origin)]
    table = np.column_stack(np.broadcast_arrays(*problem.model.linearised(*sample)))
    norms = np.hypot.reduce(
        table := table[np.isfinite(table).all(axis=1)], initial=1e-300
    )
    start = (
        np.linalg.lstsq(table[:, :-1] / norms[:-1], table[:, -1], None)[0] / norms[:-1]
    )[: len(problem.start)]
    return problem._replace(
        start=np.where(
            np.isnan(problem.start) & (problem.low == -np.inf), start, problem.start
        )
    )
