"""What is worked out for each row, as straight-line statements: the factors, the columns, and their rounding."""

from collections.abc import Iterator
from functools import cached_property

import sympy as sp

from lsqsym.algebra.names import label
from lsqsym.algebra.polynomials import atoms_of, powers_of
from lsqsym.codegen.column_errors import ColumnErrors
from lsqsym.codegen.plan import Factor, Harmonic, Plan
from lsqsym.codegen.recurrences import Recurrence, recurrences_in
from lsqsym.codegen.statements import Statement
from lsqsym.model.markers import BSpline, Level
from lsqsym.naming import Names


class SinCos(sp.Function):  # type: ignore[misc]
    """The sine and the cosine of an angle, which are quicker to find together."""


class RowProgram:
    """Its statements read the model's variables and constants, and then `origin`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._names = Names([*plan.arguments, *(factor.symbol.name for factor in plan.factors)])
        self._symbols: dict[sp.Expr, sp.Symbol] = {factor.symbol: factor.symbol for factor in plan.factors}
        self.origin = [sp.Symbol(self._names.new(factor.origin_name)) for factor in plan.factors]
        self.one = self._symbol(sp.S.One, "one")
        self.columns = [*map(self._symbol, plan.columns[: plan.size + 1])]

    def _symbol(self, value: sp.Expr, name: str | None = None) -> sp.Symbol:
        if value not in self._symbols:
            self._symbols[value] = sp.Symbol(self._names.new(name or label(value)))
        return self._symbols[value]

    # The factors.

    def calls(self, *, by_addition: bool = True) -> list[Statement]:
        """Every factor that is not a variable or a polynomial, and each call inside a polynomial.

        With `by_addition`, the waves of one angle come from one sine and cosine.
        """
        harmonics = self.plan.harmonics if by_addition else []
        statements = [statement for harmonic in harmonics for statement in self.waves(harmonic)]
        waves = {factor.expression for harmonic in harmonics for factor in harmonic.factors.values()}
        calls = (Statement(symbol, atom) for atom, symbol in self.atoms.items() if atom not in waves)
        return [*statements, *(call for call in calls if call.target != call.value)]

    @cached_property
    def atoms(self) -> dict[sp.Expr, sp.Symbol]:
        """The variable that holds each call, or each plain variable that a factor uses."""
        found: dict[sp.Expr, sp.Symbol] = {}
        for factor in self.plan.factors:
            if factor.is_atom:
                found.setdefault(factor.expression, factor.symbol)
        for atom in (atom for factor in self.plan.factors for atom in atoms_of(factor.expression)):
            if atom not in found:
                found[atom] = atom if atom.is_Symbol else self._symbol(atom)
        return found

    @cached_property
    def polynomials(self) -> list[Statement]:
        """The other factors, from the `atoms`."""
        statements = []
        for factor in self.plan.factors:
            if factor in self._recurrences:
                statements.append(Statement(factor.symbol, self._recurrences[factor].value(self.atoms)))
            elif self.atoms.get(factor.expression) != factor.symbol:
                statements.append(Statement(factor.symbol, self._over_atoms(factor.expression)))
        return statements

    def _over_atoms(self, node: sp.Expr) -> sp.Expr:
        if node.is_Add:
            return sp.Add(*map(self._over_atoms, node.args))
        number, powers = powers_of(node)
        bases = (self._over_atoms(base) if base.is_Add else self.atoms[base] for base in powers)
        return sp.Mul(number, *map(sp.Pow, bases, powers.values()))

    @cached_property
    def _recurrences(self) -> dict[Factor, Recurrence]:
        return recurrences_in(self.plan.factors)

    def waves(self, harmonic: Harmonic) -> Iterator[Statement]:
        """Every wave of one angle, by the addition formulas."""

        def wave(multiple: int, is_sine: bool) -> sp.Symbol:
            if (multiple, is_sine) in harmonic.factors:
                return harmonic.factors[multiple, is_sine].symbol
            function = sp.sin if is_sine else sp.cos
            return self._symbol(function(multiple * harmonic.angle), f"{function}_{multiple}")

        sin, cos = wave(1, True), wave(1, False)
        yield Statement((sin, cos), SinCos(harmonic.angle))
        for k in range(2, harmonic.highest + 1):
            last_sin, last_cos = wave(k - 1, True), wave(k - 1, False)
            formulas = {True: last_sin * cos + last_cos * sin, False: last_cos * cos - last_sin * sin}
            for is_sine, formula in formulas.items():
                if k < harmonic.highest or (k, is_sine) in harmonic.factors:
                    yield Statement(wave(k, is_sine), formula)

    @cached_property
    def hidden(self) -> list[str]:
        """The variables that could be NaN or infinite while every factor is finite, as in where(x > 0, 1, 0)."""
        shown = {symbol.name for factor in self.plan.factors for symbol in shown_by(factor.expression)}
        return [name for name in self.plan.model.variables if name not in shown]

    # The columns.

    @property
    def centring(self) -> list[Statement]:
        pairs = zip(self.plan.factors, self.origin, strict=True)
        return [Statement(factor.symbol, factor.symbol - start) for factor, start in pairs if factor.shifted]

    @property
    def products(self) -> list[Statement]:
        return [
            Statement(self._symbol(step.result), sp.Mul(self._symbol(step.left), step.right, evaluate=False))
            for step in self.plan.products
        ]

    @cached_property
    def errors(self) -> ColumnErrors:
        return ColumnErrors(self.plan, self.origin, self.columns, self._recurrences, self._names)


def shown_by(node: sp.Basic) -> set[sp.Symbol]:
    """The variables that make an expression NaN or infinite when they are."""
    if node.is_Symbol:
        return {node}
    # Some member of a spline shows its argument, and a level's number is finite.
    passes_on = sp.Add | sp.Mul | sp.Abs | sp.log | sp.sin | sp.cos | BSpline | Level
    if isinstance(node, passes_on) or (node.is_Pow and node.exp.is_positive):
        return set().union(*map(shown_by, node.args))
    return set()
