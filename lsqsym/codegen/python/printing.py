"""The spelling of Python. Its wide numbers are Decimals."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from typing import ClassVar

import sympy as sp

from lsqsym.algebra.names import ascii_name
from lsqsym.codegen.plan import Harmonic
from lsqsym.codegen.printing import Printer
from lsqsym.model.markers import BSpline, split

# The names that generated code uses beside the user's own.
_OWN = """np self weights ridge origin multipliers rows series factors variables columns norms matrix fit restriction
    Result FitError Array Model Rows CompiledRows Restriction Multiples Decimal TO_TERMS FREE decimals finite_constant
    fit_at fit_series chunk_sums merged norms_over real_numbers refine refine_polynomials sin_cos solve spread_of
    with_spread fit_without_terms coefficients terms factor_names constant shifted has_calls normal_equations
    expansion rounding predict kernel products chunk exact_factors rounded_parts factor_rounding factor_parts
    compiled_above Bounded BOUNDS EQUALITIES LEVELS level_numbers bsplines bspline piecewise_cubic"""
_RESERVED = {*keyword.kwlist, *_OWN.split()}


class PythonPrinter(Printer):
    functions: ClassVar = {
        **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        "Abs": "abs",
        "Min": "minimum",
        "Max": "maximum",
        "Heaviside": "heaviside",
    }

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

    def wide_number(self, number: sp.Rational) -> str:
        return f"Decimal({number.p})" if number.is_Integer else f"Decimal({number.p}) / {number.q}"

    def widen(self, plain: str) -> str:
        return f"decimals({plain})"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"({left} + {right})" if operator == "+" else f"{left} * {right}"

    def whole(self, product: sp.Expr) -> str:
        """A product with a whole multiplier of any size, in arithmetic that works on floats and on Decimals."""
        number, rest = product.as_coeff_Mul()
        return self.plain(product) if abs(number) == 1 else f"{number} * {self.plain(rest)}"

    def harmonic_steps(self, harmonic: Harmonic, function: str = "sin_cos") -> list[tuple[str, str]]:
        """Assignments that give every factor of the group from one sine and cosine."""
        wave = {
            (k, sine): self.name(harmonic.factors[k, sine].symbol)
            if (k, sine) in harmonic.factors
            else self.names.new(f"{'sin' if sine else 'cos'}_{k}")
            for k in range(1, harmonic.highest + 1)
            for sine in (True, False)
        }
        sin, cos = wave[1, True], wave[1, False]
        steps = [(f"{sin}, {cos}", f"{function}({self.plain(harmonic.angle)})")]
        for k in range(2, harmonic.highest + 1):
            last_sin, last_cos = wave[k - 1, True], wave[k - 1, False]
            formulas = {
                True: f"{last_sin} * {cos} + {last_cos} * {sin}",
                False: f"{last_cos} * {cos} - {last_sin} * {sin}",
            }
            wanted = [sine for sine in formulas if k < harmonic.highest or (k, sine) in harmonic.factors]
            steps += [(wave[k, sine], formulas[sine]) for sine in wanted]
        return steps
