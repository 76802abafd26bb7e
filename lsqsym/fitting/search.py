"""The step that finds the parameters inside the terms."""

from functools import cached_property
from typing import Any

import numpy as np

from lsqsym.codegen import load
from lsqsym.codegen.search import Search, run_search
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Array, Problem
from lsqsym.model import Model


def searched_fit(problem: Problem, search: Search, held: Held) -> tuple[Model, Any]:
    """The model with the found values put in, and its fit, whose errors allow for theirs."""
    solved = run_search(problem.model, search, held.rows.variables, held.rows.weights)
    found = search.put_in(problem.model, solved.coefficients[-len(search.names) :])
    if problem.spec.engine == "numba":
        solved.notes.append("The search ran in NumPy: it needs each row's terms, and Numba's kernels give only sums.")
    return found, _Solved(solved, found, held, problem.absolute)


class _Solved:
    """The generated SearchResult, as a fit of the model with the found values put in."""

    def __init__(self, solved: Any, model: Model, rows: Held, absolute: bool) -> None:
        vars(self).update(solved._asdict(), predict=solved.predict, orthonormal_terms=solved.orthonormal_terms)
        del vars(self)["origin"], vars(self)["multipliers"]
        self._model, self._rows = model, rows
        if absolute:
            # A jump has no slope, and its error comes from the rise of S_r, not from the scale of the error bars.
            self.root = solved.root.copy()
            for place in np.flatnonzero(~solved.whitener.any(axis=1)) - len(solved.whitener):
                self.root[place, place] = solved.standard_errors[place]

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
