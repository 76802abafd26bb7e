"""How far rounding moves each column, and how large each term can be, as expressions for the error bound.

Errors are in units of one rounding. In a bound on a norm, the caller must put in each origin's absolute value.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import sympy as sp

from lsqsym.algebra.horner import Monomial, lowered
from lsqsym.algebra.names import label
from lsqsym.codegen import rounding
from lsqsym.codegen.plan import Factor, Plan
from lsqsym.codegen.recurrences import Recurrence
from lsqsym.codegen.shifting import shift_of, term_norms
from lsqsym.codegen.statements import Statement, symbols_in
from lsqsym.naming import Names

Cause = Callable[[sp.Expr], sp.Expr]  # From a factor to its error in one row.


class ColumnErrors:
    def __init__(
        self,
        plan: Plan,
        origin: Sequence[sp.Symbol],
        columns: Sequence[sp.Symbol],
        recurrences: Mapping[Factor, Recurrence],
        names: Names,
    ) -> None:
        self._plan = plan
        self._origin = origin
        self._recurrences = recurrences
        self._names = names
        self._parts: dict[sp.Expr, sp.Symbol] = {}
        self.norms = [sp.Symbol(names.new(f"norm_{column}")) for column in columns]
        self._norm_by_monomial = dict(zip(plan.monomials, self.norms, strict=True))

    @cached_property
    def term_norms(self) -> tuple[list[Statement], list[sp.Expr]]:
        """The powers of the origin, and then the most that each term and the response can measure."""
        shift = shift_of(self._plan, self._origin, self._names)
        return shift.powers, term_norms(self._plan, shift, self.norms)

    # For Python and JavaScript, which can measure the rows after they have found the origin.

    def _of_factor(self, factor: Factor) -> sp.Expr:
        """Its error in one row, from rounding its inputs and each step of its formula."""
        if factor in self._recurrences:
            return self._recurrences[factor].error
        error = rounding.in_doubles(factor.expression)
        for harmonic in self._plan.harmonics:
            for (multiple, _), wave in harmonic.factors.items():
                if wave == factor:  # The addition formulas round twice for each multiple of the angle.
                    error += 2 * multiple
        return sp.expand_mul(error, deep=False)

    @cached_property
    def in_doubles(self) -> list[sp.Expr]:
        """The norm of each column's error."""
        return self._as_norms([*map(self._of_factor, self._plan.factors)])

    @property
    def rounded_parts(self) -> dict[sp.Symbol, sp.Expr]:
        """What `in_doubles` needs the norms of, besides the columns."""
        used = symbols_in(self.in_doubles)
        return {symbol: part for part, symbol in self._parts.items() if symbol in used}

    # For C, SQL and the groups, which add up the errors of the computed factors as the rows go by.

    @cached_property
    def from_variables(self) -> list[sp.Expr]:
        """The norm of each column's error from the factors that are plain variables."""
        errors = [rounding.size(each.expression) if each.is_variable else sp.S.Zero for each in self._plan.factors]
        return self._as_norms(errors)

    def from_computed(self, cause: Cause) -> list[sp.Expr]:
        """Each column's error in one row from the other factors."""
        errors = [sp.S.Zero if each.is_variable else cause(each.expression) for each in self._plan.factors]
        return self.in_row(errors, self._about_origin)

    def in_row(self, errors: Sequence[sp.Expr], values: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Each column's error by the product rule, from its factors' errors and their values about the origin."""
        return [
            sp.Add(
                *(
                    sp.Mul(times, errors[k], _size_of(lowered(monomial, k), values))
                    for k, times in enumerate(monomial)
                    if times
                )
            )
            for monomial in self._plan.monomials
        ]

    @property
    def _about_origin(self) -> list[sp.Expr]:
        pairs = zip(self._plan.factors, self._origin, strict=True)
        return [factor.expression - start if factor.shifted else factor.expression for factor, start in pairs]

    def _as_norms(self, errors: Sequence[sp.Expr]) -> list[sp.Expr]:
        """The norm of each column's error, by the product rule, from each factor's error in one row."""
        norms = []
        for monomial in self._plan.monomials:
            parts = []
            for k, times in enumerate(monomial):
                if times and errors[k] != 0:
                    parts += [times * self._norm_of(piece, monomial, k) for piece in sp.Add.make_args(errors[k])]
            norms.append(sp.Add(*parts))
        return norms

    def _norm_of(self, error: sp.Expr, monomial: Monomial, k: int) -> sp.Expr:
        """A bound on the norm of an error in factor k, times the column's other factors.

        The columns' own norms give it where the error is a multiple of the factor, as for x in x², or a constant.
        Otherwise, as for x cos(x) in sin(x), the norm must be measured on the rows, and gets a name in `_parts`.
        """
        factor, rest = self._plan.factors[k], lowered(monomial, k)
        norm = self._norm_by_monomial
        if (ratio := error / rounding.size(factor.expression)).is_number:
            return ratio * (norm[monomial] + (self._origin[k] * norm[rest] if factor.shifted else 0))
        number, varying = error.as_independent(*error.free_symbols, as_Add=False)
        if varying == 1 and self._plan.is_summed_with(rest, monomial):
            return number * norm[rest]
        part = _without_abs(varying * _size_of(rest, self._about_origin))
        if part not in self._parts:
            self._parts[part] = sp.Symbol(self._names.new(f"norm_{label(_without_abs(varying))}_part"))
        return number * self._parts[part]


def _size_of(monomial: Monomial, values: Sequence[sp.Expr]) -> sp.Expr:
    """The absolute value of a product of factors."""
    return sp.Mul(*(rounding.size(value) ** times for value, times in zip(values, monomial, strict=True) if times))


def _without_abs(part: sp.Expr) -> sp.Expr:
    """A norm does not need its argument's absolute value."""
    factors = []
    for factor in sp.Mul.make_args(part):
        base, exponent = factor.as_base_exp()
        factors.append(base.args[0] ** exponent if isinstance(base, sp.Abs) and exponent.is_Integer else factor)
    return sp.Mul(*factors)
