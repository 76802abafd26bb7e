"""What the query computes in each row, and sums over the rows."""

from functools import cached_property
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.horner import Monomial
from lsqsym.algebra.names import label
from lsqsym.codegen import rounding
from lsqsym.codegen.plan import Factor, Plan
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.sql.printing import BoundPrinter, SqlPrinter, double, is_steep
from lsqsym.model.markers import BSpline
from lsqsym.model.piecewise import pieces_of


class Column(NamedTuple):
    value: str
    name: str


Columns = list[tuple[str, str]]  # Each a value and its name.

_DECADES = 100  # A term may be this far from 1, which leaves room for its square and a weight.
_NEGLIGIBLE = 4  # Decades below a factor's least size. A rounding of such a value is lost in those of the rest.
_LIGHTEST = 250  # Decades. A weight that is far below this counts for nothing beside any term in range.
_LEAST_RESIDUAL = _DECADES + 20  # Decades, which are beyond the last digit of any response in range.
# Where the tails of two terms meet, their sums can be as small as doubles go. What is flushed at so many decades is
# zero, or about LEAST_TAIL at least, so that the product of any two cannot underflow.
_TAIL = 140
LEAST_TAIL = "3e-156"
_OF_CUBIC = 24  # Roundings, of parts that add up to several times a B-spline's height.


def _flushed(value: str, decades: int) -> str:
    """Adding and taking away 10^-decades makes zero of what is far smaller. PostgreSQL would fail on its square."""
    return f"{value} + 1e-{decades} - 1e-{decades}"


def _sum_names(plan: Plan) -> list[str]:
    """Identifiers are in lower case here, where no name could tell the sums of T from those of t."""
    spellings = {label(factor.symbol) for factor in plan.factors}
    if len({each.lower() for each in spellings}) == len(spellings):
        return [each.name for each in plan.sums]
    return [f"sum_no{k}" for k in range(1, len(plan.sums) + 1)]


class Measured:
    """A factor, with the names of what the query learns about it."""

    def __init__(self, factor: Factor, degree: int, code: SqlPrinter) -> None:
        expression, stem = factor.expression, label(factor.symbol)
        self.shifted = factor.shifted
        self.name = code.name(factor.symbol)
        self.value = code.plain(expression)
        self.origin = code.fresh(factor.origin_name)
        self.size = code.fresh(f"size_{stem}")
        self.decades = max(1, _DECADES // degree)
        self.error = self.error_value = ""
        if factor.is_variable:
            return
        error = rounding.in_doubles(expression)
        if isinstance(expression, BSpline):  # As a polynomial, it cancels where it nears zero.
            error += _OF_CUBIC * (1 + rounding.size(expression))
        self.error = code.fresh(f"error_{stem}")
        self.error_value = f"coalesce({BoundPrinter(code).plain(error)}, 0)"
        if expression.is_number:
            self.value = double(self.value)
        if is_steep(expression):  # Its tail is flushed, and may be multiplied by a factor that is huge.
            self.error_value += f" + 1e-{self.decades}"

    def flushed(self, value: str) -> str:
        return _flushed(value, self.decades + _NEGLIGIBLE)


class Rows:
    def __init__(self, plan: Plan, code: SqlPrinter, weighted: bool) -> None:
        self.plan = plan
        self.program = RowProgram(plan)
        self.code = code
        self.times = "weight * " if weighted else ""
        self.weight = _flushed("weight", _LIGHTEST)
        self.bsplines: Columns = []
        for factor in (each for each in plan.factors if isinstance(each.expression, BSpline)):
            member, name = factor.expression, code.fresh(f"spline_{label(factor.symbol)}")
            code.alias(member, name)
            self.bsplines.append((code.cubics(member.args[1], "", member.args[2:], pieces_of(member)), name))
        self.factors = [
            Measured(factor, max(sum(each) for each in plan.monomials if each[k]), code)
            for k, factor in enumerate(plan.factors)
        ]
        self.response = self.factors[-1]
        self.has_tails = any(is_steep(factor.expression) for factor in plan.factors)
        self.columns = ["1" if column == 1 else code.name(column) for column in plan.columns]
        self.sum_names = [*map(code.fresh, _sum_names(plan))]
        self.total_weight = self.gram(plan.one, plan.one)

    def gram(self, j: int, k: int) -> str:
        return self.sum_names[self.plan.filled_layout[j][k]]

    def mean(self, factor: Measured) -> str:
        if self.times:
            return f"sum(weight * ({factor.flushed(factor.name)})) / nullif(sum(weight), 0)"
        return f"sum({factor.name}) / nullif(count({factor.name}), 0)"

    def shifted(self, factor: Measured) -> str:
        """The factor as the sums take it."""
        if not factor.shifted:
            return factor.flushed(f"CASE WHEN sound THEN {factor.name} END")
        value = f"{factor.name} - {factor.origin}"
        # An origin hides tiny values unless it is next to zero. Every sum repeats an input, so a flush would be dear.
        return factor.flushed(value) if factor is self.response else value

    def flushed_residual(self, residual: str) -> str:
        return _flushed(residual, _LEAST_RESIDUAL)

    def without_tail(self, value: str) -> str:
        """For a sum, or a step of the solve."""
        return _flushed(value, _TAIL) if self.has_tails else value

    def _product(self, monomial: Monomial) -> list[str]:
        return [factor.name for factor, times in zip(self.factors, monomial, strict=True) for _ in range(times)]

    def products(self) -> Columns:
        pairs = zip(self.plan.monomials, self.columns, strict=False)
        return [(" * ".join(self._product(monomial)), name) for monomial, name in pairs if sum(monomial) > 1]

    def total(self, *parts: str) -> str:
        if varying := [part for part in parts if part != "1"]:
            return f"sum({self.times}{' * '.join(varying)})"
        return "sum(weight)" if self.times else double(f"count({self.response.name})")

    def sums(self) -> Columns:
        """Without a constant, the plan's sum of the response serves only S_t, which `deviation` gives better."""
        plan, columns = self.plan, self.columns
        return [
            (self.without_tail(self.total(columns[each.left], columns[each.right])), name)
            for each, name in zip(plan.sums, self.sum_names, strict=True)
            if (each.left, each.right) != (plan.size, plan.size + 1)
        ]

    @cached_property
    def call_errors(self) -> dict[int, Column]:
        """For each column with a computed factor, the norm of its error in roundings, and a name for that."""
        code = self.code
        errors = [code.symbol(factor.error) if factor.error else sp.S.Zero for factor in self.factors]
        in_row = self.program.errors.in_row(errors, [factor.symbol for factor in self.plan.factors])
        return {
            k: Column(f"sqrt({self.total(f'power({code.plain(error)}, 2)')})", code.fresh(f"calls{k}"))
            for k, error in enumerate(in_row)
            if error != 0
        }
