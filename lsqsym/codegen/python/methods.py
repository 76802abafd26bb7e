"""The row program and the solve, as the bodies of a generated Python Model's methods."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.prediction import horner
from lsqsym.codegen.python.printing import PythonPrinter, SolvePrinter
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.solve_program import MOST_UNROLLED, PivotRoot, SolveProgram
from lsqsym.codegen.statements import Statement, needed_for, symbols_in


def listed(items: Iterable[str]) -> str:
    """A tuple, without its brackets."""
    items = list(items)
    return f"({', '.join(items)},)" if len(items) == 1 else ", ".join(items) or "()"


def unpacked(code: PythonPrinter, symbols: Sequence[sp.Symbol], source: str, values: Iterable[sp.Expr]) -> list[str]:
    """An assignment of a sequence's items, with _ for those that the values do not need."""
    used = symbols_in(values)
    targets = [code.name(symbol) if symbol in used else "_" for symbol in symbols]
    return [f"{listed(targets)} = {source}"] if used.intersection(symbols) else []


def in_origin(
    code: PythonPrinter, origin: Sequence[sp.Symbol], powers: Sequence[Statement], values: Sequence[sp.Expr]
) -> list[str]:
    """Statements that name the origin and its powers, as far as some values need them."""
    needed = needed_for(values, powers)
    used = [*values, *(power.value for power in needed)]
    return [*unpacked(code, origin, "origin", used), *map(code.statement, needed)]


class RowMethods:
    """The methods that see the rows."""

    def __init__(self, plan: Plan, code: PythonPrinter) -> None:
        self.plan = plan
        self.code = code
        self.program = RowProgram(plan)
        code.knots = plan.knots
        self.variables = [*map(code.name, plan.model.variables)]
        self.factor_names = [code.name(factor.symbol) for factor in plan.factors]
        self.one = code.name(self.program.one)
        self.column_names = [*map(code.name, self.program.columns)]
        self.part_names = [*map(code.name, self.program.errors.rounded_parts)]

    def _constants(self, values: Iterable[sp.Expr]) -> list[str]:
        """Statements that name the constants and the B-splines that some values need."""
        values = list(values)
        used = {symbol.name for symbol in symbols_in(values) if symbol.is_Symbol}
        names = (self.code.name(name) for name in self.plan.model.constants if name in used)
        return [*(f"{name} = self.{name}" for name in names), *self.code.spline_steps(values)]

    def _statements(self, statements: Iterable[Statement]) -> list[str]:
        return [*map(self.code.statement, statements)]

    def _varies(self, value: sp.Expr) -> bool:
        return bool(value.has(*map(sp.Symbol, self.plan.model.variables)))

    def _column_of(self, value: sp.Expr, text: str) -> str:
        return text if self._varies(value) else f"np.full_like({self.variables[0]}, {text})"

    def factors(self, *, by_addition: bool, is_exact: bool) -> list[str]:
        """An exact fit of short data is to the waves as NumPy rounds each of them."""
        program = self.program
        lines = self._constants(factor.expression for factor in self.plan.factors)
        calls = self._statements(program.calls(by_addition=by_addition))
        plain_calls = self._statements(program.calls(by_addition=False))
        if is_exact and calls != plain_calls:
            calls = [f"if len({self.variables[0]}) > SHORT:", *_indented(calls), "else:", *_indented(plain_calls)]
        lines += [*calls, *self._statements(program.polynomials)]
        pairs = zip(self.plan.factors, self.factor_names, strict=True)
        return lines + self.returned([self._column_of(factor.expression, name) for factor, name in pairs])

    def returned(self, factors: Sequence[str]) -> list[str]:
        hidden = [f"0 * {self.code.name(name)}" for name in self.program.hidden]
        comment = "# A factor may hide a value that is not finite. Zero times it shows."
        line = f"return {listed([*factors[:-1], ' + '.join([factors[-1], *hidden])])}"
        return [comment, line] if hidden else [line]

    def exact_factors(self) -> list[str]:
        program, code = self.program, self.code
        lines = self._constants(factor.expression for factor in self.plan.factors)
        lines += self._statements(program.calls(by_addition=False))
        if not all(self._varies(factor.expression) for factor in self.plan.factors):
            lines.append(f"{self.one} = widen(np.ones_like({self.variables[0]}))")
        lines += [f"{name} = widen({name})" for name in map(code.name, program.atoms.values())]
        lines += [f"{code.name(target)} = {code.wide(value)}" for target, value in program.polynomials]
        pairs = zip(self.plan.factors, self.factor_names, strict=True)
        factors = (name if self._varies(factor.expression) else f"{name} * {self.one}" for factor, name in pairs)
        return [*lines, f"return {listed(factors)}"]

    def columns(self) -> list[str]:
        centring = self.program.centring
        lines = unpacked(self.code, self.program.origin, "origin", (step.value for step in centring))
        lines += self._statements([*centring, *self.program.products])
        return [*lines, f"return {listed(self.column_names)}"]

    def rounded_parts(self) -> list[str]:
        parts = list(self.program.errors.rounded_parts.values())
        lines = [*self._constants(parts), *unpacked(self.code, self.program.origin, "origin", parts)]
        return [*lines, f"return {listed(self._column_of(part, self.code.plain(part)) for part in parts)}"]

    def bounds(self) -> list[str]:
        program, code = self.program, self.code
        powers, term_norms = program.errors.term_norms
        values = [*term_norms, *program.errors.in_doubles]
        lines = unpacked(code, program.errors.norms, "norms", values) + in_origin(code, program.origin, powers, values)
        errors = ("0.0" if bound == 0 else code.plain(bound) for bound in program.errors.in_doubles)
        return [
            *lines,
            "# The norms of the terms and y about zero, by the triangle inequality.",
            f"about_zero = {listed(map(code.plain, term_norms))}",
            "# How far each column moves, in units of EPSILON, if each input and each step",
            "# of its formula is rounded: each one's size, times the derivative by it.",
            f"column_errors = {listed(errors)}",
            "return about_zero, column_errors",
        ]

    def numbered(self, variable: str, gaps: bool = False) -> str | None:
        """For a category, the call that gives its levels' numbers."""
        if variable not in self.plan.model.categories:
            return None
        name = self.code.name(variable)
        return f'level_numbers("{name}", {name}, LEVELS["{name}"]{", gaps=True" if gaps else ""})'

    def prediction(self) -> list[str]:
        plan, code, model = self.plan, self.code, self.plan.model
        multipliers = [code.identifier(ascii_name(name)) for name in model.coefficients]
        lines = [f"{listed(multipliers)} = multipliers"] if multipliers else []
        used = [start for factor, start in zip(plan.factors, self.program.origin, strict=True) if factor.shifted]
        lines += unpacked(code, self.program.origin, "origin", used)
        for given in model.inputs:
            name = code.name(given)
            lines.append(f"{name} = " + (self.numbered(given) or f'real_numbers("{name}", {name}).astype(float)'))
        lines += self._constants([*model.terms, model.offset])
        origin = [code.name(start) if start in used else "" for start in self.program.origin]
        steps, total = horner(plan, code, origin, multipliers)
        return [*lines, *(f"{name} = {value}" for name, value in steps), f"return {total}"]


class SolveMethods:
    """The methods that see only columns and their sums."""

    def __init__(self, plan: Plan, reserved: Iterable[str] = ()) -> None:
        self.plan = plan
        self.program = SolveProgram(plan)
        self.code = SolvePrinter(reserved)
        self.is_unrolled = plan.size <= MOST_UNROLLED
        self.column_names = [*map(self.code.name, self.program.columns)]

    @cached_property
    def sums(self) -> dict[str, tuple[str, str]]:
        """The two columns of each distinct sum, by its name."""
        named = ((symbol, self.plan.sums[place]) for place, symbol in self.program.sums.items())
        columns = self.column_names
        return {self.code.name(symbol): (columns[each.left], columns[each.right]) for symbol, each in named}

    @property
    def layout(self) -> list[list[int]]:
        """Which of the `sums` stands at each place of the matrix."""
        place = {symbol: k for k, symbol in enumerate(self.program.sums.values())}
        return [[place[symbol] for symbol in row] for row in self.program.gram.tolist()]

    def _tuple(self, values: Iterable[sp.Expr]) -> str:
        text = listed(map(self.code.plain, values))
        return text if text.endswith(",)") or text == "()" else f"({text})"

    def solve(self) -> list[str]:
        program, code = self.program, self.code
        solved = program.solved
        lines = [f"{listed(self.sums)} = sums"]
        for comment, statements in solved.paragraphs:
            if statements:
                lines += ["", *(f"# {line}" for line in comment.splitlines() if line), *map(code.statement, statements)]
        columns = "".join(f"{self._tuple(column)}, " for column in solved.root)
        fields = {
            "multipliers": self._tuple(program.multipliers),
            "root": f"({columns if len(solved.root) != 2 else columns[:-2]})",
            "norms": self._tuple(program.norms),
            "residual": code.plain(PivotRoot(solved.s_r)),
            "spread": code.plain(PivotRoot(solved.s_t)),
        }
        return [*lines, "", "return Solution(", *(f"    {name}={value}," for name, value in fields.items()), ")"]

    def expand(self) -> list[str]:
        program, code = self.program, self.code
        values = program.coefficients
        lines = unpacked(code, program.multipliers, "multipliers", values)
        lines += in_origin(code, program.origin, program.shift.powers, values)
        return [*lines, f"return {listed(map(code.plain, values))}"]

    def shift(self) -> list[str]:
        powers, matrix = self.program.shift
        entries = {(j, k): entry for (j, k), entry in sorted(matrix.todok().items()) if j != k}
        lines = in_origin(self.code, self.program.origin, powers, [*entries.values()])
        lines.append(f"matrix = np.eye({self.plan.size + 1}, dtype=object)")
        lines += [f"matrix[{j}, {k}] = {self.code.wide(entry)}" for (j, k), entry in entries.items()]
        return [*lines, "return matrix"]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
