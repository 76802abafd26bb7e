"""The row program, as the statements and tables of a C header."""

import sympy as sp

from lsqsym.codegen import rounding
from lsqsym.codegen.c.printing import FittingPrinter
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.row_program import RowProgram

_WIDE_LOG_ERROR = sp.Rational(1, 256)  # In roundings of a float.
_WIDE_ANGLE_ERROR = sp.Rational(1, 2**44)
# C libraries build these from other calls, so they can be off by two units in the last place.
_ROUGH_CALLS = {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "log10"}


class RowFunctions:
    def __init__(self, plan: Plan, code: FittingPrinter) -> None:
        self._plan = plan
        self._program = RowProgram(plan)
        self._code = code
        self._errors = self._program.errors
        # The errors are worked out where the factors, the origin and the norms are already held.
        factors = enumerate(factor.expression for factor in plan.factors)
        held = {factor: f"factors[{k}].high" for k, factor in factors if not factor.is_Atom}
        held |= {start: f"state->origin[{k}]" for k, start in enumerate(self._program.origin)}
        held |= {norm: f"system->term_norms[{k}]" for k, norm in enumerate(self._errors.norms)}
        self._of_errors = code.holding(held)

    def factors(self, *, has_response: bool) -> list[str]:
        """The declaration of the array `factors`. A prediction has zero for the response."""
        code = self._code
        *values, response = (factor.expression for factor in self._plan.factors)
        opening = f"const {code.prefix}_wide factors[{len(values) + 1}] = {{"
        if self._plan.has_computed_factors:
            items = [*map(code.wide, values), code.wide(response) if has_response else code.widen("0")]
            return [opening, *(f"    {item}," for item in items), "};"]
        items = [*map(code.plain, values), code.plain(response) if has_response else "0"]
        return [opening + ", ".join(f"{{{item}, 0, 0}}" for item in items) + "};"]

    def columns(self) -> list[str]:
        """The statements that fill the array `columns`."""
        p = self._code.prefix
        lines = [f"columns[{self._plan.one}] = {self._code.widen('1')};"]
        for k, factor in enumerate(self._plan.factors):
            name = self._held(factor.symbol)
            lines.append(self._assigned(factor.symbol, f"factors[{k}]"))
            if factor.shifted and factor.is_variable:
                lines.append(f"{name}.high = {p}_two_sum({name}.high, -origin[{k}], &{name}.middle);")
            elif factor.shifted:
                lines.append(f"{p}_add_parts(&{name}, -origin[{k}], 0, 0);")
        for target, product in self._program.products:
            lower, last = map(self._held, product.args)
            lines.append(self._assigned(target, self._code.widen("0")))
            lines.append(f"{p}_add_product(&{self._held(target)}, &{last}, &{lower});")
        return lines

    @property
    def product_columns(self) -> list[str]:
        return [self._held(target) for target, _ in self._program.products if target in self._program.columns]

    def _held(self, symbol: sp.Symbol) -> str:
        columns = self._program.columns
        return f"columns[{columns.index(symbol)}]" if symbol in columns else self._code.name(symbol)

    def _assigned(self, symbol: sp.Symbol, value: str) -> str:
        name = self._code.name(symbol)
        if symbol in self._program.columns:
            return f"{self._held(symbol)} = {value}; /* {name} */"
        return f"{self._code.prefix}_wide {name} = {value};"

    def errors_from_variables(self) -> dict[int, str]:
        """The norm of each term's error. Where it is added to that of computed factors, a zero is left out."""
        distances = {start: sp.Abs(start) for start in self._program.origin}
        return {
            k: self._of_errors.plain(error.xreplace(distances))
            for k, error in enumerate(self._errors.from_variables[: self._plan.size])
            if error != 0 or not self._plan.has_computed_factors
        }

    def errors_from_computed(self) -> list[list[str]]:
        """Each column's error in one row: from rounding the inputs, and then from our own calls."""
        causes = self._from_inputs, self._from_evaluation
        return [[*map(self._of_errors.plain, self._errors.from_computed(cause))] for cause in causes]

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
        waves = {wave: wave.func(sp.Dummy()) for wave in factor.atoms(sp.Function) if code.has_wide_angle(wave)}
        error = rounding.from_evaluation(factor.xreplace(waves), code.rounded)
        error = error.xreplace({exact.args[0]: wave.args[0] for wave, exact in waves.items()})
        if any(type(call).__name__ in _ROUGH_CALLS for call in factor.atoms(sp.Function)):
            error *= 2
        # A wave has counted as one rounding. The error of its angle is so many more.
        return error * (1 + sp.Add(*(self._from_angle(wave.args[0]) for wave in waves)))

    def _from_angle(self, angle: sp.Expr) -> sp.Expr:
        from_logs = self._from_evaluation(angle) if angle.atoms(sp.Function) else 0
        return sp.S.Half + rounding.size(angle) * _WIDE_ANGLE_ERROR + from_logs
