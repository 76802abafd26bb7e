"""The row program and the solve, as the bodies of a generated JavaScript module's functions."""

from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.js.printing import JsPrinter, ScalarPrinter
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.prediction import horner
from lsqsym.codegen.row_program import RowProgram, SinCos
from lsqsym.codegen.solve_program import MOST_UNROLLED, PivotRoot, SolveProgram
from lsqsym.codegen.statements import Statement, needed_for, symbols_in

Step = tuple[str, str]  # An identifier, and the text of its value.


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _tall_array(items: Iterable[str]) -> list[str]:
    """The lines between the brackets."""
    return [f"  {item}," for item in items]


def _assigned(steps: Sequence[Step]) -> list[str]:
    """A name is declared where it is first assigned, as a constant if it is assigned no more."""
    names = [name for name, _ in steps]
    declared = set()
    lines = []
    for name, value in steps:
        keyword = "let " if names.count(name) > 1 else "const "
        lines.append(f"{'' if name in declared else keyword}{name} = {value};")
        declared.add(name)
    return lines


def _steps(code: JsPrinter, statements: Iterable[Statement]) -> Iterator[Step]:
    for target, value in statements:
        if isinstance(value, SinCos):
            for each, function in zip(target, ("sin", "cos"), strict=True):
                yield code.name(each), code.call(function, code.plain(value.args[0]))
        else:
            yield code.name(target), code.plain(value)


def _unpacked(code: JsPrinter, symbols: Sequence[sp.Symbol], source: str, values: Iterable[sp.Expr]) -> list[str]:
    """A declaration of an array's items, with gaps for those that the values do not need."""
    used = symbols_in(values)
    pattern = ", ".join(code.name(symbol) if symbol in used else "" for symbol in symbols).rstrip(", ")
    return [f"const [{pattern}] = {source};"] if pattern else []


class RowFunctions:
    """The functions that see the rows, one at a time."""

    def __init__(self, plan: Plan, *, is_exact: bool) -> None:
        self.plan = plan
        self.program = program = RowProgram(plan)
        self.code = code = JsPrinter(plan.arguments)
        code.knots = plan.knots
        model = plan.model
        self.variables = [*map(code.name, model.variables)]
        self.inputs = [*map(code.name, model.inputs)]
        self.constants = [*map(code.name, model.constants)]
        self.data = "{ variables, constants }" if model.constants else "{ variables }"
        self._factors = [code.name(factor.symbol) for factor in plan.factors]
        self._expressions = [factor.expression for factor in plan.factors]
        self._columns = ["1" if column == program.one else code.name(column) for column in program.columns]
        self._multipliers = [code.identifier(ascii_name(name)) for name in model.coefficients]
        # An exact fit is to the waves as Math rounds each of them.
        self._factor_steps = [*_steps(code, [*program.calls(by_addition=not is_exact), *program.polynomials])]
        self._column_steps = [*_steps(code, [*program.centring, *program.products])]

    def _constants_in(self, values: Iterable[sp.Expr], source: str = "constants") -> list[str]:
        return _unpacked(self.code, [*map(sp.Symbol, self.plan.model.constants)], source, values)

    def _origin(self) -> list[str]:
        return _unpacked(self.code, self.program.origin, "origin", (step.value for step in self.program.centring))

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
        return [*self._constants_in(self._expressions), *_assigned(steps), f"return {_array(self._factors)};"]

    def columns(self) -> list[str]:
        steps = [*self._given_factors(), *self._column_steps]
        return [*self._origin(), *_assigned(steps), f"return {_array(self._columns)};"]

    def sums(self) -> list[str]:
        arrays = [self.code.identifier(f"{name}s") for name in self.variables]
        *terms, response = self._columns
        fitted = map(_product, self._multipliers, terms)
        residual = response, " - ".join([response, *fitted])
        steps = [*self._reading(self._expressions, arrays), *self._factor_steps, *self._column_steps, residual]
        sums = {
            self.code.identifier(symbol.name): self.plan.sums[place]
            for place, symbol in SolveProgram(self.plan).sums.items()
        }
        summands = (_product("weight", self._columns[each.left], self._columns[each.right]) for each in sums.values())
        loop = [
            "const weight = weights ? weights[row] : 1;",
            "if (weight === 0) continue;",
            *_assigned(steps),
            *(f"{name} += {summand};" for name, summand in zip(sums, summands, strict=True)),
        ]
        return [
            "const { weights } = rows;",
            f"const {_array(arrays)} = rows.variables;",
            *self._constants_in(self._expressions, "rows.constants"),
            *self._origin(),
            f"const {_array(self._multipliers)} = trial;",
            *(f"let {name} = 0;" for name in sums),
            "for (let row = start; row < end; row += stride) {",
            *(f"  {line}" for line in loop),
            "}",
            f"return {_array(sums)};",
        ]

    def prediction(self) -> list[str]:
        plan, code = self.plan, self.code
        pairs = zip(plan.factors, self.program.origin, strict=True)
        origin = [code.name(start) if factor.shifted else "" for factor, start in pairs]
        steps, total = horner(plan, code, origin, self._multipliers)
        inputs = [(name, f"inputs[{k}]") for k, name in enumerate(self.inputs)]
        return [
            f"const {_array(self._multipliers)} = multipliers;",
            *self._origin(),
            *self._constants_in([*plan.model.terms, plan.model.offset]),
            *_assigned([*inputs, *steps]),
            f"return {total};",
        ]

    def bounds(self) -> list[str]:
        program, code = self.program, self.code
        powers, term_norms = program.errors.term_norms
        values = [*term_norms, *program.errors.in_doubles]
        needed = needed_for(values, powers)
        return [
            *_unpacked(code, program.errors.norms, "norms", values),
            *_unpacked(code, program.origin, "origin", [*values, *(power.value for power in needed)]),
            *_unpacked(code, [*program.errors.rounded_parts], "parts", values),
            *_assigned([*_steps(code, needed)]),
            "// The norms of the terms and the response about zero, by the triangle inequality.",
            "const termNorms = [",
            *_tall_array(map(code.plain, term_norms)),
            "];",
            "// How far each column moves, in units of EPSILON, if each input and each step of its formula is rounded.",
            "const columnErrors = [",
            *_tall_array(map(code.plain, program.errors.in_doubles)),
            "];",
            "return { termNorms, columnErrors };",
        ]

    def rounded_parts(self) -> list[str]:
        parts = [*self.program.errors.rounded_parts.values()]
        return [
            "const { variables } = rows;",
            *self._constants_in(parts, "rows.constants"),
            *_unpacked(self.code, self.program.origin, "rows.origin", parts),
            *_assigned(self._reading(parts)),
            "return [",
            *_tall_array(map(self.code.plain, parts)),
            "];",
        ]

    def exact_factors(self) -> list[str]:
        return [
            *self._constants_in(self._expressions),
            *_assigned(self._reading(self._expressions)),
            f"return {_array(map(self.code.wide, self._expressions))};",
        ]

    def exact_columns(self) -> list[str]:
        program, name = self.program, self.code.name
        starts = zip(self.plan.factors, self._factors, map(name, program.origin), strict=True)
        centring = [(each, f"minus({each}, {start})") for factor, each, start in starts if factor.shifted]
        products = [(name(target), f"times({', '.join(map(name, value.args))})") for target, value in program.products]
        columns = ("ONE" if column == program.one else name(column) for column in program.columns)
        steps = [*self._given_factors(), *centring, *products]
        return [*self._origin(), *_assigned(steps), f"return {_array(columns)};"]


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
        lines = [f"const {_array(map(code.name, program.sums.values()))} = sums;"]
        for comment, statements in solved.paragraphs:
            if statements:
                remarks = (f"// {line}" for line in comment.splitlines() if line)
                lines += ["", *remarks, *_assigned([*_steps(code, statements)])]
        fields = [
            f"multipliers: {_array(map(code.plain, program.multipliers))}",
            f"root: {_array(_array(map(code.plain, column)) for column in solved.root)}",
            f"norms: {_array(map(code.plain, program.norms))}",
            f"residual: {code.plain(PivotRoot(solved.s_r))}",
            f"spread: {code.plain(PivotRoot(solved.s_t))}",
        ]
        return [*lines, "", "return {", *_tall_array(fields), "};"]

    def _in_origin(self, code: JsPrinter, values: Sequence[sp.Expr]) -> list[str]:
        """Statements that name the origin and its powers, as far as some values need them."""
        needed = needed_for(values, self.program.shift.powers)
        used = [*values, *(power.value for power in needed)]
        return [*_unpacked(code, self.program.origin, "origin", used), *_assigned([*_steps(code, needed)])]

    def expand(self) -> list[str]:
        code, values = self.code, self.program.coefficients
        return [
            *_unpacked(code, self.program.multipliers, "multipliers", values),
            *self._in_origin(code, values),
            f"return {_array(map(code.plain, values))};",
        ]

    def _matrix(self, matrix: sp.Matrix) -> list[str]:
        rows = (_array(map(self._of_scalars.plain, row)) for row in matrix.tolist())
        return ["return [", *_tall_array(rows), "];"]

    def terms(self) -> list[str]:
        matrix = self.program.shift.matrix
        if self.plan.to_terms:
            matrix = sp.SparseMatrix(*matrix.shape, self.plan.to_terms) * matrix
        return [*self._in_origin(self._of_scalars, matrix.values()), *self._matrix(matrix)]

    def free_terms(self) -> list[str]:
        return self._matrix(self.plan.free_terms)
