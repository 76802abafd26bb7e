"""Bounds for the fits that cannot meet them on their sums: a search, and AR(1) errors.

A broken bound is held as an equality, and one that is held is let go if the fit keeps it anyway.
"""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from lsqsym.fitting.found import Found
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint, independent
from lsqsym.runtime.active_set import binding_bounds, broken_bounds
from lsqsym.runtime.rows import FitError


def holding(model: Model, bounds: Iterable[Constraint], mend: str) -> Model:
    """With these bounds as equalities, and no others. `mend` is the advice if that leaves nothing to fit."""
    equalities = independent([*model.constraints, *bounds])
    if len(equalities) == len(model.terms):
        raise FitError(f"The bounds fix every coefficient. {mend}")
    return model.replace(bounds=(), constraints=equalities)


def within_bounds(model: Model, fit: Callable[[Model], Found]) -> Found:
    bounds, size = np.array(model.bounds, float), len(model.terms)

    @cache
    def fit_holding(held: frozenset[int]) -> Found:
        return fit(
            holding(model, (model.bounds[k] for k in sorted(held)), "Write those numbers into the model instead.")
        )

    def broken(held: frozenset[int]) -> set[int]:
        return set(np.flatnonzero(broken_bounds(bounds, fit_holding(held).solved.coefficients[:size])).tolist())

    held = frozenset[int]()
    for _ in range(4 * len(bounds) + 4):
        if broken(held):
            solved = fit_holding(held).solved
            held |= set(binding_bounds(bounds, solved.coefficients[:size], solved.root[:size]).tolist())
        elif (idle := next((k for k in held if k not in broken(held - {k})), None)) is not None:
            held -= {idle}
        else:
            return fit_holding(held)
    raise FitError("The search for the bounds that bind did not converge.", status="no convergence")
