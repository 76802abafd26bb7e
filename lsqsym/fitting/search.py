"""The step that finds the parameters inside the terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lsqsym.codegen import load
from lsqsym.codegen.search import Search, run_search
from lsqsym.codegen.search.kinds import kinds_of
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem
from lsqsym.model import Model, quoted
from lsqsym.model.roles import listed
from lsqsym.runtime.rows import FitError


def searched_fit(problem: Problem, search: Search, held: Held) -> tuple[Model, Any]:
    """The model with the found values put in, and its fit, whose errors allow for theirs."""
    unaided = [name for name, wanted in zip(search.names, search.wanted, strict=True) if wanted is None]
    try:
        solved = run_search(problem.model, search, held.rows.variables, held.rows.weights)
    except FitError as error:
        if not unaided or error.row is not None or error.status != "bad input":
            raise
        roles = f"{listed(unaided)}: no column has such a name, so each was taken for a parameter"
        raise FitError(f"{error} Check {roles}. --const NAME=VALUE fixes one, and --search narrows it.") from None
    kinds = [f"{quoted(name)} ({kind})" for name, kind in kinds_of(problem.model).items() if name in unaided]
    remarks = [f"With no start given, the search tried values on the data's own scale for {', '.join(kinds)}."]
    found = search.put_in(problem.model, solved.coefficients[-len(search.names) :])
    if problem.spec.engine == "numba":
        solved.notes.append("The search ran in NumPy: it needs each row's terms, and Numba's kernels give only sums.")
    if problem.absolute:
        # A jump has no slope, and its error comes from the rise of S_r, not from the scale of the error bars.
        for place in np.flatnonzero(~solved.whitener.any(axis=1)) - len(solved.whitener):
            solved.root[place, place] = solved.standard_errors[place]
    return found, _Solved(solved, found, held, remarks if kinds else [])


@dataclass
class _Solved:
    """The search's result, as a fit of the model with the found values put in."""

    _search: Any
    _model: Model
    _rows: Held
    remarks: list[str]  # On what was searched. Unlike the notes, these are no warnings.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._linear if name in ("origin", "multipliers") else self._search, name)

    @cached_property
    def _linear(self) -> Any:
        """With numbers in place of symbols the model has other factors, and so another origin."""
        (rows,) = self._rows()
        return load(self._model, "numpy").fit(*rows.variables, weights=rows.weights)
