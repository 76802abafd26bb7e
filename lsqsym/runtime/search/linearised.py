"""A start from an exact linearisation, such as the logarithm of a power law."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.solution import TINY

# A linearised fit is only a start, so this many rows will do.
LINEARISED_ROWS = 1024


def with_linearised_start(problem: SearchProblem) -> SearchProblem:
    """Start from the linearised fit, wherever the caller gave no start or range.

    That fit minimises another S_r, so it cannot be the answer.
    """
    columns = problem.model.linearised(*problem.sample(LINEARISED_ROWS).variables)
    table = np.column_stack(np.broadcast_arrays(*columns))
    is_in_domain = np.isfinite(table).all(axis=1)
    terms = table[is_in_domain, :-1]
    left_side = table[is_in_domain, -1]

    # Scale the terms alike, or lstsq would take the small ones for rounding.
    norms = np.hypot.reduce(terms, axis=0, initial=TINY)
    unknowns = np.linalg.lstsq(terms / norms, left_side, rcond=None)[0] / norms
    searched = unknowns[: len(problem.start)]

    is_unaided = np.isnan(problem.start) & ~problem.has_closed_range
    is_inside = (problem.low < searched) & (searched < problem.high)
    is_guessed = is_unaided & is_inside
    start = np.where(is_guessed, searched, problem.start)
    return problem._replace(start=start, is_guessed=is_guessed)
