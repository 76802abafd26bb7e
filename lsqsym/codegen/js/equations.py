"""The bodies of the functions in a generated JavaScript module for several equations."""

from dataclasses import replace
from typing import ClassVar

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.comments import paragraph
from lsqsym.codegen.js.functions import RowFunctions, returned_bounds
from lsqsym.codegen.js.printing import JsPrinter
from lsqsym.codegen.js.statements import Step, array, assigned, commented, in_origin, unpacked
from lsqsym.codegen.plan import NamedSum
from lsqsym.codegen.prediction import nested_text
from lsqsym.codegen.rendering import literal
from lsqsym.codegen.solve_program import PivotRoot
from lsqsym.codegen.systems.comments import stacked_terms
from lsqsym.codegen.systems.plan import EquationSet, SystemPlan, row_entries
from lsqsym.codegen.systems.solve_program import SystemSolveProgram, stacked_bounds


class SystemPrinter(JsPrinter):
    functions: ClassVar = {**JsPrinter.functions, "Hypot": "hypot"}
    reserved: ClassVar = JsPrinter.reserved | {"weightsEach", "fitSystem", "fitWithOwnWeights", "columns"}


class SystemRowFunctions(RowFunctions):
    """The functions that see the rows, one at a time."""

    def __init__(self, program: SystemSolveProgram) -> None:
        self._system = system = program.plan
        self._solving = program
        super().__init__(system.union, SystemPrinter(system.arguments), system.model, is_exact=False)

    def _residuals(self) -> list[Step]:
        code = self.code
        columns = sp.Matrix(self.program.columns).xreplace({self.program.one: 1})
        steps = []
        for chosen in self._system.sets:
            multipliers = sp.Matrix([code.symbol(self._multipliers[place]) for place in chosen.places])
            for design in chosen.designs:
                *terms, response = design * columns
                name = code.name(response)
                steps.append((name, f"{name} - {code.operand(multipliers.dot(terms), sp.Add)}"))
        return steps

    def _named_sums(self) -> dict[sp.Symbol, NamedSum]:
        return {symbol: self.plan.sums[place] for place, symbol in self._solving.sums.items()}

    def prediction_of(self, chosen: EquationSet, member: int) -> list[str]:
        """The left side of one of a set's equations, by Horner's rule."""
        system, code = self._system, self.code
        equation, design = system.model.equations[chosen.equations[member]], chosen.designs[member]
        symbols = [code.symbol(self._multipliers[place]) for place in chosen.places]
        of_columns = {k: each for k, each in enumerate(sp.Matrix([symbols]) * design[:-1, :]) if each != 0}

        *read, _response = places = system.factors_in(design)
        factors = [self.plan.factors[k] for k in read]
        # One equation reads a variable as one factor only, so that can have the variable's own name.
        factors = [replace(each, symbol=each.expression) if each.is_variable else each for each in factors]
        shifted = [self.program.origin[k] for k in places if self.plan.factors[k].shifted]
        origin = [code.name(start) if (start := self.program.origin[k]) in shifted else "" for k in places]
        powers = tuple(tuple(self.plan.monomials[column][k] for k in read) for column in of_columns)
        multipliers = [code.operand(each, sp.Add) for each in of_columns.values()]
        steps, total = nested_text(factors, powers, equation.offset, code, origin, multipliers)

        inputs = [(code.name(name), f"inputs[{system.model.inputs.index(name)}]") for name in equation.inputs]
        return [
            *unpacked(code, symbols, "multipliers", of_columns.values()),
            *unpacked(code, self.program.origin, "origin", shifted),
            *self._constants_in([*equation.terms, equation.offset]),
            *assigned([*inputs, *steps]),
            f"return {total};",
        ]


class SystemSolveFunctions:
    """The functions that see only the sums of all the equations."""

    def __init__(self, program: SystemSolveProgram) -> None:
        self.program = program
        self.code = SystemPrinter(())
        self.is_unrolled = program.is_unrolled

    @property
    def layout(self) -> list[list[int]]:
        """Which of the sums stands at each place of G. The first fills each place that nothing reads."""
        place = {symbol: k for k, symbol in enumerate(self.program.sums.values())}
        return [[place.get(symbol, 0) for symbol in row] for row in self.program.gram.tolist()]

    def solve_in_loops(self) -> list[str]:
        """A set with the terms of an earlier one takes its factorisation."""
        plan = self.program.plan
        steps = {each: f"step{k + 1}" for k, each in enumerate(plan.sets)}
        lines = []
        for group in plan.alike:
            for each in group:
                arguments = [_name_of(each, plan), array(["sums"] * len(each.equations))]
                if each != group[0]:
                    arguments.append(f"{steps[group[0]]}.solution")
                lines.append(f"const {steps[each]} = solveStacked({', '.join(arguments)});")
        return [*lines, f"return {array(steps.values())};"]

    def solve(self) -> list[str]:
        code = self.code
        paragraphs, sets = self.program.solved
        lines = [f"const {array(map(code.name, self.program.sums.values()))} = sums;", *commented(code, paragraphs)]
        lines += ["", "return ["]
        for each in sets:
            lines += [
                "  {",
                "    solution: {",
                f"      multipliers: {array(map(code.plain, each.multipliers))},",
                f"      root: {array(array(map(code.plain, column)) for column in each.root)},",
                f"      norms: {array(map(code.plain, each.norms))},",
                f"      residual: {code.plain(PivotRoot(each.s_r))},",
                "      spread: 0,",
                "    },",
                f"    residuals: {array(code.plain(PivotRoot(share)) for share in each.s_r_each)},",
                "  },",
            ]
        return [*lines, "];"]


def _name_of(chosen: EquationSet, plan: SystemPlan) -> str:
    return f"SET_{plan.sets.index(chosen) + 1}"


class SetFunctions:
    """The object of one set of equations."""

    def __init__(self, chosen: EquationSet, rows: SystemRowFunctions, program: SystemSolveProgram) -> None:
        plan, model = program.plan, program.plan.model
        self.chosen = chosen
        self._rows = rows
        self._program = program
        self._code = SystemPrinter(())
        self.name = _name_of(chosen, plan)
        equations = [model.equations[e] for e in chosen.equations]
        self.heading = paragraph("; ".join(map(str, equations)))
        self.terms = [*map(literal, stacked_terms(model, chosen.equations))]
        self.variables = [sorted(map(model.variables.index, each.variables)) for each in equations]
        self.factors = [list(plan.factors_in(design)) for design in chosen.designs]

    def designs(self) -> list[tuple[list[int], list[str]]]:
        entries = map(row_entries, self.chosen.designs)
        return [(columns, [*map(self._code.number, multiples)]) for columns, multiples in entries]

    def expand(self) -> list[str]:
        program, code = self._program, self._code
        values = program.coefficients(self.chosen)
        return [
            *unpacked(code, program.multipliers_of(self.chosen), "multipliers", values),
            *in_origin(code, program.origin, program.shift.powers, values),
            f"return {array(map(code.plain, values))};",
        ]

    def bounds(self) -> list[str]:
        code, row_program = SystemPrinter(()), self._rows.program
        coefficients = self._program.plan.model.coefficients
        labels = [*(ascii_name(coefficients[place]) for place in self.chosen.places), "response"]
        norms = [code.symbol(code.identifier(f"norm_{label}")) for label in labels]
        parts = [sp.IndexedBase(f"parts[{k}]") for k in range(len(self.chosen.equations))]
        term_norms, moved = stacked_bounds(self.chosen, row_program.errors, norms, parts)
        powers, _ = row_program.errors.term_norms
        return [
            *unpacked(code, norms, "norms", [*term_norms, *moved]),
            *in_origin(code, row_program.origin, powers, [*term_norms, *moved]),
            *returned_bounds(code, term_norms, moved),
        ]

    def predictions(self) -> list[list[str]]:
        return [self._rows.prediction_of(self.chosen, member) for member in range(len(self.chosen.equations))]
