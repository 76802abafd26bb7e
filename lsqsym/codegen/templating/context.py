"""What a template is given: the row program and the solve, in one namespace, with each name assigned once."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sympy as sp

from lsqsym.algebra.horner import nested
from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.comments import normal_equations, printable
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.solve_program import PivotRoot, SolveProgram
from lsqsym.codegen.statements import Statement, needed_for, symbols_in
from lsqsym.codegen.templating.languages import KEYWORDS, Expression, rewritten
from lsqsym.model import to_text
from lsqsym.naming import Names

_WIDTH = 88
# The names that the documentation gives a meaning.
_COUNT, _S_R, _FITTED, _WEIGHTS = "n", "s_r", "fitted", "weights"


class Step(NamedTuple):
    target: str
    value: Expression


class _Context:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.rows = RowProgram(plan)
        self.solving = SolveProgram(plan)
        self._names = Names([*KEYWORDS, _COUNT, _S_R, _FITTED, _WEIGHTS])
        # The two programs chose their names apart, so each has its own renaming.
        self._in_rows: dict[sp.Symbol, sp.Expr] = {self.rows.one: sp.S.One}
        self._in_solve: dict[sp.Symbol, sp.Expr] = {}
        for name in plan.arguments:
            self._in_rows[sp.Symbol(name)] = self._new(name)
        self.arguments = {name: self._in_rows[sp.Symbol(name)].name for name in plan.arguments}
        self.coefficients = [*map(self._new, plan.model.coefficients)]
        self.standard_errors = [self._new(f"se_{name}") for name in self.coefficients]

        # Each wave is its own call, and not worked out from a slower one.
        self.factors = self._renamed([*self.rows.calls(by_addition=False), *self.rows.polynomials], self._in_rows)
        self.origin = self._origin()
        self.columns = self._renamed(self.rows.centring, self._in_rows, "d")
        self.columns += self._renamed(self.rows.products, self._in_rows, "d")
        self.sums = self._sums()
        self.solve = self._solve()
        self.prediction = self._prediction()

    def _new(self, wanted: object) -> sp.Symbol:
        return sp.Symbol(self._names.new(ascii_name(str(wanted))))

    def _renamed(
        self, statements: Iterable[Statement], names: dict[sp.Symbol, sp.Expr], prefix: str = ""
    ) -> list[Statement]:
        """Give each target a new name, which later statements then use."""
        renamed = []
        for target, value in statements:
            value = _substituted(value, names)
            names[target] = self._new(f"{prefix}{target}")
            renamed.append(Statement(names[target], value))
        return renamed

    def _origin(self) -> list[Statement]:
        statements = []
        for factor, in_rows, in_solve in zip(self.plan.factors, self.rows.origin, self.solving.origin, strict=True):
            if factor.shifted:
                self._in_rows[in_rows] = self._in_solve[in_solve] = self._new(in_rows)
                statements.append(Statement(self._in_rows[in_rows], self._in_rows[factor.symbol]))
        return statements

    def _sums(self) -> list[Statement]:
        columns = [self._in_rows[column] for column in self.rows.columns]
        statements = []
        for place, symbol in self.solving.sums.items():
            each = self.plan.sums[place]
            self._in_solve[symbol] = self._new(each.name)
            statements.append(Statement(self._in_solve[symbol], columns[each.left] * columns[each.right]))
        return statements

    def _solve(self) -> list[Statement]:
        program, solved, names = self.solving, self.solving.solved, self._in_solve
        steps = [statement for paragraph in solved.paragraphs for statement in paragraph.statements]
        steps += program.shift.powers  # Of the origin, for the way back to the model's terms.
        # The plain names are kept for the final values.
        prefixes = dict.fromkeys(program.multipliers, "centred_") | {solved.s_r: "raw_"}
        statements = []
        for step in steps:
            statements += self._renamed([step], names, prefixes.get(step.target, ""))

        s_r, variance = sp.Symbol(_S_R), self._new("variance")
        statements.append(Statement(s_r, sp.Abs(names[solved.s_r])))  # Rounding can make a zero negative.
        statements.append(Statement(variance, s_r / (sp.Symbol(_COUNT) - self.plan.size)))
        for name, value in zip(self.coefficients, program.coefficients, strict=True):
            statements.append(Statement(name, _substituted(value, names)))
        for name, row in zip(self.standard_errors, program.expanded_root, strict=True):
            squares = sp.Add(*(sp.Pow(_substituted(entry, names), 2, evaluate=False) for entry in row if entry != 0))
            statements.append(Statement(name, sp.sqrt(sp.Mul(variance, squares, evaluate=False), evaluate=False)))
        return needed_for([s_r, *self.coefficients, *self.standard_errors], statements)

    def _prediction(self) -> list[Statement]:
        """By Horner's rule about the origin, where no digits cancel. The last factor is the response."""
        plan = self.plan
        factors = [self._in_rows[factor.symbol] for factor in plan.factors]
        multipliers = [self._in_solve[each] for each in self.solving.multipliers]
        powers = tuple(monomial[:-1] for monomial in plan.monomials[: plan.size])
        parts = nested(powers, multipliers, lambda k, inner: sp.Mul(factors[k], sp.Add(*inner), evaluate=False))
        level = self._in_rows[self.rows.origin[-1]] if plan.has_constant else 0
        arguments = {sp.Symbol(name): sp.Symbol(new) for name, new in self.arguments.items()}
        offset = _substituted(plan.model.offset, arguments)
        fitted = Statement(sp.Symbol(_FITTED), sp.Add(*parts, level, offset))
        return needed_for([fitted.target], [*self.factors, *self.columns, fitted])

    @property
    def state(self) -> list[sp.Symbol]:
        """What a prediction needs of a fit."""
        used = symbols_in(value for _, value in self.prediction)
        return [target for target, _ in (*self.origin, *self.solve) if target in used]


def _substituted(value: sp.Expr, names: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    def rewrite(node: sp.Basic) -> sp.Basic:
        return sp.sqrt(sp.Abs(*node.args)) if isinstance(node, PivotRoot) else names.get(node, node)

    return rewritten(value, rewrite)


def context_of(plan: Plan) -> dict[str, Any]:
    model, found = plan.model, _Context(plan)
    programs = {name: getattr(found, name) for name in ("factors", "origin", "columns", "sums", "solve", "prediction")}
    return {
        "model": printable(str(model)),
        "equations": normal_equations(plan.derivation, lambda each: to_text(each, model.divisors), _WIDTH),
        "variables": [found.arguments[name] for name in model.variables],
        "inputs": [found.arguments[name] for name in model.inputs],
        "constants": [found.arguments[name] for name in model.constants],
        "coefficients": [*map(str, found.coefficients)],
        "standard_errors": [*map(str, found.standard_errors)],
        "state": [*map(str, found.state)],
        **{name: [Step(str(target), Expression(value)) for target, value in each] for name, each in programs.items()},
    }
