"""One weighted least-squares fit of some arrays, by whichever code suits the model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen.search import Search
from lsqsym.fitting.elimination.fit import fit_by_blocks
from lsqsym.fitting.elimination.layout import Layout
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.found import Found, Solved, curve_of
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.search import searched_fit
from lsqsym.model import Model
from lsqsym.model.expansion import expanded, ordinary
from lsqsym.runtime.rows import FitError

_LEFT = "(left side)"
_MOST_TO_GENERATE = 30  # Code for more of these terms takes many seconds to write.
_ENOUGH_DIGITS = 10  # With fewer, generated code is tried too, which can sum exactly.


@dataclass(frozen=True)
class LeastSquares:
    problem: Problem

    def __call__(self, variables: Sequence[Array], weights: Array | None) -> Found:
        if not self.problem.is_by_blocks:
            return self._by_generated_code(self.problem.model, variables, weights)
        found = fit_by_blocks(self._layout, variables, weights)
        if found.solved.digits < _ENOUGH_DIGITS and self._layout.size <= _MOST_TO_GENERATE:
            with suppress(FitError):
                other = self._by_generated_code(expanded(self.problem.model, self.problem.levels), variables, weights)
                found = max(found, other, key=lambda each: each.solved.digits)
        if not found.solved.digits >= 1:
            raise FitError(
                "Rounding leaves no correct digit. Centre or rescale the variables.", status="no correct digits"
            )
        return found

    def _by_generated_code(self, model: Model, variables: Sequence[Array], weights: Array | None) -> Found:
        problem, model = self.problem, ordinary(model)
        if problem.spec.search:
            return searched_fit(replace(problem, model=model), problem.spec.search, variables, weights)
        result = module_for(model, problem.spec.engine, len(variables[0])).fit(
            *variables, **problem.keywords, weights=weights
        )
        return Found(Solved.of(result), curve_of(model, result))

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.problem.model, self.problem.levels)

    def of(self, model: Model) -> "LeastSquares":
        return LeastSquares(replace(self.problem, model=model))

    def of_any_left(self) -> "LeastSquares":
        """It takes the inputs, and then values for the left side as a whole."""
        model = self.problem.model
        return self.of(model.replace(left=sp.Symbol(_LEFT), variables=(*model.inputs, _LEFT), undecided=None))

    def starting_at(self, found: Found) -> "LeastSquares":
        """A search with no range then goes on from there."""
        if not (search := self.problem.spec.search):
            return self
        pairs = zip(search.wanted, found.curve.parameters.values(), strict=True)
        wanted = tuple(given if isinstance(given, tuple) else value for given, value in pairs)
        return LeastSquares(replace(self.problem, spec=replace(self.problem.spec, search=Search(search.names, wanted))))
