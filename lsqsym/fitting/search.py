"""The step that finds the parameters inside the terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen import plan_of
from lsqsym.codegen.search import Search, run_search
from lsqsym.codegen.search.design import unconstrained
from lsqsym.fitting.found import Found, Solved, curve_of, terms_of
from lsqsym.fitting.problem import Problem
from lsqsym.model.columns import listed
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.result import equal_solution_note


def searched_fit(problem: Problem, search: Search, variables: Sequence[Array], weights: Array | None) -> Found:
    """The errors allow for those of the searched values."""
    unaided = [name for name, wanted in zip(search.names, search.wanted, strict=True) if wanted is None]
    try:
        found = run_search(problem.model, search, variables, weights)
    except FitError as error:
        if not unaided or error.row is not None or error.status != "bad input":
            raise
        roles = f"{listed(unaided)}: no column has such a name, so each was taken for a parameter"
        raise FitError(f"{error} Check {roles}. --const NAME=VALUE fixes one, and --search narrows it.") from None
    if problem.spec.engine == "numba":
        found.notes.append("The search ran in NumPy: it needs each row's terms, and Numba's kernels give only sums.")
    if problem.absolute:
        # A jump has no slope, and its error comes from the rise of S_r, not from the scale of the error bars.
        for place in np.flatnonzero(~found.whitener.any(axis=1)) - len(found.whitener):
            found.root[place, place] = found.standard_errors[place]
    names = (*problem.model.coefficients, *search.names)
    equal_solutions = tuple((equal_solution_note(names, each), each) for each in found.equal_solutions)
    solved = Solved.of(found)._replace(notes=tuple(found.notes), equal_solutions=equal_solutions)

    # The search has terms of its own, in which only a plain variable has an origin.
    plan = plan_of(unconstrained(problem.model))
    means = dict(zip(problem.model.variables, found.minimum.origin, strict=True))
    origin = [means[str(each.expression)] if each.shifted and each.expression.is_Symbol else 0 for each in plan.factors]
    parameters = dict(zip(search.names, found.minimum.values.tolist(), strict=True))
    curve = curve_of(problem.model, found.linear)
    band_terms = terms_of(plan, origin)
    return Found(solved, replace(curve, parameters=parameters, band_terms=band_terms, whitener=found.whitener))
