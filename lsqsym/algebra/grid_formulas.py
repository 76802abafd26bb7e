"""On a grid whose size is a symbol, as in x = 1, 2, …, n, each sum of powers is a formula of that symbol."""

from collections.abc import Mapping
from functools import cached_property, lru_cache, reduce
from math import comb
from typing import NamedTuple

import sympy as sp
from sympy.polys.appellseqs import bernoulli_poly
from sympy.polys.matrices import DomainMatrix
from sympy.polys.rings import PolyElement, PolyRing

from lsqsym.algebra.derivation import derive
from lsqsym.algebra.grid import Axis, Steps, dependence, require_axes, symbols_of
from lsqsym.algebra.short_form import ShortForm
from lsqsym.errors import LsqError
from lsqsym.model import Model

# Past these, the formula of a sum is wider than a page.
_HIGHEST_POWER = 16
_MOST_MONOMIALS = 16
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
        """None unless it is a polynomial in the grid's variables, and its sum is short."""
        if summand.has(*map(sp.Symbol, {*self.model.variables} - {*self.model.inputs})):
            return None
        polynomial = summand.as_poly(*self.axes) if summand.is_polynomial(*self.axes) else None
        if polynomial is None or polynomial.total_degree() > _HIGHEST_POWER:
            return None
        products = (k * sp.Mul(*map(_power_sum, self.axes.values(), powers)) for powers, k in polynomial.terms())
        total = sp.expand(sp.Add(*products))
        return total if len(sp.Add.make_args(total)) <= _MOST_MONOMIALS else None

    def value(self, form: ShortForm, symbol: sp.Symbol) -> sp.Expr | None:
        """Of a short form's mean or sum, if it has a formula."""

        def total(summand: sp.Expr) -> sp.Expr:
            found = self.count if summand == 1 else self.total(summand)
            return sp.nan if found is None else found

        value = form.in_plain_sums(symbol, total)
        return None if value is sp.nan else sp.cancel(value)

    @cached_property
    def inverse(self) -> DomainMatrix | None:
        """The coefficients' rows of the inverse of the whole system. None if they have no formula that would help."""
        derivation, size = derive(self.model), len(self.model.terms)
        if len(derivation.unknowns) > _MOST_UNKNOWNS:
            return None
        summands = {symbol: derivation.summands[symbol] for symbol in derivation.matrix.free_symbols}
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
        return adjugate[:size, :].convert_to(field) / field.convert_from(determinant, matrix.domain)

    def estimates(self) -> list[Estimate]:
        """Only where there is an `inverse`."""
        assert self.inverse is not None
        size = len(self.model.terms)
        terms, _ = sp.parallel_poly_from_expr(self.model.terms, *self.axes)
        middles = DomainMatrix.from_Matrix(sp.Matrix([0, *(middle for _, middle in self.centred.values())]))
        field = self.inverse.domain.unify(terms[0].domain).unify(middles.domain).get_field()
        ring = PolyRing([*self.axes], field)
        polynomials = [ring.from_dict(term.set_domain(field).as_dict(native=True)) for term in terms]
        values = [row[-1] for row in self.model.constraints]
        estimates = []
        for row in self.inverse.convert_to(field).to_list():
            weight = sum((term * k for term, k in zip(polynomials, row[:size], strict=True)), ring.zero)
            known = sp.Add(*(field.to_sympy(k) * value for k, value in zip(row[size:], values, strict=True)))
            estimates.append(Estimate(*self._split(weight), known))
        return estimates

    @cached_property
    def centred(self) -> dict[sp.Symbol, tuple[sp.Symbol, sp.Expr]]:
        """For each variable, a symbol for its distance from the middle of the grid, and that middle."""
        middles = {x: sp.cancel(_power_sum(axis, 1) / _power_sum(axis, 0)) for x, axis in self.axes.items()}
        return {x: (sp.Dummy(), middle) for x, middle in middles.items() if middle}

    def _split(self, weight: PolyElement) -> tuple[sp.Expr, sp.Expr]:
        """The factor and the polynomial. It is written about the middle of each axis on which it is even or odd."""
        if not weight:
            return sp.S.Zero, sp.S.One
        field = weight.ring.domain
        variables = [*self.axes]
        for x, (distance, middle) in self.centred.items():
            place = variables.index(x)
            generator = weight.ring.gens[place]
            moved = weight.compose(generator, generator + field.from_sympy(middle))
            if len({powers[place] % 2 for powers in moved}) == 1:
                weight = moved
                variables[place] = distance
        factor = weight.LC
        common = reduce(field.get_ring().lcm, map(field.denom, weight.monic().values()))
        if not field.get_ring().to_sympy(common).is_number:  # Then no fraction at all is left under the sum.
            factor /= field.convert_from(common, field.get_ring())
            contents = (field.to_sympy(k).as_content_primitive()[0] for k in weight.quo_ground(factor).values())
            factor *= field.from_sympy(reduce(sp.gcd, contents))
        return field.to_sympy(factor), weight.quo_ground(factor).as_expr(*variables)


@lru_cache(maxsize=256)
def _power_sum(axis: Axis, power: int) -> sp.Expr:
    """By the binomial theorem, and Bernoulli's formula for 0ᵏ + 1ᵏ + … + (count − 1)ᵏ."""
    if not isinstance(axis, Steps):
        return sp.Rational(sum(value**power for value in axis))
    field, (first, step, count) = sp.sfield([*axis], domain=sp.QQ)
    total = field.zero
    for k in range(power + 1):
        *leading, _ = bernoulli_poly(k + 1, polys=True).all_coeffs()
        whole_numbers = sum(each * count ** (k + 1 - j) for j, each in enumerate(leading)) / (k + 1)
        offset = first ** (power - k) if k < power else 1
        total += comb(power, k) * offset * step**k * whole_numbers
    return sp.expand(total.as_expr())
