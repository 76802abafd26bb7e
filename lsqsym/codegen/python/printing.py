"""The spelling of Python. Its wide numbers are of whatever kind the function `widen` makes."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import ClassVar

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.printing import Printer
from lsqsym.codegen.row_program import SinCos
from lsqsym.codegen.statements import Statement
from lsqsym.model.markers import BSpline, split
from lsqsym.model.special import voigt, voigt_slope

# The names that generated code uses beside the user's own.
_OWN = """np self weights ridge axis origin multipliers norms rows series variables constants matrix restriction widen
    fit fit_at fit_rows fit_exactly fit_series exact_fits fit_each fit_each_compiled fit_short fit_whole quick
    Result Solution FitError Array Model Rows CompiledRows Restriction Triangle Bounded SHORT FREE BOUNDS EQUALITIES
    LEVELS LAYOUT result_of solve_rows restrict_exactly measure_parts spread_of with_spread chunk chunk_of merged
    finite_constant real_numbers level_numbers sin_cos bsplines bspline piecewise_cubic dot sums solve columns
    factors factor_names coefficients terms constant rounds_factors is_unrolled to_terms fixed_by expand shift
    bounds about_zero rounding rounded_parts exact_factors predict products compiled_above fit_compiled same_length
    scipy voigt_slope compiled_erf compiled_erfc mean_of_rows"""
_RESERVED = {*keyword.kwlist, *_OWN.split()}


class PythonPrinter(Printer):
    target = "numpy"
    language = "NumPy"
    functions: ClassVar = {
        **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        "Abs": "abs",
        "Min": "minimum",
        "Max": "maximum",
        "Heaviside": "heaviside",
    }

    sin_cos = "sin_cos"  # The function that gives both.

    def __init__(self, arguments: Iterable[str], reserved: Iterable[str] = ()) -> None:
        super().__init__(arguments, {*_RESERVED, *reserved, *(name for name in dir(builtins) if name.islower())})

    def spell(self, name: str) -> str:
        usable = name.isidentifier() and name[0] != "_" and unicodedata.is_normalized("NFKC", name) and len(name) < 30
        return name if usable else ascii_name(name)

    def number(self, value: sp.Expr) -> str:
        if value in (sp.pi, sp.E):
            return f"np.{str(value).lower()}"
        return (
            str(value)
            if value.is_Integer and abs(value) < 2**31
            else re.sub("inf|nan", r"np.\g<0>", super().number(value))
        )

    def call(self, function: str, *arguments: str) -> str:
        return f"np.{function}({', '.join(arguments)})"

    def special(self, call: sp.Expr) -> str:
        name, arguments = type(call).__name__, [*map(self.plain, call.args)]
        if isinstance(call, voigt_slope):
            return f"voigt_slope({', '.join(arguments)})"
        if isinstance(call, voigt):
            name, arguments = "voigt_profile", [arguments[0], *map(self._width, call.args[1:])]
        elif isinstance(call, sp.besselj):
            # These two are ten times as quick as the general one.
            name, arguments = (f"j{call.order}", arguments[1:]) if call.order in (0, 1) else ("jv", arguments)
        return f"scipy.special.{name}({', '.join(arguments)})"

    def _width(self, width: sp.Expr) -> str:
        """SciPy's profile gives a number of no meaning for a negative one."""
        text = self.plain(width)
        return text if width.is_number else self.choose(f"{text} >= 0", text, "np.nan")

    def special_imports(self, functions: Collection[str]) -> list[str]:
        """What code that calls these special functions must import, with the rounding and the slopes of each."""
        slopes = ["from lsqsym.runtime.voigt import voigt_slope"] if "voigt" in functions else []
        return ["import scipy", *slopes] if functions else []

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if exponent.is_Integer:
            return f"{self.operand(base, sp.Add, sp.Mul, sp.Pow)} ** {exponent}"
        return self.call("power", repr(float(base)) if base.is_Rational else self.plain(base), self.plain(exponent))

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        # Whole numbers in both branches would give an integer array.
        return self.call("where", condition, f"{then}.0" if then.lstrip("-").isdigit() else then, otherwise)

    def bspline(self, member: sp.Expr) -> str:
        """After `spline_steps`."""
        return f"{self.name(split(member).family)}[{member.args[0]}]"

    def knot(self, value: sp.Rational) -> str:
        return repr(float(value))  # Numba needs a tuple of one type.

    def spline_steps(self, values: Iterable[sp.Expr]) -> list[str]:
        """Assignments that give all the members of each spline that these values hold."""
        held = {split(member).family for value in values for member in value.atoms(BSpline)}
        return [
            f"{self.name(family)} = bsplines({self.plain(family.args[0])}, {knots})"
            for family, knots in self.knots.items()
            if family in held
        ]

    def statement(self, statement: Statement) -> str:
        target, value = statement
        targets = target if isinstance(target, tuple) else [target]
        return f"{', '.join(map(self.name, targets))} = {self.plain(value)}"

    def plain(self, node: sp.Basic) -> str:
        if isinstance(node, SinCos):
            return f"{self.sin_cos}({self.plain(node.args[0])})"
        return super().plain(node)

    def wide_number(self, number: sp.Rational) -> str:
        return str(number) if number.is_Integer else f"(widen({number.p}) / {number.q})"

    def widen(self, plain: str) -> str:
        """The atoms have been widened already."""
        return plain

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"({left} + {right})" if operator == "+" else f"{left} * {right}"


class SolvePrinter(PythonPrinter):
    """For the solve, which takes floats or arrays, and so calls nothing of NumPy's."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        super().__init__((), reserved)

    def number(self, value: sp.Expr) -> str:
        """Numba needs a tuple's numbers to be of one type."""
        return "0.0" if value == 0 else super().number(value)

    def call(self, function: str, *arguments: str) -> str:
        (argument,) = arguments
        return f"{argument} ** 0.5" if function == "sqrt" else f"abs({argument}) ** 0.5"
