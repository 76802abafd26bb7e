"""The row program, as the statements and tables of a C header."""

import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.c.printing import FittingPrinter
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.row_program import RowProgram

# Both are in roundings of a float, 2⁻²⁴. A wide logarithm has 10 digits, and any other wide operation 68 bits.
_WIDE_LOG_ERROR = sp.Rational(1, 256)
_WIDE_ANGLE_ERROR = sp.Rational(1, 2 ** (68 - 24))
# C libraries build these from other calls, so they can be off by two units in the last place.
_ROUGH_CALLS = {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "log10"}


class RowFunctions:
    """The plan's last columns are its `responses`. `measures` is the struct in which `measure` keeps their norms."""

    def __init__(self, plan: Plan, code: FittingPrinter, responses: int = 1, measures: str = "system") -> None:
        self._plan = plan
        self.responses = responses
        self.measures = measures
        self._program = RowProgram(plan)
        self._code = code
        self._errors = self._program.errors
        # The errors are worked out where the factors, the origin and the norms are already held.
        factors = enumerate(factor.expression for factor in plan.factors)
        held = {factor: f"factors[{k}].high" for k, factor in factors if not factor.is_Atom}
        held |= {start: f"state->origin[{k}]" for k, start in enumerate(self._program.origin)}
        # At that point `measure` has not yet changed the columns' norms into the terms'.
        held |= {norm: f"{measures}->term_norms[{k}]" for k, norm in enumerate(self._errors.norms)}
        self._error_printer = code.holding(held)

    def factors(self, *, has_response: bool) -> list[str]:
        """The declaration of the array `factors`. A prediction has zero for each response."""
        code, count = self._code, len(self._plan.factors)
        zeros = ["0"] * (0 if has_response else self.responses)
        values = [factor.expression for factor in self._plan.factors[: count - len(zeros)]]
        opening = f"const {code.prefix}_wide factors[{count}] = {{"
        if self._plan.has_computed_factors:
            items = [*map(code.wide, values), *map(code.widen, zeros)]
            return [opening, *(f"    {item}," for item in items), "};"]
        items = [*map(code.plain, values), *zeros]
        return [opening + ", ".join(f"{{{item}, 0, 0}}" for item in items) + "};"]

    def columns(self) -> list[str]:
        """The statements that fill the array `columns`."""
        p = self._code.prefix
        lines = [f"columns[{self._plan.one}] = {self._code.widen('1')};"]
        for k, factor in enumerate(self._plan.factors):
            name = self._spelled(factor.symbol)
            lines.append(self._assigned(factor.symbol, f"factors[{k}]"))
            if factor.shifted and factor.is_variable:  # It is one plain number, so two hold its difference.
                lines.append(f"{name}.high = {p}_two_sum({name}.high, -origin[{k}], &{name}.middle);")
            elif factor.shifted:
                lines.append(f"{p}_add_parts(&{name}, -origin[{k}], 0, 0);")
        for target, product in self._program.products:
            lower, last = map(self._spelled, product.args)
            lines.append(self._assigned(target, self._code.widen("0")))
            lines.append(f"{p}_add_product(&{self._spelled(target)}, &{last}, &{lower});")
        return lines

    @property
    def product_columns(self) -> list[str]:
        return [self._spelled(target) for target, _ in self._program.products if target in self._program.columns]

    def _spelled(self, symbol: sp.Symbol) -> str:
        columns = self._program.columns
        return f"columns[{columns.index(symbol)}]" if symbol in columns else self._code.name(symbol)

    def _assigned(self, symbol: sp.Symbol, value: str) -> str:
        name = self._code.name(symbol)
        if symbol in self._program.columns:
            return f"{self._spelled(symbol)} = {value}; /* {name} */"
        return f"{self._code.prefix}_wide {name} = {value};"

    def errors_from_variables(self) -> dict[int, str]:
        """The norm of each term's error. Where it is added to that of computed factors, a zero is left out."""
        distances = {start: sp.Abs(start) for start in self._program.origin}
        terms = self._plan.size + 1 - self.responses
        return {
            k: self._error_printer.plain(error.xreplace(distances))
            for k, error in enumerate(self._errors.from_variables[:terms])
            if error != 0 or not self._plan.has_computed_factors
        }

    def errors_from_computed(self) -> list[list[str]]:
        """Each column's error in one row: from rounding the inputs, and then from our own calls."""
        causes = self._from_inputs, self._from_evaluation
        return [[*map(self._error_printer.plain, self._errors.from_computed(cause))] for cause in causes]

    def _from_inputs(self, factor: sp.Expr) -> sp.Expr:
        if not self._code.has_wide_angle(factor):
            return rounding.from_inputs(factor)
        (angle,) = factor.args
        error = sp.S.Zero
        for each in factor.free_symbols:
            # A count of samples was never rounded, however many turns it makes.
            is_rounded = sp.Ne(sp.floor(each), each)
            error += sp.Piecewise((rounding.size(each * angle.diff(each)), is_rounded), (0, True))
        return error

    def _from_evaluation(self, factor: sp.Expr) -> sp.Expr:
        code = self._code
        if code.is_wide(factor):
            return rounding.from_evaluation(factor, code.rounded) * _WIDE_LOG_ERROR
        waves = [wave for wave in factor.atoms(sp.Function) if code.has_wide_angle(wave)]
        error = self._with_exact_angles(factor, waves)
        if any(type(call).__name__ in _ROUGH_CALLS for call in factor.atoms(sp.Function)):
            error *= 2
        # That counts one rounding of each wave. An error of k roundings in its angle moves the wave by at most k more,
        # and so the factor by at most k times as much again.
        return error * (1 + sp.Add(*(self._of_angle(wave.args[0]) for wave in waves)))

    def _with_exact_angles(self, factor: sp.Expr, waves: list[sp.Expr]) -> sp.Expr:
        """The factor's error if the angles of these waves had none. A plain symbol has none, so one stands for each."""
        angles = {wave: sp.Dummy() for wave in waves}
        plain = factor.xreplace({wave: wave.func(angle) for wave, angle in angles.items()})
        error = rounding.from_evaluation(plain, self._code.rounded)
        return error.xreplace({angle: wave.args[0] for wave, angle in angles.items()})

    def _of_angle(self, angle: sp.Expr) -> sp.Expr:
        """It is worked out in wide numbers, brought within one turn, and only then rounded to a float."""
        last_rounding = sp.S.Half
        in_wide_numbers = rounding.size(angle) * _WIDE_ANGLE_ERROR
        in_logarithms = self._from_evaluation(angle) if angle.atoms(sp.Function) else 0
        return last_rounding + in_wide_numbers + in_logarithms
