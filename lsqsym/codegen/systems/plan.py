"""What generated code computes for several linear equations, apart from any language.

The columns are the distinct terms of all the equations, and then a response for each. Their Gram matrix G is summed
once. A matrix M says what each coefficient's term and the response are in one equation, so the normal equations of
those that share coefficients are the sum of their M G Mᵀ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra import Derivation, refuse_identities
from lsqsym.algebra.horner import Monomial
from lsqsym.algebra.names import TrueNames
from lsqsym.codegen.basis import WorkingBasis
from lsqsym.codegen.plan import Factor, Harmonic, NamedSum, Plan, is_wide
from lsqsym.codegen.shifting import Shift
from lsqsym.codegen.systems.spans import Span
from lsqsym.model import Model
from lsqsym.model.systems import connected_sets
from lsqsym.naming import Names


class Union(Plan):
    """Every column, as the plan of one equation that has the responses but the last among its terms.

    It is summed, shifted and bounded as any plan is, but never solved: its terms may well be dependent.
    """

    def __init__(
        self, system: Model, factors: Sequence[Factor], monomials: Sequence[Monomial], read: Sequence[set[Monomial]]
    ) -> None:
        """`read` has the columns of each equation."""
        self._read = read
        expressions = [factor.expression for factor in factors]
        *terms, response = (sp.Mul(*map(sp.Pow, expressions, monomial)) for monomial in monomials)
        names = tuple(f"c{k}" for k in range(len(terms)))
        model = system.replace(left=response, terms=tuple(terms), coefficients=names, offset=sp.S.Zero, equations=())
        basis = WorkingBasis(tuple(expressions[:-1]), tuple(monomial[:-1] for monomial in monomials[:-1]), {}, {})
        # The system's span decides which factors are shifted, and not that of these terms.
        super().__init__(Derivation(model), basis, factors)

    def is_summed_with(self, other: Monomial, column: Monomial) -> bool:
        return all(other in own for own in self._read if column in own)

    @cached_property
    def _gram(self) -> tuple[list[NamedSum], list[list[int | None]]]:
        """Without the products of two responses, which grow as the square of the equations and are never read."""
        sums, layout = super()._gram
        responses = range(self.size + 1 - len(self._read), self.size + 1)
        kept = [k for k, each in enumerate(sums) if len({each.left, each.right}.intersection(responses)) < 2]
        place: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
        return [sums[k] for k in kept], [[place.get(old) for old in row] for row in layout]

    @cached_property
    def harmonics(self) -> list[Harmonic]:
        """The addition formulas give each wave once, so they do not serve where one is two factors."""
        is_repeated = len({factor.expression for factor in self.factors}) < len(self.factors)
        return [] if is_repeated else super().harmonics


@dataclass(frozen=True)
class EquationSet:
    """Equations that are linked by their coefficients. They are one least-squares problem, with one variance."""

    equations: tuple[int, ...]  # Their places in the model.
    places: tuple[int, ...]  # Those of their coefficients.
    # Each equation's M: a row for each coefficient and then the response, over the union's columns.
    # A row has one entry at most, so nothing cancels in M G Mᵀ that would not in the stacked rows.
    designs: tuple[sp.ImmutableSparseMatrix, ...]

    @property
    def size(self) -> int:
        return len(self.places)

    def count_with(self, row: int) -> int:
        """How many of the equations have this term."""
        return sum(any(design[row, :]) for design in self.designs)

    @cached_property
    def readings(self) -> sp.SparseMatrix:
        """The way back from a fit's multiples of the columns, in each equation in turn, to its coefficients.

        It has a row for each such multiple. The fit lies in the span, so as many of them as there are coefficients
        are enough, and the other rows are zero.
        """
        terms = sp.SparseMatrix.hstack(*(design[:-1, :] for design in self.designs))
        _, enough = terms.rref()
        inverse = terms[:, list(enough)].inv().todok()
        return sp.SparseMatrix(terms.cols, self.size, {(enough[j], k): each for (j, k), each in inverse.items()})


def row_entries(design: sp.Matrix) -> tuple[list[int], list[sp.Rational]]:
    """The column and the number in each row of an M. A term that the equation lacks is zero times its response."""
    entries = {row: (column, number) for (row, column), number in design.todok().items()}
    response, _ = entries[design.rows - 1]
    rows = [entries.get(row, (response, sp.S.Zero)) for row in range(design.rows)]
    return [column for column, _ in rows], [number for _, number in rows]


class SystemPlan:
    def __init__(self, model: Model) -> None:
        self.model = model
        sets = connected_sets(model)
        refuse_identities(model)
        spans = [Span(model, equations) for equations in sets]
        factors = _factors_of(model, spans)
        designs = {e: _design_of(span, e, factors, len(model.equations)) for span in spans for e in span.equations}
        in_order = [designs[e] for e in range(len(model.equations))]
        terms = dict.fromkeys(entry.column for design in in_order for entry in design[:-1])
        columns = [*terms, *(design[-1].column for design in in_order)]

        self.union = Union(model, factors, columns, [{entry.column for entry in design} for design in in_order])
        self.width = len(columns)
        # Each equation's response, as a place among the columns and among the factors.
        self.responses = range(len(terms), len(columns))
        self.response_factors = range(len(factors) - len(model.equations), len(factors))
        self.sets = [
            EquationSet(
                span.equations,
                tuple(map(model.coefficients.index, span.coefficients)),
                tuple(_matrix_of(designs[e], columns) for e in span.equations),
            )
            for span in spans
        ]

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.union.arguments

    @cached_property
    def alike(self) -> list[list[EquationSet]]:
        """The sets, grouped by their terms. A group's matrix is factored once, with a right side for each set."""
        groups: dict[tuple[sp.Matrix, ...], list[EquationSet]] = {}
        for each in self.sets:
            groups.setdefault(tuple(design[:-1, :] for design in each.designs), []).append(each)
        return list(groups.values())

    @cached_property
    def used_sums(self) -> list[int]:
        """The places in `union.sums` of those that some equation reads. None reads the product of two responses."""
        return sorted({place for each in self.sets for design in each.designs for place in self.sums_in(design)})

    def sums_in(self, design: sp.Matrix) -> list[int]:
        """The places in `union.sums` of those that one equation reads."""
        layout = self.union.filled_layout
        columns = {column for _, column in design.todok()}
        return sorted({layout[j][k] for j in columns for k in columns})

    @property
    def is_wide(self) -> bool:
        return is_wide(len(self.used_sums), self.width)

    def factors_in(self, design: sp.Matrix) -> tuple[int, ...]:
        """The places of the factors that one equation reads."""
        monomials = [self.union.monomials[column] for _, column in design.todok()]
        return tuple(k for k, powers in enumerate(zip(*monomials, strict=True)) if any(powers))

    def unshifted(self, chosen: EquationSet, shift: Shift, multipliers: Sequence[sp.Symbol]) -> list[sp.Expr]:
        """A set's coefficients, from its multipliers about the origin. `shift` is the union's."""
        degrees = [*map(sum, self.union.monomials)]
        # To multiply out x - x0 is to shift by -x0, so the odd powers change their sign.
        signed = {(j, k): (-1) ** (degrees[j] - degrees[k]) * entry for (j, k), entry in shift.matrix.todok().items()}
        back = sp.SparseMatrix(self.width, self.width, signed)
        fit = sp.SparseMatrix([[*multipliers, -1]])  # The response is on the other side.
        about_zero = sp.SparseMatrix.hstack(*(fit * design * back for design in chosen.designs))
        return [sp.expand(each) for each in about_zero * chosen.readings]


def _factors_of(model: Model, spans: Sequence[Span]) -> list[Factor]:
    """Those of the terms, and then the responses. One that only some sets may shift is there twice."""
    of_terms = dict.fromkeys((factor, factor in span.shiftable) for span in spans for factor in span.factors)
    is_shifted = {e: span.has_own_constant(e) for span in spans for e in span.equations}
    responses = [(equation.response, is_shifted[e]) for e, equation in enumerate(model.equations)]
    arguments = [*model.variables, *model.constants]
    names = TrueNames(arguments, Names(arguments))
    factors: list[Factor] = []
    for expression, shifted in [*of_terms, *responses]:
        is_first = all(expression != factor.expression for factor in factors)
        symbol = expression if expression.is_Symbol and is_first else sp.Symbol(names.of_factor(expression))
        factors.append(Factor(symbol, expression, shifted))
    return factors


class _Entry(NamedTuple):
    """One of an equation's M."""

    row: int
    column: Monomial
    number: sp.Rational


def _design_of(span: Span, equation: int, factors: Sequence[Factor], responses: int) -> list[_Entry]:
    """An entry for each term that the equation has, and then one for its response."""
    first_response = len(factors) - responses
    places = {(factor.expression, factor.shifted): k for k, factor in enumerate(factors[:first_response])}

    def monomial_of(powers: dict[int, int]) -> Monomial:
        return tuple(powers.get(k, 0) for k in range(len(factors)))

    entries = []
    for row, vector in enumerate(span.vectors):
        for (e, product), number in vector.items():
            if e == equation:
                powers = {places[factor, factor in span.shiftable]: times for factor, times in product}
                entries.append(_Entry(row, monomial_of(powers), number))
    return [*entries, _Entry(len(span.vectors), monomial_of({first_response + equation: 1}), sp.S.One)]


def _matrix_of(design: Sequence[_Entry], columns: Sequence[Monomial]) -> sp.ImmutableSparseMatrix:
    numbers = {(entry.row, columns.index(entry.column)): entry.number for entry in design}
    return sp.ImmutableSparseMatrix(design[-1].row + 1, len(columns), numbers)


@lru_cache(maxsize=64)
def system_plan_of(model: Model) -> SystemPlan:
    return SystemPlan(model)
