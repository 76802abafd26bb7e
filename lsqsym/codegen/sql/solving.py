"""What the query computes for each group: the recorded solve, a step from the residuals, and the way back."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import sympy as sp

from lsqsym.codegen.solve_program import SolveProgram
from lsqsym.codegen.sql.printing import SolvePrinter
from lsqsym.codegen.sql.rows import Columns, Rows
from lsqsym.codegen.statements import Paragraph, Statement, in_layers, needed_for, symbols_in
from lsqsym.naming import Names
from lsqsym.runtime.solution import size_of

MOST_COEFFICIENTS = 8  # The solve is written out, and grows as the cube of their number.
# A planner pastes a stage that is not materialised into the next, which multiplies the size of the expressions. One
# that is must copy every column. So one stage in this many is materialised.
_PASTED_STAGES = 4


class Stage(NamedTuple):
    name: str
    columns: Columns
    comments: dict[str, list[str]]  # The lines that stand above some of the columns.
    is_kept: bool  # Whether it is materialised.


class Solve:
    """The stages and the symbols that templates/sql/solve.sql.jinja prints, with the printer `code`."""

    def __init__(self, rows: Rows, stages: Names) -> None:
        self._rows = rows
        self._plan = rows.plan
        self._stages = stages
        self._program = program = SolveProgram(rows.plan)
        self.code = code = SolvePrinter(rows.code)
        for place, symbol in program.sums.items():
            code.alias(symbol, rows.sum_names[place])
        for factor, symbol in zip(rows.factors, program.origin, strict=True):
            code.alias(symbol, factor.origin)
        code.alias(program.solved.s_r, "s_r_by_sums")

        self.multipliers = program.multipliers  # The fit of the columns, about the origin.
        self.norms = [*self._for_each_term("norm"), code.symbol("norm_y")]
        self.cancelling = size_of(self.multipliers, self.norms)  # In the residuals.
        in_root = symbols_in(sp.flatten(program.solved.root)) - {*program.sums.values()}
        self.solution = [*self.multipliers, *sorted(in_root, key=str), program.solved.s_r]  # All that is kept.
        self.alongs = self._for_each_term("along")  # The sums of the residuals times each term.
        self.steps = self._for_each_term("step")  # The fit of the residuals.
        self.coefficients = self._for_each_term("coefficient")
        self.unit_errors = self._for_each_term("unit_error")
        self.scales = self._for_each_term("scale")  # What each coefficient's error is measured against.

    def _for_each_term(self, stem: str) -> list[sp.Symbol]:
        return [self.code.symbol(self.code.fresh(f"{stem}{k}")) for k in range(self._plan.size)]

    def _own(self, name: str, value: sp.Expr) -> Statement:
        return Statement(self.code.symbol(name), value)

    def _staged(self, stem: str, *phases: Sequence[Paragraph]) -> list[Stage]:
        """A stage for each layer of statements. The paragraphs of one phase share their stages."""
        comments = {}
        layers: list[Columns] = []
        for paragraphs in phases:
            for comment, statements in paragraphs:
                if statements:
                    comments[self.code.name(statements[0].target)] = [line for line in comment.splitlines() if line]
            statements = [each for paragraph in paragraphs for each in paragraph.statements]
            layers += [[*map(self._column, layer)] for layer in in_layers(statements)]
        stages = []
        for count, columns in enumerate(layers, 1):
            is_kept = count % _PASTED_STAGES == 0 and count < len(layers)
            stages.append(Stage(self._stages.new(f"{stem}{count}"), columns, comments, is_kept))
        return stages

    def _column(self, statement: Statement) -> tuple[str, str]:
        value = self.code.plain(statement.value)
        if statement.target in self._multiplied and not statement.value.is_Symbol:
            value = self._rows.without_tail(value)
        return value, self.code.name(statement.target)

    @cached_property
    def _multiplied(self) -> set[sp.Symbol]:
        """What the solve and its step find, and go on to multiply together."""
        paragraphs = [*self._program.solved.paragraphs, self._step]
        return {each.target for paragraph in paragraphs for each in paragraph.statements}

    def from_sums(self) -> list[Stage]:
        """The elimination comes first, so that it reads in order. What follows from it can go side by side."""
        paragraphs = self._program.solved.paragraphs
        needed = needed_for(self.solution, [each for _, statements in paragraphs for each in statements])
        first, *rest = (Paragraph(text, [each for each in some if each in needed]) for text, some in paragraphs)
        return self._staged("solve", [first], rest)

    def residual(self) -> str:
        pairs = zip(map(self.code.name, self.multipliers), self._rows.columns[: self._plan.size], strict=True)
        fitted = (multiplier if column == "1" else f"{multiplier} * {column}" for multiplier, column in pairs)
        return " - ".join([self._rows.response.name, *fitted])

    def from_residuals(self) -> list[Stage]:
        return self._staged("finish", [self._step], [self._way_back(), self._effects()])

    @cached_property
    def _step(self) -> Paragraph:
        columns = self._program.solved.root
        parts = self._for_each_term("part")
        statements = [
            *(Statement(part, _dot(column, self.alongs)) for part, column in zip(parts, columns, strict=True)),
            *(Statement(step, _dot(row, parts)) for step, row in zip(self.steps, self._root_rows, strict=True)),
            self._own("explained", _dot(parts, parts)),
        ]
        return Paragraph("The fit of the residuals is a step for each multiplier: V Vᵀ times their sums.", statements)

    @property
    def _root_rows(self) -> list[list[sp.Expr]]:
        return [*map(list, zip(*self._program.solved.root, strict=True))]

    def _way_back(self) -> Paragraph:
        program, code = self._program, self.code
        # SymPy would multiply a number into a sum, so each sum stands as one symbol.
        pairs = zip(self.multipliers, self.steps, strict=True)
        stepped = {each: code.symbol(f"({code.name(each)} + {code.name(step)})") for each, step in pairs}
        statements = [
            *program.shift.powers,
            *map(Statement, self.coefficients, (value.xreplace(stepped) for value in program.coefficients)),
            *map(Statement, self.unit_errors, map(_length, program.expanded_root)),
        ]
        comment = "From the origin back to the model's coefficients, and their standard errors for unit noise."
        return Paragraph(comment, statements)

    def _effects(self) -> Paragraph:
        lengths = self._for_each_term("length")
        names = [*self._for_each_term("error"), self.code.symbol("error_y")]
        errors = dict(zip(names, self._column_errors(), strict=True))
        held = [name if error != 0 else sp.S.Zero for name, error in errors.items()]
        step_norms = [*self.norms[:-1], sp.sqrt(self.code.symbol("squares"))]
        statements = [
            *map(Statement, lengths, map(_length, self._root_rows)),
            *(Statement(name, error) for name, error in errors.items() if error != 0),
            self._own("conditioning", _dot(lengths, self.norms)),
            self._own("step_size", size_of(self.steps, step_norms)),
            self._own("angle", _dot(lengths, held)),
            self._own("moved", size_of(self.multipliers, held)),
        ]
        comment = (
            "What the error bound needs. Each error is how far rounding the data moves a column, in roundings.\n"
            "Together they turn the span of the terms by an angle, and move the fitted values."
        )
        return Paragraph(comment, statements)

    def _in_own_symbols(self, value: sp.Expr) -> sp.Expr:
        """A bound of the row program's, in which an origin stands for its distance from zero."""
        rows = self._rows.program
        norms = dict(zip(rows.errors.norms, self.norms, strict=True))
        distances = dict(zip(rows.origin, map(sp.Abs, self._program.origin), strict=True))
        return value.xreplace(norms | distances)

    def _column_errors(self) -> Iterator[sp.Expr]:
        for k, from_variables in enumerate(self._rows.program.errors.from_variables):
            from_calls = self.code.symbol(self._rows.call_errors[k].name) if k in self._rows.call_errors else 0
            yield self._in_own_symbols(from_variables) + from_calls

    def inverse_norms(self) -> str:
        return " + ".join(f"coalesce({self.code.plain(1 / norm)}, 0)" for norm in self.norms)

    def small_sizes(self) -> list[sp.Expr]:
        """For each coefficient, the value that makes its term as large as the response, by their bounds."""
        powers, norms = self._rows.program.errors.term_norms
        for target, value in reversed(powers):
            norms = [norm.xreplace({target: value}) for norm in norms]
        *terms, response = map(self._in_own_symbols, norms)
        return [response / term for term in terms]

    def coefficient_errors(self) -> list[str]:
        """The way back to terms that were multiplied out adds the roundings of all that cancels there."""
        code = self.code
        errors = [f"doubt * {code.name(each)}" for each in self.unit_errors]
        if not self._plan.is_multiplied_out:
            return errors
        sizes = map(code.plain, map(_sum_of_sizes, self._program.coefficients))
        return [f"({error} + on_way_back * ({size}))" for error, size in zip(errors, sizes, strict=True)]


def _dot(left: Iterable[sp.Expr], right: Iterable[sp.Expr]) -> sp.Expr:
    return sp.Add(*map(sp.Mul, left, right))


def _length(vector: Sequence[sp.Expr]) -> sp.Expr:
    entries = [entry for entry in vector if entry != 0]
    return sp.Abs(entries[0]) if len(entries) == 1 else sp.sqrt(_dot(entries, entries))


def _sum_of_sizes(polynomial: sp.Expr) -> sp.Expr:
    return sp.Add(*map(sp.Abs, sp.Add.make_args(polynomial)))
