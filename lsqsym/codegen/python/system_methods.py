"""The bodies of the methods in a generated Python module for several equations."""

from collections.abc import Iterable, Sequence

import sympy as sp

from lsqsym.algebra.horner import nested
from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.comments import paragraph
from lsqsym.codegen.python.formatting import PYTHON_WIDTH
from lsqsym.codegen.python.methods import RowMethods, in_origin, listed, unpacked
from lsqsym.codegen.python.printing import PythonPrinter, SolvePrinter
from lsqsym.codegen.rendering import literal
from lsqsym.codegen.row_program import RowProgram, shown_by
from lsqsym.codegen.solve_program import PivotRoot
from lsqsym.codegen.statements import Paragraph
from lsqsym.codegen.systems.comments import stacked_terms
from lsqsym.codegen.systems.plan import EquationSet, SystemPlan
from lsqsym.codegen.systems.solve_program import SolvedSet, SystemSolveProgram, stacked_bounds

# The names that such a module uses besides those of one equation's: near the user's variables, and in the solve.
SYSTEM_NAMES = (
    "fit_system",
    "fit_short_system",
    "SystemRows",
    "CompiledSystemRows",
    "sets",
    "lefts",
    "gram",
    "residuals",
)
_SOLVE_NAMES = ("trial", "zero", "parts", "math", "column_errors", "solutions")


def system_printer(plan: SystemPlan) -> PythonPrinter:
    """Its `name` gives the keyword of each constant."""
    return PythonPrinter(plan.arguments, SYSTEM_NAMES)


def tuple_of(items: Iterable[str]) -> str:
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


class _StackPrinter(SolvePrinter):
    def call(self, function: str, *arguments: str) -> str:
        return f"math.hypot({', '.join(arguments)})" if function == "Hypot" else super().call(function, *arguments)


class SystemRowMethods(RowMethods):
    """The methods that see the rows."""

    def __init__(self, system: SystemPlan, code: PythonPrinter) -> None:
        super().__init__(system.union, code)
        self.system = system

    def returned(self, factors: Sequence[str]) -> list[str]:
        """A variable that an equation's factors could hide goes into that equation's response."""
        factors = list(factors)
        comments = []
        for equation, place in zip(self.system.model.equations, self.system.response_factors, strict=True):
            shown = {symbol.name for part in (*equation.terms, equation.response) for symbol in shown_by(part)}
            for name in equation.variables:
                if name not in shown:
                    factors[place] += f" + 0 * {self.code.name(name)}"
                    comments = ["# A factor may hide a value that is not finite. Zero times it shows."]
        return [*comments, f"return {listed(factors)}"]

    def prediction(self) -> list[str]:
        system, code, model = self.system, self.code, self.system.model
        multipliers = [code.identifier(ascii_name(name)) for name in model.coefficients]
        shifted = [
            start for factor, start in zip(self.plan.factors, self.program.origin, strict=True) if factor.shifted
        ]
        lines = [f"{listed(multipliers)} = multipliers", *unpacked(code, self.program.origin, "origin", shifted)]
        lines += [f'{name} = real_numbers("{name}", {name}).astype(float)' for name in map(code.name, model.inputs)]
        lines += self._constants(part for each in model.equations for part in (*each.terms, each.offset))

        totals: list[list[str]] = [[] for _ in model.equations]
        for chosen in system.sets:
            for e, design in zip(chosen.equations, chosen.designs, strict=True):
                totals[e] = self._horner(design[:-1, :], [code.symbol(multipliers[place]) for place in chosen.places])
        for total, equation, place in zip(totals, model.equations, system.response_factors, strict=True):
            if equation.offset != 0:
                total.append(code.identifier("known"))
                lines.append(f"{total[-1]} = {code.plain(equation.offset)}")
            if self.plan.factors[place].shifted:
                total.append(code.name(self.program.origin[place]))

        # A variable is shifted in place, so only after everything else has read it.
        pairs = zip(self.plan.factors[: system.response_factors[0]], self.program.origin, strict=False)
        for factor, start in sorted(pairs, key=lambda pair: pair[0].symbol == pair[0].expression):
            value = code.plain(factor.expression) + (f" - {code.name(start)}" if factor.shifted else "")
            if value != code.name(factor.symbol):
                lines.append(f"{code.name(factor.symbol)} = {value}")
        return [*lines, f"return {listed(' + '.join(total).replace('+ -', '- ') for total in totals)}"]

    def _horner(self, design: sp.Matrix, multipliers: Sequence[sp.Symbol]) -> list[str]:
        """The parts of one equation's fitted value about the origin."""
        of_columns = {k: each for k, each in enumerate(sp.Matrix([multipliers]) * design) if each != 0}

        def times(place: int, parts: list[str]) -> str:
            is_plain = len(parts) == 1 and " " not in parts[0] and not parts[0].startswith("-")
            return f"{self.factor_names[place]} * " + (parts[0] if is_plain else f"({' + '.join(parts)})")

        monomials = tuple(self.plan.monomials[k] for k in of_columns)
        return nested(monomials, [*map(self.code.plain, of_columns.values())], times)


class SystemSolveMethods:
    """The methods that see only the columns of all the equations, and their sums."""

    def __init__(self, plan: SystemPlan, reserved: Iterable[str] = ()) -> None:
        self.plan = plan
        self.program = SystemSolveProgram(plan)
        self.code = _StackPrinter([*_SOLVE_NAMES, *reserved])
        self.is_unrolled = self.program.is_unrolled and not plan.is_wide
        self.multipliers = [*map(self.code.name, self.program.multipliers)]
        self.column_names = [*map(self.code.name, self.program.columns)]
        sums = {self.code.name(symbol): plan.union.sums[place] for place, symbol in self.program.sums.items()}
        # The two columns of each distinct sum, by its name.
        self.sums = {name: (self.column_names[each.left], self.column_names[each.right]) for name, each in sums.items()}

    @property
    def layout(self) -> list[list[int]]:
        """Which of the `sums` stands at each place of G. The first fills each place that nothing reads."""
        places = {symbol: k for k, symbol in enumerate(self.program.sums.values())}
        return [[places.get(symbol, 0) for symbol in row] for row in self.program.gram.tolist()]

    def tuple_of(self, values: Iterable[sp.Expr]) -> str:
        return tuple_of(map(self.code.plain, values))

    def residuals(self) -> list[str]:
        program, code = self.program, self.code
        lines = {}
        for chosen in self.plan.sets:
            for e, design in zip(chosen.equations, chosen.designs, strict=True):
                *terms, response = design * sp.Matrix(program.columns)
                fitted = sp.Matrix(program.multipliers_of(chosen)).dot(terms)
                lines[e] = f"{code.name(response)} = {code.name(response)} - {code.operand(fitted, sp.Add)}"
        unpacking = f"{listed(self.multipliers)} = trial"
        return [unpacking, *(lines[e] for e in sorted(lines)), f"return {listed(self.column_names)}"]

    def solve(self) -> list[str]:
        return [f"{listed(self.sums)} = sums", *self._steps(*self.program.solved)]

    def solve_alone(self, chosen: EquationSet) -> list[str]:
        """From each equation's own sums, which lie as `sums` has them."""
        own_sums = self.program.own_sums(chosen)
        lines = []
        for layer, own in enumerate(own_sums):
            names = (self.code.name(own[place]) if place in own else "_" for place in self.program.sums)
            lines.append(f"{listed(names)} = sums[{layer}]")
        return [*lines, *self._steps(*self.program.solved_alone(chosen, own_sums))]

    def _steps(self, paragraphs: Sequence[Paragraph], sets: Sequence[SolvedSet]) -> list[str]:
        lines = []
        for comment, statements in paragraphs:
            if statements:
                lines += ["", *(f"# {line}" for line in comment.splitlines() if line)]
                lines += map(self.code.statement, statements)
        lines += ["", "solutions = ("]
        for each in sets:
            fields = {
                "multipliers": self.tuple_of(each.multipliers),
                "root": tuple_of(map(self.tuple_of, each.root)),
                "norms": self.tuple_of(each.norms),
                "residual": self.code.plain(PivotRoot(each.s_r)),
                "spread": "0.0",
            }
            lines += ["    Solution(", *(f"        {name}={value}," for name, value in fields.items()), "    ),"]
        residuals = tuple_of(self.tuple_of(map(PivotRoot, each.s_r_each)) for each in sets)
        return [*lines, ")", f"return solutions, {residuals}"]


class SetMethods:
    """The class of one set of equations."""

    def __init__(self, solving: SystemSolveMethods, row_program: RowProgram, chosen: EquationSet) -> None:
        plan, model = solving.plan, solving.plan.model
        self.chosen = chosen
        self._solving = solving
        self._row_program = row_program
        self.name = "Equations" if len(plan.sets) == 1 else f"Equations{plan.sets.index(chosen) + 1}"
        equations = [model.equations[e] for e in chosen.equations]
        self.heading = paragraph("; ".join(map(str, equations)), width=PYTHON_WIDTH - 8)
        names = [model.coefficients[place] for place in chosen.places]
        self.coefficients = [*map(literal, names)]
        self.terms = [*map(literal, stacked_terms(model, chosen.equations))]
        self.variables = tuple(tuple(sorted(map(model.variables.index, each.variables))) for each in equations)
        self.factors = tuple(map(plan.factors_in, chosen.designs))
        self.columns = tuple(map(self._columns_summed, chosen.designs))
        self.rounds_factors = not all(plan.union.factors[k].is_variable for read in self.factors for k in read)

    def _columns_summed(self, design: sp.Matrix) -> tuple[int, ...]:
        """Those whose products give the sums that one equation reads. A matrix product takes them all."""
        plan = self._solving.plan
        if plan.is_wide:
            return tuple(range(plan.width))
        sums = [plan.union.sums[place] for place in plan.sums_in(design)]
        return tuple(sorted({column for each in sums for column in (each.left, each.right)}))

    def solve(self) -> list[str]:
        """It is a function of its own, so its names start afresh."""
        return SystemSolveMethods(self._solving.plan).solve_alone(self.chosen)

    def design(self) -> list[str]:
        code, columns = self._solving.code, sp.Matrix(self._solving.program.columns)
        rows = (
            ["zero" if each == 0 else code.plain(each) for each in design * columns] for design in self.chosen.designs
        )
        return ["return (", *(f"    {tuple_of(row)}," for row in rows), ")"]

    def expand(self) -> list[str]:
        program, code = self._solving.program, self._solving.code
        values = program.coefficients(self.chosen)
        lines = unpacked(code, program.multipliers_of(self.chosen), "multipliers", values)
        lines += in_origin(code, program.origin, program.shift.powers, values)
        return [*lines, f"return {listed(map(code.plain, values))}"]

    def bounds(self) -> list[str]:
        plan, errors = self._solving.plan, self._row_program.errors
        code = _StackPrinter(_SOLVE_NAMES)
        labels = [*(ascii_name(plan.model.coefficients[place]) for place in self.chosen.places), "response"]
        norms = [code.symbol(code.identifier(f"norm_{label}")) for label in labels]
        parts = [sp.IndexedBase(f"parts[{k}]") for k in range(len(self.chosen.equations))]
        about_zero, moved = stacked_bounds(self.chosen, errors, norms, parts)
        values = [*about_zero, *moved]
        return [
            *unpacked(code, norms, "norms", values),
            *in_origin(code, self._row_program.origin, errors.term_norms[0], values),
            f"about_zero = {listed(map(code.plain, about_zero))}",
            f"column_errors = {listed(map(code.plain, moved))}",
            "return about_zero, column_errors",
        ]
