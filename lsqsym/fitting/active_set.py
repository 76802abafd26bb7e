"""Bounds for the fits that cannot meet them on their sums: a search, and AR(1) errors.

A broken bound is held as an equality, and one that is held is let go if the fit keeps it anyway.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from lsqsym.fitting.found import Found
from lsqsym.model import Model
from lsqsym.model.constraints import independent
from lsqsym.runtime.bounds import binding_bounds, broken_bounds
from lsqsym.runtime.rows import FitError


def within_bounds(model: Model, fit: Callable[[Model], Found]) -> Found:
    bounds, size = np.array(model.bounds, float), len(model.terms)

    @cache
    def holding(held: frozenset[int]) -> Found:
        equalities = independent([*model.constraints, *(model.bounds[k] for k in sorted(held))])
        if len(equalities) == size:
            raise FitError("The bounds fix every coefficient. Write those numbers into the model instead.")
        return fit(model.replace(bounds=(), constraints=equalities))

    def broken(held: frozenset[int]) -> set[int]:
        return set(np.flatnonzero(broken_bounds(bounds, holding(held).solved.coefficients[:size], 1e-9)).tolist())

    held = frozenset[int]()
    for _ in range(4 * len(bounds) + 4):
        if broken(held):
            solved = holding(held).solved
            held |= set(binding_bounds(bounds, solved.coefficients[:size], solved.root[:size]).tolist())
        elif (idle := next((k for k in held if k not in broken(held - {k})), None)) is not None:
            held -= {idle}
        else:
            return holding(held)
    raise FitError("The search for the bounds that bind did not converge.", status="no convergence")
