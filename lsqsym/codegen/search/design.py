"""The columns that a search evaluates: working terms, the response and their derivatives, about an origin."""

from collections.abc import Sequence
from functools import cached_property

import sympy as sp

from lsqsym.algebra.slopes import slope
from lsqsym.codegen.plan import plan_of
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint


class Design:
    """The order of the columns is that of `runtime.search.model.SearchModel`."""

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.model, self.searched = model, [*map(sp.Symbol, names)]
        # Row k gives free combination k of the model's terms. The last row gives the part that the constraints fix.
        self._free = plan_of(model).free_terms if model.constraints else sp.eye(len(model.terms) + 1)
        self.plan = plan_of(unconstrained(model))
        self.size = self.plan.size
        origin = sp.IndexedBase(sp.Symbol("origin"), len(model.variables))
        places = {sp.Symbol(name): origin[k] for k, name in enumerate(model.variables)}
        # Only a plain variable has an origin: a call has been rounded before any shift could help.
        self._origins = [places.get(each.expression, sp.S.Zero) * int(each.shifted) for each in self.plan.factors]
        self._about = {
            factor.symbol: factor.expression - at for factor, at in zip(self.plan.factors, self._origins, strict=True)
        }
        offset = self.plan.model.offset - self.plan.model.known_offset
        self._offset = [] if offset == 0 else [offset]

    @cached_property
    def _slopes(self) -> list[tuple[int, int, sp.Expr]]:
        """(column, parameter, derivative) wherever a term or the offset holds the parameter, even across a jump."""
        found = []
        for k, symbol in enumerate(self.searched):
            moving = {each.symbol: each.expression for each in self.plan.factors if each.expression.has(symbol)}
            for j, column in enumerate(self.plan.columns[: self.size]):
                if held := column.free_symbols & moving.keys():
                    parts = (column.diff(each).xreplace(self._about) * slope(moving[each], symbol) for each in held)
                    found.append((j, k, sp.Add(*parts)))
            found += [(-1, k, slope(offset, symbol)) for offset in self._offset if offset.has(symbol)]
        return found

    @property
    def slope_of(self) -> list[int]:
        offset = self.size + 1 + len(self._slopes)
        return [offset if column < 0 else column for column, _, _ in self._slopes]

    @property
    def slope_along(self) -> list[int]:
        return [along for _, along, _ in self._slopes]

    @property
    def columns(self) -> list[sp.Expr]:
        working = [column.xreplace(self._about) for column in self.plan.columns[: self.size + 1]]
        own_terms = self.model.terms if self.model.constraints else ()
        return [*working, *(value for _, _, value in self._slopes), *self._offset, *own_terms]

    def _shift(self, sign: int) -> sp.Matrix:
        """The matrix that adds the origin to each factor of the working terms, or with a sign of -1 takes it off."""
        origin = {self.plan.origin[k]: sign * at for k, at in enumerate(self._origins)}
        below = sp.SparseMatrix(self.size + 1, self.size + 1, self.plan.shift).xreplace(origin)
        return sp.eye(self.size) + below[:-1, :-1]

    def _change(self, entries: dict[tuple[int, int], sp.Expr]) -> sp.Matrix:
        return sp.SparseMatrix(self.size + 1, self.size + 1, entries)[:-1, :-1] if entries else sp.eye(self.size)

    @cached_property
    def _to_coefficients(self) -> sp.Matrix:
        """From the multipliers of the working terms."""
        return (self._shift(-1) * self._change(self.plan.from_terms) * self._free[:-1, :-1]).T

    @property
    def coefficients(self) -> list[sp.Expr]:
        """The part of each coefficient that changes with the `multipliers` of the working terms."""
        multipliers = sp.IndexedBase(sp.Symbol("multipliers"), self.size)
        return list(self._to_coefficients * sp.Matrix(self.size, 1, [multipliers[k] for k in range(self.size)]))

    def on_multipliers(self, bounds: Sequence[Constraint]) -> list[list[sp.Expr]]:
        """Bounds on the coefficients, as bounds on the multipliers. Those that the constraints settle are left out."""
        # With every multiplier zero, there remain what the constraints fix and the origin of the response.
        at_zero = -self._free[-1, :-1].T
        if self.plan.has_constant:
            at_zero += self._origins[-1] * self._to_coefficients[:, self.plan.one]
        rows = []
        for *numbers, least in bounds:
            if any(slopes := sp.Matrix([numbers]) * self._to_coefficients):
                rows.append([*slopes, least - at_zero.dot(numbers)])
        return rows

    @property
    def term_norms(self) -> list[sp.Expr]:
        count = len(self.columns)
        norms = sp.IndexedBase(sp.Symbol("norms"), count)
        if self.model.constraints:
            return [norms[k] for k in range(count - len(self.model.terms), count)]
        sizes = (self._change(self.plan.to_terms) * self._shift(1)).applyfunc(
            lambda each: sp.Abs(each, evaluate=each.is_number)
        )
        return list(sizes * sp.Matrix([norms[k] for k in range(self.size)]))


def unconstrained(model: Model) -> Model:
    """The same curves, from the combinations of terms that the constraints leave free. Its plan has its own shifts."""
    if not model.constraints:
        return model
    *terms, fixed = plan_of(model).free_terms[:, :-1] * sp.Matrix(model.terms)
    names = model.coefficients[: len(terms)]
    return model.replace(coefficients=names, terms=tuple(terms), offset=model.offset - fixed, constraints=())
