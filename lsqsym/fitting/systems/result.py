"""What a fit of several equations to a table found."""

# What one equation gives as an array, several give as a dict of arrays.
# mypy: disable-error-code="override"

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.answers.predictions import Points, new_table
from lsqsym.fitting.inference.diagnostics import ALONE, blocks
from lsqsym.fitting.result import Result
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.weights import shared_out
from lsqsym.model import to_text
from lsqsym.model.systems import left_names
from lsqsym.tables import Table
from lsqsym.tables.memory import is_column


class EquationResult(Result):
    """One equation's curve and rows, with the S_r, the deviation and the degrees of freedom of its whole part."""

    lack_of_fit = None
    _descent = None  # Its own rows are not all of the search.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FittedSystem(JointResult):
    """Whatever has a value for each row is a dict, by the name of each left side."""

    each: tuple[Result, ...]

    @cached_property
    def by_left(self) -> dict[str, Result]:
        return dict(zip(left_names(self.model), self.each, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"misfits": self.misfits}

    @cached_property
    def terms(self) -> dict[str, str]:
        """What each coefficient multiplies, in each equation that has it."""
        uses: dict[str, list[str]] = {name: [] for name in self.model.coefficients}
        for left, equation in zip(self.by_left, self.model.equations, strict=True):
            for name, term in zip(equation.coefficients, equation.terms, strict=True):
                uses[name].append(f"{left}: {to_text(term, self.model.divisors)}")
        return {name: "; ".join(each) for name, each in uses.items()}

    @cached_property
    def equation(self) -> str:
        return "; ".join(fit.equation for fit in self.each)

    @property
    def equation_names(self) -> dict[str, str]:
        return {name: meaning for fit in self.each for name, meaning in fit.equation_names.items()}

    @property
    def points(self) -> dict[str, Array]:
        return {name: values for fit in self.each for name, values in fit.points.items()}

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: ends for fit in self.each for name, ends in fit.ranges.items()}

    @cached_property
    def misfits(self) -> list[tuple[float | None, float | None]]:
        """Each equation's own S_r, and its share of the degrees of freedom. None if that needs rows that are gone."""
        found: dict[int, tuple[float | None, float | None]] = {}
        for fitted in self.parts:
            places = fitted.part.places
            for place in places:
                found[place] = _misfit(self.each[place]) if len(places) > 1 else (fitted.solved.s_r, fitted.dof)
        return [found[place] for place in range(len(found))]

    @property
    def equations(self) -> list[dict[str, Any]]:
        entries = []
        for (left, fit), (s_r, dof) in zip(self.by_left.items(), self.misfits, strict=True):
            deviation = math.sqrt(s_r / dof) if s_r is not None and dof else None
            entries.append({"left": left, "equation": fit.equation, "s_r": s_r, "dof": dof, "residual_sd": deviation})
        return entries

    def _own_notes(self) -> Iterator[str]:
        yield from super()._own_notes()
        for left, fit in self.by_left.items():
            if fit.serial.strong:
                yield (
                    f"The residuals of {left} are strongly autocorrelated ({fit.autocorrelation:.2f} from each row to "
                    "the next). Its equation may lack a term, and the standard errors are likely too small."
                )

    @property
    def has_residuals(self) -> bool:
        """A saved fit has none."""
        return self.each[0].chunks is not None

    def _of_each(self, attribute: str) -> dict[str, Array]:
        return {left: getattr(fit, attribute) for left, fit in self.by_left.items()}

    @property
    def fitted(self) -> dict[str, Array]:
        return self._of_each("fitted")

    @property
    def residuals(self) -> dict[str, Array]:
        return self._of_each("residuals")

    @property
    def leverage(self) -> dict[str, Array]:
        return self._of_each("leverage")

    @property
    def studentised_residuals(self) -> dict[str, Array]:
        return self._of_each("studentised_residuals")

    @property
    def cooks_distance(self) -> dict[str, Array]:
        return self._of_each("cooks_distance")

    @property
    def robust_weights(self) -> dict[str, Array]:
        return self._of_each("robust_weights")

    def _table_of(self, new: Any) -> Table:
        inputs = self.model.inputs
        return new_table({inputs[0]: new} if len(inputs) == 1 and is_column(new) else new, self.model.variables)

    def predict(self, new: Any) -> dict[str, Array]:
        table = self._table_of(new)
        return {left: fit.predict(table) for left, fit in self.by_left.items()}

    def interval(
        self, new: Any, kind: str = "prediction", level: float | None = None, *, weights: Any = None, sigma: Any = None
    ) -> dict[str, tuple[Array, Array]]:
        if weights is not None and sigma is not None:
            raise LsqError("Give sigma alone here: it is the error bar of each new point.")
        table = self._table_of(new)
        shares = zip(self.by_left.items(), shared_out(self.model, weights, sigma, table.names), strict=True)
        return {left: fit.interval(table, kind, level, **own) for (left, fit), own in shares}

    def derivative(self, new: Any, by: str | None = None, order: int = 1) -> dict[str, Array]:
        inputs = self.model.inputs
        name = inputs[0] if by is None and len(inputs) == 1 else by
        if name not in inputs:
            raise LsqError(f"Differentiate by one of the model's inputs: by= {', '.join(inputs)}.")
        table = self._table_of(new)

        def slope(fit: Result) -> Array:
            if name in fit.model.inputs:
                return fit.derivative(table, name, order)
            return np.where(Points(fit, table).missing, np.nan, 0.0)

        return {left: slope(fit) for left, fit in self.by_left.items()}


def _misfit(fit: Result) -> tuple[float | None, float | None]:
    """A row's share of the degrees of freedom is 1 less its leverage, which surveyors call its redundancy."""
    if not fit.dof:
        return 0.0, 0.0
    s_r = dof = 0.0
    try:
        for block in blocks(fit):
            s_r += float(np.square(block.misfits).sum())
            dof += float((1 - block.leverage)[block.leverage < ALONE].sum())
    except LsqError:
        return None, None
    return (s_r if fit.s_r else 0.0), dof
