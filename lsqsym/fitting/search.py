"""Runs the generated search on data."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.codegen import load
from lsqsym.codegen.search import Search, run_search
from lsqsym.codegen.search.request import refuse_restrictions
from lsqsym.errors import LsqError
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Array, locating_faults, pose
from lsqsym.fitting.result import Result
from lsqsym.model import Model


def solve_search(
    model: Model | str,
    data: Any,
    search: Search | Mapping[str, Any] | Iterable[str],
    *,
    weights: str | ArrayLike | None = None,
    sigma: str | ArrayLike | None = None,
    exact: bool = False,
    engine: str | None = None,
    **options: Any,
) -> Result:
    """Fit the coefficients and the searched parameters. `options` are as for `pose`."""
    search = Search.of(search)
    if exact:
        raise LsqError("A search has no exact answer in fractions. Fix the values that it finds with --const.")
    if engine not in (None, "numpy"):
        raise LsqError(f"A search runs in NumPy and SciPy, not in {engine}. Leave out the engine.")
    refuse_restrictions(bool(options.get("subject_to")), options.get("ridge") is not None)
    problem = pose(model, data, weights=weights, sigma=sigma, search=search, **options)
    rows = problem.read()
    with locating_faults(rows.columns):
        solved = run_search(problem.model, search, rows.variables, rows.weights)
    found, held = search.put_in(problem.model, solved.coefficients[-len(search.names) :]), Held(rows)
    return Result(
        found,
        _Solved(solved, found, held, problem.absolute),
        rows.columns.dropped,
        problem.absolute,
        None,
        rows.columns.time_axes,
        rows.points(problem.model),
        held,
        searched=search.names,
        weighting=problem.weighting_column,
    )


class _Solved:
    """The generated SearchResult, as a fit of the model with the found values put in."""

    def __init__(self, solved: Any, model: Model, rows: Held, absolute: bool) -> None:
        vars(self).update(solved._asdict(), predict=solved.predict, orthonormal_terms=solved.orthonormal_terms)
        del vars(self)["origin"], vars(self)["multipliers"]
        self._model, self._rows = model, rows
        if absolute:
            # A jump has no slope, and its error comes from the rise of S_r, not from the scale of the error bars.
            jumps = ~solved.whitener.any(axis=1)
            self.root = np.where(np.diag(jumps), solved.standard_errors, solved.root)

    @cached_property
    def _linear(self) -> Any:
        """With numbers in place of symbols the model has other factors, and so another origin."""
        (rows,) = self._rows()
        return load(self._model, "numpy").fit(*rows.variables, weights=rows.weights)

    @property
    def origin(self) -> Array:
        return np.asarray(self._linear.origin)

    @property
    def multipliers(self) -> Array:
        return np.asarray(self._linear.multipliers)
