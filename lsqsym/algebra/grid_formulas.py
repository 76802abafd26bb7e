"""On a grid whose size is a symbol, as in x = 1, 2, …, n, each sum of powers is a formula of that symbol."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from math import comb
from typing import NamedTuple

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.derivation import derive
from lsqsym.algebra.grid import Axis, Steps, dependence, require_axes, symbols_of
from lsqsym.algebra.short_form import Mean, Meaning, PlainSum, SumAboutMeans
from lsqsym.errors import LsqError
from lsqsym.model import Model

_HIGHEST_POWER = 16  # The sum of a higher one is wider than a page.
# Past these, the solution is wider than a page, and takes seconds to factor.
_MOST_UNKNOWNS = 6
_MOST_SYMBOLS = 3
_HIGHEST_POWER_SOLVED = 10


class Estimate(NamedTuple):
    """The coefficient is factor·Σ(weight·response) + known. The weight is a polynomial in the grid's variables."""

    factor: sp.Expr
    weight: sp.Expr
    known: sp.Expr


class GridFormulas:
    def __init__(self, model: Model, axes: Mapping[str, Axis]) -> None:
        require_axes(model, [*axes])
        self.model = model
        self.axes = {sp.Symbol(name): axis for name, axis in axes.items()}
        self.count = sp.Mul(*(_power_sum(axis, 0) for axis in axes.values()))
        if taken := sorted(symbols_of(axes) & {*model.coefficients, *model.variables}):
            raise LsqError(f"{taken[0]} is a name of the model, so it cannot give the grid's size. Use another letter.")

    def total(self, summand: sp.Expr) -> sp.Expr | None:
        """None unless it is a polynomial in the grid's variables."""
        if summand.has(*map(sp.Symbol, {*self.model.variables} - {*self.model.inputs})):
            return None
        polynomial = summand.as_poly(*self.axes) if summand.is_polynomial(*self.axes) else None
        if polynomial is None or polynomial.total_degree() > _HIGHEST_POWER:
            return None
        products = (k * sp.Mul(*map(_power_sum, self.axes.values(), powers)) for powers, k in polynomial.terms())
        return sp.expand(sp.Add(*products))

    def value(self, meaning: Meaning) -> sp.Expr | None:
        """Of a short form's sum or mean, if it has a formula."""
        match meaning:
            case PlainSum(summand):
                return self.total(summand)
            case Mean(quantity) if (total := self.total(quantity)) is not None:
                return sp.cancel(total / self.count)
            case SumAboutMeans(first, second):
                f, g = first.quantity, second.quantity
                sum_f, sum_g, sum_fg = map(self.total, (f, g, f * g))
                return None if None in (sum_f, sum_g, sum_fg) else sp.cancel(sum_fg - sum_f * sum_g / self.count)
        return None

    @cached_property
    def inverse(self) -> sp.Matrix | None:
        """The coefficients' rows of the inverse of the whole system. None if they have no formula that would help."""
        derivation, size = derive(self.model), len(self.model.terms)
        if len(derivation.unknowns) > _MOST_UNKNOWNS:
            return None
        summands = {symbol: derivation.sums[symbol] for symbol in derivation.matrix.free_symbols}
        totals = {symbol: self.total(summand) for symbol, summand in summands.items()}
        if None in totals.values():
            return None
        if max(sp.total_degree(each, *self.axes) for each in summands.values()) > _HIGHEST_POWER_SOLVED:
            return None
        matrix = DomainMatrix.from_Matrix(derivation.system[:, :-1].xreplace(totals))
        if matrix.domain.is_EX or len(getattr(matrix.domain, "gens", ())) > _MOST_SYMBOLS:
            return None
        adjugate, determinant = matrix.to_dense().adj_det()
        if not determinant:
            raise dependence(self.model, matrix.nullspace().to_Matrix().tolist()[0][:size])
        field = matrix.domain.get_field()
        return (adjugate[:size, :].convert_to(field) / field.convert_from(determinant, matrix.domain)).to_Matrix()

    def estimates(self) -> list[Estimate]:
        """Only where there is an `inverse`."""
        assert self.inverse is not None
        size = len(self.model.terms)
        weights = self.inverse[:, :size] * sp.Matrix(self.model.terms)
        values = [row[-1] for row in self.model.constraints]
        known = self.inverse[:, size:] * sp.Matrix(len(values), 1, values)
        return [Estimate(*self._split(weight), sp.factor(each)) for weight, each in zip(weights, known, strict=True)]

    @cached_property
    def centred(self) -> dict[sp.Symbol, tuple[sp.Symbol, sp.Expr]]:
        """For each variable, a symbol for its distance from the middle of the grid, and that middle."""
        middles = {x: sp.cancel(_power_sum(axis, 1) / _power_sum(axis, 0)) for x, axis in self.axes.items()}
        return {x: (sp.Dummy(), middle) for x, middle in middles.items() if middle}

    def _split(self, weight: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The factor and the polynomial. It is written about the middle of each axis on which it is even or odd."""
        above, below = sp.fraction(sp.together(weight))
        variables = []
        for x in self.axes:
            distance, middle = self.centred.get(x, (x, sp.S.Zero))
            moved = sp.Poly(above.xreplace({x: distance + middle}), distance)
            is_symmetric = len({power % 2 for (power,) in moved.monoms()}) == 1
            above = moved.as_expr() if is_symmetric else above
            variables.append(distance if is_symmetric else x)
        terms = sp.Poly(above, *variables).terms()
        if not any(k for _, k in terms):
            return sp.S.Zero, sp.S.One
        leading = terms[0][1]
        ratios = [sp.cancel(k / leading) for _, k in terms]
        common = sp.lcm_list([*map(sp.denom, ratios)])
        powers = (sp.Mul(*map(sp.Pow, variables, each)) for each, _ in terms)
        polynomial = sp.Add(*(sp.cancel(ratio * common) * power for ratio, power in zip(ratios, powers, strict=True)))
        return sp.factor(leading / (common * below)), polynomial


@lru_cache(maxsize=256)
def _power_sum(axis: Axis, power: int) -> sp.Expr:
    """By the binomial theorem, and Bernoulli's formula for 0ᵏ + 1ᵏ + … + (count − 1)ᵏ."""
    if not isinstance(axis, Steps):
        return sp.Rational(sum(value**power for value in axis))
    parts = []
    for k in range(power + 1):
        whole_numbers = (sp.bernoulli(k + 1, axis.count) - sp.bernoulli(k + 1, 0)) / (k + 1)
        parts.append(comb(power, k) * axis.first ** (power - k) * axis.step**k * whole_numbers)
    return sp.expand(sp.Add(*parts))
