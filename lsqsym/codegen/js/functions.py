"""The row program and the solve, as the bodies of a generated JavaScript module's functions."""

from collections.abc import Iterable, Sequence

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.js.printing import JsPrinter, ScalarPrinter
from lsqsym.codegen.js.statements import Step, array, assigned, commented, in_origin, steps_of, tall_array, unpacked
from lsqsym.codegen.plan import NamedSum, Plan
from lsqsym.codegen.prediction import horner
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.solve_program import MOST_UNROLLED, PivotRoot, SolveProgram
from lsqsym.codegen.statements import needed_for, symbols_in
from lsqsym.model import Model


class RowFunctions:
    """The functions that see the rows, one at a time."""

    def __init__(self, plan: Plan, code: JsPrinter, model: Model, *, is_exact: bool) -> None:
        """The `model` is the plan's own, or else the several equations whose columns it has."""
        self.plan = plan
        self.program = program = RowProgram(plan)
        self.code = code
        code.knots = plan.knots
        self.variables = [*map(code.name, model.variables)]
        self.inputs = [*map(code.name, model.inputs)]
        self.constants = [*map(code.name, model.constants)]
        self.data = "{ variables, constants }" if model.constants else "{ variables }"
        self._factors = [code.name(factor.symbol) for factor in plan.factors]
        self._expressions = [factor.expression for factor in plan.factors]
        self._columns = ["1" if column == program.one else code.name(column) for column in program.columns]
        self._multipliers = [code.identifier(ascii_name(name)) for name in model.coefficients]
        # An exact fit is to the waves as Math rounds each of them.
        self._factor_steps = [*steps_of(code, [*program.calls(by_addition=not is_exact), *program.polynomials])]
        self._column_steps = [*steps_of(code, [*program.centring, *program.products])]

    def _constants_in(self, values: Iterable[sp.Expr], source: str = "constants") -> list[str]:
        return unpacked(self.code, [*map(sp.Symbol, self.plan.model.constants)], source, values)

    def _origin(self) -> list[str]:
        return unpacked(self.code, self.program.origin, "origin", (step.value for step in self.program.centring))

    def _reading(self, values: Iterable[sp.Expr], arrays: Sequence[str] = ()) -> list[Step]:
        """One row of the variables that some values need."""
        used = symbols_in(values)
        arrays = arrays or [f"variables[{k}]" for k in range(len(self.variables))]
        pairs = zip(map(sp.Symbol, self.plan.model.variables), arrays, strict=True)
        return [(self.code.name(symbol), f"{array}[row]") for symbol, array in pairs if symbol in used]

    def _given_factors(self) -> list[Step]:
        return [(name, f"factors[{k}]") for k, name in enumerate(self._factors)]

    def factors(self) -> list[str]:
        steps = [*self._reading(self._expressions), *self._factor_steps]
        return [*self._constants_in(self._expressions), *assigned(steps), f"return {array(self._factors)};"]

    def columns(self) -> list[str]:
        steps = [*self._given_factors(), *self._column_steps]
        return [*self._origin(), *assigned(steps), f"return {array(self._columns)};"]

    def _residuals(self) -> list[Step]:
        """The response, less a trial fit."""
        *terms, response = self._columns
        return [(response, " - ".join([response, *map(_product, self._multipliers, terms)]))]

    def _named_sums(self) -> dict[sp.Symbol, NamedSum]:
        return {symbol: self.plan.sums[place] for place, symbol in SolveProgram(self.plan).sums.items()}

    def sums(self) -> list[str]:
        arrays = [self.code.identifier(f"{name}s") for name in self.variables]
        reading = self._reading(self._expressions, arrays)
        steps = [*reading, *self._factor_steps, *self._column_steps, *self._residuals()]
        sums = {self.code.identifier(symbol.name): each for symbol, each in self._named_sums().items()}
        summands = (_product("weight", self._columns[each.left], self._columns[each.right]) for each in sums.values())
        loop = [
            "const weight = weights ? weights[row] : 1;",
            "if (weight === 0) continue;",
            *assigned(steps),
            *(f"{name} += {summand};" for name, summand in zip(sums, summands, strict=True)),
        ]
        return [
            "const { weights } = rows;",
            f"const {array(arrays)} = rows.variables;",
            *self._constants_in(self._expressions, "rows.constants"),
            *self._origin(),
            f"const {array(self._multipliers)} = trial;",
            *(f"let {name} = 0;" for name in sums),
            "for (let row = start; row < end; row += stride) {",
            *(f"  {line}" for line in loop),
            "}",
            f"return {array(sums)};",
        ]

    def prediction(self) -> list[str]:
        plan, code = self.plan, self.code
        pairs = zip(plan.factors, self.program.origin, strict=True)
        origin = [code.name(start) if factor.shifted else "" for factor, start in pairs]
        steps, total = horner(plan, code, origin, self._multipliers)
        inputs = [(name, f"inputs[{k}]") for k, name in enumerate(self.inputs)]
        return [
            f"const {array(self._multipliers)} = multipliers;",
            *self._origin(),
            *self._constants_in([*plan.model.terms, plan.model.offset]),
            *assigned([*inputs, *steps]),
            f"return {total};",
        ]

    def bounds(self) -> list[str]:
        program, code = self.program, self.code
        powers, term_norms = program.errors.term_norms
        values = [*term_norms, *program.errors.in_doubles]
        needed = needed_for(values, powers)
        return [
            *unpacked(code, program.errors.norms, "norms", values),
            *unpacked(code, program.origin, "origin", [*values, *(power.value for power in needed)]),
            *unpacked(code, [*program.errors.rounded_parts], "parts", values),
            *assigned([*steps_of(code, needed)]),
            *returned_bounds(code, term_norms, program.errors.in_doubles),
        ]

    def rounded_parts(self) -> list[str]:
        parts = [*self.program.errors.rounded_parts.values()]
        return [
            "const { variables } = rows;",
            *self._constants_in(parts, "rows.constants"),
            *unpacked(self.code, self.program.origin, "rows.origin", parts),
            *assigned(self._reading(parts)),
            "return [",
            *tall_array(map(self.code.plain, parts)),
            "];",
        ]

    def exact_factors(self) -> list[str]:
        return [
            *self._constants_in(self._expressions),
            *assigned(self._reading(self._expressions)),
            f"return {array(map(self.code.wide, self._expressions))};",
        ]

    def exact_columns(self) -> list[str]:
        program, name = self.program, self.code.name
        starts = zip(self.plan.factors, self._factors, map(name, program.origin), strict=True)
        centring = [(each, f"minus({each}, {start})") for factor, each, start in starts if factor.shifted]
        products = [(name(target), f"times({', '.join(map(name, value.args))})") for target, value in program.products]
        columns = ("ONE" if column == program.one else name(column) for column in program.columns)
        steps = [*self._given_factors(), *centring, *products]
        return [*self._origin(), *assigned(steps), f"return {array(columns)};"]


def returned_bounds(code: JsPrinter, term_norms: Sequence[sp.Expr], column_errors: Sequence[sp.Expr]) -> list[str]:
    return [
        "// The norms of the terms and the response about zero, by the triangle inequality.",
        "const termNorms = [",
        *tall_array(map(code.plain, term_norms)),
        "];",
        "// How far each column moves, in units of EPSILON, if each input and each step of its formula is rounded.",
        "const columnErrors = [",
        *tall_array(map(code.plain, column_errors)),
        "];",
        "return { termNorms, columnErrors };",
    ]


def _product(*factors: str) -> str:
    return " * ".join(factor for factor in factors if factor != "1")


class SolveFunctions:
    """The functions that see only columns and their sums."""

    def __init__(self, plan: Plan, *, is_exact: bool) -> None:
        self.plan = plan
        self.program = SolveProgram(plan)
        self.code = JsPrinter(())
        self.is_unrolled = plan.size <= MOST_UNROLLED
        self._of_scalars = ScalarPrinter(()) if is_exact else self.code

    @property
    def layout(self) -> list[list[int]]:
        """Which of the sums stands at each place of the matrix."""
        place = {symbol: k for k, symbol in enumerate(self.program.sums.values())}
        return [[place[symbol] for symbol in row] for row in self.program.gram.tolist()]

    def solve(self) -> list[str]:
        program, code = self.program, self.code
        solved = program.solved
        lines = [f"const {array(map(code.name, program.sums.values()))} = sums;", *commented(code, solved.paragraphs)]
        fields = [
            f"multipliers: {array(map(code.plain, program.multipliers))}",
            f"root: {array(array(map(code.plain, column)) for column in solved.root)}",
            f"norms: {array(map(code.plain, program.norms))}",
            f"residual: {code.plain(PivotRoot(solved.s_r))}",
            f"spread: {code.plain(PivotRoot(solved.s_t))}",
        ]
        return [*lines, "", "return {", *tall_array(fields), "};"]

    def _in_origin(self, code: JsPrinter, values: Sequence[sp.Expr]) -> list[str]:
        return in_origin(code, self.program.origin, self.program.shift.powers, values)

    def expand(self) -> list[str]:
        code, values = self.code, self.program.coefficients
        return [
            *unpacked(code, self.program.multipliers, "multipliers", values),
            *self._in_origin(code, values),
            f"return {array(map(code.plain, values))};",
        ]

    def _matrix(self, matrix: sp.Matrix) -> list[str]:
        rows = (array(map(self._of_scalars.plain, row)) for row in matrix.tolist())
        return ["return [", *tall_array(rows), "];"]

    def terms(self) -> list[str]:
        matrix = self.program.shift.matrix
        if self.plan.to_terms:
            matrix = sp.SparseMatrix(*matrix.shape, self.plan.to_terms) * matrix
        return [*self._in_origin(self._of_scalars, matrix.values()), *self._matrix(matrix)]

    def free_terms(self) -> list[str]:
        return self._matrix(self.plan.free_terms)
