"""What generated code computes, apart from any language.

Factors are measured from an origin where that is safe, and multiplied into columns: the working terms, then the
response, then ones if no term is constant. The Gram matrix of the columns holds the normal equations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import comb, prod

import sympy as sp

from lsqsym.algebra import Derivation, derive
from lsqsym.algebra.calculus import differentiate
from lsqsym.algebra.horner import Monomial, steps_of
from lsqsym.algebra.identities import refuse_identities
from lsqsym.algebra.names import TrueNames, label
from lsqsym.algebra.polynomials import atoms_of, holds_call
from lsqsym.codegen.basis import Entries, WorkingBasis, working_basis, written_basis
from lsqsym.model import Model
from lsqsym.model.expansion import ordinary
from lsqsym.naming import Names


@dataclass(frozen=True)
class Factor:
    """`symbol` stands for `expression` minus its origin, which is zero unless the factor is `shifted`."""

    symbol: sp.Symbol
    expression: sp.Expr
    shifted: bool

    @property
    def is_variable(self) -> bool:
        return bool(self.expression.is_Symbol)

    @property
    def is_atom(self) -> bool:
        """An atom is a plain number. Anything else is a polynomial in atoms, which needs wide arithmetic."""
        return atoms_of(self.expression) == [self.expression]

    @property
    def origin_name(self) -> str:
        """Such as x0 for x, and x1_0 for x1."""
        stem = label(self.symbol)
        return f"{stem}_0" if stem[-1].isdigit() else f"{stem}0"


@dataclass(frozen=True)
class Product:
    """result = left · right. Powers come from earlier powers."""

    result: sp.Expr
    left: sp.Expr
    right: sp.Expr


@dataclass(frozen=True)
class NamedSum:
    """Σ weight · columns[left] · columns[right]."""

    name: str
    left: int
    right: int


@dataclass(frozen=True)
class Harmonic:
    """sin and cos of multiples of one angle, as (multiple, is sine) → the factor that it is."""

    angle: sp.Expr
    factors: dict[tuple[int, bool], Factor]

    @property
    def highest(self) -> int:
        return max(multiple for multiple, _ in self.factors)


def is_wide(sums: int, columns: int) -> bool:
    """Whether so few products are shared that a matrix product beats a list of sums."""
    return sums > max(70, 4 * columns)


class Plan:
    def __init__(self, derivation: Derivation, basis: WorkingBasis, factors: Sequence[Factor] = ()) -> None:
        """`factors` are the basis's and then the response, for a caller that has chosen their names and shifts."""
        self.derivation = derivation
        self.model = model = derivation.model
        self.size = len(model.terms)
        self._basis = basis
        constant = (0,) * len(basis.factors)
        self.has_constant = constant in basis.monomials
        self.one = basis.monomials.index(constant) if self.has_constant else self.size + 1

        names = Names([*model.variables, *model.constants])
        # The name of each spline's table of knots.
        self.knots = {family: names.new("KNOTS") for family in model.splines}
        self.factors = [*factors] or self._own_factors(names)
        self.monomials = [*((*monomial, 0) for monomial in basis.monomials), (*constant, 1)]
        self.columns = [self._power(monomial) for monomial in self.monomials]
        if not self.has_constant:
            self.columns.append(sp.S.One)
        self.origin = sp.IndexedBase(sp.Symbol("origin"), len(self.factors))

    def _own_factors(self, names: Names) -> list[Factor]:
        basis, response = self._basis, self.model.response
        shifted = [*map(basis.can_shift, range(len(basis.factors))), self.has_constant]
        true_names = TrueNames(self.arguments, names)
        factors = [
            Factor(sp.Symbol(each.name if each.is_Symbol else true_names.of_factor(each)), each, shift)
            for each, shift in zip([*basis.factors, response], shifted, strict=True)
        ]
        if response in basis.factors:
            factors[-1] = Factor(sp.Symbol(names.new("response")), response, self.has_constant)
        return factors

    def _power(self, monomial: Monomial) -> sp.Expr:
        return sp.Mul(*(factor.symbol**times for factor, times in zip(self.factors, monomial, strict=True) if times))

    def is_summed_with(self, other: Monomial, column: Monomial) -> bool:
        """Whether another product is a column too, wherever this one is."""
        return other in self.monomials

    @property
    def arguments(self) -> tuple[str, ...]:
        """A symbolic constant is handled as a variable that has one value."""
        return (*self.model.variables, *self.model.constants)

    @cached_property
    def has_computed_factors(self) -> bool:
        return not all(factor.is_variable for factor in self.factors)

    @cached_property
    def has_calls(self) -> bool:
        return any(holds_call(factor.expression) for factor in self.factors)

    @cached_property
    def has_polynomials(self) -> bool:
        return not all(factor.is_atom for factor in self.factors)

    @cached_property
    def products(self) -> list[Product]:
        """Every term that is not a lone factor, each after what it needs."""
        steps = (step for step in steps_of(tuple(self.monomials)) if any(step.lower))
        return [
            Product(self._power(product), self._power(lower), self.factors[k].symbol) for product, lower, k in steps
        ]

    @cached_property
    def _gram(self) -> tuple[list[NamedSum], list[list[int | None]]]:
        """The normal equations of the working terms, and the three sums that S_r and S_t need besides."""
        size, response = self.size, self.columns[self.size]
        calculus, terms = differentiate(), self.columns[:size]
        summands = {(j, k): calculus.entry(1, terms[j], terms[k]) for k in range(size) for j in range(k + 1)}
        summands |= {(j, size): calculus.known(1, term, response) for j, term in enumerate(terms)}
        for j, k in (size, size), (self.one, self.one), (min(size, self.one), max(size, self.one)):
            summands[j, k] = self.columns[j] * self.columns[k]

        names = TrueNames((factor.symbol.name for factor in self.factors), Names())
        place: dict[sp.Expr, int] = {}
        sums: list[NamedSum] = []
        layout: list[list[int | None]] = [[None] * len(self.columns) for _ in self.columns]
        # The most even split of each product loses least to rounding.
        for (j, k), summand in sorted(summands.items(), key=lambda item: (item[0][1] == size, item[0][::-1])):
            if summand not in place:
                place[summand] = len(sums)
                sums.append(NamedSum("sum_1" if summand == 1 else names.of_sum(summand), j, k))
            layout[j][k] = layout[k][j] = place[summand]
        return sums, layout

    @property
    def sums(self) -> list[NamedSum]:
        return self._gram[0]

    @property
    def layout(self) -> list[list[int | None]]:
        """Which sum stands at each place of the Gram matrix. None marks a place that nothing reads."""
        return self._gram[1]

    @property
    def filled_layout(self) -> list[list[int]]:
        """The layout for code that needs a whole matrix. The first sum fills each place that nothing reads."""
        return [[0 if place is None else place for place in row] for row in self.layout]

    @property
    def is_wide(self) -> bool:
        return is_wide(len(self.sums), len(self.columns))

    @cached_property
    def shift(self) -> Entries:
        """Below its unit diagonal, the matrix that adds `origin` to each factor of the columns."""
        place = {monomial: k for k, monomial in enumerate(self.monomials)}
        entries = {}
        for row, monomial in enumerate(self.monomials):
            for lower in self._divisors(monomial):
                binomial = prod(map(comb, monomial, lower))
                powers = (self.origin[k] ** (times - lower[k]) for k, times in enumerate(monomial) if times != lower[k])
                entries[row, place[lower]] = sp.Mul(binomial, *powers)
        return entries

    def _divisors(self, monomial: Monomial) -> Iterator[Monomial]:
        pairs = zip(self.factors, monomial, strict=True)
        ranges = (range(times + 1) if factor.shifted else [times] for factor, times in pairs)
        return (lower for lower in product(*ranges) if lower != monomial)

    @property
    def to_terms(self) -> Entries:
        """The model's terms and response from the unshifted columns. Empty where they are the same."""
        return self._unless_identity(self._basis.to_terms)

    @property
    def from_terms(self) -> Entries:
        return self._unless_identity(self._basis.from_terms)

    @property
    def is_multiplied_out(self) -> bool:
        """Whether a term is a combination of several columns. Going back to it cancels digits."""
        return any(row != column for row, column in self.to_terms)

    @property
    def free(self) -> int:
        """How many coefficients the constraints leave to be fitted."""
        return self.size - len(self.model.constraints)

    @cached_property
    def free_terms(self) -> sp.Matrix:
        """Under constraints, the combinations of terms that remain free, then the response less the fixed part."""
        *free, fixed = (sp.Matrix(self.model.constraints)).nullspace()
        return sp.Matrix.hstack(*free, fixed).T

    @property
    def free_columns(self) -> sp.Matrix:
        """The same combinations, of the unshifted columns."""
        return self.free_terms * sp.SparseMatrix(
            self.size + 1, self.size + 1, self._with_response(self._basis.to_terms)
        )

    def _with_response(self, entries: Entries) -> Entries:
        return entries | {(self.size, self.size): sp.S.One}

    def _unless_identity(self, entries: Entries) -> Entries:
        identity = all(j == k and number == 1 for (j, k), number in entries.items())
        return {} if identity else self._with_response(entries)

    @cached_property
    def harmonics(self) -> list[Harmonic]:
        """Groups of sines and cosines that one sine and cosine can give by the addition formulas."""
        waves: dict[sp.Expr, list[tuple[sp.Rational, Factor]]] = {}
        for factor in self.factors[:-1]:
            if isinstance(factor.expression, sp.sin | sp.cos):
                multiple, angle = factor.expression.args[0].as_content_primitive()
                waves.setdefault(angle, []).append((multiple, factor))
        groups = []
        for angle, members in waves.items():
            lowest = min(multiple for multiple, _ in members)
            found = {
                (int(multiple / lowest), isinstance(factor.expression, sp.sin)): factor
                for multiple, factor in members
                if (multiple / lowest).is_Integer and multiple / lowest <= 2 * len(members)
            }
            if len(found) > 1:
                groups.append(Harmonic(lowest * angle, found))
        return groups


@lru_cache(maxsize=64)
def plan_of(model: Model) -> Plan:
    """A level or a B-spline stays one factor, which each target computes in its own way. It must be `expanded`."""
    if not model.has_categories_or_splines:
        return Plan(derive(model), working_basis(model.terms))
    refuse_identities(ordinary(model))
    return Plan(Derivation(model), working_basis(model.terms))


@lru_cache(maxsize=64)
def as_written(plan: Plan) -> Plan:
    """For code that works in doubles alone, and so cannot afford to multiply its terms out."""
    return Plan(plan.derivation, written_basis(plan.model.terms)) if plan.is_multiplied_out else plan
